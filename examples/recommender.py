"""
A recommender with constraints
==============================

Show more of a catalogue for 5% of the precision, and cap each article's exposure.

Give it the data folder, as an argument or in SKXMLC_DATA. Its ``citeulike`` subfolder
holds ``users.dat.xz`` of citeulike-t (Wang, Chen and Li, 2013): a line for each user,
with a count and then the numbers of the articles that the user saved.
"""

import lzma
import os
import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.extmath import randomized_svd

from skxmlc import (
    FrankWolfeMacroClassifier,
    PrecomputedProbabilities,
    TopKClassifier,
    as_candidates,
)
from skxmlc.objectives import AtLeast, Coverage, Exposure, Micro


def prepare(path, seed=0):
    """Return candidates, true pairs and seen pairs: for tuning, and for the test."""
    with lzma.open(path, "rt") as lines:
        users = [set(map(int, line.split()[1:])) for line in lines]
    saved = MultiLabelBinarizer(sparse_output=True).fit_transform(users)
    saved = sparse.csr_array(saved)
    saved = saved[:, saved.sum(axis=0) >= 3]
    saved = saved[saved.sum(axis=1) >= 5].tocoo()
    part = np.random.default_rng(seed).choice(3, saved.nnz, p=[0.6, 0.2, 0.2])
    train, tune, test = (
        sparse.csr_array((saved.data[m], (saved.row[m], saved.col[m])), saved.shape)
        for m in (part == 0, part == 1, part == 2)
    )
    V = randomized_svd(train.astype(np.float32), 128, random_state=seed)[2]
    scores = train.astype(np.float32) @ V.T @ V
    sets = []
    for truth, seen in (tune, train), (test, train + tune):
        scores[seen.nonzero()] = scores.min()
        sets.append((as_candidates(scores, n_candidates=200), truth, seen))
    return sets


def rules(n_users):
    base = PrecomputedProbabilities(kind="score")
    keep_precision = AtLeast(Micro("precision"), 0.95, relative=True)
    shared = {"k": 10, "random_state": 0}
    return {
        "top-k": TopKClassifier(base, **shared),
        "coverage": FrankWolfeMacroClassifier(
            base, metric=Coverage(n_users), constraints=[keep_precision], **shared
        ),
        "cap of 1%": FrankWolfeMacroClassifier(
            base, macro_weight=0, constraints=[Exposure(at_most=0.01)], **shared
        ),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else os.getenv("SKXMLC_DATA", "."))
    if not (path := folder / "citeulike" / "users.dat.xz").is_file():
        sys.exit(f"Did not find {path}.\n\n{__doc__}")
    (X, Y, seen), (X_test, Y_test, seen_test) = prepare(path)
    n_users = X.shape[0]
    for name, rule in rules(n_users).items():
        slates = rule.fit(X, Y, exclude=seen).predict(X_test, exclude=seen_test)
        picks = np.ravel(slates.sum(axis=0))
        print(
            f"{name:10} precision@10 {Y_test.multiply(slates).sum() / picks.sum():.2%},"
            f" {np.mean(picks > 0):.1%} of the articles shown,"
            f" the commonest to {picks.max() / n_users:.1%} of the users"
        )
