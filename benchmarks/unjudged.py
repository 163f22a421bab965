"""F1 of 20 frequent tags of cooking that are hidden on the first 80% of the rows."""

import data
import numpy as np
from common import print_header, print_row
from scipy import sparse

from skxmlc import LabelTreeClassifier, TextEnsembleClassifier, TopKClassifier


def f1(model, X, Y, columns):
    """Pool the decisions at a probability of one half, in percent."""
    chosen, true = (
        dense[:, columns].toarray() for dense in (model.predict_proba(X) > 0.5, Y)
    )
    return 200 * (chosen * true).sum() / (chosen.sum() + true.sum())


if __name__ == "__main__":
    texts, Y, test_texts, Y_test, names = data.load_texts("cooking")
    X, _, X_test, _ = data.load("cooking")
    late = np.argsort(-np.ravel(Y.sum(axis=0)), kind="stable")[:20]
    others, n_old = np.setdiff1d(np.arange(Y.shape[1]), late), int(0.8 * len(texts))
    hidden = sparse.lil_array(Y.shape, dtype=bool)
    hidden[:n_old, late] = True
    seen = Y - Y.multiply(hidden)
    print_header("Base", "Fitted", "F1 of the 20 tags", "F1 of the others")
    for name, base, rows, test_rows in [
        ("tree", LabelTreeClassifier(), X, X_test),
        ("tree of 3 levels", LabelTreeClassifier(max_leaf_size=8), X, X_test),
        ("text ensemble", TextEnsembleClassifier(), texts, test_texts),
    ]:
        rule = TopKClassifier(base, random_state=0, label_names=names)
        for how, arguments, params in [
            ("with them taken for false", (rows, seen), {}),
            ("on the last 20% alone", (rows[n_old:], Y[n_old:]), {}),
            ("with `unjudged`", (rows, seen), {"unjudged": hidden}),
            ("with all rows judged", (rows, Y), {}),
        ]:
            rule.fit(*arguments, **params)
            scores = (f1(rule, test_rows, Y_test, each) for each in (late, others))
            print_row(name, how, *(f"{score:.2f}" for score in scores))
