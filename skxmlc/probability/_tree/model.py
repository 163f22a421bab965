"""A fitted tree, as plain arrays, and beam search in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.exclusion import Exclusion
from ..._kernels.beam import keep_best, padded_width, score_children
from ..._kernels.rows import Rows, read_only
from ..._kernels.simd import WIDTH
from ...persistence import saveable_record
from .corrections import Corrections

# From this many rows on, features are looked up in a table instead of searched for.
_ROWS_FOR_A_TABLE = 16


@saveable_record
class Level(NamedTuple):
    """The nodes of one depth, with the models of their children.

    Node i has the children ``child_start[i]:child_start[i + 1]`` of the next level.

    The weights are stored by node, and within a node by feature. Node i's part of
    `features` and `weight_end` begins at ``feature_start[i]``. Slot 0 of that part is a
    placeholder, and the node's features follow in increasing order. Its part of
    `weights` begins at ``weight_start[i]``. Within these parts, the feature in slot s
    has the weights ``weight_end[s - 1]:weight_end[s]``, and `children` tells which
    child each weight belongs to.

    `knots`, `slopes` and `intercepts` define two piecewise linear functions from a
    margin to a logit, and `blends` tells how each child mixes them. See `link.py`.
    """

    child_start: np.ndarray
    feature_start: np.ndarray
    features: np.ndarray
    weight_start: np.ndarray
    weight_end: np.ndarray
    children: np.ndarray
    weights: np.ndarray
    blends: np.ndarray
    knots: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray


@saveable_record
class Tree(NamedTuple):
    """Levels from the root down, and the label that each child of the last one is."""

    levels: list[Level]
    labels: np.ndarray

    def cells_per_row(self, beam_width: int) -> int:
        """Return about how many scores the search holds at once for a row."""
        sizes = [
            (len(at.child_start) - 1, at.child_start.item(-1)) for at in self.levels
        ]
        return max(min(beam_width, n) * (below // n + WIDTH) for n, below in sizes)

    def search(
        self,
        rows: Rows,
        n_features: int,
        beam_width: int,
        n_candidates: int,
        excluded: Exclusion | None = None,
        units: np.ndarray | None = None,
        corrections: Sequence[Corrections] = (),
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's likeliest labels and their probabilities, like `select`.

        Given their `units`, training rows are searched under each level's corrections.
        """
        n_rows = len(rows.indptr) - 1
        slot_of = np.zeros(n_features if n_rows >= _ROWS_FOR_A_TABLE else 0, np.uint32)
        beam, proba = np.zeros(n_rows, np.int32), np.ones(n_rows)
        labels = read_only(self.labels, np.int64)
        for depth, level in enumerate(self.levels):
            # Numba compiles anew for read-only arrays, which a memory-mapped tree has.
            # Making all trees read-only lets them share one compiled kernel.
            for array in level:
                array.setflags(write=False)
            beam, starts = beam.ravel(), level.child_start
            width = padded_width(starts, beam)
            out = np.empty((len(beam), width))
            own = None if units is None else corrections[depth].of_rows(units)
            visits = beam, proba.ravel(), beam.argsort()
            score_children(rows, *visits, tuple(level), own, slot_of, out)

            is_last = level is self.levels[-1]
            if excluded and is_last:
                leaves = starts[beam, np.newaxis] + np.arange(width)
                # Cells past a node's last child are -inf already, whatever their label.
                cells = labels.take(leaves.reshape(n_rows, -1), mode="clip")
                out[excluded.covers_slots(cells).reshape(out.shape)] = -np.inf
            keep = n_candidates if is_last else beam_width
            shape = n_rows, min(keep, starts.item(-1), out.size // n_rows)
            kept, proba = np.empty(shape, np.int32), np.empty(shape)
            keep_best(out, starts, beam, labels if is_last else labels[:0], kept, proba)
            beam = kept
        return beam, proba
