"""Every rule on test rows, at its defaults and as published, and an ablation.

python benchmarks/macro_table.py bibtex cooking
python benchmarks/macro_table.py --files train.txt test.txt
"""

import argparse
from collections import defaultdict

import data
import joblib
import numpy as np
from common import print_header, print_row

from skxmlc import (
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    TopKClassifier,
    metrics,
)
from skxmlc.model_selection import tradeoff_path
from skxmlc.optimize import predict_batch

PUBLISHED = {
    "cv": 0.25,
    "refit": False,
    "calibrate": False,
    "smoothing": 0,
    "sampling": "independent",
}
REWEIGHTINGS = {
    "power 0.25": {"label_weight": "power", "power": 0.25},
    "power 0.5": {"label_weight": "power"},
    "log": {"label_weight": "log"},
    "macro-R prior": {"label_weight": "prior"},
}
METRICS = {"P": "precision", "R": "recall", "F1": "f1", "Jaccard": "jaccard"}
ABLATION = {
    "+ cross-fitting": {"calibrate": False, "smoothing": 0},
    "+ calibration": {"smoothing": 0},
}
BATCH, BEST, CHOSEN = "`predict_batch`, calibrated", "best point", "chosen point"
COLUMNS = ["P", "R", *(f"macro-{name}" for name in METRICS)]
MEMO = {}


def once(key, compute):
    if key not in MEMO:
        MEMO[key] = compute()
    return MEMO[key]


class SharedTree(LabelTreeClassifier):
    """The default base, which does each fit and prediction once for all rules."""

    def fit(self, X, y, sample_weight=None):
        key, fit = joblib.hash((self.random_state, X.data, y.indices)), super().fit
        vars(self).update(once(key, lambda: vars(fit(X, y, sample_weight))), key_=key)
        return self

    def predict_candidates(self, X):
        key, predict = (self.key_, joblib.hash(X.data)), super().predict_candidates
        return once(key, lambda: predict(X))


def measure(Y, predicted, k):
    def at_k(name, average):
        return 100 * getattr(metrics, f"{name}_at_k")(
            Y, predicted, k=k, average=average
        )

    values = [at_k("precision", "samples"), at_k("recall", "samples")]
    return np.array(values + [at_k(name, "macro") for name in METRICS.values()])


def run(X, Y, X_test, Y_test, k, seed):
    """Yield each method's name and its COLUMNS on the test rows."""
    shared = {
        "estimator": SharedTree(n_jobs=-1),
        "k": k,
        "n_jobs": -1,
        "random_state": seed,
    }

    def tested(model):
        return measure(Y_test, model.predict(X_test), k)

    def frank_wolfe(**params):
        return FrankWolfeMacroClassifier(**shared, **params)

    top_k = tested(TopKClassifier(**shared).fit(X, Y))
    yield "top-k", top_k
    for name, params in REWEIGHTINGS.items():
        yield name, tested(TopKClassifier(**shared, **params).fit(X, Y))
    for name, metric in METRICS.items():
        for how, params in [("published", PUBLISHED), ("default", {})]:
            model = frank_wolfe(metric=metric, **params).fit(X, Y)
            yield f"macro-{name} FW, {how}", tested(model)
    batch = predict_batch(model.predict_proba(X_test), k=k, metric="f1", random_state=0)
    yield BATCH, measure(Y_test, batch, k)
    for name, params in ABLATION.items():
        yield name, tested(frank_wolfe(**params).fit(X, Y))
    path = tradeoff_path(frank_wolfe(), X, Y)
    points = np.array([tested(model) for model in path.estimators])
    is_precise = points[:, 0] >= 0.98 * top_k[0]
    yield BEST, points[(is_precise * points[:, COLUMNS.index("macro-F1")]).argmax()]
    yield CHOSEN, points[path.best_index(max_precision_loss=0.02)]
    MEMO.clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"from {data.NAMES}; by default all")
    parser.add_argument("--files", nargs=2, metavar=("TRAIN", "TEST"))
    parser.add_argument("-k", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    results = {}
    for name in ["files"] if args.files else args.names or data.NAMES:
        rows = data.load_files(*args.files) if args.files else data.load(name)
        runs = defaultdict(list)
        for seed in range(args.seeds):
            for method, values in run(*rows, args.k, seed):
                runs[method].append(values)
        results[name] = mean = {m: np.mean(v, axis=0) for m, v in runs.items()}
        print_header(f"{name}, k = {args.k}", *COLUMNS)
        for method, values in mean.items():
            if method not in (*ABLATION, BATCH, BEST, CHOSEN):
                print_row(method, *(f"{value:.2f}" for value in values))

    f1 = COLUMNS.index("macro-F1")
    print_header("Macro-F1", *results)
    for method in ["macro-F1 FW, published", *ABLATION, "macro-F1 FW, default", BATCH]:
        print_row(method, *(f"{mean[method][f1]:.2f}" for mean in results.values()))

    print_header("Macro-F1 (P), relative to top-k", *results)
    for method in [BEST, CHOSEN]:
        gains = (mean[method] / mean["top-k"] - 1 for mean in results.values())
        print_row(method, *(f"{gain[f1]:+.1%} ({gain[0]:+.1%})" for gain in gains))


if __name__ == "__main__":
    main()
