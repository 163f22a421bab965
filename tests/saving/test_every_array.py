"""Every array of every saved case is checked on loading, or listed here as harmless."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from skxmlc.persistence import Saveable
from tests.saving.cases import answers, build
from tests.saving.test_damage import changed, shortened

# No kernel gets these. A named matrix is input, which is checked wherever it is used.
NOT_FOR_KERNELS = (
    "classes_",
    "LabelAxis.names",
    "objective_history_",
    "constraint_values_",
    "LabelWeighted.",
    "FrankWolfeResult.",
    "TradeoffPath.",
    "Tally.",
    "NamedCSR",
)
# These are sound at any size, since kernels go by their own shapes.
OF_ANY_SIZE = "ScoreMap.table", "Calibrator.curves", "Balance.columns"


def arrays(value, path=(), name=""):
    """Yield the path, the name and the value of each array within an object."""
    is_record = hasattr(value, "_asdict")
    if isinstance(value, np.ndarray):
        if value.ndim and value.size and name:
            yield path, name, value
    elif is_record or isinstance(value, Saveable) or sparse.issparse(value):
        for field, part in (value._asdict() if is_record else vars(value)).items():
            yield from arrays(part, (*path, field), f"{type(value).__name__}.{field}")
    elif isinstance(value, list | tuple):
        for i, part in enumerate(value):
            yield from arrays(part, (*path, i), name)


def damages(array):
    """Yield a change of size along each end, and of the values that are indices."""
    yield "last axis", shortened
    if array.ndim > 1:
        yield "first axis", lambda a: a[:-1]
    if array.dtype.kind in "iu":
        yield "too large", lambda a: np.full_like(a, np.iinfo(a.dtype).max)
        yield "negative", lambda a: -1 - a.astype(np.int32)


@pytest.mark.parametrize("case", build())
def test_damage_to_any_array_is_refused(case):
    model, X = build()[case]
    saved, accepted = pickle.dumps(model), []
    for path, name, array in arrays(model):
        if any(part in name for part in NOT_FOR_KERNELS):
            continue
        for kind, change in damages(array):
            damaged = pickle.dumps(changed(pickle.loads(saved), path, change))
            try:
                loaded = pickle.loads(damaged)
            except ValueError as error:
                if "is damaged" not in str(error):
                    raise
                continue
            if name in OF_ANY_SIZE and "axis" in kind:
                answers(loaded, X)
            else:
                accepted.append((name, kind))
    assert accepted == []
