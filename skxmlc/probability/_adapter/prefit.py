"""Matching y to the columns of a frozen or precomputed base."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from ..._inputs.names import LabelAxis
from ..._inputs.target import Target
from ..._utils.pipelines import unwrap


def match_prefit(
    base: Any, X: Any, target: Target, is_fixed: bool
) -> tuple[Target, np.ndarray | None, np.ndarray | None]:
    """Return y with all of the base's labels, their names, and their columns in y.

    X is the base's input, if that is known. `is_fixed` says that `label_names` gave the
    labels of y. None for the columns means that they go by position.
    """
    opened = unwrap(base)
    known = LabelAxis.of_model(opened.classifier, None if opened.transformers else X)
    if is_fixed:
        as_matrix = replace(target, form="sparse")
        scored = known._replace(is_matrix=known.is_matrix and target.is_matrix)
        matched, columns = as_matrix.aligned(scored, "y")
        if matched.n_labels > target.n_labels:
            raise ValueError(
                f"The estimator scores the label {matched.names_or_numbers[-1]!r}, "
                "which is not in label_names. Add it there."
            )
        return target, known.names, columns

    if target.multiclass and known.names is getattr(base, "classes_", None):
        # A frozen base's classes are never mistaken for column numbers.
        known = known._replace(is_matrix=False)
    matched, columns = target.aligned(known, "y")
    if columns is None and not target.is_matrix:
        names = _numbered_labels(base, target, known)
        if names is not None:
            matched, columns = target.in_columns(names), np.arange(len(names))
    if target.multiclass and columns is not None and matched.n_labels > len(columns):
        raise ValueError(
            "y has classes that the fitted estimator does not know, such as "
            f"{matched.classes.tolist()[len(columns)]!r}. Drop those rows, or refit it."
        )
    return matched, known.names, columns


def _numbered_labels(base: Any, target: Target, known: LabelAxis) -> np.ndarray | None:
    """Return the labels of a base that shares no name with y, if y refers to them.

    Otherwise its columns stand for y's sorted tags or classes.
    """
    classes = getattr(base, "classes_", None)
    if target.multiclass and isinstance(base, FrozenEstimator):
        return classes if isinstance(classes, np.ndarray) else None
    numbers = np.arange(known.size or 0)
    is_whole = target.classes.dtype.kind in "iu"
    return numbers if is_whole and np.isin(target.classes, numbers).all() else None
