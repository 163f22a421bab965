"""What all estimators that wrap a base share: fitting it, and its output's format."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from sklearn.base import MetaEstimatorMixin
from sklearn.utils import InputTags, Tags, check_random_state
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from .._core.exclusion import Exclusion
from .._core.request import Request
from .._core.training import Training
from .._execution.out_of_core import in_memory
from .._inputs.axis import LabelAxis, column_names
from .._inputs.checks import check_n_jobs
from .._inputs.tables import as_rows, check_row_order, track_features
from .._inputs.target import Target
from .._utils.fitting import atomic_fit, require_fitted
from .._utils.pipelines import transform
from .._utils.routing import supports_routing
from .._utils.rows import stack_rows
from .._utils.sparse import configured, to_dense
from .._utils.types import (
    CSR,
    Estimator,
    GetX,
    LabelLists,
    Labels,
    Matrix,
    Memory,
    Samples,
    Seed,
    Weights,
)
from ._adapter.adapter import BaseAdapter
from ._adapter.fitter import BaseFitter
from ._adapter.inspection import check_base, input_tags, is_prefit, layers
from ._adapter.labels import with_own_labels
from ._adapter.steps import split_base
from ._calibration import Calibrator
from ._classifier import LabelClassifier
from ._contract import ALWAYS_REQUESTED
from ._held_out import Signals
from ._tree import LabelTreeClassifier

Self = TypeVar("Self", bound="Wrapper")


class Wrapper(MetaEstimatorMixin, LabelClassifier, ABC):
    """A classifier around any base. A subclass defines `_fit`, which sets ``base_``."""

    estimator: Estimator | None
    base_mode: str
    n_jobs: int | None
    random_state: Seed
    verbose: int
    memory: Memory = None
    base_: BaseAdapter
    _calibrator: Calibrator | None = None

    # The base must have one of these.
    _base_methods: ClassVar[tuple[str, ...]] = ("predict_proba",)
    __metadata_request__fit = ALWAYS_REQUESTED
    __metadata_request__score: ClassVar = {"sample_weight": True}

    @abstractmethod
    def _fit(self, fitter: BaseFitter, data: Training) -> None:
        """Check the subclass's own parameters, then fit the base and the rest."""

    def _get_estimator(self) -> Estimator:
        if self.estimator is None:
            return LabelTreeClassifier(n_jobs=self.n_jobs, verbose=self.verbose)
        return self.estimator

    def set_params(self: Self, **params: Any) -> Self:
        """Set parameters. Those of the base may be set while `estimator` is None.

        Parameters
        ----------
        **params : dict
            The estimator's own, and the base's as ``estimator__<parameter>``.

        Returns
        -------
        self : object
            The estimator.
        """
        is_default = params.get("estimator", getattr(self, "estimator", None)) is None
        if is_default and any(name.startswith("estimator__") for name in params):
            params["estimator"] = LabelTreeClassifier(n_jobs=self.n_jobs)
        return super().set_params(**params)

    @atomic_fit
    def fit(
        self: Self,
        X: Samples,
        y: Labels,
        sample_weight: Weights = None,
        *,
        exclude: LabelLists = None,
        unjudged: LabelLists = None,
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
            The base learns from all of y. Frank-Wolfe, a calibration and a stack's
            second stage, also inside the base, are tuned on the remaining labels only.
            A classifier whose ``fit`` has an `exclude` of its own gets the value too.
        {unjudged}
            Someone else's classifier is then fitted per label, on the judged rows.
        **params : dict
            ``groups``, for splitters, and arguments that the base's ``fit`` names. With
            metadata routing, also whatever the base or its transformers request.

        {fitted}
        """
        params["unjudged"] = unjudged
        fitter, data = self._prepare(X, y, sample_weight, exclude, **params)
        self._fit(fitter, data)
        self._finish(fitter)
        if self._reads_scores:
            check_row_order(X=X, y=y, sample_weight=sample_weight, exclude=exclude)
        return self

    def _prepare(
        self,
        X: Samples,
        y: Labels,
        sample_weight: Weights,
        exclude: LabelLists = None,
        **params: Any,
    ) -> tuple[BaseFitter, Training]:
        """Validate the arguments of `fit`, and record the features and labels."""
        check_n_jobs(self.n_jobs)
        check_random_state(self.random_state)
        estimator = self._get_estimator()
        check_base(estimator, self._base_methods)
        fitter = BaseFitter(
            estimator,
            self.base_mode,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            verbose=self.verbose,
            memory=self.memory,
        )
        if fitter.head is not None or not fitter.is_prefit:
            X = in_memory(X)

        def settle(data: Training) -> Target:
            data = replace(data, target=self._with_label_names(data.target))
            return fitter.with_own_labels(fitter.route(data, sample_weight is not None))

        is_raw = not isinstance(exclude, Exclusion | None)
        is_shared = is_raw and fitter.has_own("exclude")
        if is_shared:
            params["exclude"], exclude = exclude, None
        own = {}
        if fitter.has_own("unjudged") and params.get("unjudged") is not None:
            own["unjudged"] = params.pop("unjudged")
        data = self._read_training(X, y, sample_weight, exclude, settle, **params)
        data = replace(data, params=data.params | own)
        if is_shared:
            with suppress(TypeError, ValueError):  # The base may mean something else.
                excluded = Exclusion.read(params["exclude"], self._labels, len(data))
                data = replace(data, excluded=excluded)
        self._remember_rows(data)
        return fitter, fitter.route(data, sample_weight is not None)

    def _remember_rows(self, data: Training) -> None:
        track_features(self, data.X, reset=True)
        self.priors_ = data.priors()

    def _with_own_labels(self, target: Target, get_X: GetX) -> Target:
        target = super()._with_own_labels(target, get_X)
        is_native = self.base_mode == "native"
        return with_own_labels(self._get_estimator(), target, get_X, is_native)

    def _finish(self, fitter: BaseFitter) -> None:
        fitter.warn_of_failures()
        if not hasattr(self, "n_features_in_") and self.base_.estimators_:
            first = (self.base_.transformers or self.base_.estimators_)[0]
            if hasattr(first, "n_features_in_"):
                self.n_features_in_ = first.n_features_in_

    @property
    def estimator_(self) -> Estimator | BaseAdapter:
        """The fitted classifier, or the adapter that holds one for each label."""
        base = self.base_
        single = base.mode != "per_label" and base.estimators_
        return base.estimators_[0] if single else base

    def _scored_labels(self, get_X: GetX) -> LabelAxis:
        own = super()._scored_labels(get_X)
        if own.names is None and self.base_._is_direct:
            return LabelAxis(own.size, column_names(get_X()))
        return own

    @property
    def _reads_scores(self) -> bool:
        return self.base_._reads_scores

    @property
    def _gives_candidates(self) -> bool:
        return self.base_.gives_candidates

    def _check_X(self, X: Samples) -> Samples:
        """Return X, once it is known to suit the fitted model."""
        require_fitted(self)
        if not (isinstance(X, CSR) and self.base_._is_own):
            X = as_rows(X)
        return track_features(self, X, reset=False, any_order=self._reads_scores)

    def _map_blocks(self, function: Callable, X: Samples) -> list[Any]:
        """Call a function on blocks of X's rows, perhaps in other processes."""
        X = self._check_X(X)
        return self.base_._map_blocks(function, X)

    def _marginals(self, X: Samples, request: Request | None = None) -> Matrix:
        """Return the probabilities of a block of checked rows."""
        return self._calibrated(self.base_._candidates(X, request, self.n_jobs))

    def _calibrated(self, proba: Matrix) -> Matrix:
        return self._calibrator(proba, self.n_jobs) if self._calibrator else proba

    def _candidates(self, X: Samples, request: Request | None = None) -> Matrix:
        return self._marginals(self._check_X(X), request)

    def _learn_signals(self, data: Training) -> None:
        if self._gives_candidates:
            X = transform(self.base_.transformers, data.X)
            self.base_._learn_signals(replace(data, X=X))

    def _pair_signals(
        self, X: Samples, request: Request | None = None
    ) -> tuple[Matrix, Signals]:
        X = self._check_X(X)
        proba, signals = self.base_._pair_signals(X, request, self.n_jobs)
        return self._calibrated(proba), signals

    def _output(self, matrix: Matrix, missing: float = 0.0) -> Matrix:
        """Keep a matrix sparse if the base itself would give it so for this y."""
        wants_array = self.base_.gives_candidates and not self._sparse_y
        return to_dense(matrix, missing) if wants_array else configured(matrix)

    def predict_proba(self, X: Samples) -> Matrix:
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
        return self._output(proba)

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
        final = None if is_prefit(classifier) else layers(classifier)[-1]
        parts = ("transformers", head, "fit_transform"), ("classifier", final, "fit")
        for name, part, method in parts:
            if part is not None and supports_routing(part):
                mapping = MethodMapping().add(caller="fit", callee=method)
                router.add(**{name: part}, method_mapping=mapping)
        return router

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "base_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = deepcopy(input_tags(self._get_estimator())) or InputTags()
        return tags
