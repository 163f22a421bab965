"""Compiling every kernel ahead of its first use."""

import io
import warnings
from itertools import product

import numpy as np
from scipy import sparse

from ._core.top_k import top_k
from ._utils.types import Estimator, Matrix
from .datasets import load_xc, make_long_tail_classification
from .metrics import report_at_k
from .model_selection import MultilabelStratifiedKFold
from .objectives import Exposure
from .optimize import predict_batch
from .probability import (
    LabelTreeClassifier,
    MultilabelNeighborsClassifier,
    PrecomputedProbabilities,
    StackedMultilabelClassifier,
    TextEnsembleClassifier,
)
from .rules import FrankWolfeMacroClassifier, TopKClassifier, ranked_labels


def warm_up() -> None:
    """Compile all of the library's loops, so that no later call waits for that.

    Run it when you build an image. The compiled code is saved beside the package, or in
    the folder that ``NUMBA_CACHE_DIR`` names, and later processes only need to read it.
    It takes about a minute, or some seconds if the code is compiled already.

    The code is for one kind of processor. If the image is built on another kind than it
    runs on, set ``NUMBA_CPU_NAME=generic`` in both places.

    Examples
    --------
    >>> import skxmlc
    >>> skxmlc.warm_up()
    """
    X, Y, eta = make_long_tail_classification(
        300, 8, 12, return_eta=True, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The fits are too small to be any good.
        # A kernel is compiled anew for each type and layout of its arguments.
        for dtype, container in product("fd", [np.asarray, sparse.csr_array]):
            _rank(container(np.where(eta > 0.05, eta, 0).astype(dtype)), Y)
            _learn(container(np.maximum(X, 0).astype(dtype)), Y)
            words = container(np.eye(len(X), dtype=dtype))
            LabelTreeClassifier().fit(words, Y).predict(words)
        MultilabelNeighborsClassifier().fit(X, Y).predict(X)
        many = make_long_tail_classification(4000, 8, 12, random_state=0)
        StackedMultilabelClassifier(cv="loo").fit(*many)  # With a hidden layer.
        texts = [" ".join(f"word{j}" for j in np.flatnonzero(row > 0)) for row in X]
        _serve(TopKClassifier(TextEnsembleClassifier(), k=2), texts, Y)
    wide = sparse.csr_array(eta)
    wide.indices, wide.indptr = wide.indices.astype("i8"), wide.indptr.astype("i8")
    top_k(wide, 2)
    predict_batch(eta, k=2, constraints=[Exposure(at_most=0.2)])
    list(MultilabelStratifiedKFold(3).split(X, Y))
    for dtype in np.float32, np.float64:
        load_xc(io.BytesIO(b"1 1 1\n0 0:0.5\n"), dtype=dtype)


def _serve(rule: Estimator, X: Matrix | list[str], Y: np.ndarray) -> None:
    rule.set_params(random_state=0).fit(X, Y)
    for rows, exclude in product([X[:1], X[:9]], [None, [0]]):
        rule.predict(rows, exclude=exclude)
        rule.decision_function(rows, exclude=exclude)
        ranked_labels(rule, rows, exclude=exclude)


def _rank(proba: Matrix, Y: np.ndarray) -> None:
    report_at_k(Y, proba, k=2)
    for exclude in None, [0]:
        top_k(proba, 2, exclude=exclude)
        for metric in "f1", "label_coverage":
            predict_batch(proba, k=2, metric=metric, exclude=exclude)
    for kind in "proba", "score":
        base = PrecomputedProbabilities(kind)
        _serve(TopKClassifier(base, k=2), proba, Y)
        for calibrate in True, False:
            rule = FrankWolfeMacroClassifier(base, k=2, calibrate=calibrate)
            _serve(rule, proba, Y)


def _learn(X: Matrix, Y: np.ndarray) -> None:
    tree = LabelTreeClassifier(max_leaf_size=3)
    neighbors = MultilabelNeighborsClassifier(rows_per_feature=20)
    for base in tree, neighbors, StackedMultilabelClassifier():
        _serve(FrankWolfeMacroClassifier(base, k=2), X, Y)
