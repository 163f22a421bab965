"""The superclasses of the package's classifiers: their labels, and their candidates."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from .._core.decision import Decision
from .._core.exclusion import Exclusion
from .._core.ranking import Ranking, rank
from .._core.training import Training
from .._execution.blocks import map_blocks
from .._inputs.axis import LabelAxis
from .._inputs.checks import (
    canonical_csr,
    check_number,
    check_same_rows,
    check_sample_weight,
)
from .._inputs.joined_tags import warn_of_joined_tags
from .._inputs.plain import as_plain
from .._inputs.scored import truth_for
from .._inputs.tables import has_known_features
from .._inputs.tags import tag_lists
from .._inputs.target import Target
from .._utils.docs import documented_like
from .._utils.fitting import require_fitted
from .._utils.rows import stack_rows
from .._utils.sparse import configured, keep_entries
from .._utils.types import CSR, GetX, LabelLists, Labels, Predicted, Samples, Weights
from ..persistence import Saveable
from ._contract import ProbabilityModel

# Kernels number the features, and a column of ones after them, in 32 bits.
_MAX_FEATURES = 2**31 - 2


class Classifier(Saveable, ProbabilityModel, ClassifierMixin, BaseEstimator):
    """Any classifier of ours: scikit-learn's accuracy, with labels matched by name."""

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags


class LabelClassifier(Classifier):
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
        if not isinstance(verbose := getattr(self, "verbose", 0), bool):
            check_number(verbose, "verbose", integer=True)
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
            settle = settle or (lambda d: self._with_own_labels(d.target, lambda: X))
            data = replace(data, target=_checked(settle(data)))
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
        likely = keep_entries(proba, proba.data > 0.5)
        return self._in_form_of_y(rank(likely, proba.shape[1]))


def _checked(target: Target) -> Target:
    if target.multiclass and target.named_by != "label_names":
        warn_of_joined_tags(target.classes)
    if target.n_labels == 0:
        raise ValueError(
            "No row of y has a tag, but fit needs at least one label. Check how the "
            "tags were read, or list them in label_names."
        )
    return target


def is_text(X: Any) -> bool:
    """Tell whether X is a string, or a sequence of them."""
    is_sequence = isinstance(X, str | list | tuple) or getattr(X, "ndim", None) == 1
    return is_sequence and isinstance(next(iter(X), None), str)


@documented_like()
class CandidateClassifier(LabelClassifier):
    """A classifier whose probabilities are sparse, and found a block of rows at a time.

    A subclass defines `fit`, which calls `_read_training`, and `_candidates`. If its X
    is not numeric, it overrides `_check_X` and the input tags. These parameters mean
    the same in every subclass.

    Parameters
    ----------
    n_jobs : int, default=None
        Number of threads. None means 1, and -1 means all cores. The result does not
        depend on it.
    verbose : int, default=0
        If positive, show a progress bar.
    {label_names}
    """

    _gives_candidates = True
    __metadata_request__fit: ClassVar = {"unjudged": True}
    n_jobs: int | None
    verbose: int

    def _is_ready(self, X: CSR) -> bool:
        """Tell whether the slow `validate_data` would have nothing to do or say."""
        return (
            X.shape[0] > 0
            and has_known_features(self, X)
            and X.dtype in (np.float32, np.float64)
            and np.count_nonzero(np.isfinite(X.data)) == len(X.data)
        )

    def _check_X(self, X: Any, reset: bool) -> Any:
        """Return an array, or canonical CSR."""
        if sparse.issparse(X) and X.ndim == 2 and X.shape[1] > 0:
            if X.shape[1] > _MAX_FEATURES:
                raise ValueError(
                    f"X has more than the {_MAX_FEATURES} columns supported."
                )
            X = canonical_csr(X, "X", self.n_jobs)
            if not reset and self._is_ready(X):
                return X
        elif is_text(X):
            raise ValueError(
                f"X is text, but {type(self).__name__} needs numbers. Put a vectoriser "
                "before it: make_pipeline(TfidfVectorizer(sublinear_tf=True), model)."
            )
        X, dtypes = as_plain(X, "X"), [np.float64, np.float32]
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=dtypes)

    def predict_candidates(self, X: Samples) -> CSR:
        """Estimate the probabilities of each row's likeliest labels.

        Parameters
        ----------
        {features}

        Returns
        -------
        proba : sparse matrix of shape (n_samples, n_labels)
            CSR, whatever y was.
        """
        require_fitted(self)
        blocks = map_blocks(self._candidates, X, is_costly=True)
        return blocks[0] if len(blocks) == 1 else configured(stack_rows(blocks))

    def predict_proba(self, X: Samples) -> np.ndarray | CSR:
        """Estimate each label's probability; it is 0 unless the label is a candidate.

        Returns
        -------
        proba : {ndarray, sparse matrix} of shape (n_samples, n_labels)
            CSR if y was sparse or tags. Rows sum to 1 if y was 1-D.
        """
        proba = self.predict_candidates(X)
        return proba if self._sparse_y else proba.toarray()

    def predict(self, X: Samples) -> Predicted:
        """Predict the labels whose probability is above one half, or the best class.

        For k labels per row, wrap the model in a rule such as `TopKClassifier`.

        {likely}
        """
        return self._predict_likely(self.predict_candidates(X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")
