"""Constraints on test rows, and their cost. Name the parts to run, or none for all."""

import os
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
from common import print_header, print_row
from data import candidates, load
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import clone

from skxmlc import FrankWolfeMacroClassifier, PrecomputedProbabilities, top_k
from skxmlc.datasets import make_long_tail_classification
from skxmlc.objectives import AtLeast, Exposure, Micro
from skxmlc.optimize import predict_batch

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "examples"))


def penalised(X, popularity, strength):
    """Divide each score by a power of its article's popularity."""
    scores = X.copy()
    scores.data = X.data / (1 + popularity[X.indices]) ** strength
    return top_k(scores, 10)[0]


def greedy(X, _, strength):
    """Serve one user after another, and favour the articles that nobody has had."""
    is_new, slates = np.ones(X.shape[1]), []
    for start, stop in zip(X.indptr, X.indptr[1:], strict=False):
        labels = X.indices[start:stop]
        gains = X.data[start:stop] + strength * is_new[labels]
        slates.append(labels[np.argsort(-gains)[:10]])
        is_new[slates[-1]] = 0
    return np.array(slates)


def measure(slates, Y):
    hits = Y[np.arange(len(slates)).repeat(10), slates.ravel()].mean()
    return 100 * hits, 100 * len(np.unique(slates)) / Y.shape[1]


def recommender():
    """Cover citeulike's catalogue, cap it, and draw docs/images/constraints.png."""
    import matplotlib.pyplot as plt
    from recommender import prepare, rules

    path = Path(os.environ["SKXMLC_DATA"], "citeulike", "users.dat.xz")
    (X, Y, seen), (X_test, Y_test, seen_test) = prepare(path)
    models, popularity = rules(X.shape[0]), seen.sum(axis=0)
    tail = np.flatnonzero(popularity <= 3)
    floor = [Exposure(tail, at_least=2, together=True)]
    models["floor"] = clone(models["cap of 1%"]).set_params(constraints=floor)
    slates = {}
    for name, model in models.items():
        model.fit(X, Y, exclude=seen)
        slates[name] = top_k(model.decision_function(X_test, exclude=seen_test), 10)[0]
    target = 0.95 * measure(top_k(X, 10)[0], Y)[0]
    for rerank in penalised, greedy:
        low, high = 0, 1
        for _ in range(12):  # As strong as the precision on the tuning pairs allows.
            middle = (low + high) / 2
            is_kept = measure(rerank(X, popularity, middle), Y)[0] >= target
            low, high = (middle, high) if is_kept else (low, middle)
        slates[rerank.__name__] = rerank(X_test, popularity, low)
    print(Y.shape, len(tail), "articles in the tail")
    print_header("Rule", "P@10", "Coverage", "Slots within 1%", "Tail per slate")
    _, ax = plt.subplots(figsize=(7, 3.9), layout="constrained")
    for name, chosen in slates.items():
        picks = np.bincount(chosen.ravel(), minlength=Y.shape[1]) / len(chosen)
        precision, coverage = measure(chosen, Y_test)
        figures = precision, coverage, 10 * picks.clip(0, 0.01).sum(), picks[tail].sum()
        print_row(name, *(f"{each:.2f}" for each in figures))
        if name in ("top-k", "coverage", "cap of 1%"):
            shown = 100 * np.sort(picks[picks > 0])[::-1]
            label = f"{name}: precision@10 {precision:.2f}%, {coverage:.0f}% shown"
            ax.loglog(np.arange(len(shown)) + 1, shown, label=label)
    ax.set(xlabel="Articles, most shown first", ylabel="Users who get it, %")
    ax.legend()
    plt.savefig(ROOT / "docs/images/constraints.png", dpi=100)


def tagger(base, target, confidence, k=5):
    floor = AtLeast(Micro("precision"), target, confidence=confidence)
    return FrankWolfeMacroClassifier(
        base, k=k, macro_weight=0, budget="at_most", random_state=0, constraints=[floor]
    )


def simulation(n_draws=200, n_held_out=1500):
    """Judge each draw's rule by its expected counts on 20,000 other rows."""
    _, Y, eta = make_long_tail_classification(
        20_000 + n_draws * n_held_out, n_labels=30, return_eta=True, random_state=0
    )
    rng = np.random.default_rng(0)
    scores = expit(1.3 * logit(eta) + 0.3 * rng.normal(size=eta.shape))
    new, eta = scores[:20_000], eta[:20_000]
    labels, values = top_k(new, 5)
    hits = np.take_along_axis(eta, labels, 1).ravel()[np.argsort(-values.ravel())]
    hits = hits.cumsum()
    best = hits[hits >= 0.9 * np.arange(1, len(hits) + 1)].max()
    print_header("Confidence", "Held, %", "Mean precision", "Recall of the best, %")
    for confidence in None, 0.95:
        found = []
        for rows in np.arange(20_000, len(Y)).reshape(n_draws, -1):
            model = tagger(PrecomputedProbabilities(), 0.9, confidence)
            chosen = model.fit(scores[rows], Y[rows]).predict(new)
            found.append([(chosen * eta).sum(), chosen.sum()])
        right, picked = np.transpose(found)
        figures = right >= 0.9 * picked, right / picked, right / best
        print_row(confidence, *(f"{100 * each.mean():.1f}" for each in figures))


def tags():
    """Keep a precision on the test rows of real data."""
    print_header("Data", "Target", "Confidence", "Test precision", "Test recall")
    for name in "cooking", "bibtex":
        X, Y, X_test, Y_test = load(name)
        for target in 0.7, 0.8, 0.9:
            for confidence in None, 0.95:
                try:
                    model = tagger(None, target, confidence).fit(X, Y)
                except ValueError as error:
                    print_row(name, target, confidence, error, "")
                    continue
                chosen = sparse.csr_array(model.predict(X_test))
                right = 100 * chosen.multiply(Y_test).sum()
                figures = right / chosen.sum(), right / Y_test.sum()
                print_row(name, target, confidence, *(f"{x:.1f}" for x in figures))


def cpu_time(function, *args, **kwargs):
    start = time.process_time()
    result = function(*args, **kwargs)
    return time.process_time() - start, result


def speed():
    """Fit and predict 100,000 rows of 30,000 labels, with 100 candidates each."""
    proba, Y = candidates(100_000, 30_000)
    cap, floor = (
        Exposure(at_most=0.002),
        AtLeast(Micro("precision"), 0.99, relative=True),
    )
    rule = FrankWolfeMacroClassifier(PrecomputedProbabilities(), k=5, random_state=0)
    clone(rule).set_params(constraints=floor).fit(proba[:2000], Y[:2000]).predict(proba)
    predict_batch(proba[:2000], k=5, constraints=cap)
    print_header("Weight", "Constraint", "Fit, s", "Rules", "Predict, s", "Peak, MB")
    for weight, constraint in (1, None), (1, floor), (1, cap), (0, None), (0, cap):
        model = clone(rule).set_params(macro_weight=weight, constraints=constraint)
        tracemalloc.start()
        seconds = cpu_time(model.fit, proba, Y)[0]
        peak = tracemalloc.get_traced_memory()[1] // 10**6
        tracemalloc.stop()
        predict = min(cpu_time(model.predict, proba)[0] for _ in range(5))
        row = f"{seconds:.2f}", len(model.mixture_), f"{predict:.3f}", peak
        print_row(weight, type(constraint).__name__, *row)
    print_header("Batch's weight", "Seconds", "Most rows", "Labels at the cap", "Slots")
    for weight in 0, 1:
        how = {"k": 5, "macro_weight": weight, "constraints": cap, "random_state": 0}
        seconds, chosen = cpu_time(predict_batch, proba, **how)
        picks = np.ravel(chosen.sum(axis=0))
        print_row(weight, f"{seconds:.1f}", picks.max(), sum(picks == 200), picks.sum())


if __name__ == "__main__":
    for part in recommender, simulation, tags, speed:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
