"""Input that could be misread gets a message, whose remedy gives the right result."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal
from sklearn.ensemble import RandomForestClassifier

import skxmlc
from skxmlc import PrecomputedProbabilities, as_candidates, metrics, top_k
from skxmlc.model_selection import tradeoff_path
from skxmlc.optimize import Mixture, frank_wolfe, predict_batch
from skxmlc.plotting import LabelFrequencyDisplay, ReliabilityDisplay

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore:X has feature names, but PrecomputedProbabilities"
)

RNG = np.random.default_rng(0)
SCORES = pd.DataFrame(RNG.random((30, 4)).round(3), columns=list("abcd"))
TRUTH = (RNG.random((30, 4)) < SCORES).astype(int)
TAGS = pd.Series([TRUTH.columns[row > 0].tolist() for row in TRUTH.to_numpy()])
SHUFFLED = RNG.permutation(30)


def running(y, scores):
    report = metrics.RunningReport(k=2)
    report.update(y, scores)
    return dict(report.compute())


def compare(y, scores):
    return dict(metrics.compare_at_k(y, {"a": scores}, k=2, random_state=0))


def drawn(display, attribute, **options):
    def call(y, scores):
        axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
        shown = display.from_predictions(y, scores, ax=axes, **options)
        return getattr(shown, attribute)

    return call


BESIDE_TRUTH = {
    "ratio": lambda y, s: metrics.f1_at_k(y, s, k=2, average="macro"),
    "ranking": lambda y, s: metrics.ndcg_at_k(y, s, k=2),
    "counts": lambda y, s: metrics.confusion_at_k(y, s, k=2),
    "report": lambda y, s: dict(metrics.report_at_k(y, s, k=2)),
    "label report": lambda y, s: dict(metrics.label_report_at_k(y, s, k=2)),
    "running": running,
    "compare": compare,
    "frequency": drawn(LabelFrequencyDisplay, "scores", k=2),
}
OF_LISTS = list(BESIDE_TRUTH)
BESIDE_TRUTH |= {
    "reliability": drawn(ReliabilityDisplay, "prob_true"),
    "frank_wolfe": lambda y, s: frank_wolfe(s, y, k=2).objective_history,
}
TOP_K = Mixture(np.ones((1, 4)), np.zeros((1, 4)), [1])
BESIDE_EXCLUDE = {
    "top_k": lambda y, s: top_k(s, 2, exclude=y),
    "as_candidates": lambda y, s: as_candidates(s, exclude=y).toarray(),
    "predict_batch": lambda y, s: predict_batch(s, k=2, exclude=y, random_state=0),
    "mixture": lambda y, s: TOP_K.predict(s, k=2, exclude=y),
}
CALLS = BESIDE_TRUTH | BESIDE_EXCLUDE


def remedy(message, pattern, y, scores, **others):
    """Run the code that a message prints, under the names that it may use."""
    names = dict.fromkeys(["y_score", "y_prob", "proba", "scores"], scores)
    names |= {"y_true": y, "exclude": y, "systems": {"a": scores}, "numpy": np}
    return eval(re.search(pattern, str(message))[0], names | others)


def through_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv()))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    "table",
    [through_csv(SCORES), SCORES.reset_index(), SCORES.assign(user=7 * SHUFFLED)],
    ids=["csv", "index", "ids"],
)
def test_a_column_that_is_no_label(name, table):
    with pytest.raises(UserWarning, match="row numbers or ids") as caught:
        CALLS[name](TAGS, table)
    mended = remedy(caught.value, r"\w+\.drop\(.*\)", TAGS, table)
    assert_equal(CALLS[name](TAGS, mended), CALLS[name](TAGS, SCORES))


@pytest.mark.parametrize("library", ["polars", "pyarrow.csv"])
def test_a_saved_index_is_noticed_in_other_libraries(library):
    table = pytest.importorskip(library).read_csv(io.BytesIO(SCORES.to_csv().encode()))
    with pytest.warns(UserWarning, match="has the column ''"):
        top_k(table, 1)


@pytest.mark.parametrize("table", [through_csv(SCORES[:1]), TRUTH.reset_index()])
def test_a_saved_index_is_noticed_in_one_row_and_beside_a_prediction(table):
    with pytest.warns(UserWarning, match="row numbers or ids"):
        top_k(table, 1)


@pytest.mark.parametrize(
    "table",
    [
        TRUTH,
        SCORES.rank(),
        (SCORES * 1e6).astype(int),
        SCORES.assign(a=0, b=-np.inf, c=5),
        SCORES.rename(columns={"a": "index", "b": "id"}),
    ],
)
def test_ordinary_scores_get_no_warning(table):
    assert_equal(top_k(table, 2), top_k(table.to_numpy(float), 2))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("y", [TRUTH, TAGS], ids=["frame", "tags"])
def test_rows_in_another_order(name, y):
    call, is_truth = CALLS[name], name in BESIDE_TRUTH
    right = SCORES if is_truth else y
    for pattern, wrong in [
        (r"\S+\.loc\[\S+\]", right.iloc[SHUFFLED]),
        (r"\S+\.set_axis\(\S+\)", right.set_axis(SHUFFLED)),
    ]:
        given = (y, wrong) if is_truth else (wrong, SCORES)
        with pytest.raises(UserWarning, match="in another order") as caught:
            call(*given)
        mended = remedy(caught.value, pattern, *given)
        result = call(y, mended) if is_truth else call(mended, SCORES)
        assert_equal(result, call(y, SCORES))


def test_the_order_of_ranked_lists_weights_and_systems_is_checked_too():
    with pytest.warns(UserWarning, match="of y_score .* that of y_true"):
        metrics.recall_at_k(TAGS, TAGS.iloc[SHUFFLED], k=2)
    with pytest.warns(UserWarning, match="of sample_weight .* that of y_true"):
        metrics.recall_at_k(TRUTH, SCORES, k=2, sample_weight=SCORES.a.iloc[SHUFFLED])
    with pytest.warns(UserWarning, match=r"of systems\[2\] .* that of systems\[1\]"):
        metrics.compare_at_k(list(TAGS), {1: SCORES, 2: SCORES.iloc[SHUFFLED]}, k=2)


def test_an_unrelated_index_goes_by_position():
    renamed = SCORES.set_axis(SHUFFLED + 1)
    assert metrics.f1_at_k(TRUTH, renamed, k=2) == metrics.f1_at_k(TRUTH, SCORES, k=2)


@pytest.mark.parametrize("name", OF_LISTS)
@pytest.mark.parametrize("first", [0, -5])
@pytest.mark.parametrize("form", [list, np.array, "pairs"])
def test_the_padding_of_ranked_ids_is_no_label(name, first, form):
    y, lists = [{first}, {1, 2}, {2}], [[first], [2, 1], []]
    padded = [(row + [-1] * 2)[:2] for row in lists]
    padded = [[(i, 0.5) for i in r] if form == "pairs" else form(r) for r in padded]
    with pytest.warns(UserWarning, match="empty slot") as caught:
        assert_equal(CALLS[name](y, padded), CALLS[name](y, lists))
    if form != "pairs":
        mended = remedy(caught[0].message, r"\[\[.*\]", y, padded)
        assert_equal(CALLS[name](y, mended), CALLS[name](y, lists))


def test_minus_one_may_be_a_label():
    macro = {"k": 2, "average": "macro"}
    assert metrics.precision_at_k([{-1}, {1}], [[-1], [1, -1]], **macro) == 0.75
    assert metrics.precision_at_k([{1}, {1}], [[-1, 1], [1]], **macro) == 0.5
    # Where it could be padding, strings say that it is not.
    assert metrics.precision_at_k([{"1"}], [["1", "-1"]], **macro) == 0.5


@pytest.mark.parametrize("name", CALLS)
def test_a_matrix_per_label_is_explained(name):
    y = TRUTH.assign(a=0, b=1).to_numpy()
    model = RandomForestClassifier(3, random_state=0).fit(SCORES, y)
    per_label = model.predict_proba(SCORES)
    with pytest.raises(ValueError, match="a matrix per label") as caught:
        CALLS[name](y, per_label)
    mended = remedy(caught.value, r"numpy\..*", y, per_label, model=model)
    true = [np.zeros(30), np.ones(30), *(p[:, 1] for p in per_label[2:])]
    assert_equal(mended, np.column_stack(true))
    CALLS[name](y, mended)


def rule(base=None):
    return skxmlc.TopKClassifier(base or PrecomputedProbabilities(), k=2)


def tuned():
    base = PrecomputedProbabilities()
    return skxmlc.FrankWolfeMacroClassifier(base, k=2, smoothing=0, calibrate=False)


def fitted(model):
    return lambda X, y: model.fit(X, y).predict_proba(SCORES)


FITS = {
    "rule": fitted(rule()),
    "nested": fitted(
        rule(skxmlc.CalibratedMultilabelClassifier(PrecomputedProbabilities()))
    ),
    "stack": fitted(
        skxmlc.StackedMultilabelClassifier(
            [("given", PrecomputedProbabilities())], random_state=0
        )
    ),
    "scores": fitted(PrecomputedProbabilities("score")),
    "path": lambda X, y: tradeoff_path(tuned().set_params(random_state=0), X, y).macro,
    "scorer": lambda X, y: metrics.get_scorer("f1@2")(PrecomputedProbabilities(), X, y),
}
SCORINGS = {
    "score": lambda X, y: rule().fit(SCORES, TRUTH).score(X, y),
    "rule's scorer": lambda X, y: metrics.get_scorer("f1@2")(
        rule().fit(SCORES, TRUTH), X, y
    ),
}


@pytest.mark.parametrize("name", FITS)
def test_an_estimator_notices_a_column_that_is_no_label(name):
    table = through_csv(SCORES)
    with pytest.raises(UserWarning, match="row numbers or ids") as caught:
        FITS[name](table, TRUTH)
    mended = remedy(caught.value, r"X\.drop\(.*\)", None, None, X=table)
    assert_equal(FITS[name](mended, TRUTH), FITS[name](SCORES, TRUTH))


@pytest.mark.parametrize("name", FITS | SCORINGS)
def test_an_estimator_notices_rows_in_another_order(name):
    call, y = (FITS | SCORINGS)[name], TRUTH.iloc[SHUFFLED]
    with pytest.raises(UserWarning, match="in another order") as caught:
        call(SCORES, y)
    mended = eval(
        re.search(r"\S+\.loc\[\S+\]", str(caught.value))[0],
        {"X": SCORES, "y": y, "y_true": y},
    )
    assert_equal(call(SCORES, mended), call(SCORES, TRUTH))
