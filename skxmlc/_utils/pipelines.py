"""The one walk into Pipelines, searches and other wrappers of a classifier."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NamedTuple

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .types import Estimator

# Returns the estimator inside a wrapper of one kind, and None for anything else.
Opener = Callable[[Estimator], Estimator | None]


def is_search(estimator: Estimator) -> bool:
    """Tell whether an estimator is a hyper-parameter search, fitted or not."""
    if isinstance(estimator, FrozenEstimator):
        return False
    has = partial(hasattr, estimator)
    # A wrapper that tunes something else, such as a threshold, has only the first four.
    return all(map(has, ["estimator", "refit", "scoring", "cv"])) and any(
        map(has, ["error_score", "param_grid", "param_distributions"])
    )


def last_step(estimator: Estimator) -> Estimator | None:
    """Open a Pipeline."""
    return estimator.steps[-1][1] if isinstance(estimator, Pipeline) else None


def searched(estimator: Estimator) -> Estimator | None:
    """Open a search, giving the unfitted estimator whose parameters it tries."""
    return estimator.estimator if is_search(estimator) else None


def best_found(estimator: Estimator) -> Estimator | None:
    """Open a search that has been refitted."""
    return getattr(estimator, "best_estimator_", None)


def unfrozen(estimator: Estimator) -> Estimator | None:
    """Open a ``FrozenEstimator``."""
    return estimator.estimator if isinstance(estimator, FrozenEstimator) else None


class Unwrapped(NamedTuple):
    """The wrappers that were opened, from the outside in, and what they hold."""

    wrappers: list[Estimator]
    classifier: Estimator

    @property
    def pipelines(self) -> list[Pipeline]:
        """The wrappers that are Pipelines."""
        return [layer for layer in self.wrappers if isinstance(layer, Pipeline)]

    @property
    def transformers(self) -> list[Estimator]:
        """The steps that X passes through on its way to the classifier."""
        steps = [step for each in self.pipelines for _, step in each.steps[:-1]]
        return [step for step in steps if hasattr(step, "transform")]

    def ending_in(self, classifier: Estimator) -> Estimator:
        """Put another classifier behind the same steps, without the other wrappers."""
        for pipeline in reversed(self.pipelines):
            *head, (name, _) = pipeline.steps
            classifier = copy(pipeline).set_params(steps=[*head, (name, classifier)])
        return classifier


def unwrap(model: Estimator, *openers: Opener) -> Unwrapped:
    """Open wrappers while an opener applies. By default, open a fitted model."""
    for opener in openers or (unfrozen, last_step, best_found):
        if (inner := opener(model)) is not None:
            wrappers, classifier = unwrap(inner, *openers)
            return Unwrapped([model, *wrappers], classifier)
    return Unwrapped([], model)


def transform(transformers: list[Estimator], X: Any) -> Any:
    """Pass X through fitted transformers in turn."""
    for transformer in transformers:
        X = transformer.transform(X)
    return X
