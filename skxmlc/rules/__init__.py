"""Decision rules: from probabilities to k labels per row."""

from ._explain import explain_labels
from ._frank_wolfe import FrankWolfeMacroClassifier
from ._ndcg import NDCGOptimalClassifier
from ._ranked_labels import ranked_labels
from ._top_k import TopKClassifier

__all__ = [
    "FrankWolfeMacroClassifier",
    "NDCGOptimalClassifier",
    "TopKClassifier",
    "explain_labels",
    "ranked_labels",
]
