"""Multi-label classification with a budget of k labels per row."""

from . import datasets, metrics, model_selection, objectives, optimize, plotting
from ._core.candidates import as_candidates
from ._core.top_k import top_k
from ._utils.docs import fill_in_docs as _fill_in_docs
from ._utils.version import __version__ as __version__
from ._warm_up import warm_up
from .probability import (
    CalibratedMultilabelClassifier,
    LabelTreeClassifier,
    MultilabelNeighborsClassifier,
    PrecomputedProbabilities,
    StackedMultilabelClassifier,
    TextEnsembleClassifier,
)
from .rules import (
    FrankWolfeMacroClassifier,
    NDCGOptimalClassifier,
    TopKClassifier,
    explain_labels,
    ranked_labels,
)

__all__ = [
    "CalibratedMultilabelClassifier",
    "FrankWolfeMacroClassifier",
    "LabelTreeClassifier",
    "MultilabelNeighborsClassifier",
    "NDCGOptimalClassifier",
    "PrecomputedProbabilities",
    "StackedMultilabelClassifier",
    "TextEnsembleClassifier",
    "TopKClassifier",
    "as_candidates",
    "datasets",
    "explain_labels",
    "metrics",
    "model_selection",
    "objectives",
    "optimize",
    "plotting",
    "ranked_labels",
    "top_k",
    "warm_up",
]

_fill_in_docs(__name__)
