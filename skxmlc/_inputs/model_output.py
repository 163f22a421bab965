"""Reading probabilities from any fitted classifier, whatever form it gives them in."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.multiclass import OneVsRestClassifier

from .._utils.pipelines import unwrap
from .._utils.types import Estimator, Samples
from .plain import from_tensor

# How far from 1 the two probabilities of a label may sum, as in bfloat16.
_ROUNDING = 0.02


def squash(margins: np.ndarray) -> np.ndarray:
    """Map margins into (0, 1), for a calibrator.

    This is close to a hinge loss's link near 0, and keeps huge margins apart.
    """
    return expit(3 * np.arcsinh(margins))


def offers(model: Estimator, method: str) -> bool:
    """Tell whether a model has a method that works."""
    # One-vs-rest claims every method if its first label is constant, so ask them all.
    is_split = isinstance(inner := unwrap(model).classifier, OneVsRestClassifier)
    parts = getattr(inner, "estimators_", []) if is_split else []
    return all(hasattr(each, method) for each in [model, *parts])


def label_margins(model: Estimator, X: Samples) -> Any:
    """Return ``decision_function``, with constant labels at either extreme.

    One-vs-rest fits no model to these, and reports 0 or 1 as if it were a margin.
    """
    margins, inner = model.decision_function(X), unwrap(model).classifier
    if not isinstance(inner, OneVsRestClassifier) or margins.ndim == 1:
        return margins
    constant = [not isinstance(e, type(inner.estimator)) for e in inner.estimators_]
    extreme = np.finfo(np.result_type(margins, np.float32)).max
    return np.where(constant, np.where(margins > 0, extreme, -extreme), margins)


def class_probabilities(model: Estimator, X: Samples, raw: bool = False) -> Any:
    """Return ``predict_proba``, or else squashed `label_margins`, or `raw` ones."""
    if offers(model, "predict_proba"):
        return from_tensor(model.predict_proba(X), "The estimator's predict_proba")
    margins = model.decision_function(X) if raw else label_margins(model, X)
    margins = np.asarray(from_tensor(margins, "decision_function"))
    shape = getattr(unwrap(model).classifier, "decision_function_shape", None)
    if shape == "ovo" and margins.ndim == 2:
        raise ValueError(
            "The estimator gives a margin for each pair of classes, but one for each "
            "class is needed. Use decision_function_shape='ovr'."
        )
    is_binary = margins.ndim == 1
    return squash(np.column_stack([-margins, margins]) if is_binary else margins)


def positive_probability(model: Estimator, X: Samples) -> np.ndarray:
    """Return P(y = 1) from a model that was fitted on both outcomes of one label."""
    return _positive_column(class_probabilities(model, X), None)


def _positive_column(proba: Any, classes: Any) -> np.ndarray:
    """Return P(y = 1) from a binary model, which may have seen one class only."""
    proba = np.asarray(proba)
    if proba.ndim == 2 and proba.shape[1] == 2:
        return proba[:, 1]
    if proba.ndim == 2 and proba.shape[1] == 1 and np.size(classes) == 1:
        return proba[:, 0] * (np.ravel(classes)[0] == 1)
    raise ValueError(
        f"predict_proba gave shape {proba.shape} for one 0/1 label, where two columns "
        "were expected. If the estimator takes a label matrix, use base_mode='native'."
    )


def marginal_probabilities(model: Estimator, X: Samples, raw: bool = False) -> Any:
    """Return a fitted model's probabilities with one column per label or class.

    Forests, neighbours and MultiOutputClassifier give a list with a matrix for each
    label, which has a single column if that label was constant in training. Nets may
    give one array with a further axis for a label's two outcomes.
    """
    proba = class_probabilities(model, X, raw)
    if isinstance(proba, np.ndarray) and proba.ndim == 3:
        return _positive_outcomes(proba)
    if not isinstance(proba, list):
        return proba
    classes = getattr(model, "classes_", None)
    if not isinstance(classes, list):
        classes = [None] * len(proba)
    return np.column_stack(list(map(_positive_column, proba, classes)))


def _positive_outcomes(proba: np.ndarray) -> np.ndarray:
    """Return P(y = 1) from an array of shape (n, 2, m) or (n, m, 2).

    The outcomes lie along the axis that sums to 1. If both axes do, then m is 2 and
    each row's table is symmetric, so that either gives the same answer.
    """
    axes = [axis for axis in (1, 2) if proba.shape[axis] == 2]
    errors = {axis: np.abs(proba.sum(axis=axis) - 1).max(initial=0) for axis in axes}
    if not errors or min(errors.values()) > _ROUNDING:
        raise ValueError(
            f"predict_proba gave shape {proba.shape}. A 3-D array must have shape "
            "(n_samples, 2, n_labels) or (n_samples, n_labels, 2), where each label's "
            "two probabilities, of 0 and of 1, sum to 1."
        )
    return proba.take(1, axis=min(errors, key=errors.__getitem__))
