"""NumPy 1 on Windows has 32-bit default integers. Here the package is given them too.

Only NumPy's functions can be imitated, not the methods of its arrays.
"""

import ast
import sys
from functools import wraps
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import skxmlc
from skxmlc._kernels.rows import Rows
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import report_at_k
from skxmlc.optimize import predict_batch
from skxmlc.probability._tree.blocks import Subset
from skxmlc.probability._tree.clustering import tree_shape


def is_64_bit(value):
    if isinstance(value, list | tuple):
        return any(map(is_64_bit, value))
    if isinstance(value, int):
        return abs(value) >= 2**31
    return getattr(value, "dtype", None) == np.int64 or value is np.int64


def narrowing(function):
    @wraps(function)
    def call(*args, **kwargs):
        result = function(*args, **kwargs)
        asked = is_64_bit([*args, *kwargs.values()])
        return result.astype(np.int32) if is_64_bit(result) and not asked else result

    return call


class WindowsNumPy:
    """NumPy, but 64-bit integers come out only where they went in or were asked for."""

    NARROWED = ("arange", "array", "asarray", "append", "cumsum", "full", "prod", "sum")

    def __getattr__(self, name):
        value = getattr(np, name)
        return narrowing(value) if name in self.NARROWED else value


def imitate_windows(monkeypatch):
    for name, module in list(sys.modules.items()):
        # Compiled code has 64-bit integers everywhere, and needs the real NumPy.
        if name.startswith("skxmlc.") and "._kernels." not in name:
            monkeypatch.setattr(module, "np", WindowsNumPy(), raising=False)


def test_the_imitation_overflows():
    assert (WindowsNumPy().arange(46_342) * 46_341)[-1] < 0
    assert (WindowsNumPy().arange(46_342, dtype=np.int64) * 46_341)[-1] > 0


@pytest.mark.parametrize("n_labels", [46_341, 670_091])
def test_the_shape_of_a_large_tree(monkeypatch, n_labels):
    expected = tree_shape(n_labels, 32, 128)
    imitate_windows(monkeypatch)
    shape = tree_shape(n_labels, 32, 128)
    assert_array_equal(shape[-1], np.arange(n_labels + 1))
    for bounds, wanted in zip(shape, expected, strict=True):
        assert_array_equal(bounds, wanted)


def test_row_starts_of_a_matrix_with_more_than_2_to_the_31_cells(monkeypatch):
    monkeypatch.setattr("skxmlc._kernels.rows.np", WindowsNumPy())
    # The memory is never touched, so the system does not have to provide it.
    assert Rows.of(np.empty((3, 2**30), np.uint8)).indptr[-1] == 3 * 2**30


def test_size_of_more_than_2_to_the_31_weights(monkeypatch):
    def zeros(size, dtype):
        raise MemoryError(size)

    imitate_windows(monkeypatch)
    monkeypatch.setattr("skxmlc._kernels.rows.np", WindowsNumPy())
    monkeypatch.setattr(WindowsNumPy, "zeros", staticmethod(zeros), raising=False)
    with pytest.raises(MemoryError, match=str(2**32 + 16)):
        Subset(None, range(2**22)).zero_weights(2**10)


def test_results_with_many_labels_are_the_same(monkeypatch):
    def results():
        X, Y = make_long_tail_classification(
            500, 2000, 50_000, sparse_features=True, sparse_labels=True, random_state=0
        )
        labels = np.arange(50_000)
        Y = Y + sparse.csr_array((labels >= 0, (labels % 500, labels))) > 0
        tree = skxmlc.LabelTreeClassifier(random_state=0).fit(X, Y)
        proba = tree.predict_proba(X)
        base = skxmlc.PrecomputedProbabilities()
        rule = skxmlc.FrankWolfeMacroClassifier(base, max_iter=3, random_state=0)
        chosen = rule.fit(proba, Y).predict(proba)
        batch = predict_batch(proba, k=3, random_state=0)
        report = str(report_at_k(Y, proba, k=3))
        return proba.data, proba.indices, chosen.indices, batch.indices, report

    expected = results()
    imitate_windows(monkeypatch)
    for actual, wanted in zip(results(), expected, strict=True):
        assert_array_equal(actual, wanted)


def is_default_range(node):
    while isinstance(node, ast.Subscript):
        node = node.value
    is_range = isinstance(node, ast.Call) and ast.unparse(node.func) == "np.arange"
    return is_range and not node.keywords


def test_no_range_of_default_integers_is_multiplied():
    """If this fails, give the range ``dtype=np.int64``."""
    products = [
        f"{path.name}: {ast.unparse(node)}"
        for path in Path(skxmlc.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Mult | ast.LShift)
        and (is_default_range(node.left) or is_default_range(node.right))
    ]
    assert products == []
