import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skxmlc import (
    FrankWolfeMacroClassifier,
    PrecomputedProbabilities,
    TopKClassifier,
    ranked_labels,
    top_k,
)
from skxmlc.datasets import make_long_tail_classification
from skxmlc.model_selection import tradeoff_path
from skxmlc.objectives import AtLeast, Exposure, LabelWeighted, Micro
from skxmlc.rules import _guard

_, Y, ETA = make_long_tail_classification(900, 5, 20, return_eta=True, random_state=0)
NAMES = [f"tag{j:02}" for j in range(20)]
PRECISION, CAP = Micro("precision"), Exposure(at_most=0.25)


def rule(*constraints, **params):
    params = {"k": 3, "random_state": 0, "constraints": list(constraints)} | params
    return FrankWolfeMacroClassifier(PrecomputedProbabilities(), **params)


@pytest.mark.parametrize("budget", ["exact", "at_most"])
@pytest.mark.parametrize("form", ["dense", "sparse", "mapped", "dask"])
def test_values_are_those_of_the_weighted_remaining_picks(form, budget, tmp_path):
    rng, X = np.random.default_rng(0), ETA
    seen, weight = rng.random(Y.shape) < 0.2, rng.integers(0, 4, len(Y))
    if form == "sparse":
        X = sparse.csr_array(ETA * (np.quantile(ETA, 0.2) < ETA))
    elif form == "mapped":
        np.save(tmp_path / "eta.npy", ETA)
        X = np.load(tmp_path / "eta.npy", mmap_mode="r")
    elif form == "dask":
        X = pytest.importorskip("dask.array").from_array(ETA, chunks=(450, 20))
    model = rule(
        Exposure(["tag01", "tag00"], at_most={"tag00": 0.3, "tag01": 0.2}),
        Exposure(NAMES[15:], at_least=0.6, together=True),
        AtLeast(PRECISION, 0.3),
        budget=budget,
        label_names=NAMES,
        macro_weight=0,
        calibrate=False,
    ).fit(X, Y, weight, exclude=seen)
    picks = model.inclusion_proba(X, exclude=seen) * (weight / weight.sum())[:, None]
    head, tail, precision = model.constraint_values_
    np.testing.assert_allclose(head, picks.sum(axis=0)[[1, 0]])
    assert tail == pytest.approx(picks[:, 15:].sum())
    assert precision == pytest.approx((picks * Y).sum() / picks.sum())
    assert (head <= np.array([0.2, 0.3]) + 1e-9).all()
    assert 0.6 - 1e-9 <= tail < 0.63
    assert precision >= 0.3 - 1e-9


def test_slack_constraints_change_nothing():
    slack = rule(Exposure(at_most=1), AtLeast("f1", 0.5, relative=True)).fit(ETA, Y)
    free = rule(constraints=None).fit(ETA, Y)
    np.testing.assert_array_equal(slack.mixture_.coef, free.mixture_.coef)
    np.testing.assert_array_equal(slack.predict(ETA), free.predict(ETA))
    assert (slack.best_rule_, free.constraint_values_) == (free.best_rule_, [])


def test_a_failed_fit_leaves_the_model_as_it_was():
    model = rule(CAP, label_names=NAMES).fit(ETA, Y)
    before = model.predict(ETA)
    for bad, message in [
        (AtLeast(PRECISION, 0.99), "best value reached"),
        (Exposure(["jam"], at_most=0.1), "'jam', which the model does not know"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.set_params(constraints=[bad], max_iter=3).fit(ETA, Y)
        np.testing.assert_array_equal(model.predict(ETA), before)


def test_a_sampling_that_cannot_keep_a_cap_is_refused():
    same = np.tile(ETA.mean(axis=0), (len(Y), 1))
    model = rule(CAP, macro_weight=0, calibrate=False)
    for sampling in "hash", "deterministic":
        with pytest.raises(ValueError, match="Use sampling='independent'"):
            model.set_params(sampling=sampling).fit(same, Y)
    model.set_params(sampling="independent").fit(same, Y)
    assert model.predict(same).mean(axis=0).max() < 0.3
    with pytest.raises(ValueError, match="sampling='hash'"):
        model.set_params(sampling="hash").predict(same)


def test_a_deterministic_rule_keeps_the_constraint_alone():
    floor = AtLeast(PRECISION, 0.8)
    how = {"budget": "at_most", "macro_weight": 0, "calibrate": False}
    chosen = rule(floor, sampling="deterministic", **how).fit(ETA, Y).predict(ETA)
    assert 0.8 <= (chosen * Y).sum() / chosen.sum() < 0.85


def test_the_guard_keeps_top_k_only_within_the_constraints(monkeypatch):
    monkeypatch.setattr(_guard, "_is_doubtful", lambda *_: True)
    monkeypatch.setattr(_guard, "_clear_losses", lambda *_: {1.0: (0.1, 0.2)})
    assert rule(CAP).fit(ETA, Y).inclusion_proba(ETA).mean(axis=0).max() < 0.27
    with pytest.warns(UserWarning, match="plain top-k is kept"):
        model = rule(Exposure(at_most=1)).fit(ETA, Y)
    plain = TopKClassifier(PrecomputedProbabilities(), k=3).fit(ETA, Y).predict(ETA)
    np.testing.assert_allclose(model.constraint_values_[0], plain.mean(axis=0))


@pytest.mark.parametrize("fit", [FrankWolfeMacroClassifier.fit, tradeoff_path])
def test_the_guard_warns_in_the_name_of_the_caller(fit, monkeypatch):
    monkeypatch.setattr(_guard, "_is_doubtful", lambda *_: True)
    monkeypatch.setattr(_guard, "_clear_losses", lambda *_: {1.0: (0.1, 0.2)})
    with pytest.warns(UserWarning, match="plain top-k is kept") as caught:
        fit(rule(max_iter=1, calibrate=False), ETA, Y)
    assert caught[0].filename == __file__


def test_each_mention_of_a_constraint_has_one_value():
    both = Exposure(at_least=0, at_most=1, labels=[0, 1])
    values = rule(both, both, max_iter=1).fit(ETA, Y).constraint_values_
    assert np.shape(values) == (2, 2)


@pytest.mark.parametrize("relative", [False, True])
def test_confidence_leaves_a_margin(relative):
    how = {"macro_weight": 1} if relative else {"macro_weight": 0, "budget": "at_most"}
    plain, sure = (
        rule(
            AtLeast(
                PRECISION, 0.96 if relative else 0.8, relative=relative, confidence=c
            ),
            **how,
        )
        .fit(ETA, Y)
        .constraint_values_[0]
        for c in (None, 0.95)
    )
    assert 1.005 * plain < sure < 1.1 * plain


def test_constraints_are_cloned_searched_and_saved():
    model = clone(rule(constraints=CAP, macro_weight=0, calibrate=False))
    assert "constraints=Exposure(at_most=0.25)" in repr(model)
    search = GridSearchCV(model, {"constraints__at_most": [0.2, 0.5]}, cv=2).fit(ETA, Y)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best.constraint_values_[0].max() == pytest.approx(0.5, abs=0.05)


def test_a_path_keeps_constraints_and_exclusion_and_is_fine_near_zero():
    seen = np.random.default_rng(0).random(Y.shape) < 0.3
    path = tradeoff_path(rule(CAP), ETA, Y, macro_weights=[1], exclude=seen)
    alone = rule(CAP).fit(ETA, Y, exclude=seen)
    np.testing.assert_array_equal(path.estimators[1].mixture_.coef, alone.mixture_.coef)
    top = TopKClassifier(PrecomputedProbabilities(), k=3).fit(ETA, Y)
    assert path.baselines["top-k"][0] == pytest.approx(top.score(ETA, Y, exclude=seen))

    steep = rule(metric=lambda tp, fp, fn, tn: 50 * tp / (tp + fn), calibrate=False)
    path = tradeoff_path(steep, ETA, Y)
    loss = dict(
        zip(path.macro_weights, 1 - path.precision / path.precision[0], strict=True)
    )
    assert loss[0.1] > 0.05
    assert path.macro[path.best_index(0.02)] > path.macro[0]


@pytest.mark.parametrize("metric", ["f1", "recall"])
def test_labels_to_come_get_a_typical_share(metric):
    _, Y, eta = make_long_tail_classification(
        2000, 5, 100, return_eta=True, random_state=0
    )
    # Every tenth label has a twin, which has neither positives nor candidates in fit.
    later = np.hstack([eta, np.roll(eta[:, ::10], 1, axis=0)])
    before, y = (
        sparse.csr_array(later * (np.arange(110) < 100)),
        np.pad(Y, [(0, 0), (0, 10)]),
    )
    model = rule(metric=metric).fit(before, y)
    a = model.mixture_.a[-1]
    assert (np.quantile(a[:100], 0.3) < a[100:]).all()
    assert (a[100:] < np.quantile(a[:100], 0.7)).all()
    ignored = LabelWeighted(metric, np.arange(110) < 100)
    assert not rule(metric=ignored).fit(before, y).mixture_.a[-1, 100:].any()


@pytest.mark.parametrize(
    "model",
    [rule(), TopKClassifier(PrecomputedProbabilities(), k=3, label_weight="prior")],
)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_order_keeps_the_labels_and_sorts_them(model, is_sparse):
    X = ETA.round(1)  # With ties, and if sparse with short rows.
    X, tags = (
        sparse.csr_array(X) if is_sparse else X,
        [set(np.flatnonzero(r)) for r in Y],
    )
    plain = clone(model).fit(X, tags)
    ordered = clone(model).set_params(order="proba").fit(X, tags)
    expected = ranked_labels(plain, X, order="proba", exclude=[1])
    labels = [[label for label, _ in row] for row in expected]
    assert labels != plain.predict(X, exclude=[1])
    assert ranked_labels(ordered, X, exclude=[1]) == expected
    assert ordered.predict(X, exclude=[1]) == labels
    assert top_k(ordered.decision_function(X, exclude=[1]), 3)[0].tolist() == labels
    with pytest.raises(ValueError, match="Unknown order"):
        clone(model).set_params(order="best").fit(X, tags)


class Older(FrankWolfeMacroClassifier):
    def __init__(self, order=2, constraints=("jam",)):
        self.order, self.constraints = order, constraints
        super().__init__(PrecomputedProbabilities(), k=3, random_state=0)


def test_a_subclass_keeps_its_own_meaning_of_the_new_names():
    model = clone(Older()).fit(ETA, Y)
    assert (model.order, model.constraints) == (2, ("jam",))
    np.testing.assert_array_equal(model.predict(ETA), rule().fit(ETA, Y).predict(ETA))


def test_names_that_lack_a_label_say_which():
    model = TopKClassifier(PrecomputedProbabilities()).fit(ETA, Y)
    with pytest.raises(ValueError, match="names has no key 19"):
        ranked_labels(model, ETA, dict(enumerate(NAMES[:19])))
