"""Three ways to give each row k tags, side by side.

Run it without arguments for synthetic data, or give it a file of tagged text with
lines such as ``__label__bread __label__yeast Why did my loaf not rise?``.
"""

import argparse

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from skxmlc import (
    FrankWolfeMacroClassifier,
    LabelTreeClassifier,
    NDCGOptimalClassifier,
    TopKClassifier,
)
from skxmlc.datasets import load_tagged_text, make_long_tail_classification
from skxmlc.metrics import f1_at_k, label_coverage_at_k, ndcg_at_k, precision_at_k

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", nargs="?", help="a file of tagged text")
parser.add_argument("-k", type=int, default=3, help="tags per row (default: 3)")
args = parser.parse_args()

if args.path:
    try:
        dataset = load_tagged_text(args.path)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    X, tags = dataset.data, dataset.tags
    base = make_pipeline(TfidfVectorizer(sublinear_tf=True), LabelTreeClassifier())
    # The tree gives held-out probabilities from a single fit. Use folds instead if the
    # rows come in groups, have near-duplicates or are in time order.
    cv = "loo"
else:
    X, Y = make_long_tail_classification(10_000, n_labels=100, random_state=0)
    tags = [[f"tag{j:02}" for j in row.nonzero()[0]] for row in Y]
    base, cv = LogisticRegression(), 3
X_train, X_test, tags_train, tags_test = train_test_split(X, tags, random_state=0)
names = sorted(set().union(*tags))
k = min(args.k, len(names))

shared = {"k": k, "label_names": names, "random_state": 0}
rules = {
    "top-k": TopKClassifier(base, **shared),
    "NDCG-optimal": NDCGOptimalClassifier(base, **shared),
    "Frank-Wolfe": FrankWolfeMacroClassifier(base, metric="f1", cv=cv, **shared),
}
columns = ["precision", "NDCG", "macro-F1", "coverage"]
print(f"{len(tags):,} rows, {len(names):,} labels; test scores in percent")
print(" " * 12, *(f"{name}@{k}".rjust(12) for name in columns))
predictions = {}
for name, rule in rules.items():
    predictions[name] = predicted = rule.fit(X_train, tags_train).predict(X_test)
    row = [
        precision_at_k(tags_test, predicted, k=k),
        ndcg_at_k(tags_test, predicted, k=k),
        f1_at_k(tags_test, predicted, k=k, average="macro", labels=names),
        label_coverage_at_k(tags_test, predicted, k=k, labels=names),
    ]
    print(name.ljust(12), *(f"{100 * value:12.1f}" for value in row))

for i, true in enumerate(tags_test[:3]):
    print(f"\n{X_test[i][:80] if args.path else f'Test row {i}'}")
    print("  true".ljust(15), ", ".join(true))
    for name, predicted in predictions.items():
        print(f"  {name}".ljust(15), ", ".join(predicted[i]))
