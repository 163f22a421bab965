"""What every classifier of the package does with its labels."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin

from .._core.decision import Decision
from .._core.ranking import Ranking, rank
from .._inputs.checks import check_same_rows, check_sample_weight
from .._inputs.names import LabelAxis
from .._inputs.tags import tag_lists
from .._inputs.target import Target
from .._utils.docs import with_shared_docs
from .._utils.fitting import require_fitted
from .._utils.sparse import keep_entries
from ..persistence import Saveable


class ExactMatchMixin(ClassifierMixin):
    """scikit-learn's accuracy, with labels matched by name."""

    @with_shared_docs
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the share of rows whose labels `predict` gets exactly right.

        That is a harsh measure where there are many labels. To score at k, see
        :func:`skxmlc.metrics.get_scorer`.

        Parameters
        ----------
        X : array-like, sparse matrix or sequence of length n_samples
            The rows, in the form that `predict` takes.
        {true_labels}
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights.

        Returns
        -------
        score : float
            From 0 to 1.
        """
        predicted = self.predict(X)
        if isinstance(predicted, list):
            predicted = list(map(set, predicted))
        true, chosen = (Target.for_model(self, X, each)[0].Y for each in (y, predicted))
        check_same_rows(true, chosen.shape[0])
        chosen.resize(true.shape)
        is_right = np.diff((true != chosen).indptr) == 0
        weight = check_sample_weight(sample_weight, len(is_right))
        return float(np.average(is_right, weights=weight))


class LabelClassifier(Saveable, ExactMatchMixin, BaseEstimator):
    """A classifier that remembers its labels, and answers in the form that y had."""

    @property
    def _given_names(self) -> Any:
        """`label_names`, which a subclass's constructor need not take."""
        return getattr(self, "label_names", None)

    def _remember_labels(self, target: Target, label_names: Any) -> None:
        self.classes_ = target.classes
        if target.names is not None and (
            not target.multiclass or label_names is not None
        ):
            self.label_names_ = target.names
        self._y_form, self._y_dtype = target.form, target.dtype

    @property
    def _multiclass(self) -> bool:
        return self._y_form == "classes"

    @property
    def _sparse_y(self) -> bool:
        return self._y_form in ("sparse", "tags")

    def _scored_labels(self, X: Any = None) -> LabelAxis:
        """Describe the labels behind the columns of the output."""
        if not hasattr(self, "classes_"):
            require_fitted(self)
        names = (
            self.classes_ if self._multiclass else getattr(self, "label_names_", None)
        )
        return LabelAxis(len(self.classes_), names, self._y_form != "tags")

    def _in_form_of_y(self, chosen: Ranking) -> Any:
        """Return chosen labels as lists of tags, or as a matrix of the kind y was."""
        if self._y_form == "tags":
            return tag_lists(chosen.labels, chosen.indptr, self.classes_)
        shape = len(chosen.indptr) - 1, len(self.classes_)
        if self._y_form != "sparse":
            matrix = np.zeros(shape, self._y_dtype)
            matrix[chosen.rows(), chosen.labels] = 1
            return matrix
        return chosen.indicator(shape[1], self._y_dtype)

    def _predict_likely(self, proba: Any, fallback: np.ndarray | None = None) -> Any:
        """Return the labels above one half, or the best class.

        A row without candidates gets the class in `fallback`, or else the last.
        """
        if self._multiclass:
            if fallback is None:
                fallback = np.array([len(self.classes_) - 1], np.int32)
            return self.classes_[Decision(1, fallback=fallback).choose(proba).labels]
        if not sparse.issparse(proba):
            proba = sparse.csr_array(proba * (proba > 0.5))
        return self._in_form_of_y(
            rank(keep_entries(proba, proba.data > 0.5), proba.shape[1])
        )
