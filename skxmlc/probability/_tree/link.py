"""From a hinge-loss margin to a probability.

The logit is an increasing, piecewise linear function of the margin. The same margin
means something else for a child with three rows than for one with thousands, so there
is one such function for rare children and one for common ones, and each child takes a
blend. Each level of the tree has its own pair, fitted on rows that its models had not
yet seen.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._shared.logistic import fit_blended_curves

KNOTS = np.array([-8, -1.25, -1, -0.75, -0.5, 0, 0.5, 1, 8], np.float32)
# With unlimited data, the squared hinge loss gives the margin 2 p - 1. These slopes
# approximate its inverse. Both functions keep them unless held-out rows disagree.
_PRIOR_SLOPES = np.array([5, 6, 6, 3.4, 2.2, 2.2, 4, 3])
_PRIOR_STRENGTH = 1.0
_MIN_SLOPE = 0.25

# Held-out examples are counted on a grid, which makes the fit's cost constant.
_MARGINS, _BLENDS = np.linspace(-3, 3, 193), np.linspace(0, 1, 33)
_OFF_THE_GRID = np.uint16(len(_MARGINS) * len(_BLENDS))


def commonness(share: np.ndarray) -> np.ndarray:
    """Return each child's blend, from 0 to 1, given its share of its parent's rows."""
    return 1 - np.log(np.clip(share, 1e-4, 1)) / np.log(1e-4)


def _nearest(values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    low, step = float(grid[0]), float(grid[1] - grid[0])
    return np.clip((values - low) / step + 0.5, 0, len(grid) - 1).astype(np.uint16)


class Examples(NamedTuple):
    """What the held-out rows of a node say about its children.

    `cells` holds places on the grid of margins and blends, and `outcomes` whether the
    row has a label under the child. Both have a column per child. `weight` is per row.
    """

    cells: np.ndarray
    outcomes: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(
        cls,
        margins: np.ndarray,
        share: np.ndarray,
        outcomes: np.ndarray,
        weight: np.ndarray,
        skipped: np.ndarray | bool = False,
    ) -> "Examples":
        """Place margins on the grid, given each child's share of its parent's rows."""
        blends = _nearest(commonness(share), _BLENDS)
        cells = _nearest(margins, _MARGINS) * len(_BLENDS) + blends
        return cls(np.where(skipped, _OFF_THE_GRID, cells), outcomes, weight)


def fit_link(examples: list[Examples], unit: float) -> tuple[np.ndarray, np.ndarray]:
    """Fit by maximum likelihood; a weight of `unit` counts as one example.

    Returns slopes of shape (2, n_pieces) and two intercepts, the rare function first.
    Each is the intercept plus the slopes times the margin clipped to their pieces.
    """
    cells = np.concatenate([e.cells.ravel() for e in examples])
    outcomes = np.concatenate([e.outcomes.ravel() for e in examples])
    weight = np.concatenate([e.weight.repeat(e.cells.shape[1]) for e in examples])
    totals = np.bincount(cells, weight, 1) / unit
    positives = np.bincount(cells[outcomes], weight[outcomes], len(totals)) / unit
    used = np.flatnonzero(totals[:_OFF_THE_GRID])
    margins, blends = np.divmod(used, len(_BLENDS))
    return fit_blended_curves(
        _MARGINS[margins],
        _BLENDS[blends],
        positives[used],
        totals[used],
        knots=KNOTS,
        prior_slopes=np.tile(_PRIOR_SLOPES, (2, 1)),
        strength=_PRIOR_STRENGTH,
        min_slope=_MIN_SLOPE,
    )


def apply_link(
    margins: np.ndarray, share: np.ndarray, slopes: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    """Turn a column of margins per child into probabilities, as the search does."""
    pieces = np.clip(margins[..., np.newaxis], KNOTS[:-1], KNOTS[1:])
    rare, common = np.moveaxis(pieces @ slopes.T + intercepts, -1, 0)
    return expit(rare + commonness(share) * (common - rare))
