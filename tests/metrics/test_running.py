import pickle
import tracemalloc
from itertools import pairwise

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse

from skxmlc.metrics import RunningReport, f1_at_k, inverse_propensity, report_at_k

RNG = np.random.default_rng(0)
N, M = 40, 30
NAMES = np.array([f"tag{j}" for j in RNG.permutation(M)], object)
Y = RNG.random((N, M)) < 1 / np.arange(2, M + 2)
SCORES = RNG.random((N, M)) / np.arange(1, M + 1) + Y * RNG.random((N, M))
Y[[0, 7]] = False
TAGS = [NAMES[row].tolist() for row in Y]
RANKED = [NAMES[np.argsort(-row)[: i % 5]].tolist() for i, row in enumerate(SCORES)]
TRUE_FRAME, SCORE_FRAME = (pd.DataFrame(each, columns=NAMES) for each in (Y, SCORES))
WEIGHT = np.where(np.arange(N) % 4 == 1, 0, 0.1)
FORMS = {
    "dense": (Y, SCORES),
    "sparse": (sparse.csr_array(Y), sparse.csr_array(SCORES * (SCORES > 0.2))),
    "classes": (Y.argmax(axis=1), SCORES),
    "frames": (TRUE_FRAME, SCORE_FRAME.iloc[:, :3:-1]),
    "lists": (TAGS, RANKED),
    "tags and a frame": (TAGS, SCORE_FRAME.iloc[:, :12]),
    "a frame and lists": (TRUE_FRAME.iloc[:, :5], RANKED),
    "named classes": (NAMES[Y.argmax(axis=1)], RANKED),
}


def assert_same_report(actual, expected):
    assert list(actual) == list(expected)
    assert_allclose(pd.DataFrame(actual), pd.DataFrame(expected), rtol=1e-12)
    assert_equal(actual.groups, expected.groups)


@pytest.mark.filterwarnings("ignore:The tags of y_true")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("cuts", [range(N + 1), [0, 0, 3, 4, 25, 25, N]])
@pytest.mark.parametrize("with_options", [False, True])
def test_any_batches_equal_one_call(form, cuts, with_options):
    (y, scores), options = FORMS[form], {"k": [3, 1]}
    if with_options:
        is_named = form not in ("dense", "sparse", "classes")
        train = TAGS[20:] if is_named else Y[20:]
        options |= {
            "y_train": train,
            "inverse_propensity": inverse_propensity(train),
            "labels": [*NAMES[[9, 2, 1, 20]], "unseen"] if is_named else [9, 2, 1, 20],
        }
    running = RunningReport(**options)
    for a, b in pairwise(cuts):
        running.update(y[a:b], scores[a:b], sample_weight=WEIGHT[a:b])
    expected = report_at_k(y, scores, sample_weight=WEIGHT, **options)
    assert_same_report(running.compute(), expected)


def test_a_mean_of_batches_is_not_the_macro_metric():
    running, values = RunningReport(k=3), []
    for rows in np.split(np.arange(N), 10):
        running.update(Y[rows], SCORES[rows])
        values.append(f1_at_k(Y[rows], SCORES[rows], k=3, average="macro"))
    whole = f1_at_k(Y, SCORES, k=3, average="macro")
    assert running.compute()["macro_f1"][3] == whole > 2 * np.mean(values)


def test_columns_may_change_their_order():
    options = {"labels": [4, 0], "inverse_propensity": np.arange(M)}
    running = RunningReport(**options)
    running.update(TRUE_FRAME[:20], SCORE_FRAME[:20])
    running.update(TRUE_FRAME.iloc[20:, ::-1], SCORE_FRAME[20:])
    assert_same_report(running.compute(), report_at_k(Y, SCORES, **options))


def test_it_goes_on_after_compute_and_pickling_and_starts_anew_after_reset():
    running = RunningReport()
    running.update(TAGS[:20], RANKED[:20])
    early = running.compute()
    running = pickle.loads(pickle.dumps(running))
    running.update(TAGS[20:], RANKED[20:])
    assert_same_report(early, report_at_k(TAGS[:20], RANKED[:20]))
    assert_same_report(running.compute(), report_at_k(TAGS, RANKED))
    running.reset()
    with pytest.raises(ValueError, match=r"Call update\(y_true, y_score\) before"):
        running.compute()
    running.update(Y, SCORES)
    assert_same_report(running.compute(), report_at_k(Y, SCORES))


def test_memory_does_not_grow_with_the_rows():
    running, sizes = RunningReport(), []
    for _ in range(30):
        running.update(TAGS, RANKED)
        sizes.append(len(pickle.dumps(running)))
    assert sizes[-1] < sizes[0] + 100


@pytest.mark.parametrize("form", ["lists", "frames", "sparse"])
def test_it_goes_on_from_a_mapped_file_and_leaves_that_alone(form, tmp_path):
    (y, scores), path = FORMS[form], tmp_path / "report"
    running = RunningReport(inverse_propensity=inverse_propensity(y))
    running.update(y[:9], scores[:9])
    joblib.dump(running, path)
    expected = report_at_k(y, scores, inverse_propensity=inverse_propensity(y))
    for mode in "r+", "r":
        running = joblib.load(path, mmap_mode=mode)
        running.update(y[9:], scores[9:])
        assert_same_report(running.compute(), expected)


@pytest.mark.parametrize("form", ["lists", "sparse"])
@pytest.mark.parametrize("with_options", [False, True])
def test_an_update_makes_nothing_as_large_as_the_labels_so_far(form, with_options):
    n_labels = 50_000
    if form == "lists":
        labels = [f"tag{j}" for j in range(n_labels)]
        y, rewards = [[tag] for tag in labels], dict.fromkeys(labels, 2.0)
    else:
        labels, rewards = np.arange(n_labels), np.full(n_labels, 2.0)
        y = sparse.csr_array(sparse.identity(n_labels))
    options = {"labels": labels[::2], "inverse_propensity": rewards}
    running, batch = RunningReport(k=1, **options if with_options else {}), y[:32]
    running.update(y, y)
    running.update(batch, batch)
    tracemalloc.start()
    running.update(batch, batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * n_labels
    assert running.compute()["macro_f1"][1] == 1


@pytest.mark.parametrize(
    ("first", "batch", "message"),
    [
        ("dense", (Y[:, :9], SCORES[:, :9]), "has 9 labels, but the earlier .* 30"),
        ("classes", ([0], SCORES[:1, :9]), "has 9 labels"),
        ("dense", FORMS["lists"], "as tags, but .* columns without names"),
        ("lists", FORMS["dense"], "as columns without names, but .* tags"),
        ("lists", ([{1}], [[1, 2]]), "another type"),
        ("frames", (TRUE_FRAME, SCORE_FRAME), "y_score has the column 'tag"),
        ("a frame and lists", (TRUE_FRAME.iloc[:, :4], RANKED), "y_true lacks the"),
        ("dense", (Y[:3], SCORES), "same rows"),
        ("dense", (Y[:0], SCORES), "at least one row"),
        ("dense", (Y, SCORES * np.nan), "NaN"),
    ],
)
def test_a_refused_batch_changes_nothing(first, batch, message):
    running = RunningReport()
    running.update(*FORMS[first])
    with pytest.raises(ValueError, match=message):
        running.update(*batch)
    assert_same_report(running.compute(), report_at_k(*FORMS[first]))


@pytest.mark.parametrize(
    ("options", "batch", "weight", "message"),
    [
        ({}, (Y, SCORES), 0, "all zero"),
        ({}, (Y, SCORES), [0, 0], "for each row"),
        ({}, ([[]], [[]]), None, "Neither y_true nor y_score has a tag"),
        ({"k": []}, (Y, SCORES), None, "k is empty"),
        ({"inverse_propensity": np.ones(M)}, FORMS["lists"], None, "has no names"),
        ({"inverse_propensity": {"other": 2}}, FORMS["lists"], None, "no value for"),
    ],
)
def test_bad_input_is_refused(options, batch, weight, message):
    def run():
        running = RunningReport(**options)
        running.update(*batch, sample_weight=weight)
        running.compute()

    with pytest.raises(ValueError, match=message):
        run()
