"""What all estimators that wrap a base share: fitting it, and its output's format."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from scipy import sparse
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from .._core.exclusion import Exclusion
from .._inputs.checks import check_n_jobs
from .._inputs.features import as_rows, in_column_order, track_features
from .._inputs.label_matrix import label_priors
from .._inputs.names import LabelAxis
from .._inputs.training import Training
from .._utils.docs import with_shared_docs
from .._utils.fitting import atomic_fit, require_fitted
from .._utils.routing import supports_routing
from .._utils.rows import stack_rows
from .._utils.sparse import configured, to_dense
from ._adapter.adapter import BaseAdapter
from ._adapter.fitter import BaseFitter
from ._adapter.inspection import check_base, is_prefit, layers, split_base
from ._calibration.calibrator import Calibrator
from ._classifier import LabelClassifier
from ._tree import LabelTreeClassifier

Self = TypeVar("Self", bound="Wrapper")


@with_shared_docs
class Wrapper(MetaEstimatorMixin, LabelClassifier, ABC):
    """A classifier around any base. A subclass defines `_fit`, which sets ``base_``."""

    estimator: Any
    base_mode: str
    n_jobs: int | None
    random_state: Any
    verbose: int
    memory: Any = None
    base_: BaseAdapter
    _calibrator: Calibrator | None = None

    # The base must have one of these.
    _base_methods: ClassVar[tuple[str, ...]] = ("predict_proba",)
    # These are always used, so with routing on nobody needs to ask for them.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "exclude": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    @abstractmethod
    def _fit(self, fitter: BaseFitter, data: Training) -> None:
        """Check the subclass's own parameters, then fit the base and the rest."""

    def _get_estimator(self) -> Any:
        if self.estimator is None:
            return LabelTreeClassifier(n_jobs=self.n_jobs, verbose=self.verbose)
        return self.estimator

    @atomic_fit
    def fit(
        self: Self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exclude: Any = None,
        **params: Any,
    ) -> Self:
        """Fit the base, then the rest. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix or sequence of length n_samples
            Whatever the base takes, raw text included. It is passed on untouched.
        {y}
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights. They reach the base with or without metadata routing; a base
            that takes none is fitted on rows resampled in proportion. For priors,
            calibration and smoothing a weight of 2 is two rows, and weights that total
            less than their effective number of rows are scaled up to it.
        {exclude}
            The base learns from all of y, but Frank-Wolfe and the calibration are tuned
            on the remaining labels only.
        **params : dict
            ``groups``, for splitters, and arguments that the base's ``fit`` names. With
            metadata routing, also whatever the base or its transformers request.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        fitter, data = self._prepare(X, y, sample_weight, **params)
        excluded = Exclusion.read(exclude, self._scored_labels(), len(data))
        self._fit(fitter, replace(data, excluded=excluded))
        self._finish(fitter)
        return self

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, **params: Any
    ) -> tuple[BaseFitter, Training]:
        """Validate the arguments of `fit`, and record the features and labels."""
        check_n_jobs(self.n_jobs)
        check_random_state(self.random_state)
        estimator = self._get_estimator()
        check_base(estimator, self._base_methods)
        fitter = BaseFitter(
            estimator,
            self.base_mode,
            label_names=self._given_names,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            verbose=self.verbose,
            memory=self.memory,
        )
        data = fitter.prepare(X, y, sample_weight, **params)
        track_features(self, data.X, reset=True)
        self._remember_labels(data.target, fitter.label_names)
        self._base_names = self._X_names = fitter.base_names
        if fitter.base_names is None:
            self._X_names = self._scored_labels().names
        self.priors_ = label_priors(data.target.Y, data.weight)
        return fitter, data

    def _finish(self, fitter: BaseFitter) -> None:
        fitter.warn_of_failures()
        if not hasattr(self, "n_features_in_") and self.base_.estimators_:
            first = (self.base_.transformers or self.base_.estimators_)[0]
            if hasattr(first, "n_features_in_"):
                self.n_features_in_ = first.n_features_in_

    @property
    def estimator_(self) -> Any:
        """The fitted classifier, or the adapter that holds one for each label."""
        base = self.base_
        single = base.mode != "per_label" and base.estimators_
        return base.estimators_[0] if single else base

    def _scored_labels(self, X: Any = None) -> LabelAxis:
        own = super()._scored_labels()
        # Where y had no names, a ready-made base may have had them.
        return own._replace(names=self._base_names) if own.names is None else own

    def _check_X(self, X: Any) -> Any:
        """Return X, once it is known to suit the fitted model."""
        require_fitted(self)
        is_ready = self.base_.is_precomputed and not self.base_.transformers
        # Precomputed CSR is not cut by SciPy, and its check would be a second pass.
        if not (sparse.issparse(X) and X.format == "csr" and is_ready):
            X = as_rows(X)
        if is_ready and hasattr(X, "columns"):
            X = in_column_order(X, self._X_names)
        track_features(self, X, reset=False)
        return X

    def _map_blocks(self, function: Callable, X: Any) -> list[Any]:
        """Call a function on blocks of X's rows, perhaps in other processes."""
        X = self._check_X(X)
        return self.base_._map_blocks(function, X)

    def _marginals(self, X: Any, excluded: Exclusion | None = None) -> Any:
        """Return the probabilities of a block of rows."""
        proba = self.base_._block_proba(X, self.n_jobs, excluded)
        return self._calibrator(proba, self.n_jobs) if self._calibrator else proba

    def _stays_sparse(self, matrix: Any) -> bool:
        """Tell whether the base itself would give sparse output for this y."""
        asked_for_candidates = self.base_.gives_candidates and not self._sparse_y
        return sparse.issparse(matrix) and not asked_for_candidates

    @staticmethod
    def _output(matrix: Any, is_sparse: bool, missing: float = 0.0) -> Any:
        return configured(matrix) if is_sparse else to_dense(matrix, missing)

    def predict_proba(self, X: Any) -> Any:
        """Estimate each label's marginal probability, which no rule alters.

        Parameters
        ----------
        {X}

        Returns
        -------
        proba : {ndarray, sparse matrix} of shape (n_samples, n_labels)
            CSR where the base gives sparse output.
        """
        proba = stack_rows(self._map_blocks(self._marginals, X))
        if self.base_.is_precomputed:
            proba = proba.copy()
        return self._output(proba, self._stays_sparse(proba))

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe the metadata taken: weights, and what the parts request.

        Returns
        -------
        routing : MetadataRouter
            The routing information.
        """
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        for i, owner in enumerate([self, *layers(self._get_estimator())]):
            if hasattr(getattr(owner, "cv", None), "split"):
                mapping = MethodMapping().add(caller="fit", callee="split")
                router.add(**{f"splitter{i}": owner.cv}, method_mapping=mapping)
        head, classifier = split_base(self._get_estimator())
        for name, part, method in [
            ("transformers", head, "fit_transform"),
            (
                "classifier",
                None if is_prefit(classifier) else layers(classifier)[-1],
                "fit",
            ),
        ]:
            if part is not None and supports_routing(part):
                mapping = MethodMapping().add(caller="fit", callee=method)
                router.add(**{name: part}, method_mapping=mapping)
        return router

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "base_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        estimator = self._get_estimator()
        if hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type):
            tags.input_tags = deepcopy(get_tags(estimator).input_tags)
        return tags
