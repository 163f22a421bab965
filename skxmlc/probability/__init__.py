"""Models of eta, the probability of each label given a row."""

from ._adapter.adapter import BaseAdapter
from ._calibrated import CalibratedMultilabelClassifier
from ._ensemble.stack import StackedMultilabelClassifier
from ._ensemble.text import TextEnsembleClassifier
from ._neighbors import MultilabelNeighborsClassifier
from ._precomputed import PrecomputedProbabilities
from ._tree import LabelTreeClassifier

__all__ = [
    "BaseAdapter",
    "CalibratedMultilabelClassifier",
    "LabelTreeClassifier",
    "MultilabelNeighborsClassifier",
    "PrecomputedProbabilities",
    "StackedMultilabelClassifier",
    "TextEnsembleClassifier",
]
