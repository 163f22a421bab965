"""Giving a classifier the columns of a validation set that it is fitted on."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ..._core.training import Training
from ..._inputs.scored import check_same_labels
from ..._inputs.target import Target
from ..._utils.types import Labels


def map_validation_labels(data: Training, function: Callable, *args: Any) -> Training:
    """Apply ``function(y, *args)`` to the labels that boosters take to stop early."""
    params = dict(data.params)
    for name in params.keys() & {"y_val", "eval_y", "eval_set"}:
        if (value := params[name]) is None:
            continue
        if name == "eval_set":
            pairs = [value] if isinstance(value, tuple) else value
            params[name] = [(X, function(y, *args)) for X, y in pairs]
        elif name == "eval_y" and isinstance(value, tuple):
            params[name] = tuple(function(y, *args) for y in value)
        else:
            params[name] = function(value, *args)
    return replace(data, params=params)


def in_columns_of(y: Labels, target: Target) -> Any:
    """Return labels as CSC in the columns of y. A vector serves all labels alike."""
    if (given := Target.read(y, "The validation set's y")).multiclass:
        return y
    given, columns = given.aligned(target.axis, "the validation set")
    if columns is None:
        given = given.by_position("The validation set's y")
        check_same_labels("The validation set's y", given.n_labels, target.n_labels)
    return given.Y.tocsc() if columns is None else given.Y.tocsc()[:, columns]


def label_columns(Y: Any, labels: np.ndarray | int, dtype: DTypeLike) -> Any:
    """Select one label, or several, from the result of `in_columns_of`."""
    if not sparse.issparse(Y):
        return Y
    return Y[:, np.ravel(labels)].toarray().reshape(-1, *np.shape(labels)).astype(dtype)
