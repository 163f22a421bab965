from itertools import combinations, product

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog, minimize_scalar

from skxmlc.objectives import AtLeast, Coverage, Exposure, LabelWeighted, Micro
from skxmlc.optimize import frank_wolfe, predict_batch

N, M, K = 120, 8, 2
ETA = np.random.default_rng(0).random((N, M)) ** np.linspace(0.5, 6, M)
PER_ROW = np.kron(np.eye(N), np.ones(M))
PICKS = np.kron(np.ones(N), np.eye(M)) / N
HITS = PICKS * ETA.ravel()
PRECISION = Micro("precision")


def optimum(rows, limits, budget="exact", allowed=1):
    """Return the best precision@k of any randomised choice."""
    full = np.full(N, K)
    exact = {"A_eq": PER_ROW, "b_eq": full} if budget == "exact" else {}
    bounds = [(0, x) for x in np.broadcast_to(allowed, ETA.shape).ravel()]
    rows, limits = np.vstack([rows, PER_ROW]), np.append(limits, full)
    return -linprog(-HITS.sum(axis=0) / K, rows, limits, bounds=bounds, **exact).fun


def inclusion(mixture, budget="exact"):
    total = 0
    for a, b, weight in zip(mixture.a, mixture.b, mixture.weights, strict=True):
        gains = a * ETA + b
        chosen = (-gains).argsort(kind="stable").argsort() < K
        total += weight * (chosen & ((gains > 0) | (budget == "exact")))
    return total.ravel()


WRONG = (0.9 * PICKS - HITS).sum(axis=0, keepdims=True)
TAIL = PICKS[6:].sum(axis=0, keepdims=True)
CAPS = np.linspace(0.4, 0.2, M)


@pytest.mark.parametrize(
    ("constraints", "rows", "limits", "budget"),
    [
        ([Exposure(at_most=0.29)], PICKS, [0.29] * M, "exact"),
        ([Exposure(at_most=0.1)], PICKS, [0.1] * M, "at_most"),
        ([Exposure(at_most=CAPS)], PICKS, CAPS, "exact"),
        ([Exposure([3, 0], at_most=[0.1, 0])], PICKS[[3, 0]], [0.1, 0], "exact"),
        ([Exposure(at_least=0.2)], -PICKS, [-0.2] * M, "exact"),
        ([Exposure({6, 7}, at_least=0.8, together=True)], -TAIL, [-0.8], "exact"),
        ([AtLeast(PRECISION, 0.9)], WRONG, [0], "at_most"),
        (
            [AtLeast(PRECISION, 0.9), Exposure(at_most=0.2)],
            np.vstack([WRONG, PICKS]),
            [0] + [0.2] * M,
            "at_most",
        ),
        (
            [AtLeast("recall", 0.41)],
            -(HITS / ETA.mean(axis=0)[:, np.newaxis]).mean(axis=0, keepdims=True),
            [-0.41],
            "at_most",
        ),
    ],
)
def test_linear_problems_reach_the_linear_program(constraints, rows, limits, budget):
    how = {"macro_weight": 0, "budget": budget, "constraints": constraints}
    x = inclusion(frank_wolfe(ETA, None, k=K, **how).mixture, budget)
    assert (rows @ x <= np.add(limits, 1e-8)).all()
    assert (HITS @ x).sum() / K == pytest.approx(optimum(rows, limits, budget), 0.005)


@pytest.mark.parametrize("share", [0.25, None])
def test_bounds_that_leave_no_room_are_met_within_a_thousandth(share):
    even = Exposure(at_least=share, at_most=0.25)
    result = frank_wolfe(ETA, None, k=K, macro_weight=0, constraints=even)
    np.testing.assert_allclose(PICKS @ inclusion(result.mixture), 0.25, atol=2e-3)
    assert result.constraint_values[0].max() <= 0.25 * 1.001


def test_a_concave_objective_on_identical_rows():
    floor = AtLeast(PRECISION, 0.9, relative=True)
    result = frank_wolfe([[0.8, 0.4]], None, k=1, metric=Coverage(3), constraints=floor)
    best = minimize_scalar(lambda q: (q**3 + (1 - q) ** 3) / 2 - 1, bounds=(0.8, 1))
    assert result.objective_history[-1] == pytest.approx(-best.fun, 0.005)
    assert 0.72 <= result.constraint_values[0] < 0.725


@pytest.mark.parametrize("metric", [Coverage(9), LabelWeighted(Coverage(9), [1] * M)])
def test_smoothing_is_no_pick(metric):
    result = frank_wolfe(ETA, ETA > 0.7, k=K, metric=metric, smoothing=50)
    covered = 1 - (1 - PICKS @ inclusion(result.mixture)) ** 9
    assert result.objective_history[-1] == pytest.approx(covered.mean())


def test_confidence_raises_the_floor_and_needs_rows():
    Y = np.random.default_rng(1).random(ETA.shape) < ETA

    def precision(rows, confidence, y=Y, value=0.8):
        floor = AtLeast(PRECISION, value, confidence=confidence)
        how = {"macro_weight": 0, "budget": "at_most", "constraints": [floor]}
        return frank_wolfe(ETA[:rows], y[:rows], k=K, **how).constraint_values[0]

    assert precision(N, None) + 0.02 < precision(N, 0.8) < precision(N, 0.97)
    with pytest.raises(ValueError, match=r"confidence=0.9.*10 are too few"):
        precision(10, 0.9)
    with pytest.raises(ValueError, match=r"reached is 1, .* on so few rows"):
        precision(20, 0.99, np.ones(ETA.shape), 0.99)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (Exposure(at_most=0.2), r"at_most=0.2.*sum to 1.6 .* must be 0.25 or more"),
        (Exposure(at_least=0.3, at_most=0.2), "In Exposure.*at_least is above"),
        (Exposure(at_least=0.3), "needs 2.4 picks per row, but k is 2"),
        (Exposure([7], at_least=0.1), r"labels=\[7\].*at most 0 for the label 7"),
        (Exposure([8], at_most=0.1), "labels has 8"),
        (Exposure([2, 2], at_most=0.1), "distinct"),
        (Exposure([2, 3], at_most=[0.1]), "one number for each"),
        (Exposure({2, 3}, at_most=[0.1, 0.2]), "no order"),
        (Exposure(at_most=-1), "at_most must be"),
        (Exposure(), "no bound"),
        (AtLeast(PRECISION, 0.99), r"value=0.99\) cannot .* reached is 0.7"),
        (AtLeast(PRECISION, 0.5, confidence=95), "confidence must be"),
        (AtLeast(PRECISION, 0.5, confidence=0.9), "needs y_true"),
        (AtLeast("f2", 0.5), "Unknown metric"),
        ("precision", "must list AtLeast and Exposure"),
    ],
)
def test_bad_constraints_are_named(constraint, message):
    proba = sparse.csr_array(ETA * (np.arange(M) < 7))
    with pytest.raises((TypeError, ValueError), match=message):
        frank_wolfe(proba, None, k=K, constraints=[constraint], max_iter=5)


@pytest.mark.parametrize("cap", [0.25, 0.29, CAPS])
@pytest.mark.parametrize("budget", ["exact", "at_most"])
@pytest.mark.parametrize("excludes", [False, True])
def test_a_batch_reaches_the_linear_program(cap, budget, excludes):
    seen = (np.random.default_rng(1).random(ETA.shape) < 0.3) * excludes
    how = {"budget": budget, "exclude": seen if excludes else None}
    if excludes:
        seen[:, :2] = False
    chosen = predict_batch(
        ETA, k=K, macro_weight=0, constraints=[Exposure(at_most=cap)], **how
    )
    caps = np.floor(np.broadcast_to(cap, M) * N + 1e-9)
    assert (chosen.sum(axis=0) <= caps).all()
    assert not (chosen * seen).any()
    assert budget == "at_most" or (chosen.sum(axis=1) == K).all()
    best = optimum(PICKS, caps / N, budget, 1 - seen)
    assert (chosen * ETA).sum() / N / K == pytest.approx(best, 0.001)


@pytest.mark.parametrize(
    "metric", ["f1", "recall", "label_coverage", "micro_f1", lambda tp, *_: tp**0.5]
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_every_metric_of_a_batch_keeps_caps_and_fills_rows(metric, container):
    proba, how = container(ETA * (ETA > 0.5)), {"k": K, "metric": metric}
    tight, slack = (
        sparse.csr_array(predict_batch(proba, **how, random_state=0, constraints=cap))
        for cap in (Exposure(at_most=0.25), Exposure(at_most=1))
    )
    assert set(tight.sum(axis=0)) == {N / 4}
    assert set(tight.sum(axis=1)) == {K}
    free = sparse.csr_array(predict_batch(proba, **how, random_state=0))
    assert (slack != free).nnz == 0


def test_a_batch_of_a_linear_macro_metric_equals_brute_force():
    eta = ETA[:5, :3]
    worth, choices = eta / eta.sum(axis=0), list(combinations(range(3), 1))
    picks = (np.eye(3)[np.ravel(each)] for each in product(choices, repeat=5))
    best = max((x * worth).sum() for x in picks if x[:, 0].sum() <= 1)
    cap = Exposure([0], at_most=0.2)
    chosen = predict_batch(eta, k=1, metric="recall", constraints=cap)
    assert (chosen * worth).sum() == pytest.approx(best)


def test_identical_rows_share_the_labels():
    proba = np.tile(np.linspace(0.9, 0.1, M), (500, 1))
    chosen = predict_batch(
        proba, k=K, macro_weight=0, constraints=Exposure(at_most=0.4)
    )
    assert chosen.sum(axis=0).tolist() == [200] * 5 + [0] * 3


def test_a_batch_says_what_it_cannot_do():
    with pytest.raises(ValueError, match=r"sum to 1\.6"):
        predict_batch(ETA, k=K, constraints=Exposure(at_most=0.2))
    for other in Exposure(at_least=0.1), AtLeast(PRECISION, 0.5):
        with pytest.raises(ValueError, match="only caps on single labels"):
            predict_batch(ETA, k=K, constraints=other)
        result = frank_wolfe(ETA, None, k=K, constraints=other)
        assert result.mixture.predict(ETA, k=K).sum() == N * K
    with pytest.warns(UserWarning, match="leave 4 slot"):
        chosen = predict_batch(ETA[:10], k=K, constraints=Exposure(at_most=0.25))
    assert set(chosen.sum(axis=0)) == {2}
