"""The text ensemble, with and without a pretrained sentence model.

Give it a file of tagged text, with lines such as
``__label__bread __label__yeast Why did my loaf not rise?``. It needs the package
sentence-transformers, which downloads the model on first use.
"""

import argparse

from sentence_transformers import SentenceTransformer
from sklearn.model_selection import train_test_split

from skxmlc import TextEnsembleClassifier, TopKClassifier
from skxmlc.datasets import load_tagged_text
from skxmlc.metrics import compare_at_k

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", help="a file of tagged text")
parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
args = parser.parse_args()
dataset = load_tagged_text(args.path)
X_train, X_test, tags_train, tags_test = train_test_split(
    dataset.data, dataset.tags, random_state=0
)

encoders = {"words": None, "with the encoder": SentenceTransformer(args.model)}
predictions = {}
for name, encoder in encoders.items():
    rule = TopKClassifier(TextEnsembleClassifier(encoder=encoder), k=3, random_state=0)
    predictions[name] = rule.fit(X_train, tags_train).predict(X_test)
print(compare_at_k(tags_test, predictions, k=3, random_state=0))
