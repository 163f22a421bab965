"""Asking any base which labels it knows, and telling it which there are."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from ..._execution.out_of_core import in_memory
from ..._inputs.axis import LabelAxis, Labelled, as_list, check_names, fault_in
from ..._inputs.model_output import marginal_probabilities
from ..._inputs.scored import locate_scored, scored_labels, with_scored_labels
from ..._inputs.target import Target
from ..._utils.pipelines import unwrap
from ..._utils.rows import select_rows
from ..._utils.types import Estimator, GetX
from .._contract import ProbabilityModel
from .inspection import final_classifier, is_prefit, takes_label_matrix
from .steps import through_steps


def with_own_labels(
    estimator: Estimator, target: Target, get_X: GetX, is_native: bool = False
) -> Target:
    """Return y with the labels that a base knows before it is fitted."""
    final = final_classifier(estimator)
    get_input = cache(lambda: through_steps(estimator, get_X(), target.as_given()))
    if isinstance(final, ProbabilityModel):
        target = final._with_own_labels(target, get_input)
    elif isinstance(final, FrozenEstimator):
        target = _with_frozen_labels(final, target, get_input)
    else:
        try:
            return target.named(_parameters(final, is_native).get("label_names"))
        except (TypeError, ValueError):
            if target.form == "tags":
                raise
            return target  # Its parameter has another meaning.
    if is_prefit(final) and not is_prefit(estimator):
        columns = locate_scored(scored_labels(final, get_input), target)
        if not np.array_equal(columns, np.arange(target.n_labels)):
            raise ValueError(
                f"Inside {type(estimator).__name__}, {type(final).__name__} cannot be "
                "matched to y by name. Give both the same labels in the same order, or "
                "put the search around the rule instead."
            )
    return target


def _with_frozen_labels(classifier: Estimator, target: Target, get_X: GetX) -> Target:
    """Return y with the columns that a frozen classifier gives for X."""
    classes = getattr(classifier, "classes_", None)
    classes = classes if isinstance(classes, np.ndarray) else None
    known = scored_labels(classifier, get_X)
    if known.names is None and not isinstance(unwrap(classifier).classifier, Labelled):
        # XGBoost's classes_ are 0 and 1, however many labels it has.
        if classes is not None and classes.ndim == 1 and len(classes) > 2:
            n_columns = len(classes)
        else:
            first = in_memory(select_rows(get_X(), slice(1)))
            n_columns = np.shape(marginal_probabilities(classifier, first))[-1]
        known = LabelAxis(n_columns, None)
    return with_scored_labels(target, known, classes)


def give_label_names(
    estimator: Estimator,
    names: np.ndarray | None,
    n_labels: int,
    is_native: bool = False,
) -> None:
    """Name the labels for an unfitted base, unless its `label_names` are no such names.

    `n_labels` is the number of all labels, of which `names` may be a part.
    """
    final = final_classifier(estimator)
    if "label_names" not in (parameters := _parameters(final, is_native)):
        return
    with suppress(TypeError, ValueError):
        is_free = (
            isinstance(final, ProbabilityModel) or parameters["label_names"] is None
        )
        if is_free or len(check_names(parameters["label_names"], "")) == n_labels:
            # A frame's columns may repeat a name, which label_names may not.
            is_unnamed = names is None or fault_in(names.tolist())
            final.set_params(label_names=None if is_unnamed else as_list(names))


def _parameters(estimator: Estimator, is_native: bool) -> dict[str, Any]:
    """Return those of a multi-label classifier that is yet to be fitted; else none.

    With `is_native`, the user vouches for a classifier whose tags do not say so.
    """
    is_multilabel = is_native or takes_label_matrix(estimator)
    if is_multilabel and not is_prefit(estimator):
        return estimator.get_params(deep=False)
    return {}
