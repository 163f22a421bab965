"""Quality on public data sets. Nothing here is tuned on test rows."""

import pytest
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import normalize

from skxmlc import (
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    NDCGOptimalClassifier,
    PrecomputedProbabilities,
    TopKClassifier,
)
from skxmlc.datasets import load_arff, load_tagged_text
from skxmlc.metrics import f1_at_k, get_scorer, precision_at_k
from skxmlc.model_selection import cross_val_predict

LOGISTIC = LogisticRegression(C=10, solver="liblinear", intercept_scaling=3)
SHARED = {"k": 5, "random_state": 0}
PUBLISHED = {
    "cv": 0.25,
    "refit": False,
    "calibrate": False,
    "smoothing": 0,
    "sampling": "independent",
}


def percent(name, model, rows):
    score = 100 * get_scorer(name)(model, *rows)
    print(f"{name}: {score:.2f}")
    return score


@pytest.fixture(scope="module")
def bibtex(data_dir):
    names = "bibtex-train.arff.xz", "bibtex-test.arff.xz"
    parts = load_arff([data_dir / "bibtex" / name for name in names])
    return [(normalize(part.data), part.target) for part in parts]


@pytest.fixture(scope="module")
def bibtex_top_k(bibtex):
    return TopKClassifier(LOGISTIC, n_jobs=2, **SHARED).fit(*bibtex[0])


@pytest.fixture(scope="module")
def cooking(data_dir):
    path = data_dir / "cooking" / "cooking.stackexchange.txt"
    texts, Y = load_tagged_text(path, return_X_y=True)
    return (texts[:-3000], Y[:-3000]), (texts[-3000:], Y[-3000:])


def on_text(rule):
    return Pipeline([("tfidf", TfidfVectorizer(sublinear_tf=True)), ("rule", rule)])


def test_ndcg_rule_beats_top_k_on_bibtex(bibtex, bibtex_top_k):
    train, test = bibtex
    model = NDCGOptimalClassifier(LOGISTIC, n_jobs=2, **SHARED).fit(*train)
    baseline = percent("ndcg@5", bibtex_top_k, test)
    assert baseline == pytest.approx(61.4, abs=0.2)
    assert percent("ndcg@5", model, test) >= baseline + 0.3


@pytest.mark.parametrize(("metric", "floor"), [("f1", 40), ("precision", 52)])
def test_frank_wolfe_s_defaults_win_on_bibtex(bibtex, metric, floor):
    train, test = bibtex
    default, published, top_k = (
        percent(f"macro_{metric}@5", model.fit(*train), test)
        for model in [
            FrankWolfeMacroClassifier(metric=metric, **SHARED),
            FrankWolfeMacroClassifier(metric=metric, **SHARED, **PUBLISHED),
            TopKClassifier(**SHARED),
        ]
    )
    assert default >= floor > max(published, top_k)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("base", "floor"),
    [
        (ComplementNB(norm=True), 23),
        (LogisticRegression(C=0.001, class_weight="balanced", solver="liblinear"), 31),
    ],
    ids=["complement", "regularised"],
)
def test_bases_with_squeezed_scores_beat_top_k_on_bibtex(bibtex, base, floor):
    train, test = bibtex
    model = FrankWolfeMacroClassifier(base, **SHARED).fit(*train)
    plain = f1_at_k(test[1], model.base_.predict_proba(test[0]), k=5, average="macro")
    assert percent("macro_f1@5", model, test) >= floor > 100 * plain


@pytest.mark.filterwarnings("error")
def test_squashed_cosines_beat_top_k_on_bibtex(bibtex):
    (X, Y), (X_test, Y_test) = bibtex
    centroids = normalize(Y[:3000].T @ X[:3000])
    tune, test = (expit((rows @ centroids.T).toarray()) for rows in (X[3000:], X_test))
    model = FrankWolfeMacroClassifier(PrecomputedProbabilities(), **SHARED)
    tuned = percent("macro_f1@5", model.fit(tune, Y[3000:]), (test, Y_test))
    assert tuned >= 100 * f1_at_k(Y_test, test, k=5, average="macro") + 1


def test_text_pipeline_ranks_cooking_tags_well(cooking):
    train, test = cooking
    model = on_text(NDCGOptimalClassifier(LOGISTIC, n_jobs=2, **SHARED)).fit(*train)
    assert percent("ndcg@5", model, test) >= 65.5


def test_parallel_search_over_macro_weight_runs_on_cooking(cooking):
    (texts, Y), test = cooking
    rule = FrankWolfeMacroClassifier(LOGISTIC, **SHARED, **PUBLISHED)
    search = GridSearchCV(
        on_text(rule),
        {"rule__macro_weight": [0.1, 1.0]},
        scoring=get_scorer("precision@5"),
        cv=ShuffleSplit(1, test_size=0.2, random_state=0),
        n_jobs=2,
        error_score="raise",
    ).fit(texts[:3000], Y[:3000])
    mostly_precision, macro_only = search.cv_results_["mean_test_score"]
    assert mostly_precision > macro_only
    assert percent("precision@5", search, test) >= 24
    assert (search.predict(test[0]).sum(axis=1) == 5).all()


def test_left_out_rows_of_bibtex_are_no_easier_than_test_rows(bibtex):
    """Newton steps of the estimated length alone would put them 3 points ahead."""
    (X, Y), test = bibtex
    tree = LabelTreeClassifier(random_state=0)
    left_out = cross_val_predict(tree, X, Y, cv="loo", method="predict_proba")
    wanted = percent("precision@5", tree.fit(X, Y), test)
    assert 100 * precision_at_k(Y, left_out, k=5) == pytest.approx(wanted, abs=1.2)
