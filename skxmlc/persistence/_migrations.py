"""How objects saved in an older format are brought up to date.

To change what a released class stores, raise ``persistence.FORMAT``. Then list a new
parameter in ``NEW_PARAMETERS``, and for anything else add a step from the old format::

    def _rename_threshold(state):
        state["_cutoff"] = state.pop("_threshold")

    STEPS = {(1, "TopKClassifier"): _rename_threshold}

A step edits the dict of attributes or fields in place. It also runs for subclasses, and
for unfitted objects. The objects inside the state are already up to date. Its arrays
may be mapped read-only, so replace them instead of writing to them.
"""

from collections.abc import Callable, Hashable
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from .. import persistence
from .._utils.pipelines import unwrap


def _adding(beside: str = "", **attributes: object) -> Callable:
    """Make a step that sets attributes, always or only `beside` a fitted one."""

    def step(state: dict[str, Any]) -> None:
        if not beside or beside in state:
            state.update(deepcopy(attributes))

    return step


def _add_score_map(state: dict[str, Any]) -> None:
    """Format 1 took scores for probabilities, as a map without knots does."""
    state["score_map"] = persistence.restore("ScoreMap", 2, {"table": np.empty((3, 0))})
    state["frequency_level"] = state.pop("place")


def _note_form_of_y(state: dict[str, Any]) -> None:
    if "_multiclass" in state:
        is_classes, is_sparse = state.pop("_multiclass"), state.pop("_sparse_y")
        matrix_form = "sparse" if is_sparse else "dense"
        state["_y_form"] = "classes" if is_classes else matrix_form
    names = state.get("label_names_")
    # Format 1 kept the columns of an Arrow table, which are its data, as the names.
    if names is not None and (names.ndim != 1 or not isinstance(names[0], Hashable)):
        del state["label_names_"]


def _note_column_order(state: dict[str, Any]) -> None:
    columns, n_labels = state["columns"], len(state["constants"])
    state["_in_order"] = np.array_equal(columns, np.arange(n_labels))


def _fix_own_metric(state: dict[str, Any]) -> None:
    if "mixture_" in state:
        state["_metric"] = deepcopy(state["metric"])
        state["_macro_weight"] = state["macro_weight"]


def _request_exclude(state: dict[str, Any]) -> None:
    of_weights = state.pop("_weight_request")
    state["_requests"] = {"sample_weight": of_weights, "exclude": True}


def _gather_label_axis(state: dict[str, Any]) -> None:
    if "classes_" not in state:
        return
    form, of_base = state["_y_form"], state.pop("_base_names", None)
    names = state.get("classes_" if form == "classes" else "label_names_", of_base)
    is_borrowed = names is not None and names is of_base
    axis = len(state["classes_"]), names, form != "tags", None, is_borrowed
    state["_labels"] = persistence.restore("LabelAxis", 3)
    state["_labels"].__init__(*axis)


def _move_score_names(state: dict[str, Any]) -> None:
    """Format 2 put named scores in order only if they were X itself."""
    # Format 1 has no names: it took the columns by position alone.
    names, base = state.pop("_X_names", None), state.get("base_")
    if base and not base.transformers and base.mode == "prefit":
        is_frozen = isinstance(base.estimators_[0], FrozenEstimator)
        base._score_names = None if is_frozen else names


def _note_how_to_ask(state: dict[str, Any]) -> None:
    """Format 2 asked a rule for all probabilities, and a tree's subclass never."""
    models = [] if state["mode"] == "per_label" else state["estimators_"]
    state["_score_names"], state["_outputs"] = None, ("predict_candidates",)
    if state["mode"] == "prefit" and not hasattr(models[0], "predict_proba"):
        state["_raw_margins"] = True  # A constant label's 0 or 1 was taken for one.
    state["_gives_candidates"] = any(
        hasattr(unwrap(model).classifier, "predict_candidates") for model in models
    )


def _open_members(state: dict[str, Any]) -> None:
    """Format 2 kept each base in a holder, and could not tell cv=3 from the default."""
    if isinstance(state.get("cv"), int) and state["cv"] == 3:
        state["cv"] = persistence.restore("DefaultFolds", 3, {})
    for i, member in enumerate(state.get("_members", [])):
        if hasattr(member, "centroids"):
            member.base.estimators_[0]._centroids = member.centroids
        state["_members"][i] = getattr(member, "base", member)


def _complete_neighbors(state: dict[str, Any]) -> None:
    if "_index" in state:
        state["_centroids"], state["_n_outcomes"] = None, len(state["classes_"])


def _count_trees(state: dict[str, Any]) -> None:
    if "_trees" in state:
        state["_n_averaged"] = len(state["_trees"])


# Parameters that a format lacks, each with the value that keeps its behaviour. One of
# the same name that a user attached, or that a subclass had, stays as it is.
NEW_PARAMETERS: dict[tuple[int, str], dict[str, object]] = {
    (1, "LabelClassifier"): {"label_names": None},
    (1, "Wrapper"): {"memory": None},
    (2, "TextEnsembleClassifier"): {"encoder": None, "preprocessor": None},
    (2, "TopKClassifier"): {"order": "rule"},
    (2, "FrankWolfeMacroClassifier"): {"order": "rule", "constraints": None},
}

# Keyed by the format that the step starts from, and the class's present name.
STEPS: dict[tuple[int, str], Callable[[dict[str, Any]], None]] = {
    (1, "LabelTreeClassifier"): _adding("_trees", _columns=None),
    (1, "LabelClassifier"): _note_form_of_y,
    (1, "Scorer"): _request_exclude,
    (1, "BaseAdapter"): _note_column_order,
    (1, "FrankWolfeMacroClassifier"): _fix_own_metric,
    (1, "Calibrator"): _add_score_map,
    (1, "PrecomputedProbabilities"): _adding(kind="proba"),
    (2, "LabelClassifier"): _gather_label_axis,
    (2, "Wrapper"): _move_score_names,
    (2, "BaseAdapter"): _note_how_to_ask,
    (2, "LabelTreeClassifier"): _count_trees,
    (2, "MultilabelNeighborsClassifier"): _complete_neighbors,
    (2, "Ensemble"): _open_members,
    (2, "TextEnsembleClassifier"): _adding(
        "_members", _encoder=None, _preprocessor=None, _width=0
    ),
    (2, "Vocabulary"): _adding(named={}, is_legacy=True),
    (2, "TopKClassifier"): _adding("base_", _order="rule"),
    (2, "FrankWolfeMacroClassifier"): _adding(
        "base_", _order="rule", constraint_values_=[], _unfit_samplings=()
    ),
    (2, "FrankWolfeResult"): _adding(constraint_values=()),
}

# A class's former names, each with its present one. Leading underscores do not count.
RENAMED: dict[str, str] = {}
# Classes that are gone. They load as plain holders, which a step then takes apart.
RETIRED = "BaseMember", "NeighborsMember"
