"""Giving each label no more rows of a batch than its cap."""

from itertools import count

import numpy as np
from scipy import sparse

from .._core.decision import Decision
from .._core.exclusion import Exclusion
from .._core.top_k import select
from .._kernels.auction import auction
from .._utils.feedback import warn_caller
from .._utils.sparse import all_stored, with_values
from .._utils.types import Matrix
from ._bounds import Bound, Picks, caps_per_label, name_of

# The auction's steps, as shares of a row's best gain. The last bounds a slot's loss.
_STEPS = 0.03, 0.004, 0.0006, 0.0001


def read_caps(bounds: list[Bound], shape: tuple, decision: Decision) -> np.ndarray:
    """Return the most rows that each label may get."""
    for each in bounds:
        if not isinstance(each, Picks) or each.sign > 0 or each.together:
            raise ValueError(
                "predict_batch takes only caps on single labels, and not "
                f"{name_of(each.constraint)}. To meet that in expectation, use "
                "frank_wolfe(proba, None, ...).mixture.predict(proba, ...)."
            )
    shares = caps_per_label(bounds, shape[1], 0 if decision.at_most else decision.k)
    # 0.29 * 100 is just below 29.
    return np.floor(shares * shape[0] * (1 + 1e-14))


def assign(
    proba: Matrix,
    decision: Decision,
    caps: np.ndarray,
    slots: np.ndarray,
    can_fill: bool,
) -> np.ndarray:
    """Return the positions that maximise a linear rule's gains, laid out for `Sweeps`.

    Small steps alone would take long on rows that are alike. So each auction opens a
    little below the prices of a coarser one, and lower still if room then goes unsold.
    """
    assert decision.coef is not None
    entries, (a, b) = all_stored(proba), decision.coef[0].T
    labels, indptr = entries.indices.astype(np.int32), entries.indptr.astype(np.int64)
    gains = a[labels] * entries.data + b[labels]
    largest = select(with_values(entries, abs(gains)), 1)[1]
    typical = largest.clip(0).mean() or 1.0
    room = np.where(caps < np.bincount(labels, minlength=len(caps)), caps, 0)
    batch = gains, labels, indptr, slots, np.append(0, room.cumsum()).astype(np.int64)
    # A sparse row can turn to labels that it does not store, but a dense one cannot.
    least = gains.min(initial=0) - (0 if can_fill else 4 * np.ptp(gains))
    least = 0.0 if decision.at_most else least - 1e-9 * typical
    starts = np.repeat(indptr[:-1], np.diff(slots))
    prices, cut = np.zeros(len(caps)), 0.0
    for step in typical * np.array(_STEPS):
        for lower in count():
            opening = np.maximum(prices - cut * 2**lower, 0)
            prices = np.where(caps > 0, opening, np.inf)
            positions = auction(*batch, prices, least, step)
            prices[caps == 0] = 0
            taken = labels[(starts + positions)[positions >= 0]]
            sold = np.bincount(taken, minlength=len(caps))
            if opening @ (room - sold) <= step * len(positions):
                break
        cut = 2 * step
    return positions


def fill(
    labels: np.ndarray, credit: np.ndarray, caps: np.ndarray, decision: Decision
) -> None:
    """Fill the empty slots of rows of k labels, with the likeliest that have room."""
    assert decision.priors is not None
    shape = len(labels), len(caps)
    excluded = decision.excluded or Exclusion(sparse.csr_array(shape, dtype=bool))
    room = caps - np.bincount(labels[labels >= 0], minlength=len(caps))
    banned, listed = set(np.flatnonzero(excluded.banned).tolist()), excluded.listed
    order = np.argsort(-decision.priors, kind="stable").tolist()
    roomy, n_short = dict.fromkeys(j for j in order if room[j] and j not in banned), 0
    for row, slot in np.argwhere(labels < 0).tolist():
        own = listed.indices[listed.indptr[row] : listed.indptr[row + 1]]
        barred = {*labels[row].tolist(), *own.tolist()} - {-1}
        label = next((j for j in roomy if j not in barred), None)
        if label is not None:
            labels[row, slot] = label
        elif len(barred | banned) < len(caps):
            # Another row may take a label that has room, and hand over one of its own.
            spare = (labels >= 0) & ~np.isin(labels, list(barred))
            for j in roomy:
                lacks = ~(labels == j).any(axis=1, keepdims=True)
                lacks &= ~excluded.covers_slots(np.full(lacks.shape, j))
                if (spare & lacks).any():
                    at = np.where((spare & lacks).ravel(), credit, np.inf).argmin()
                    labels[row, slot], labels.flat[at], label = labels.flat[at], j, j
                    break
            n_short += label is None
        if label is not None:
            room[label] -= 1
            if not room[label]:
                del roomy[label]
    if n_short:
        warn_caller(
            f"The caps leave {n_short} slot(s) of this batch empty. Raise them, or use "
            "budget='at_most'."
        )
