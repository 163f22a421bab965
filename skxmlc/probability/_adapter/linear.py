"""Linear models, one per label, applied as a single matrix product."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from operator import attrgetter, is_
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.svm import LinearSVC
from sklearn.utils.validation import validate_data

from ..._inputs.model_output import squash
from ..._utils.types import Estimator, Samples


def _huber(margins: np.ndarray) -> np.ndarray:
    return (margins.clip(-1, 1) + 1) / 2


def _link(model: Estimator) -> Callable | None:
    """Return the map from margins to probabilities. A subclass's is not known."""
    if type(model) in (LogisticRegression, LogisticRegressionCV):
        # Before scikit-learn 1.8, that option doubled a binary model's margins.
        return None if getattr(model, "multi_class", "") == "multinomial" else expit
    if type(model) is SGDClassifier:
        return {"log_loss": expit, "modified_huber": _huber}.get(model.loss, squash)
    return squash if type(model) in (LinearSVC, RidgeClassifier) else None


def _parameters(models: list[Estimator]) -> Iterator[np.ndarray]:
    return chain.from_iterable(map(attrgetter("coef_", "intercept_"), models))


class LinearModels(NamedTuple):
    """The weights of all labels, with a row per feature.

    Each model's ``coef_`` and ``intercept_`` become `views` of these arrays, so that
    they are held once, and an edit in place is seen.
    """

    first: Estimator
    views: list[np.ndarray]
    weights: np.ndarray
    intercepts: np.ndarray
    link: Callable

    @classmethod
    def of(cls, models: list[Estimator]) -> "LinearModels | None":
        """Join binary models, if their formula is known."""
        link, *others = set(map(_link, models))
        if link is None or others:
            return None
        if not all(isinstance(model.coef_, np.ndarray) for model in models):
            return None
        weights = np.column_stack([model.coef_.ravel() for model in models])
        intercepts = np.hstack([model.intercept_ for model in models])
        for j, model in enumerate(models):
            model.coef_ = weights[:, j].reshape(model.coef_.shape)
            model.intercept_ = intercepts[j : j + 1]
        return cls(models[0], [*_parameters(models)], weights, intercepts, link)

    def stands_for(self, models: list[Estimator]) -> bool:
        """Tell whether no model has been given other weights since the join."""
        with suppress(AttributeError):  # A model may have been replaced by any other.
            return all(map(is_, self.views, _parameters(models)))
        return False

    def __call__(self, X: Samples) -> np.ndarray:
        """Return each label's probability."""
        X = validate_data(self.first, X, accept_sparse="csr", reset=False)
        return self.link(X @ self.weights + self.intercepts)
