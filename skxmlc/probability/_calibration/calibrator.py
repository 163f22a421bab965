"""A map from a base's probabilities to calibrated ones, shared by all labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._execution.threads import map_row_ranges
from ..._kernels.calibrate import apply_curves
from ..._kernels.rows import Rows, read_only
from ..._utils.sparse import normalize_rows, with_values
from ...persistence import Saveable
from .._shared.score_map import ScoreMap


@dataclass(frozen=True)
class Calibrator(Saveable):
    """Calibrated logit = curve(the score's logit + the row's shift) + label's shift.

    The curves are increasing and piecewise linear. There are a few, spread from the
    rarest label to the commonest, and each label blends the two nearest to its log
    frequency.

    Attributes
    ----------
    score_map : ScoreMap
        Gives each of the base's scores a first logit, whatever their scale.
    row_slopes : ndarray of shape (2,)
        A row's shift is these times the logarithms of the sum and the maximum of its
        mapped probabilities.
    curves : ndarray of shape (n_points, n_curves)
        The curves, from rare to common, at evenly spaced logits from -40 to 40.
    frequency_level : ndarray of shape (n_labels,)
        Where each label lies among the curves, from 0 to 1.
    shift : ndarray of shape (n_labels,)
        What each label adds.
    multiclass : bool
        Whether rows are scaled to sum to 1 afterwards.
    """

    score_map: ScoreMap
    row_slopes: np.ndarray
    curves: np.ndarray
    frequency_level: np.ndarray
    shift: np.ndarray
    multiclass: bool

    def __call__(self, proba: Any, n_jobs: int | None = None) -> Any:
        """Calibrate validated probabilities, keeping their format and precision."""
        fold = np.zeros(proba.shape[0], np.intp)
        return self.in_folds(proba, fold, self.frequency_level[np.newaxis], n_jobs)

    def in_folds(
        self, proba: Any, fold: np.ndarray, levels: np.ndarray, n_jobs: int | None
    ) -> Any:
        """Calibrate with ``levels[fold[i]]`` as the frequency levels in row i."""
        if not proba.shape[1] == levels.shape[1] == len(self.shift):
            raise ValueError(
                f"The probabilities have {proba.shape[1]} labels, but the calibrator "
                f"was fitted on {len(self.shift)}. Use the same columns as in fit."
            )
        rows, fold = Rows.of(proba), read_only(fold, np.intp)
        arrays = levels, self.score_map.table, self.row_slopes, self.curves, self.shift
        model = [read_only(array) for array in arrays]
        out = np.empty(len(rows.data), rows.data.dtype)

        def run(part: slice) -> None:
            apply_curves(rows.between(part), fold[part], *model, out)

        map_row_ranges(run, len(fold), 8 * len(out), n_jobs)
        proba = with_values(proba, out)
        return normalize_rows(proba) if self.multiclass else proba
