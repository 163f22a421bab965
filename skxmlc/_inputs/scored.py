"""Matching true labels to the columns that a fitted or ready-made model scores."""

from dataclasses import replace

import numpy as np

from .._utils.pipelines import transform, unwrap
from .._utils.rows import select_rows
from .._utils.types import Estimator, GetX, Labels, Samples
from .axis import LabelAxis, Labelled, find_names
from .tables import check_row_order
from .target import Target


def truth_for(
    model: Estimator,
    X: Samples,
    y: Labels | Target,
    name: str = "y",
    n_jobs: int | None = None,
) -> tuple[Target, LabelAxis]:
    """Return y in a fitted model's columns, and those of them that the model has.

    True labels that the model does not know get further columns, and are misses.
    """
    model, known = unwrap(model).classifier, scored_labels(model, lambda: X)
    is_ours = isinstance(model, Labelled)
    if is_ours and model._reads_scores:
        check_row_order(X=X, **{name: y})
    is_multiclass = is_ours and model._multiclass
    target = Target.read(y, name, n_jobs, lambda _: is_multiclass)
    is_binary = target.multiclass and set(target.classes[:3].tolist()) <= {0, 1}
    if is_binary and not is_multiclass and known.size == 1:
        target = Target.read(target.as_given()[:, np.newaxis])
    if target.is_matrix and not target.axis.matches_by_name(known):
        if is_ours and known.size:
            check_same_labels(name, target.n_labels, known.size)
        if known.names is not None and known.size == target.n_labels:
            target = replace(target, names=known.names)
        return target, known.of_size(target.n_labels)
    classes = getattr(model, "classes_", None)
    if target.multiclass and (known.size is None or isinstance(classes, list)):
        raise ValueError(
            f"{name} is 1-D, but {type(model).__name__} was not fitted on 1-D "
            f"classes. Fit it first, and pass {name} in the form it had in fit."
        )
    names = known.names
    may_be_columns = target.multiclass and not is_multiclass
    if names is None or (may_be_columns and not target.shares(names)):
        if known.size is None or (target.form == "tags" and not target.is_numbers):
            raise ValueError(
                f"{name} holds tags, but this {type(model).__name__} has no names "
                "for its labels. Fit a rule on tags or with label_names, or pass "
                "the 0/1 matrix of the MultiLabelBinarizer that was used in fit."
            )
        names = classes if isinstance(classes, np.ndarray) else np.arange(known.size)
    target.warn_if_unknown(names, name)
    _refuse_wrong_guess(target, known, name)
    return target.in_columns(names), known.of_size(len(names))


def scored_labels(model: Estimator, get_X: GetX) -> LabelAxis:
    """Describe the output of a fitted model, which may be inside other estimators."""
    opened = unwrap(model)

    def get_input() -> Samples | None:
        if (X := get_X()) is None or not opened.transformers:
            return X
        return transform(opened.transformers, select_rows(X, slice(1)))

    if isinstance(opened.classifier, Labelled):
        return opened.classifier._scored_labels(get_input)
    if (classes := getattr(opened.classifier, "classes_", None)) is None:
        return LabelAxis(None, None)
    # scikit-learn numbers the columns of a label matrix, or lists their outcomes.
    is_unnamed = np.ndim(classes[0]) or [*classes] == [*range(len(classes))]
    return LabelAxis(len(classes), None if is_unnamed else np.asarray(classes))


def _refuse_wrong_guess(target: Target, known: LabelAxis, name: str) -> None:
    """Refuse labels with which the fit would have read its columns in another way."""
    if known.guessed_from is None:
        return
    labels = {*known.guessed_from.tolist(), *target.names_or_numbers.tolist()}
    beyond = labels.difference(range(known.size or 0))
    if beyond and len(labels) == known.size:
        raise ValueError(
            f"In fit, the labels were taken for the numbers of the {known.size} "
            f"unnamed columns, which start at 0. But {name} has the label "
            f"{beyond.pop()!r}, so the columns may stand for the sorted labels "
            "instead. Say which label each column is with label_names."
        )


def check_same_labels(name: str, n_true: int, n_scored: int) -> None:
    """Refuse true labels that have another number of columns than a model's scores."""
    if n_true != n_scored:
        raise ValueError(
            f"{name} has {n_true} labels, but the model scores {n_scored}. Use the "
            "same columns as in fit."
        )


def with_scored_labels(
    target: Target, known: LabelAxis, classes: np.ndarray | None = None
) -> Target:
    """Give the y of a fit all the labels that a frozen or precomputed base scores.

    `classes` are a frozen base's, to which the classes of a 1-D y refer.
    """
    if target.named_by == "label_names":
        scored = replace(known, is_matrix=known.is_matrix and target.is_matrix)
        matched = replace(target, form="sparse").aligned(scored, "y")[0]
        if matched.n_labels > target.n_labels:
            raise ValueError(
                f"The estimator scores the label {matched.names_or_numbers[-1]!r}, "
                "which is not in label_names. Add it there."
            )
        return target
    if target.multiclass and classes is not None and known.names is classes:
        # A frozen base's classes are never mistaken for column numbers.
        known = replace(known, is_matrix=False)
    matched, columns = target.aligned(known, "y")
    if target.is_matrix:
        if target.names is None and known.size == target.n_labels:
            return replace(target, names=known.names, named_by="base")
        return matched
    if columns is None and target.multiclass and classes is not None:
        matched, columns = target.in_columns(classes), classes
    if columns is None:
        # Integers that fit are column numbers. Otherwise the columns are sorted tags.
        numbers = np.arange(known.size or 0)
        if target.classes.dtype.kind in "iu" and np.isin(target.classes, numbers).all():
            matched = target.in_columns(numbers)
        return replace(matched, named_by="position")
    if target.multiclass and matched.n_labels > len(columns):
        raise ValueError(
            "y has classes that the fitted estimator does not know, such as "
            f"{matched.classes.tolist()[len(columns)]!r}. Drop those rows, or refit it."
        )
    return matched


def locate_scored(known: LabelAxis, target: Target) -> np.ndarray:
    """Return the column of y for each scored label, after `with_scored_labels`."""
    if known.names is not None and target.names is not None:
        names, own = known.names.tolist(), target.names.tolist()
        if names != own and set(names) <= set(own):
            return find_names(known.names, target.names)
    return np.arange(target.n_labels)
