"""Model selection for tags and sparse label matrices."""

from ._cross_val_predict import cross_val_predict
from ._cross_validation import (
    cross_val_score,
    cross_validate,
    learning_curve,
    validation_curve,
)
from ._splitters import MultilabelStratifiedKFold, MultilabelStratifiedShuffleSplit
from ._tradeoff import TradeoffPath, tradeoff_path

__all__ = [
    "MultilabelStratifiedKFold",
    "MultilabelStratifiedShuffleSplit",
    "TradeoffPath",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "learning_curve",
    "tradeoff_path",
    "validation_curve",
]
