"""Arrays that would lead a kernel out of bounds are refused on loading."""

import copy
import pickle

import numpy as np
import pytest

from skxmlc import LabelTreeClassifier
from skxmlc.probability._tree.model import Level
from tests.saving.cases import N_FEATURES, N_LABELS, build


def shortened(array):
    return array[..., :-1]


def ending_in(value):
    return lambda array: np.append(array[:-1], value).astype(array.dtype)


def changed(owner, path, change):
    """Return `owner` with a change to the value at a path of names and positions."""
    if not path:
        return change(owner)
    step, *rest = path
    if isinstance(step, int) and isinstance(owner, tuple):
        return (*owner[:step], changed(owner[step], rest, change), *owner[step + 1 :])
    if isinstance(step, int):
        owner[step] = changed(owner[step], rest, change)
        return owner
    value = changed(getattr(owner, step), rest, change)
    if isinstance(owner, tuple):
        return owner._replace(**{step: value})
    vars(owner)[step] = value
    return owner


LEVEL = "_trees", 0, "levels", -1
NEIGHBORS_CSR = ("_index", "rows"), ("_index", "postings"), ("_voters", "labels")
DAMAGE = [
    *[("tree", (*LEVEL, field), shortened) for field in Level._fields],
    *[("tree", (*LEVEL, field), lambda a: a.astype(float)) for field in Level._fields],
    ("tree", (*LEVEL, "child_start"), lambda a: a[::-1]),
    ("tree", (*LEVEL, "feature_start"), ending_in(10**6)),
    ("tree", (*LEVEL, "weight_start"), lambda a: a + 1),
    ("tree", (*LEVEL, "weight_end"), lambda a: a + 1),
    ("tree", (*LEVEL, "children"), lambda a: a + 1),
    ("tree", (*LEVEL, "features"), lambda a: -a.astype(np.int32)),
    ("tree_sparse", (*LEVEL, "features"), ending_in(N_FEATURES + 1)),
    ("tree", ("_trees", 1, "levels"), lambda levels: levels[1:]),
    ("tree", ("_trees", 1, "labels"), ending_in(N_LABELS)),
    ("tree", ("_trees", 1, "labels"), ending_in(-1)),
    ("tree", ("_trees", 1, "labels"), shortened),
    ("tree_classes", ("n_features_in_",), lambda n: n - 1),
    ("tree", ("classes_",), shortened),
    ("tree", ("_scaling", "center"), shortened),
    ("tree", ("_scaling", "bounds"), shortened),
    ("tree_sparse", ("_scaling", "scale"), shortened),
    ("tree_sparse", ("_scaling", "center", "indices"), ending_in(N_FEATURES)),
    ("tree_joined", ("_scaling", "columns"), ending_in(10 + N_FEATURES)),
    ("tree_joined", ("_scaling", "dense_part", "scale"), shortened),
    ("tree_joined", ("_scaling", "sparse_part", "scale"), shortened),
    ("neighbors", ("_index", "rows"), shortened),
    ("neighbors", ("_voters", "weight"), shortened),
    ("neighbors", ("classes_",), shortened),
    *[
        ("neighbors_sparse", (*arrays, part), change)
        for arrays in NEIGHBORS_CSR
        for part, change in [(0, shortened), (1, ending_in(200)), (2, ending_in(10**6))]
    ],
    ("neighbors_sparse", ("_index", "typical"), shortened),
    ("neighbors_sparse", ("_index", "unposted"), shortened),
    ("neighbors_joined", ("_balance", "columns"), lambda a: a[::-1]),
    ("neighbors_joined", ("_balance", "share"), lambda share: 2.0),
    ("top_k", ("_k",), lambda k: k + 1),
    ("top_k", ("_fallback",), ending_in(N_LABELS)),
    ("top_k", ("_fallback",), lambda a: None),
    ("top_k", ("base_", "columns"), ending_in(-1)),
    ("ndcg", ("weighted_base_", "constants"), lambda a: np.append(a, 1.0)),
    ("calibrated", ("_calibrator", "curves"), lambda a: a[:, :1]),
    ("calibrated", ("_calibrator", "row_slopes"), ending_in(1e308)),
    ("calibrated", ("_calibrator", "shift"), shortened),
    ("calibrated", ("_calibrator", "frequency_level"), ending_in(-3)),
    ("calibrated", ("_calibrator", "frequency_level"), ending_in(np.nan)),
    ("calibrated", ("_calibrator", "score_map", "table"), lambda a: a[:, :1]),
    ("calibrated", ("_calibrator", "score_map", "table"), lambda a: a[:, ::-1]),
    ("calibrated", ("_calibrator", "score_map", "table"), lambda a: a[:2]),
    ("calibrated", ("_calibrator", "score_map", "table"), ending_in(np.nan)),
    ("frank_wolfe", ("mixture_", "coef"), shortened),
    ("frank_wolfe", ("mixture_", "weights"), shortened),
]


@pytest.mark.parametrize(("case", "path", "change"), DAMAGE)
def test_damage_is_refused(case, path, change):
    model = (build())[case][0]
    saved = pickle.dumps(changed(copy.deepcopy(model), path, change))
    with pytest.raises(ValueError, match=r"The saved \w+ is damaged"):
        pickle.loads(saved)


@pytest.mark.parametrize(
    ("prune", "share"), [(1e9, 0.5), (0.3, 0.5), (0.05, 0), (0.05, 1)]
)
def test_trees_with_few_weights_or_labels_are_not_damaged(prune, share):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(60, 3)), rng.random((60, 9)) < share
    tree = LabelTreeClassifier(prune=prune, max_leaf_size=2, random_state=0).fit(X, Y)
    loaded = pickle.loads(pickle.dumps(tree))
    np.testing.assert_array_equal(loaded.predict_proba(X), tree.predict_proba(X))
