"""A fitted tree, as plain arrays, and beam search in it."""

from typing import NamedTuple

import numpy as np

from ..._core.exclusion import Exclusion
from ..._core.top_k import select
from ..._kernels.beam import score_children
from ..._kernels.rows import Rows
from ..._kernels.simd import WIDTH
from ...persistence import saveable_record

# From this many rows on, features are looked up in a table instead of searched for.
_ROWS_FOR_A_TABLE = 16
# A node's probability is raised to this, so that its children's are not 0 in float32.
_LEAST_PROBA = 1e-25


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
        sizes = [(len(at.child_start) - 1, at.child_start[-1]) for at in self.levels]
        return max(min(beam_width, n) * (int(below) // n + WIDTH) for n, below in sizes)

    def search(
        self,
        rows: Rows,
        n_features: int,
        beam_width: int,
        n_candidates: int,
        excluded: Exclusion | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's likeliest labels and their probabilities, like `select`."""
        n_rows = len(rows.indptr) - 1
        slot_of = np.zeros(n_features if n_rows >= _ROWS_FOR_A_TABLE else 0, np.uint32)
        beam, proba = np.zeros((n_rows, 1), np.int64), np.ones((n_rows, 1))
        row = np.arange(n_rows)[:, np.newaxis]
        for level in self.levels:
            first_child = level.child_start[beam]
            sizes = level.child_start[beam + 1] - first_child
            most = sizes.item(sizes.argmax())  # On few numbers, max takes longer.
            width = WIDTH * -(-most // WIDTH)
            out = np.empty((beam.size, width))
            visits = beam.argsort(axis=None)
            if n_empty := np.count_nonzero(beam < 0):
                out[visits[:n_empty]] = -np.inf
            # Numba compiles anew for read-only arrays, which a memory-mapped tree has.
            # Making all trees read-only lets them share one compiled kernel.
            for array in level:
                array.setflags(write=False)
            score_children(
                *rows,
                beam.ravel(),
                np.maximum(proba.ravel(), _LEAST_PROBA),
                visits[n_empty:],
                *level,
                slot_of,
                out,
            )

            scores = out.reshape(n_rows, -1)
            if excluded and level is self.levels[-1]:
                leaves = first_child[..., np.newaxis] + np.arange(width)
                # Cells past a node's last child are -inf already, whatever their label.
                labels = self.labels.take(leaves.reshape(n_rows, -1), mode="clip")
                scores[excluded.covers_slots(labels)] = -np.inf
            keep = n_candidates if level is self.levels[-1] else beam_width
            positions, proba = select(
                scores, min(keep, level.child_start[-1], scores.shape[1])
            )
            parent, child = np.divmod(positions, width)
            beam = first_child[row, parent] + child
            beam[positions < 0] = -1
        return np.where(beam < 0, -1, self.labels[beam]), proba
