"""Samples of held-out rows that do not depend on how those are cut into blocks."""

import numpy as np

from ..._core.block import Block
from ..._core.counting import true_label_values
from ..._execution.blocks import Blocks
from ..._kernels.rows import Rows
from ..._utils.rows import spread_evenly
from ..._utils.sparse import keep_entries

# This many true labels settle the few dozen numbers that all labels share.
_ENOUGH_TRUE_LABELS = 2**17


def true_and_all(block: Block) -> tuple[Rows, Rows]:
    """Return the scores of the true labels that are candidates, and all scores."""
    return Rows.of(true_label_values(block.matrix, block.Y)), Rows.of(block.matrix)


def _count_true_labels(block: Block) -> tuple[int, float]:
    per_row = np.diff(block.Y.indptr)
    return per_row[block.weight > 0].sum(), per_row @ block.weight


def _thin(block: Block, unit: float) -> Block:
    """Keep a row lighter than `unit` by a chance that leaves its mean weight alone."""
    kept = spread_evenly(block.rows) * unit < block.weight
    Y = keep_entries(block.Y, np.repeat(kept, np.diff(block.Y.indptr)))
    return block._replace(Y=Y, weight=kept * np.maximum(block.weight, unit))


def thin_rows(blocks: Blocks) -> Blocks:
    """Give weight 0, which counting skips, to the rows that shared fits can spare."""
    n_true, weight = blocks.sum(_count_true_labels)
    if n_true <= _ENOUGH_TRUE_LABELS:
        return blocks
    return blocks.map(_thin, weight / _ENOUGH_TRUE_LABELS)


def sample_entries(rows: Rows, block: Block, share: float) -> np.ndarray:
    """Return a share of the values of each row that has weight, at even steps."""
    starts, sizes = rows.indptr.astype(np.intp), np.diff(rows.indptr).astype(np.intp)
    if share == 1:
        return rows.data[np.repeat(block.weight > 0, sizes)]
    sizes *= block.weight > 0
    # A second sequence, as the first has chosen the rows.
    phase = spread_evenly(block.rows, np.sqrt(2))
    n_taken = np.ceil(sizes * share - phase).astype(np.intp)
    row = np.repeat(np.arange(len(sizes)), n_taken)
    step = np.arange(len(row)) - (np.cumsum(n_taken) - n_taken)[row]
    offset = np.minimum(((step + phase[row]) / share).astype(np.intp), sizes[row] - 1)
    return rows.data[starts[row] + offset]
