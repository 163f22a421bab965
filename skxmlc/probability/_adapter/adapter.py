"""One face for every probabilistic classifier."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context, get_config

from ..._core.request import Request
from ..._core.training import Training
from ..._execution.blocks import map_blocks
from ..._execution.out_of_core import has_sparse_rows
from ..._execution.threads import map_threads, thread_count
from ..._inputs.checks import check_probabilities
from ..._inputs.model_output import marginal_probabilities, positive_probability
from ..._inputs.tables import in_column_order
from ..._utils.pipelines import transform, unwrap
from ..._utils.rows import count_rows, stack_rows
from ..._utils.sparse import move_columns, stored_values, with_values
from ..._utils.types import CSR, Estimator, Matrix, Samples
from ...persistence import Saveable
from .._contract import OUTPUTS, ProbabilityModel, no_signals, overridden
from .._held_out import Signals
from .linear import LinearModels
from .strategies import Fitted


def _is_in_range(proba: Matrix) -> bool:
    """Tell CSR whose values are in [0, 1]. For a few, `min` would take far longer."""
    if not (isinstance(proba, CSR) and len(values := proba.data)):
        return False
    return 0 <= values.item(values.argmin()) <= values.item(values.argmax()) <= 1


class BaseAdapter(Saveable):
    """A fitted base, whatever its kind, seen as a map from X to n x m probabilities.

    Rules build one and keep it as ``base_``, for you to inspect.

    Attributes
    ----------
    mode : {"per_label", "native", "multiclass", "prefit"}
        How the classifier was fitted.
    transformers : list
        The steps of a Pipeline before the classifier, fitted once for all labels.
    estimators_ : list
        The fitted classifiers: one per label in "per_label" mode, otherwise one in all.
    columns : ndarray
        The label behind each column that the classifiers give. Constant labels are
        left out, since many classifiers cannot be fitted on them.
    constants : ndarray of shape (n_labels,)
        The probability of each label that is not in `columns`: 0 or 1 if it was
        constant, and its prior if it is in `failed`.
    failed : ndarray
        The labels that were too rare for the classifier to be fitted.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skxmlc import TopKClassifier
    >>> X, Y = [[0], [1], [2]], [[1, 0, 0], [1, 0, 1], [0, 0, 1]]
    >>> base = TopKClassifier(LogisticRegression()).fit(X, Y).base_
    >>> base.mode, base.columns, base.estimators_
    ('per_label', array([0, 2]), [LogisticRegression(), LogisticRegression()])
    """

    _raw_margins = False  # True for a frozen base that an earlier release calibrated.

    def __init__(
        self, mode: str, transformers: list, fitted: Fitted, constants: np.ndarray
    ) -> None:
        self.mode = mode
        self.transformers = transformers
        self.estimators_, self.columns, self.failed, _ = fitted
        self.constants = constants
        self._in_order = np.array_equal(self.columns, np.arange(len(constants)))
        # The labels behind the columns of precomputed scores, as they came in fit.
        self._score_names: np.ndarray | None = None
        self._gives_candidates, self._outputs = False, OUTPUTS
        if mode != "per_label" and self.estimators_:
            model = unwrap(self.estimators_[0]).classifier
            self._gives_candidates = (
                model._gives_candidates
                if isinstance(model, ProbabilityModel)
                else hasattr(model, "predict_candidates")
            )

    def __repr__(self) -> str:
        return f"BaseAdapter({self.mode}, {len(self.constants)} labels)"

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_linear_models", None)
        return state

    @cached_property
    def _linear_models(self) -> LinearModels | None:
        """The weights side by side, joined when first needed and never saved."""
        return LinearModels.of(self.estimators_)

    def _opened(self) -> tuple[list[Estimator], ProbabilityModel | None]:
        """Return a single classifier of ours, and the steps that it is packed with."""
        if self.mode == "per_label" or not self.estimators_:
            return [], None
        if isinstance(model := self.estimators_[0], ProbabilityModel):
            return [], model
        opened = unwrap(model)
        is_ours = isinstance(opened.classifier, ProbabilityModel)
        return (opened.transformers, opened.classifier) if is_ours else ([], None)

    @property
    def is_precomputed(self) -> bool:
        """Whether the classifier's input is already a score for each label."""
        model = self._opened()[1] if self.mode == "prefit" else None
        return bool(model and model._is_ready_made)

    @property
    def gives_candidates(self) -> bool:
        """Whether the classifier gives each row a few labels, as the tree does."""
        return self._gives_candidates

    @property
    def _reads_scores(self) -> bool:
        """Whether named columns of X end up as labels, so that any order will do."""
        return bool((model := self._opened()[1]) and model._reads_scores)

    @property
    def _is_direct(self) -> bool:
        """Whether X itself is the scores."""
        return self.is_precomputed and not (self.transformers or self._opened()[0])

    @property
    def _is_own(self) -> bool:
        """Whether X goes straight to a `_candidates` of ours, which checks it."""
        steps, model = self._opened()
        if self.transformers or steps or not model or overridden(model, self._outputs):
            return False
        return self._gives_candidates or model._is_ready_made

    def _map_blocks(
        self, function: Callable, X: Samples, *per_row: object, n_jobs: int | None = 1
    ) -> list[Any]:
        """Call `map_blocks` with blocks whose probabilities fit in memory."""
        if count_rows(X) == 0:
            raise ValueError("X has 0 samples, but at least one is needed.")
        width, is_ready = len(self.constants), self.is_precomputed
        if is_ready and has_sparse_rows(X):
            width = 0
        elif self._gives_candidates:
            width = min(width, 256)
        # Sending probabilities to a worker would cost more than ranking them here.
        return map_blocks(
            function,
            X,
            *per_row,
            cells_per_row=width,
            is_costly=not is_ready,
            n_jobs=n_jobs if is_ready and self._is_direct else 1,
        )

    def predict_proba(self, X: Samples, n_jobs: int | None = None) -> Matrix:
        """Return validated probabilities, which may share memory with X."""
        return stack_rows(self._map_blocks(partial(self._candidates, n_jobs=n_jobs), X))

    def _candidates(
        self, X: Samples, request: Request | None = None, n_jobs: int | None = None
    ) -> Matrix:
        """Return a block's validated probabilities, as `ProbabilityModel` describes."""
        n_rows, X = count_rows(X), transform(self.transformers, X)
        if not self.estimators_:
            return np.tile(self.constants, (n_rows, 1))
        return self._checked(self._respond(X, request, n_jobs), n_rows, n_jobs)

    def _learn_signals(self, data: Training) -> None:
        """Prepare for `_pair_signals`, given the rows as the transformers left them."""
        steps, model = self._opened()
        if model and self.mode != "prefit" and self._in_order:
            model._learn_signals(replace(data, X=transform(steps, data.X)))

    def _pair_signals(
        self, X: Samples, request: Request | None = None, n_jobs: int | None = None
    ) -> tuple[Matrix, Signals]:
        """Do `_candidates`, and also give what a stack may use beside them."""
        steps, model = self._opened()
        if not (model and self.mode != "prefit" and self._in_order):
            return self._candidates(X, request, n_jobs), no_signals
        n_rows, X = count_rows(X), transform(self.transformers, X)
        proba, signals = model._pair_signals(transform(steps, X), request)
        if overridden(model, self._outputs):
            proba = self._respond(X, request, n_jobs)
        return self._checked(proba, n_rows, n_jobs), signals

    def _checked(self, proba: Matrix, n_rows: int, n_jobs: int | None) -> Matrix:
        name = "X" if self.is_precomputed else "The estimator's predict_proba"
        # Our own candidates are canonical, but damaged weights could still give NaN.
        if self._gives_candidates and self._is_own and _is_in_range(proba):
            proba = with_values(proba, stored_values(proba))
        else:
            proba = check_probabilities(proba, name, n_jobs)
        if proba.shape != (n_rows, len(self.columns)):
            raise ValueError(
                f"{name} has shape {proba.shape}, but {n_rows} rows and "
                f"{len(self.columns)} labels were expected. Its columns must be y's "
                "labels. If y is tags, name the columns with label_names; if the "
                "estimator is binary, use base_mode='per_label'."
            )
        if self.mode == "multiclass" and len(self.failed):
            proba = proba * (1 - self.constants[self.failed].sum())
        return self._with_constants(proba)

    def _respond(
        self, X: Samples, request: Request | None, n_jobs: int | None
    ) -> Matrix:
        """Ask the classifiers in the way that suits them."""
        steps, model = self._opened()
        if model and (self._gives_candidates or model._is_ready_made):
            X = transform(steps, X)
            if model._is_ready_made:
                X = in_column_order(X, self._score_names)
            if method := overridden(model, self._outputs):
                return getattr(model, method)(X)
            if request and request.excluded and not self._in_order:
                own = request.excluded.of_columns(self.columns)
                request = replace(request, excluded=own, included=None)
            return model._candidates(X, request)
        if self._gives_candidates:
            opened = unwrap(self.estimators_[0])
            X = transform(opened.transformers, X)
            return opened.classifier.predict_candidates(X)
        if self.mode != "per_label":
            return marginal_probabilities(self.estimators_[0], X, self._raw_margins)
        if self._linear_models and not self._linear_models.stands_for(self.estimators_):
            self._linear_models = LinearModels.of(self.estimators_)
        if self._linear_models:
            return self._linear_models(X)
        column = partial(positive_probability, X=X)
        unchecked = config_context(**get_config() | {"assume_finite": True})(column)
        # The first model has checked X for all. Small blocks are bound by the GIL.
        first, *others = self.estimators_
        n_threads = thread_count(n_jobs) if count_rows(X) >= 1000 else 1
        return np.array([column(first), *map_threads(unchecked, others, n_threads)]).T

    def _with_constants(self, proba: Matrix) -> Matrix:
        """Move the classifiers' columns to their labels, and fill in the others."""
        if self._in_order:
            return proba
        n_rows, n_labels, columns = proba.shape[0], len(self.constants), self.columns
        if len(columns) == 2 and columns[0] == columns[1]:
            # A lone label was fitted twice over.
            proba, columns = proba[:, :1], columns[:1]
        if not sparse.issparse(proba):
            full = np.tile(self.constants, (n_rows, 1))
            full[:, columns] = proba
            return full
        others = np.setdiff1d(np.flatnonzero(self.constants), columns)
        if len(others):
            fixed = sparse.csr_array(np.tile(self.constants[others], (n_rows, 1)))
            proba = sparse.hstack([proba, fixed], format="csr")
        return move_columns(proba, np.append(columns, others), n_labels)
