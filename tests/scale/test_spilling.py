"""Frank-Wolfe calibrates a memory map once, into a temporary file."""

import errno

import joblib
import pytest

from skxmlc._execution import blocks
from skxmlc.probability import _calibration

from .common import assert_same_mixture, macro_rule, probabilities


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_full_disk_costs_only_time(is_sparse, tmp_path, monkeypatch):
    proba, Y = probabilities(1500, 300, is_sparse)
    joblib.dump(proba, tmp_path / "proba")
    mapped = joblib.load(tmp_path / "proba", mmap_mode="r")
    rows, calibrate = [], _calibration._calibrate_block

    def counting(block, *args):
        rows.append(len(block.rows))
        return calibrate(block, *args)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(_calibration, "_calibrate_block", counting)
    model = macro_rule(k=30).fit(mapped, Y)
    assert len(rows) > 1
    assert sum(rows) == 1500
    monkeypatch.setattr(blocks, "write_block", full)
    assert_same_mixture(macro_rule(k=30).fit(mapped, Y).mixture_, model.mixture_)
    assert sum(rows) > 5 * 1500
