"""Functions of the confusion tensor, each with its value and its gradient.

An objective maps four arrays ``tp, fp, fn, tn``, with one entry per label, to one value
per label or to a single number. Frank-Wolfe maximises the mean of the values, or that
number. It passes rates, so that each label's four entries sum to 1. `AtLeast` and
`Exposure` are constraints, within which it does so.
"""

from ._combined import LabelWeighted, Micro, PowerMean, get_objective
from ._constraints import AtLeast, Exposure
from ._objective import Objective
from ._per_label import (
    BalancedAccuracy,
    Coverage,
    FBeta,
    GMean,
    HMean,
    Jaccard,
    LinearGain,
    Precision,
    Recall,
)

__all__ = [
    "AtLeast",
    "BalancedAccuracy",
    "Coverage",
    "Exposure",
    "FBeta",
    "GMean",
    "HMean",
    "Jaccard",
    "LabelWeighted",
    "LinearGain",
    "Micro",
    "Objective",
    "PowerMean",
    "Precision",
    "Recall",
    "get_objective",
]
