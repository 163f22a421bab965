from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics as sk

from skxmlc import metrics

from . import brute_force

AVERAGED = [
    "precision",
    "recall",
    "f1",
    "fbeta",
    "jaccard",
    "balanced_accuracy",
    "gmean",
    "hmean",
]
AVERAGES = ["samples", "macro", "micro", "weighted", None]


class Case(NamedTuple):
    y: np.ndarray
    scores: np.ndarray
    k: int
    weights: np.ndarray
    labels: list
    rewards: np.ndarray

    def check(self, name, expected, **options):
        """Compare a metric with `expected` on dense and on sparse input."""
        metric = getattr(metrics, f"{name}_at_k")
        stored = np.nonzero(self.scores > -np.inf)
        candidates = sparse.coo_array((self.scores[stored], stored), self.y.shape)
        for pair in (self.y, self.scores), (sparse.csr_array(self.y), candidates):
            value = metric(*pair, k=self.k, sample_weight=self.weights, **options)
            assert_allclose(value, expected, atol=1e-12, err_msg=name)


@st.composite
def cases(draw):
    n, m = draw(st.integers(1, 6)), draw(st.integers(1, 5))

    def array_of(values, *shape):
        elements = st.sampled_from(values)
        return draw(
            arrays(type(values[0]), shape, elements=elements, fill=st.nothing())
        )

    weights = array_of([1.0, 0.0, 0.1, 0.7, 3.0], n)
    return Case(
        y=array_of([0, 1], n, m),
        scores=array_of([0.0, -np.inf, -1.0, 0.5, 1.0], n, m),
        k=draw(st.integers(1, m)),
        weights=weights if weights.any() else np.ones(n),
        labels=draw(st.lists(st.integers(0, m - 1), min_size=1, unique=True)),
        rewards=array_of([1.0, 0.0, 2.5, 7.0], m),
    )


@pytest.mark.parametrize("average", [*AVERAGES, "rows"])
@settings(max_examples=60)
@given(cases(), st.sampled_from([0.0, 1.0, np.nan]), st.booleans())
def test_averaged_metrics_equal_brute_force(average, case, zero_division, select):
    labels = case.labels if select else range(case.y.shape[1])
    options = {"average": average, "zero_division": zero_division}
    for name in AVERAGED:
        expected = brute_force.averaged(name, *case[:4], labels=labels, **options)
        beta = {"beta": 2} if name == "fbeta" else {}
        case.check(name, expected, labels=labels if select else None, **options, **beta)


@given(cases())
def test_ranking_metrics_equal_brute_force(case):
    for name in "precision", "recall", "dcg", "ndcg", "hit_rate":
        case.check(name, brute_force.row_wise(name, *case[:4], [1] * len(case.rewards)))


@given(cases())
def test_propensity_scored_metrics_equal_brute_force(case):
    y, scores, k, weights, _, rewards = case
    for name in "precision", "recall", "dcg", "ndcg":
        value = brute_force.row_wise(name, y, scores, k, weights, rewards)
        best = brute_force.best_row_wise(name, y, k, weights, rewards)
        case.check(f"ps_{name}", value, inverse_propensity=rewards, normalize=False)
        case.check(f"ps_{name}", best and value / best, inverse_propensity=rewards)


@given(cases())
def test_counts_equal_brute_force(case):
    y, scores, k, weights, labels, _ = case
    rankings, rows = brute_force.rank(scores, k), range(len(y))
    counts = np.array(
        [brute_force.count(y, rankings, weights, rows, [j]) for j in labels]
    )
    tp, fp, fn, tn = counts.T
    case.check("confusion", np.moveaxis([[tn, fp], [fn, tp]], 2, 0), labels=labels)
    case.check("hamming_score", (tp + tn).sum() / counts.sum(), labels=labels)
    case.check("label_coverage", np.mean(tp > 0), labels=labels)


@pytest.fixture(params=[False, True], ids=["unweighted", "weighted"])
def full_rows(request):
    """Untied scores, and the prediction of their top 3."""
    rng = np.random.default_rng(0)
    y, scores = rng.random((60, 12)) < np.linspace(0, 0.4, 12), rng.random((60, 12))
    prediction = scores >= np.sort(scores, axis=1)[:, [-3]]
    weights = {"sample_weight": rng.random(60) if request.param else None}
    return y.astype(int), scores, prediction, weights


@pytest.mark.parametrize("name", ["precision", "recall", "f1", "fbeta", "jaccard"])
@pytest.mark.parametrize("average", AVERAGES)
def test_averaged_metrics_equal_scikit_learn(name, average, full_rows):
    y, scores, prediction, options = full_rows
    options |= {"average": average} | ({"beta": 0.5} if name == "fbeta" else {})
    for labels, zero_division in (None, 0), ([7, 0, 3], 1):
        options |= {"labels": labels, "zero_division": zero_division}
        assert_allclose(
            getattr(metrics, f"{name}_at_k")(y, scores, k=3, **options),
            getattr(sk, f"{name}_score")(y, prediction, **options),
        )


def test_other_metrics_equal_scikit_learn(full_rows):
    y, scores, prediction, weights = full_rows
    assert not y.any(axis=1).all()
    for metric, expected in [
        (metrics.dcg_at_k, sk.dcg_score(y, scores, k=3, **weights)),
        (metrics.ndcg_at_k, sk.ndcg_score(y, scores, k=3, **weights)),
        (metrics.hamming_score_at_k, 1 - sk.hamming_loss(y, prediction, **weights)),
        (
            metrics.confusion_at_k,
            sk.multilabel_confusion_matrix(y, prediction, **weights),
        ),
    ]:
        value = metric(y, scores, k=3, **weights)
        assert_allclose(value, expected, atol=1e-12)
        assert np.asarray(value).dtype == np.asarray(expected).dtype

    assert_allclose(
        metrics.balanced_accuracy_at_k(y, scores, k=3, average=None, **weights)[-1],
        sk.balanced_accuracy_score(y[:, -1], prediction[:, -1], **weights),
    )
    classes = np.arange(60) % 12
    assert_allclose(
        metrics.hit_rate_at_k(classes, scores, k=3, **weights),
        sk.top_k_accuracy_score(classes, scores, k=3, **weights),
    )


def test_ideal_dcg_stops_growing_at_k():
    y = np.arange(9) < np.array([[0], [1], [2], [9]])
    best = metrics.dcg_at_k(y, y, k=2, average="rows")
    assert_allclose(best, [0, 1, 1.63093, 1.63093], 1e-5)
    assert_allclose(metrics.row_weights(y, k=2)[1:], 1 / best[1:])


def test_inverse_propensity_is_the_published_formula():
    y = np.random.default_rng(0).random((200, 5)) < [0, 0.01, 0.1, 0.5, 1]
    expected = 1 + (np.log(200) - 1) * 3.6**0.6 * (y.sum(axis=0) + 2.6) ** -0.6
    assert_allclose(metrics.inverse_propensity(y, A=0.6, B=2.6), expected)
    assert_allclose(metrics.inverse_propensity(sparse.csc_array(y), 0.6, 2.6), expected)


def test_inverse_propensity_counts_weights_as_repeats():
    classes, repeats = np.array([0, 1, 2, 1]), [5, 0, 2, 9]
    assert_allclose(
        metrics.inverse_propensity(classes, sample_weight=repeats),
        metrics.inverse_propensity(np.eye(3)[np.repeat(classes, repeats)]),
    )


def test_inverse_propensity_is_never_below_one():
    assert_array_equal(metrics.inverse_propensity([[1, 0]]), [1, 1])


@given(cases())
@settings(max_examples=60)
def test_ranking_metrics_and_catalog_coverage_match_their_definitions(case):
    rankings = brute_force.rank(case.scores, case.k)
    pairs = list(zip(brute_force.true_sets(case.y), rankings, strict=True))
    for name in "average_precision", "reciprocal_rank", "r_precision", "dcg", "ndcg":
        values = [brute_force.row_value(name, *p, case.k, [1] * 5) for p in pairs]
        case.check(name, values, average="rows")
        case.check(name, brute_force.mean(values, case.weights))
    chosen = {
        j for row, w in zip(rankings, case.weights, strict=True) if w for j in row
    }
    share = np.mean([j in chosen for j in case.labels])
    case.check("catalog_coverage", share, labels=case.labels)


@given(cases())
@settings(max_examples=30)
def test_row_weights_turn_dcg_into_ndcg_and_hits_into_recall(case):
    def rows(metric):
        return metric(case.y, case.scores, k=case.k, average="rows")

    weights = metrics.row_weights(case.y, k=case.k)
    assert_allclose(weights * rows(metrics.dcg_at_k), rows(metrics.ndcg_at_k))
    weights = metrics.row_weights(case.y, k=case.k, metric="recall")
    hits = case.k * rows(metrics.precision_at_k)
    assert_allclose(weights * hits, rows(metrics.recall_at_k))
