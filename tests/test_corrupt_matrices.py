"""A sparse matrix whose arrays point outside it is refused before SciPy reads it."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from skxmlc import (
    CalibratedMultilabelClassifier,
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    PrecomputedProbabilities,
    TopKClassifier,
    ranked_labels,
    top_k,
)
from skxmlc.datasets import dump_xc
from skxmlc.metrics import f1_at_k, get_scorer, inverse_propensity
from skxmlc.model_selection import cross_val_score, tradeoff_path
from skxmlc.optimize import frank_wolfe, predict_batch
from skxmlc.plotting import LabelFrequencyDisplay, ReliabilityDisplay

GOOD = np.tile(np.eye(3), (2, 1))
GIVEN = PrecomputedProbabilities()


def spoil(format, part, position, value):
    matrix = sparse.csr_array(GOOD).asformat(format)
    if position is None:
        setattr(matrix, part, getattr(matrix, part)[:-1])
    else:
        getattr(matrix, part)[position] = value
    return matrix


DAMAGE = [
    *[(f, "indices", -1, v) for f in ("csr", "csc", "bsr") for v in (10**9, -5)],
    *[(f, "indptr", 1, 10**9) for f in ("csr", "csc", "bsr")],
    *[(f, "data", None, None) for f in ("csr", "csc", "bsr", "coo", "dia")],
    *[("coo", axis, 0, value) for axis in ("row", "col") for value in (10**9, -5)],
    ("lil", "rows", 0, [10**9]),
    ("lil", "data", 0, [1.0] * 1000),
]


def fitted(base=None):
    return TopKClassifier(base).fit(GOOD, GOOD)


def scaled(model):
    return make_pipeline(MaxAbsScaler(), model)


ENTRIES = {
    "frank_wolfe": lambda bad: FrankWolfeMacroClassifier().fit(bad, GOOD),
    "frank_wolfe_precomputed": lambda bad: FrankWolfeMacroClassifier(GIVEN).fit(
        bad, GOOD
    ),
    "calibrator": lambda bad: CalibratedMultilabelClassifier().fit(bad, GOOD),
    "other_base": lambda bad: TopKClassifier(LogisticRegression()).fit(bad, GOOD),
    "frozen": lambda bad: TopKClassifier(FrozenEstimator(fitted())).fit(bad, GOOD),
    "path": lambda bad: tradeoff_path(scaled(FrankWolfeMacroClassifier()), bad, GOOD),
    "tree": lambda bad: LabelTreeClassifier().fit(bad, GOOD),
    "tree_predict": lambda bad: fitted().estimator_.predict(bad),
    "y": lambda bad: TopKClassifier().fit(GOOD, bad),
    "predict": lambda bad: fitted(LogisticRegression()).predict(bad),
    "predict_tree": lambda bad: fitted().predict(bad),
    "predict_steps": lambda bad: fitted(scaled(LabelTreeClassifier())).predict(bad),
    "predict_precomputed": lambda bad: fitted(GIVEN).predict(bad),
    "ranked_labels": lambda bad: ranked_labels(
        scaled(TopKClassifier()).fit(GOOD, GOOD), bad
    ),
    "scorer": lambda bad: get_scorer("f1@1")(
        OneVsRestClassifier(LogisticRegression()).fit(GOOD, GOOD), bad, GOOD
    ),
    "cross_validation": lambda bad: cross_val_score(TopKClassifier(), bad, GOOD, cv=2),
    "cross_validation_y": lambda bad: cross_val_score(
        TopKClassifier(), GOOD, bad, cv=2
    ),
    "top_k": lambda bad: top_k(bad, 1),
    "y_score": lambda bad: f1_at_k(GOOD, bad, k=1),
    "y_true": lambda bad: f1_at_k(bad, GOOD, k=1),
    "propensity": inverse_propensity,
    "optimiser": lambda bad: frank_wolfe(bad, GOOD, k=1),
    "batch": lambda bad: predict_batch(bad, k=1),
    "writer": lambda bad: dump_xc(bad, GOOD, None),
    "reliability": lambda bad: ReliabilityDisplay.from_estimator(fitted(), bad, GOOD),
    "frequency": lambda bad: LabelFrequencyDisplay.from_estimator(fitted(), bad, GOOD),
}


@pytest.mark.parametrize("call", ENTRIES.values(), ids=ENTRIES)
def test_every_entry_point_refuses_every_format(call):
    for damage in DAMAGE:
        with pytest.raises(ValueError, match="corrupt sparse matrix"):
            call(spoil(*damage))


def test_rows_are_checked_before_they_are_cut_into_blocks(monkeypatch):
    model = fitted()
    monkeypatch.setattr("skxmlc._utils.rows._CELLS_PER_BLOCK", 6)
    for damage in DAMAGE:
        with pytest.raises(ValueError, match="corrupt sparse matrix"):
            model.predict(spoil(*damage))


def test_chunks_of_a_dask_array_are_checked_before_they_are_joined():
    def chunk(block):
        return spoil("csc", "indices", -1, 10**9)

    array = da.zeros((6, 6), chunks=(6, 3)).map_blocks(
        chunk, meta=sparse.csc_matrix((0, 0))
    )
    with pytest.raises(ValueError, match="corrupt sparse matrix"):
        top_k(array, 1)
