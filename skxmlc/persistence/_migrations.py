"""How objects saved in an older format are brought up to date.

To change what a released class stores, a parameter included, raise
``persistence.FORMAT`` and add a step from the old format::

    def _add_threshold(state):
        state["threshold"] = None

    STEPS = {(1, "TopKClassifier"): _add_threshold}

A step edits the dict of attributes or fields in place. It also runs for subclasses, and
for unfitted objects. The objects inside the state are already up to date. Its arrays
may be mapped read-only, so replace them instead of writing to them.
"""

from collections.abc import Callable, Hashable
from copy import deepcopy
from typing import Any

import numpy as np


def _keep_all_columns(state: dict[str, Any]) -> None:
    if "_trees" in state:
        state["_columns"] = None


def _add_score_map(state: dict[str, Any]) -> None:
    """Format 1 took scores for probabilities, as a map without knots does."""
    from . import restore  # The package imports this module.

    state["score_map"] = restore("ScoreMap", 2, {"table": np.empty((3, 0))})
    state["frequency_level"] = state.pop("place")


def _add_label_names(state: dict[str, Any]) -> None:
    state["label_names"] = None
    if "_multiclass" in state:
        is_classes, is_sparse = state.pop("_multiclass"), state.pop("_sparse_y")
        state["_y_form"] = (
            "classes" if is_classes else "sparse" if is_sparse else "dense"
        )
    names = state.get("label_names_")
    # Format 1 kept the columns of an Arrow table, which are its data, as the names.
    if names is not None and (names.ndim != 1 or not isinstance(names[0], Hashable)):
        del state["label_names_"]


def _add_kind(state: dict[str, Any]) -> None:
    state["kind"] = "proba"


def _add_memory_and_names(state: dict[str, Any]) -> None:
    """Format 1 took the columns of precomputed probabilities by position alone."""
    state["memory"] = None
    if "base_" in state:
        state["_base_names"] = state["_X_names"] = None


def _note_column_order(state: dict[str, Any]) -> None:
    columns, n_labels = state["columns"], len(state["constants"])
    state["_in_order"] = np.array_equal(columns, np.arange(n_labels))


def _fix_own_metric(state: dict[str, Any]) -> None:
    if "mixture_" in state:
        state["_metric"] = deepcopy(state["metric"])
        state["_macro_weight"] = state["macro_weight"]


def _request_exclude(state: dict[str, Any]) -> None:
    state["_requests"] = {
        "sample_weight": state.pop("_weight_request"),
        "exclude": True,
    }


# Keyed by the format that the step starts from, and the class's present name.
STEPS: dict[tuple[int, str], Callable[[dict[str, Any]], None]] = {
    (1, "LabelTreeClassifier"): _keep_all_columns,
    (1, "LabelClassifier"): _add_label_names,
    (1, "Wrapper"): _add_memory_and_names,
    (1, "Scorer"): _request_exclude,
    (1, "BaseAdapter"): _note_column_order,
    (1, "FrankWolfeMacroClassifier"): _fix_own_metric,
    (1, "Calibrator"): _add_score_map,
    (1, "PrecomputedProbabilities"): _add_kind,
}

# A class's former names, each with its present one. Leading underscores do not count.
RENAMED: dict[str, str] = {}
