"""Every kind of base, in every nest of wrappers, under each rule and each form of y.

To add a base, give it a line in `BASES`; to add a wrapper, one in `WRAPPERS`.
"""

import os
import random
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

import skxmlc
from skxmlc.metrics import get_scorer

N_ROWS = 48
# No row has "egg", which only some bases know. A single row has "fig".
NAMES = np.array(["ale", "bun", "cod", "dip", "egg", "fig"], object)
UNSEEN, RARE = 4, 5
SHUFFLE = np.array([3, 5, 0, 4, 2, 1])

_rng = np.random.default_rng(0)
FEATURES = _rng.normal(size=(N_ROWS, 6))
SCORES = expit(2 * FEATURES + _rng.normal(size=FEATURES.shape) - 1)
CLASSES = np.append(RARE, FEATURES[1:, :UNSEEN].argmax(axis=1))
Y = (FEATURES > 0.8) * (np.arange(6) < UNSEEN) | np.eye(6, dtype=int)[CLASSES]
TEXTS = [
    " ".join(f"{'uvwxyz'[j] * 4}{int(2 * row[j])}" for j in np.argsort(-row)[:3])
    for row in FEATURES
]


def labels(form, Y=Y, classes=CLASSES, order=slice(None)):
    """Return y in one of its forms. Only a frame has columns that can be reordered."""
    return {
        "tags": [NAMES[row > 0].tolist() for row in Y],
        "ids": [set(np.flatnonzero(row).tolist()) for row in Y],
        "dense": Y,
        "sparse": sparse.csr_array(Y),
        "frame": pd.DataFrame(Y, columns=NAMES).iloc[:, order],
        "classes": NAMES[classes],
    }[form]


FORMS = "tags", "ids", "dense", "sparse", "frame", "classes"
HAS_NAMES = "tags", "frame", "classes"


class Build(NamedTuple):
    """How to build a combination: plainly, or in a way that must change nothing."""

    form: str
    disguised: bool = False
    reordered: bool = False
    distinct: bool = False

    def new(self, cls, *args, **params):
        if not self.disguised:
            return cls(*args, **params)
        model = _empty_subclass(cls)(*args, **params)
        return Pipeline([("nothing", FunctionTransformer()), ("model", model)])

    @property
    def order(self):
        return SHUFFLE if self.reordered and self.form in HAS_NAMES else slice(None)

    @property
    def y(self):
        return labels(self.form, order=SHUFFLE[::-1] if self.reordered else slice(None))

    @property
    def texts(self):
        """Distinct texts with every name fix the order in which a solver takes rows.

        The labels' order would otherwise break ties, and number the words of the names.
        """
        if not self.distinct:
            return TEXTS
        return [" ".join([text, f"row{i}", *NAMES]) for i, text in enumerate(TEXTS)]

    @property
    def older_y(self):
        """Labels among which the unseen one occurs, for a base that is frozen."""
        classes = np.where(np.arange(N_ROWS) % 8 == 7, UNSEEN, CLASSES)
        return labels(self.form, Y | np.eye(6, dtype=int)[classes], classes, self.order)

    @property
    def frame(self):
        names = range(6) if self.form == "ids" else NAMES
        return pd.DataFrame(SCORES, columns=names).iloc[:, self.order]

    @property
    def array(self):
        """Unnamed scores. Beside tags or classes, they are those of the sorted ones."""
        is_by_name = self.form in ("tags", "classes")
        return np.delete(SCORES, UNSEEN, axis=1) if is_by_name else SCORES


@cache
def _empty_subclass(cls):
    return type(f"Own{cls.__name__}", (cls,), {})


def _given(build):
    return build.new(skxmlc.PrecomputedProbabilities)


def _text(build):
    texts = {"egg": "yyyy2", "ale": "uuuu2"} if build.form in HAS_NAMES else None
    return build.new(skxmlc.TextEnsembleClassifier, label_texts=texts, cv=0.4)


def _frozen(build):
    tree = build.new(skxmlc.LabelTreeClassifier, random_state=0)
    return FrozenEstimator(tree.fit(FEATURES, build.older_y))


def _frozen_foreign(build):
    y = build.older_y if build.form == "classes" else Y
    y = np.delete(y, UNSEEN, axis=1) if build.form == "tags" else y
    neighbors = build.new(KNeighborsClassifier, weights="distance")
    return FrozenEstimator(neighbors.fit(FEATURES + 0.3, y))


BASES = {
    "tree": lambda b: (b.new(skxmlc.LabelTreeClassifier, random_state=0), FEATURES),
    "neighbors": lambda b: (b.new(skxmlc.MultilabelNeighborsClassifier), FEATURES),
    "stack": lambda b: (b.new(skxmlc.StackedMultilabelClassifier, cv=0.4), FEATURES),
    "text": lambda b: (_text(b), b.texts),
    "array": lambda b: (_given(b), b.array),
    "frame": lambda b: (_given(b), b.frame),
    "csr": lambda b: (_given(b), skxmlc.as_candidates(b.array, n_candidates=4)),
    "named_csr": lambda b: (_given(b), skxmlc.as_candidates(b.frame, n_candidates=4)),
    "frozen": lambda b: (_frozen(b), FEATURES),
    "frozen_foreign": lambda b: (_frozen_foreign(b), FEATURES),
    "per_label": lambda b: (b.new(LogisticRegression), FEATURES),
    "native": lambda b: (b.new(KNeighborsClassifier, weights="distance"), FEATURES),
}
READY = "array", "frame", "csr", "named_csr", "frozen", "frozen_foreign", "freeze"
FOREIGN = "per_label", "native"
KNOW_THE_UNSEEN = "text", "frame", "named_csr", "frozen"


def _search(build, inner, X):
    cv = ShuffleSplit(1, test_size=0.3, random_state=0)
    return GridSearchCV(inner, {}, scoring=get_scorer("precision@1"), cv=cv)


def _freeze(build, inner, X):
    seeds = [name for name in inner.get_params() if name.endswith("random_state")]
    return FrozenEstimator(inner.set_params(**dict.fromkeys(seeds, 0)).fit(X, build.y))


def _stack(**params):
    cls = skxmlc.StackedMultilabelClassifier
    return lambda build, inner, X: build.new(cls, [("member", inner)], **params)


def _around(cls, **params):
    return lambda build, inner, X: build.new(cls, inner, **params)


WRAPPERS = {
    "pipeline": lambda build, inner, X: Pipeline([("a", "passthrough"), ("b", inner)]),
    "search": _search,
    "freeze": _freeze,
    "calibrator": _around(skxmlc.CalibratedMultilabelClassifier, cv=0.4),
    "stack": _stack(cv=0.4),
    "mean": _stack(final_estimator="mean"),
    "rule": _around(skxmlc.TopKClassifier),
}
RULES = {
    "top_k": (skxmlc.TopKClassifier, {}),
    "ndcg": (skxmlc.NDCGOptimalClassifier, {}),
    "frank_wolfe": (skxmlc.FrankWolfeMacroClassifier, {"cv": 0.4, "max_iter": 2}),
}
NESTS = [nest for depth in range(3) for nest in product(WRAPPERS, repeat=depth)]


class Combination(NamedTuple):
    base: str
    nest: tuple[str, ...]
    rule: str
    form: str

    def __str__(self):
        return "-".join([self.base, *self.nest, self.rule, self.form])

    @property
    def is_possible(self):
        """A search needs something to fit, and freezing a model that takes any y."""
        core, is_searched = self.base, False
        for wrapper in self.nest:
            if wrapper == "search" and core in READY:
                return False
            if wrapper == "freeze" and (core in READY + FOREIGN or is_searched):
                return False
            is_searched = wrapper == "search" or (is_searched and wrapper == "pipeline")
            core = core if wrapper in ("pipeline", "search") else wrapper
        return True

    def build(self, base=None, **how):
        """Return the rule, X and y."""
        build = Build(self.form, **how)
        model, X = base or BASES[self.base](build)
        for wrapper in self.nest:
            model = WRAPPERS[wrapper](build, model, X)
        cls, params = RULES[self.rule]
        cls = _empty_subclass(cls) if build.disguised else cls
        return cls(model, k=2, random_state=0, **params), X, build.y


def sample(combinations, size):
    """Return a seeded sample, or with SKXMLC_ALL_COMBINATIONS set, all of them."""
    possible = [each for each in combinations if each.is_possible]
    random.Random(0).shuffle(possible)
    return possible if os.environ.get("SKXMLC_ALL_COMBINATIONS") else possible[:size]


ALL = [Combination(*each) for each in product(BASES, NESTS, RULES, FORMS)]
