"""Rules and metrics beside their peers, warm, on 2 threads. Needs xcolumns."""

import numpy as np
from common import best_times, print_header, print_row
from data import candidates
from sklearn.metrics import ndcg_score
from xcolumns.frank_wolfe import find_classifier_using_fw
from xcolumns.metrics import macro_f1_score_on_conf_matrix

from skxmlc import FrankWolfeMacroClassifier, PrecomputedProbabilities, top_k
from skxmlc._core.block import Block
from skxmlc._core.decision import Decision
from skxmlc._execution.blocks import Blocks
from skxmlc._inputs.label_matrix import check_label_matrix
from skxmlc.metrics import confusion_at_k, ndcg_at_k
from skxmlc.objectives import FBeta
from skxmlc.optimize._sample import TuningSample

K, N_JOBS, MAX_ITER = 5, 2, 10


def expected_macro_f1(P, Y, rules):
    """Score a mixture, given as (a, b, weight) triples, by one yardstick."""
    confusion = 0
    for a, b, weight in rules:
        scores = P.copy()
        scores.data = a[P.indices] * P.data + b[P.indices]
        confusion = confusion + weight * confusion_at_k(Y, scores, k=K)
    (tn, fp), (fn, tp) = confusion.transpose(1, 2, 0)
    return FBeta()(tp, fp, fn, tn).mean()


def compare(work, peer_name, peer, ours, repeats=5):
    (peer_time, peer_result), (our_time, our_result) = best_times([peer, ours], repeats)
    ratio = f"{peer_time / our_time:.3g}x"
    print_row(work, peer_name, f"{peer_time:.3g}", f"{our_time:.3g}", ratio)
    return peer_result, our_result


def main():
    print_header("Work", "Peer", "Peer, s", "skxmlc, s", "Speed-up")
    P, Y = candidates(100_000, 30_000)
    rule = FrankWolfeMacroClassifier(
        PrecomputedProbabilities(),
        k=K,
        calibrate=False,
        smoothing=0,
        max_iter=MAX_ITER,
        n_jobs=N_JOBS,
        random_state=0,
    )
    (theirs, meta), _ = compare(
        "Frank-Wolfe fit",
        "xCOLUMNs",
        lambda: find_classifier_using_fw(
            Y, P, macro_f1_score_on_conf_matrix, K, MAX_ITER, seed=0, return_meta=True
        ),
        lambda: rule.fit(P, Y),
    )
    compare(
        "mixture prediction",
        "xCOLUMNs",
        lambda: theirs.predict(P, seed=0),
        lambda: rule.predict(P),
    )
    default = FrankWolfeMacroClassifier(
        PrecomputedProbabilities(), k=K, n_jobs=N_JOBS, random_state=0
    )
    compare(
        "Frank-Wolfe fit at its defaults",
        "the plain fit above",
        lambda: rule.fit(P, Y),
        lambda: default.fit(P, Y),
    )
    decision = Decision(K, n_jobs=N_JOBS)
    block = Block.of(P, check_label_matrix(Y), np.ones(P.shape[0]))
    sample = TuningSample(Blocks([block]), decision)
    compare(
        "one top-k and count pass",
        "reading the data, 1 thread",
        lambda: (P.data.max(), P.indices.max()),
        lambda: sample.rates(rule.mixture_.coef[-1:]),
        repeats=15,
    )

    rng = np.random.default_rng(0)
    scores = rng.random((20_000, 4_000))
    truth = (rng.random(scores.shape) < 0.003 * scores).astype(np.int64)
    compare(
        "dense top 5",
        "`np.argpartition`",
        lambda: np.argpartition(scores, -K, axis=1)[:, -K:],
        lambda: top_k(scores, K, n_jobs=N_JOBS),
        repeats=15,
    )
    values = compare(
        "NDCG@5",
        "`ndcg_score(ignore_ties=True)`",
        lambda: ndcg_score(truth, scores, k=K, ignore_ties=True),
        lambda: ndcg_at_k(truth, scores, k=K, n_jobs=N_JOBS),
    )
    np.testing.assert_allclose(*values)

    ours = rule.mixture_
    print_header("Frank-Wolfe", "Iterations", "Macro-F1@5 of the mixture")
    for name, n_iter, parts in [
        ("xCOLUMNs", meta["iters"], (theirs.a, theirs.b, theirs.p)),
        ("skxmlc", rule.n_iter_, (ours.a, ours.b, ours.weights)),
    ]:
        value = expected_macro_f1(P, Y, zip(*parts, strict=True))
        print_row(name, n_iter, f"{value:.6f}")


if __name__ == "__main__":
    main()
