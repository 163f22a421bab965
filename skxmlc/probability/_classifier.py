"""What every classifier of the package does with its labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin

from .._core.decision import Decision
from .._core.exclusion import Exclusion
from .._core.ranking import Ranking, rank
from .._core.training import Training
from .._inputs.axis import LabelAxis
from .._inputs.checks import check_same_rows, check_sample_weight
from .._inputs.joined_tags import warn_of_joined_tags
from .._inputs.scored import truth_for
from .._inputs.tags import tag_lists
from .._inputs.target import Target
from .._utils.fitting import require_fitted
from .._utils.sparse import keep_entries
from .._utils.types import GetX, LabelLists, Labels, Predicted, Samples, Weights
from ..persistence import Saveable
from ._contract import ProbabilityModel


class ExactMatchMixin(ClassifierMixin):
    """scikit-learn's accuracy, with labels matched by name."""

    def score(self, X: Samples, y: Labels, sample_weight: Weights = None) -> float:
        """Compute the share of rows whose labels `predict` gets exactly right.

        That is a harsh measure where there are many labels. To score at k, see
        :func:`skxmlc.metrics.get_scorer`.

        Parameters
        ----------
        X : array-like, sparse matrix or sequence of length n_samples
            The rows, in the form that `predict` takes.
        {true_labels}
        {weights}

        Returns
        -------
        score : float
            From 0 to 1.
        """
        predicted = self.predict(X)
        if isinstance(predicted, list):
            predicted = list(map(set, predicted))
        true, chosen = (truth_for(self, X, each)[0].Y for each in (y, predicted))
        check_same_rows(true, chosen.shape[0])
        chosen.resize(true.shape)
        is_right = np.diff((true != chosen).indptr) == 0
        weight = check_sample_weight(sample_weight, len(is_right))
        return float(np.average(is_right, weights=weight))


class LabelClassifier(Saveable, ProbabilityModel, ExactMatchMixin, BaseEstimator):
    """A classifier that remembers its labels, and answers in the form that y had."""

    accepts_sparse_y = True

    def _with_own_labels(self, target: Target, get_X: GetX) -> Target:
        return self._with_label_names(target)

    def _with_label_names(self, target: Target) -> Target:
        # A subclass's constructor need not take this parameter.
        return target.named(getattr(self, "label_names", None))

    def _read_training(
        self,
        X: Samples,
        y: Labels,
        sample_weight: Weights,
        exclude: LabelLists | Exclusion = None,
        settle: Callable[[Training], Target] | None = None,
        /,
        **params: Any,
    ) -> Training:
        """Validate the arguments of `fit`, and settle and remember the labels.

        `settle` stands in for `_with_own_labels`, where a fit has a cheaper way.
        """
        unjudged = params.pop("unjudged", None)
        if self._handover and not self._handover.is_about(y):
            self._handover = None  # A subclass has changed the labels.
        if self._handover:
            given = self._handover.data
            exclude = given.excluded if exclude is None else exclude
            unjudged = given.unjudged if unjudged is None else unjudged
            if params.get("groups") is None:
                params["groups"] = given.groups
            data = Training.parse(X, given.target, sample_weight, **params)
        else:
            data = Training.parse(X, y, sample_weight, **params)
            target = (
                settle(data)
                if settle
                else self._with_own_labels(data.target, lambda: X)
            )
            data = replace(data, target=_checked(target))
        self._remember_labels(data.target)
        data = data.with_unjudged(unjudged, self._labels)
        return replace(data, excluded=Exclusion.read(exclude, self._labels, len(data)))

    def _remember_labels(self, target: Target) -> None:
        self.classes_ = target.classes
        self._y_form, self._y_dtype = target.form, target.dtype
        is_given = target.named_by == "label_names"
        is_from_y = target.named_by != "base" and not target.multiclass
        if target.names is not None and (is_given or is_from_y):
            self.label_names_ = target.names
        seen = None
        by_position = target.named_by == "position"
        if by_position and target.classes.tolist() == [*range(target.n_labels)]:
            seen = target.classes[np.unique(target.Y.indices)]
        how = target.form != "tags", seen, target.named_by == "base"
        self._labels = LabelAxis(target.n_labels, target.names, *how)

    @property
    def _multiclass(self) -> bool:
        return self._y_form == "classes"

    @property
    def _sparse_y(self) -> bool:
        return self._y_form in ("sparse", "tags")

    def _scored_labels(self, get_X: GetX) -> LabelAxis:
        require_fitted(self)
        return self._labels

    def _in_form_of_y(self, chosen: Ranking) -> Predicted:
        """Return chosen labels as lists of tags, or as a matrix of the kind y was."""
        if self._y_form == "tags":
            return tag_lists(chosen.labels, chosen.indptr, self.classes_)
        shape = len(chosen.indptr) - 1, len(self.classes_)
        if self._y_form != "sparse":
            matrix = np.zeros(shape, self._y_dtype)
            matrix[chosen.rows(), chosen.labels] = 1
            return matrix
        return chosen.indicator(shape[1], self._y_dtype)

    def _predict_likely(
        self, proba: Any, fallback: np.ndarray | None = None
    ) -> Predicted:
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


def _checked(target: Target) -> Target:
    if target.multiclass and target.named_by != "label_names":
        warn_of_joined_tags(target.classes)
    if target.n_labels == 0:
        raise ValueError(
            "No row of y has a tag, but fit needs at least one label. Check how the "
            "tags were read, or list them in label_names."
        )
    return target
