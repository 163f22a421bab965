"""The per-label report, and the comparison of systems."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import precision_recall_fscore_support

from skxmlc import metrics, top_k
from skxmlc.metrics import compare_at_k, label_report_at_k


def two_systems(n_rows=300, n_labels=12, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(-2, 2, (n_rows, n_labels))
    Y = (rng.logistic(size=logits.shape) < logits) * 1
    return Y, {"noisy": logits + rng.normal(size=Y.shape), "exact": logits}


def test_the_label_report_agrees_with_scikit_learn():
    Y, systems = two_systems()
    names, weight = list("lkjihgfedcba"), np.arange(len(Y)) % 3 / 2
    chosen = np.eye(12, dtype=int)[top_k(systems["exact"], 3)[0]].sum(axis=1)
    frame = pd.DataFrame(Y, columns=names)
    options = {"k": 3, "y_train": frame[:50], "sample_weight": weight}
    table = pd.DataFrame(label_report_at_k(frame, systems["exact"], **options))
    assert list(table.index) == names
    expected = precision_recall_fscore_support(
        Y, chosen, average=None, sample_weight=weight
    )
    assert_allclose(table[["precision", "recall", "f1", "support"]].T, expected)
    assert_allclose(table["predicted"], weight @ chosen)
    assert_allclose(table["train"], Y[:50].sum(axis=0))


def test_names_stay_text_in_a_notebook():
    name = "<script>alert('&')</script>"
    tags = [[name], ["plain"]]
    for table in (
        label_report_at_k(tags, tags, k=1),
        compare_at_k(tags, {name: tags}, k=1),
    ):
        html = table._repr_html_()
        assert "<script>" not in html
        assert "&lt;script&gt;alert(&#x27;&amp;&#x27;)" in html


def test_every_value_is_that_of_the_metric_itself():
    Y, systems = two_systems()
    names = [
        name[:-2].removeprefix("neg_")
        for name in metrics.get_scorer_names()
        if "fbeta" not in name
    ]
    rewards, weight = metrics.inverse_propensity(Y), np.arange(len(Y)) % 3
    options = {"k": 3, "sample_weight": weight}
    table = compare_at_k(
        Y, systems, metrics=names, inverse_propensity=rewards, n_resamples=5, **options
    )
    assert pd.DataFrame(table).shape == (2 * len(names), 6)
    for (system, name), value in table["value"].items():
        average, _, rest = name.partition("_")
        more = {"inverse_propensity": rewards} if average == "ps" else {}
        if average in ("macro", "micro", "weighted"):
            more = {"average": average}
        metric = getattr(metrics, f"{rest if 'average' in more else name}_at_k")
        assert value == pytest.approx(metric(Y, systems[system], **options, **more))
        difference = value - table["value"]["noisy", name]
        assert table["difference"][system, name] == pytest.approx(difference)


def test_intervals_are_those_of_resampling_the_rows_by_hand():
    Y, systems = two_systems()
    table = compare_at_k(Y, systems, k=3, n_resamples=50, random_state=0)
    rng = np.random.RandomState(0)

    def lead(rows):
        old, new = (
            metrics.f1_at_k(Y[rows], scores[rows], k=3, average="macro")
            for scores in systems.values()
        )
        return new - old

    leads = [lead(rng.randint(len(Y), size=len(Y))) for _ in range(50)]
    ends = np.percentile(leads, [2.5, 97.5]) - np.mean(leads) + lead(slice(None))
    found = [table[f"difference_{end}"]["exact", "macro_f1"] for end in ("low", "high")]
    assert_allclose(found, ends)


def test_intervals_cover_the_true_difference():
    options = {"k": 3, "metrics": "ndcg", "n_resamples": 200, "random_state": 0}
    Y, systems = two_systems(200_000, seed=10**6)
    old, new = (metrics.ndcg_at_k(Y, scores, k=3) for scores in systems.values())
    tables = (compare_at_k(*two_systems(200, seed=i), **options) for i in range(400))
    line = "exact", "ndcg"
    covers = [
        t["difference_low"][line] <= new - old <= t["difference_high"][line]
        for t in tables
    ]
    assert 0.92 <= np.mean(covers) <= 0.98


def test_systems_that_list_other_tags_share_one_macro_average():
    true = [["a"], ["b"]]
    scores = pd.DataFrame([[0.1, 0.9], [0.9, 0.1]], columns=["d", "a"])
    systems = {"lists": [["a"], ["c"]], "frame": scores, "right": true}
    table = compare_at_k(true, systems, k=1, metrics="macro_f1", baseline="right")
    assert list(table["value"].values()) == [0.25, 0.25, 0.5]
    assert list(table["difference"].values()) == [-0.25, -0.25, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"systems": {}}, "at least one name"),
        ({"systems": {"short": sparse.eye(2, 3)}}, "'short'.*same rows"),
        ({"systems": {"short": [["a"]]}, "y_true": [["a"]] * 2}, "'short'.*same rows"),
        ({"baseline": "other"}, "not among"),
        ({"metrics": ["f2"]}, "Unknown metric"),
        ({"metrics": []}, "metrics is empty"),
        ({"metrics": "ps_ndcg"}, "needs inverse_propensity"),
        ({"confidence_level": 95}, "confidence_level"),
    ],
)
def test_bad_comparisons_are_refused(options, message):
    given = {"y_true": np.eye(3, dtype=int), "systems": {"one": np.eye(3) / 2}}
    with pytest.raises(ValueError, match=message):
        compare_at_k(**given | options, k=1)
