"""A base whose input is the scores of another system."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.utils import Tags

from .._core.block import Block
from .._core.exclusion import Exclusion, joined_masks
from .._core.request import Request
from .._core.training import Training
from .._execution.blocks import map_blocks
from .._inputs.axis import LabelAxis, column_names
from .._inputs.checks import (
    as_lazy_matrix,
    check_floats,
    check_option,
    check_probabilities,
)
from .._inputs.label_matrix import as_row_counts
from .._inputs.scored import locate_scored, with_scored_labels
from .._inputs.tables import check_row_order, check_scores, track_features
from .._inputs.target import Target
from .._utils.docs import documented_like
from .._utils.fitting import atomic_fit, require_fitted
from .._utils.rows import stack_rows
from .._utils.sparse import configured, stored_values, with_values
from .._utils.types import GetX, LabelLists, Matrix, Samples, Weights
from ._classifier import Classifier
from ._contract import ProbabilityModel
from ._shared.score_map import fit_score_map, thin_rows

# Beyond these, float64 soon cannot tell the probabilities of two logits apart.
_EXACT_LOGITS = -700, 20


@documented_like()
class PrecomputedProbabilities(Classifier):
    """A base for scores that you already have: X is the n x m matrix of them.

    Use it to put a rule on top of a neural network or another system. In a sparse X
    the stored entries, zeros included, are each row's candidates. X may be a
    memory-mapped matrix or a Dask array, which is read a block of rows at a time.

    If X is a data frame, a rule matches its columns to the labels of y by name. Columns
    without names must be in the order of y's columns, or of the rule's `label_names`,
    or else of the sorted tags.

    .. warning::
       A rule learns from every row given to its ``fit``. Those must be rows that the
       model behind the scores was **not trained on**.

    Parameters
    ----------
    kind : {"proba", "logit", "score"}, default="proba"
        What X holds.

        - "proba": probabilities. Those within 1e-4 of [0, 1] are clipped to it.
        - "logit": log odds, which go through the logistic function. Above 20 it is
          flattened, by at most 2e-9, so that large logits keep their order.
        - "score": any finite numbers, where higher is better. `fit` learns one
          increasing map from them to probabilities, which all labels share.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The column numbers.
    n_features_in_ : int
        The number of labels.

    Examples
    --------
    >>> from skxmlc import PrecomputedProbabilities, TopKClassifier
    >>> proba = [[0.9, 0.2, 0.4], [0.1, 0.8, 0.7]]
    >>> rule = TopKClassifier(PrecomputedProbabilities(), k=2)
    >>> rule.fit(proba, [[1, 0, 0], [0, 1, 1]]).predict(proba)
    array([[1, 0, 1],
           [0, 1, 1]])
    >>> PrecomputedProbabilities(kind="logit").predict_proba([[0.0, 2.0]]).round(2)
    array([[0.5 , 0.88]])
    """

    # For a subclass whose constructor does not call this one.
    kind = "proba"
    _is_ready_made = _reads_scores = True

    def __init__(self, kind: str = "proba") -> None:
        self.kind = kind

    @atomic_fit
    def fit(
        self,
        X: Samples,
        y: Any = None,
        sample_weight: Weights = None,
        *,
        unjudged: LabelLists = None,
    ) -> "PrecomputedProbabilities":
        """Check X, and learn the map to probabilities if `kind` is "score".

        Parameters
        ----------
        {scores}
        y : array-like, sparse matrix or tag collections, default=None
            The true labels, in any form that a rule takes. Only "score" needs them.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights, for "score".
        {unjudged}

        {fitted}
        """
        if self.kind == "score":
            check_row_order(X=X, y=y, sample_weight=sample_weight)
            data = Training.parse(X, y, sample_weight)
            target = self._with_own_labels(data.target, lambda: X)
            columns = locate_scored(self._scored_labels(lambda: X), target)
            data = replace(data, target=target).with_unjudged(unjudged, target.axis)
            self._learn_map(data, columns)
        self._apply(lambda proba: proba[:0].copy(), X, reset=True)
        self.classes_ = np.arange(self.n_features_in_)
        return self

    def _with_own_labels(self, target: Target, get_X: GetX) -> Target:
        check_scores(X := get_X(), "X")
        return with_scored_labels(target, self._scored_labels(lambda: X))

    def _fit_ready(self, data: Training, columns: np.ndarray) -> ProbabilityModel:
        return clone(self)._learn_map(data, columns) if self.kind == "score" else self

    def _learn_map(self, data: Training, columns: np.ndarray) -> ProbabilityModel:
        """Fit the map from scores. `columns` are those of y that X has."""
        Y, excluded = data.target.Y, joined_masks(data.excluded, data.unjudged)
        if not np.array_equal(columns, np.arange(Y.shape[1])):
            Y = Y[:, columns].sorted_indices()
            excluded = excluded and excluded.of_columns(columns)
        whole = Block.of(as_lazy_matrix(data.X, "X"), Y, as_row_counts(data.weight))
        blocks = whole.split().map(_remaining_scores, excluded)
        self._score_map_ = fit_score_map(thin_rows(blocks))
        return self

    def _candidates(self, X: Samples, request: Request | None = None) -> Matrix:
        kind = check_option(self.kind, "kind", ["proba", "logit", "score"])
        if kind == "proba":
            return X
        if kind == "score":
            require_fitted(self)
            X = self._score_map_.logits(_finite_scores(X))
        logits = check_floats(X, "X")
        return with_values(logits, _ordered_expit(stored_values(logits)))

    def predict_proba(self, X: Samples) -> Matrix:
        """Return the probabilities that X stands for.

        Returns
        -------
        proba : {ndarray, sparse matrix} of shape (n_samples, n_labels)
            A new matrix; CSR if X is sparse.
        """
        return self._apply(lambda proba: proba.copy(), X)

    def _apply(self, function: Callable, X: Samples, reset: bool = False) -> Matrix:
        check_scores(X, "X")
        proba = as_lazy_matrix(X, "X")
        blocks = map_blocks(
            lambda x: function(check_probabilities(self._candidates(x), "X")), proba
        )
        track_features(self, X if hasattr(X, "shape") else proba, reset=reset)
        return configured(stack_rows(blocks))

    def _scored_labels(self, get_X: GetX) -> LabelAxis:
        """Describe the labels behind the columns of the output, which are X's."""
        names = column_names(X := get_X())
        if names is None:
            names = getattr(self, "feature_names_in_", None)
        if names is not None:
            return LabelAxis(len(names), names)
        shape = np.shape(cast(np.ndarray, X))
        n_fitted = getattr(self, "n_features_in_", None)
        return LabelAxis(shape[1] if len(shape) == 2 else n_fitted, None)

    def predict(self, X: Samples) -> Matrix:
        """Mark the labels whose probability is above one half.

        Returns
        -------
        y_pred : {ndarray, sparse matrix} of shape (n_samples, n_labels)
            A 0/1 matrix; CSR if X is sparse.
        """
        return self._apply(lambda proba: (proba > 0.5).astype(np.int64), X)

    def __sklearn_is_fitted__(self) -> bool:
        return self.kind != "score" or hasattr(self, "_score_map_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.kind == "score"
        tags.input_tags.positive_only = self.kind == "proba"
        return tags


def _ordered_expit(logits: np.ndarray) -> np.ndarray:
    """Apply the logistic function, without its ties at 0 and 1."""
    proba = expit(logits, dtype=np.float64)
    low, high = _EXACT_LOGITS
    if logits.size and not low <= logits.min() <= logits.max() <= high:
        is_beyond = (logits < low) | (logits > high)
        beyond = logits[is_beyond].astype(np.float64)
        excess = beyond - (edge := beyond.clip(low, high))
        flattened = np.sign(excess) * np.log1p(np.log1p(abs(excess)))
        proba[is_beyond] = expit(edge + flattened)
    return proba


def _finite_scores(scores: Samples) -> Matrix:
    scores = check_floats(scores, "X")
    if not np.isfinite(stored_values(scores)).all():
        raise ValueError(
            "X contains NaN or infinity, but kind='score' needs finite numbers. To "
            "keep a label from being chosen, pass it as exclude."
        )
    return scores


def _remaining_scores(block: Block, excluded: Exclusion | None) -> Block:
    block.check_shapes()
    block = block._replace(matrix=_finite_scores(block.matrix))
    return block.masked(excluded, None).remaining()
