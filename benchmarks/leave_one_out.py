"""Frank-Wolfe with ``cv="loo"`` beside ``cv=3``: accuracy, CPU time and peak memory.

Each fit runs warm, on one thread, in a process of its own. Figures are at k = 5 on the
test rows, and are means over the seeds.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import data
import numpy as np
from common import peak_megabytes, print_header, print_row
from sklearn.base import clone

from skxmlc import (
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    StackedMultilabelClassifier,
    TextEnsembleClassifier,
    TopKClassifier,
)
from skxmlc.datasets import make_long_tail_classification
from skxmlc.metrics import get_scorer, precision_at_k
from skxmlc.model_selection import cross_val_predict

K = 5
BASES = {
    "tree": lambda name: LabelTreeClassifier(),
    "stack": lambda name: StackedMultilabelClassifier(),
    "text": lambda name: TextEnsembleClassifier(
        label_texts=data.label_texts(name), label_names=data.load_texts(name)[4]
    ),
}


def fit_time(model, X, Y):
    start = time.process_time()
    model.fit(X, Y)
    return time.process_time() - start


def measure(base, cv, rows, n_seeds):
    """Return the mean macro-F1 and time, and the peak. Without `cv`, fit top-k."""
    X, Y, X_test, Y_test = rows
    model = FrankWolfeMacroClassifier(base, cv=cv) if cv else TopKClassifier(base)
    FrankWolfeMacroClassifier(type(base)(), cv=cv or 2).fit(X[:300], Y[:300])
    results = []
    for seed in range(n_seeds):
        fitted = clone(model).set_params(k=K, random_state=seed)
        seconds, peak = fit_time(fitted, X, Y), peak_megabytes()
        f1 = get_scorer(f"macro_f1@{K}")(fitted, X_test, Y_test)
        results.append([100 * f1, seconds, peak])
    return *np.mean(results, axis=0)[:2], results[0][2]


def compare(name, kind, n_seeds):
    rows = data.load_texts(name)[:4] if kind == "text" else data.load(name)
    results, context = [], multiprocessing.get_context("spawn")
    for cv in [3, "loo", None][: 3 if kind == "tree" else 2]:
        with ProcessPoolExecutor(1, context) as pool:
            job = pool.submit(measure, BASES[kind](name), cv, rows, n_seeds)
            results.append(job.result())
    f1, seconds, peak = zip(*results, strict=True)
    cells = f"{f1[0]:.2f}, {f1[1]:.2f}", f"{seconds[0]:.1f}, {seconds[1]:.1f}"
    of_top_k = f"{seconds[1] / seconds[2]:.2f}" if kind == "tree" else ""
    ratios = f"{seconds[0] / seconds[1]:.2f}", of_top_k
    print_row(name, kind, n_seeds, *cells, *ratios, f"{peak[0]:.0f}, {peak[1]:.0f}")


def likeness(name):
    """Judge the tree's left-out probabilities, and its probabilities for test rows."""
    X, Y, X_test, Y_test = data.load(name)
    tree = LabelTreeClassifier(random_state=0)
    left_out = cross_val_predict(tree, X, Y, cv="loo", method="predict_proba")
    pairs = (Y, left_out), (Y_test, tree.fit(X, Y).predict_proba(X_test))
    precision = (f"{100 * precision_at_k(y, p, k=K):.2f}" for y, p in pairs)
    brier = (f"{(p - y).power(2).sum() / y.shape[0]:.3f}" for y, p in pairs)
    print_row(name, ", ".join(precision), ", ".join(brier))


def growth():
    X, Y = make_long_tail_classification(
        50_000, 5000, 2000, sparse_features=True, sparse_labels=True, random_state=0
    )
    model = FrankWolfeMacroClassifier(k=K, cv="loo", random_state=0)
    times = [fit_time(model, X[:n], Y[:n]) for n in (500, 5000, 50_000)][1:]
    print_header("5,000 rows, CPU s", "50,000 rows, CPU s", "Ratio")
    print_row(*(f"{t:.1f}" for t in [*times, times[1] / times[0]]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=data.NAMES)
    parser.add_argument("--bases", nargs="*", default=list(BASES), choices=list(BASES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--checks", action="store_true", help="likeness and growth")
    args = parser.parse_args()
    columns = "Macro-F1", "Fit, CPU s", "Speed-up", "Times top-k", "Peak MB"
    print_header("Data", "Base", "Seeds", *columns)
    for kind in args.bases:
        for name in args.data:
            if kind != "text" or name in data.TEXT_NAMES:
                compare(name, kind, args.seeds)
    if args.checks:
        print_header("Data", "P@5: left out, test", "Brier: left out, test")
        for name in args.data:
            likeness(name)
        growth()
