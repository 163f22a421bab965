"""Checks that the arrays of a loaded object fit together, as the kernels assume.

They cover sizes and whatever is used as an index. A wrong weight goes unnoticed.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._kernels.simd import WIDTH


def _require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} does not fit the rest")


def _check_array(array: np.ndarray, name: str, dtype: type, *shape: int) -> None:
    _require(np.issubdtype(array.dtype, dtype) and array.shape == shape, name)


def _check_indices(indices: np.ndarray, name: str, length: int, limit: int) -> None:
    _check_array(indices, name, np.integer, length)
    _require(length == 0 or 0 <= indices.min() <= indices.max() < limit, name)


def _part_sizes(starts: Any, name: str, n_parts: int, at_least: int) -> np.ndarray:
    """Return the sizes of the parts that begin at `starts`, which ends in their sum."""
    _check_indices(starts, name, n_parts + 1, 2**62)
    sizes = np.diff(starts.astype(np.int64))
    _require(starts[0] == 0 and (sizes >= at_least).all(), name)
    return sizes


def _check_parts(values: Any, name: str, sizes: np.ndarray, limits: Any) -> None:
    """Check that each part of `values` is below its limit, without copying them."""
    _check_array(values, name, np.unsignedinteger, sizes.sum())
    starts, filled = np.cumsum(sizes) - sizes, sizes > 0
    largest = np.maximum.reduceat(values, starts[filled])
    _require((largest < np.broadcast_to(limits, sizes.shape)[filled]).all(), name)


def _check_level(level: Any, n_nodes: int, n_features: int) -> int:
    """Check one depth of a tree, and return the number of nodes in the next."""
    n_children = _part_sizes(level.child_start, "child_start", n_nodes, 1)
    n_known = _part_sizes(level.feature_start, "feature_start", n_nodes, 1)
    n_weights = _part_sizes(level.weight_start, "weight_start", n_nodes, 0)
    _check_parts(level.features, "features", n_known, n_features)
    _check_parts(level.weight_end, "weight_end", n_known, n_weights + 1)
    _check_parts(level.children, "children", n_weights, n_children)
    _check_array(level.weights, "weights", np.float32, n_weights.sum())
    _check_array(level.blends, "blends", np.float32, n_children.sum() + WIDTH)
    _check_array(level.knots, "knots", np.float32, len(level.knots))
    _check_array(level.slopes, "slopes", np.float32, 2, len(level.knots) - 1)
    _check_array(level.intercepts, "intercepts", np.float32, 2)
    return n_children.sum()


def _check_columns(columns: np.ndarray, n_features: int) -> None:
    _check_indices(columns, "columns", len(columns), n_features)
    _require(columns.dtype == np.int32 and (np.diff(columns) > 0).all(), "columns")


def _check_scaling(scaling: Any, n_features: int) -> None:
    if hasattr(scaling, "dense_part"):
        _check_columns(scaling.columns, n_features)
        _check_array(scaling.lengths, "lengths", np.floating, 2)
        _check_scaling(scaling.sparse_part, n_features)
        _check_scaling(scaling.dense_part, len(scaling.columns))
        return
    center = scaling.center
    _check_array(scaling.scale, "scale", np.floating, n_features)
    if scaling.bounds is None:
        _require(center.shape == (1, n_features), "center")
        n_entries = _part_sizes(center.indptr, "center", 1, 0).sum()
        _check_indices(center.indices, "center", n_entries, n_features)
        _check_array(center.data, "center", np.floating, n_entries)
    else:
        _check_array(center, "center", np.floating, n_features)
        _check_array(scaling.bounds, "bounds", np.floating, 2, n_features)


def _check_kept_columns(model: Any) -> int:
    """Check which columns of X a model keeps, and return how many it then sees."""
    if model._columns is None:
        return model.n_features_in_
    _check_columns(model._columns, model.n_features_in_)
    return len(model._columns) + 1


def _check_label_tree(model: Any) -> None:
    if not hasattr(model, "_trees"):
        return
    n_features = _check_kept_columns(model)
    if model._scaling is not None:
        _check_scaling(model._scaling, n_features)
    for tree in model._trees:
        n_nodes = 1
        for level in tree.levels:
            n_nodes = _check_level(level, n_nodes, n_features + 1)
        _check_indices(tree.labels, "labels", n_nodes, len(model.classes_))


def _check_rows(rows: Any, name: str, n_rows: int, n_columns: int) -> None:
    """Check the three arrays of a float32 CSR matrix."""
    data, indices, indptr = rows
    n_entries = _part_sizes(indptr, name, n_rows, 0).sum()
    _require(indices.dtype == np.uint32 and indptr.dtype == np.uint64, name)
    _check_indices(indices, name, n_entries, n_columns)
    _check_array(data, name, np.float32, n_entries)


def _check_neighbors(model: Any) -> None:
    if not hasattr(model, "_voters"):
        return
    index, voters, n_features = model._index, model._voters, _check_kept_columns(model)
    n_rows = len(voters.weight) - 1
    _check_array(voters.weight, "weight", np.float64, n_rows + 1)
    _require(model._n_outcomes / len(model.classes_) in (1, 2), "outcomes")
    _check_rows(voters.labels, "labels", n_rows + 1, model._n_outcomes)
    if model._centroids is not None:
        _check_profiles(model._centroids, len(model.classes_))
    if model._balance is not None:
        _check_columns(model._balance.columns, n_features)
        _require(0 <= model._balance.share <= 1, "share")
    _check_index(index, n_rows, n_features)


def _check_index(index: Any, n_rows: int, n_features: int) -> None:
    if hasattr(index, "postings"):
        _check_rows(index.rows, "rows", n_rows, n_features)
        _check_rows(index.postings, "postings", n_features, n_rows)
        _check_array(index.typical, "typical", np.float32, n_features)
        _check_array(index.unposted, "unposted", np.float32, n_rows)
    else:
        _check_array(index.rows, "rows", np.float32, n_rows, n_features)


def _check_profiles(profiles: Any, n_labels: int) -> int:
    """Check vectors that describe labels, and return how many there are."""
    n_rows = _part_sizes(profiles.starts, "starts", n_labels, 1).sum()
    _check_rows(profiles.rows, "profiles", n_rows, 2**31)
    return n_rows


def _check_ensemble(model: Any) -> None:
    n_labels = len(getattr(model, "classes_", []))
    for member in getattr(model, "_members", []):
        if hasattr(member, "constants"):
            _require(len(member.constants) == n_labels, "members")
            for each in member.estimators_:  # A migration may have given it centroids.
                _check_neighbors(each)
    if counts := getattr(getattr(model, "_second_stage", None), "counts", None):
        _check_array(counts.alone, "counts", np.floating, n_labels)
        _check_profiles(counts.together, n_labels)
    elif hasattr(model, "_members"):
        weights = model._second_stage.weights
        _check_array(weights, "weights", np.floating, len(model._members))


def _check_text_ensemble(model: Any) -> None:
    if not hasattr(model, "_members"):
        return
    n_labels, n_pieces = len(model.classes_), len(model._vocabularies[1].idf)
    _check_indices(model._frequent, "frequent", len(model._priors), n_labels)
    matcher = model._members[3]
    _check_array(matcher.record, "record", np.float32, 2, n_labels)
    for texts in model._label_texts, matcher.texts:
        _check_profiles(texts.words, n_labels)
        _check_index(texts.index, _check_profiles(texts.pieces, n_labels), n_pieces)


def _check_vocabulary(vocabulary: Any) -> None:
    columns = np.fromiter(vocabulary.columns.values(), int)
    n_terms = len(vocabulary.idf)
    _check_indices(columns, "columns", n_terms, n_terms)


def _check_network(network: Any) -> None:
    n_inputs, n_units = len(network.linear) - 1, len(network.output)
    _check_array(network.scaling, "scaling", np.float64, 4, n_inputs)
    _check_array(network.linear, "linear", np.float64, n_inputs + 1)
    _check_array(network.hidden, "hidden", np.float32, n_inputs + 1, n_units)
    _check_array(network.output, "output", np.float32, n_units)


def _check_adapter(base: Any) -> None:
    _check_indices(base.columns, "columns", len(base.columns), len(base.constants))
    in_order = np.array_equal(base.columns, np.arange(len(base.constants)))
    _require(base._in_order == in_order, "columns")


def _check_calibrator(calibrator: Any) -> None:
    curves, shift = calibrator.curves, calibrator.shift
    level = calibrator.frequency_level
    _require(curves.ndim == 2 and min(curves.shape) >= 2, "curves")
    _check_array(calibrator.row_slopes, "row_slopes", np.floating, 2)
    # A shift that overflowed could turn a position on the curves into NaN.
    _require((abs(calibrator.row_slopes) < 1e100).all(), "row_slopes")
    _check_array(shift, "shift", np.floating, len(shift))
    _check_array(level, "frequency_level", np.floating, len(shift))
    _require(0 <= level.min() <= level.max() <= 1, "frequency_level")


def _check_score_map(score_map: Any) -> None:
    table = score_map.table
    _check_array(table, "table", np.float64, 3, table.shape[1])
    knots, logits, probas = table
    # Whatever could make a logit NaN would make a position on the curves NaN.
    widths = np.diff(knots)
    _require(len(knots) != 1 and ((widths > 0) & (widths < np.inf)).all(), "table")
    _require((abs(logits) < 1e100).all() and (abs(probas - 0.5) <= 0.5).all(), "table")


def _check_mixture(mixture: Any) -> None:
    shape = len(mixture.weights), mixture.coef.shape[1], 2
    _check_array(mixture.coef, "coef", np.floating, *shape)


def _check_wrapper(model: Any) -> None:
    if hasattr(model, "priors_"):
        _check_array(model.priors_, "priors_", np.floating, len(model.classes_))
    for name in ("base_", "weighted_base_"):
        if hasattr(model, name):
            _require(len(getattr(model, name).constants) == len(model.classes_), name)


def _check_rule(rule: Any) -> None:
    if hasattr(rule, "_k"):
        _require(1 <= rule._k <= len(rule.classes_), "k")
        _check_indices(rule._fallback, "fallback", rule._k, len(rule.classes_))
    if getattr(rule, "_coef", None) is not None:
        _check_array(rule._coef, "coef", np.floating, 1, len(rule.classes_), 2)
    if hasattr(rule, "mixture_"):
        _require(rule.mixture_.coef.shape[1] == len(rule.classes_), "mixture_")


def _check_labels(model: Any) -> None:
    if hasattr(model, "classes_"):
        size, names = model._labels.size, model._labels.names
        _require(size == len(model.classes_), "labels")
        _require(names is None or len(names) == size, "labels")
    if hasattr(model, "label_names_"):
        _require(len(model.label_names_) == len(model.classes_), "label_names_")


CHECKS: dict[str, Callable[[Any], None]] = {
    "BaseAdapter": _check_adapter,
    "Ensemble": _check_ensemble,
    "Rule": _check_rule,
    "Wrapper": _check_wrapper,
    "Calibrator": _check_calibrator,
    "LabelClassifier": _check_labels,
    "LabelTreeClassifier": _check_label_tree,
    "Mixture": _check_mixture,
    "MultilabelNeighborsClassifier": _check_neighbors,
    "Network": _check_network,
    "ScoreMap": _check_score_map,
    "TextEnsembleClassifier": _check_text_ensemble,
    "Vocabulary": _check_vocabulary,
}


@contextmanager
def blaming_the_file(cls: type) -> Iterator[None]:
    """Report whatever goes wrong with a loaded state as damage."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f"The saved {cls.__name__} is damaged: {error}. Load another copy of the "
            "file, or fit the model again."
        ) from error
