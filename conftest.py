"""Settings shared by the tests and by the examples in docstrings and docs."""

import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec

import pytest

# Sphinx copies the examples into these folders, and collecting them would run them.
collect_ignore = ["docs/_build", "docs/_generated"]
if find_spec("torch") is None:
    collect_ignore.append("docs/pytorch.md")

os.environ["MPLBACKEND"] = "agg"
# The test processes already fill the cores, and idle OpenMP threads spin.
for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
    os.environ.setdefault(variable, "1")


@pytest.fixture(autouse=True)
def close_figures() -> Iterator[None]:
    """Close the figures that a test drew."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
