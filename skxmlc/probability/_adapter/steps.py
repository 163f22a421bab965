"""The steps of a Pipeline that come before its classifier."""

from contextlib import suppress
from functools import partial
from typing import Any

from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..._core.training import Training
from ..._execution.out_of_core import in_memory
from ..._utils.pipelines import last_step, searched, transform, unwrap
from ..._utils.types import Estimator, Labels, Samples
from .inspection import without_transformers


def split_base(estimator: Estimator) -> tuple[Pipeline | None, Estimator]:
    """Return the transformers, which are fitted once, and the classifier."""
    pipelines, classifier = unwrap(estimator, without_transformers)
    steps = [
        (f"{depth}-{name}" if depth else name, step)
        for depth, pipeline in enumerate(pipelines)
        for name, step in pipeline.steps[:-1]
    ]
    if not steps:
        return None, classifier
    steps.append(("skxmlc-output", "passthrough"))
    # scikit-learn refuses transform_input without routing.
    is_routed = get_config()["enable_metadata_routing"]
    inputs = estimator.transform_input if is_routed else None
    return Pipeline(steps, memory=estimator.memory, transform_input=inputs), classifier


def through_steps(estimator: Estimator, X: Samples | None, y: Labels) -> Samples | None:
    """Return what the classifier would get as X, from a fit of copies of its steps."""
    for pipeline in unwrap(estimator, last_step, searched).pipelines:
        if len(pipeline) > 1:
            X = clone(pipeline[:-1]).fit_transform(in_memory(X), y)
    return X


def transformed_inputs(
    estimator: Estimator, head: Pipeline, params: dict[str, Any]
) -> dict[str, Any]:
    """Pass the arguments that ``transform_input`` names through the fitted steps."""
    params, fitted = dict(params), [step for _, step in head.steps]
    for pipeline in unwrap(estimator, without_transformers).pipelines:
        own, fitted = fitted[: len(pipeline) - 1], fitted[len(pipeline) - 1 :]
        apply = partial(transform, [step for step in own if hasattr(step, "transform")])
        for name in params.keys() & set(pipeline.transform_input or ()):
            is_several = isinstance(value := params[name], tuple)
            params[name] = tuple(map(apply, value)) if is_several else apply(value)
    return params


def split_at_refusal(
    head: Pipeline, classifier: Estimator, data: Training
) -> tuple[Pipeline | None, Estimator]:
    """Move the first step that refuses all of y, and later ones, to the classifier."""
    X, y, n_shared = data.X, data.target.as_given(), 0
    with suppress(TypeError, ValueError):
        while n_shared < len(head) - 2:
            X = clone(head[n_shared : n_shared + 1]).fit_transform(X, y)
            n_shared += 1
    own = Pipeline([*head.steps[n_shared:-1], ("skxmlc-classifier", classifier)])
    return Pipeline([*head.steps[:n_shared], head.steps[-1]]) if n_shared else None, own
