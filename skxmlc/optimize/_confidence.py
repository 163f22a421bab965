"""How far a figure on the tuning rows is from that on new rows.

Rows are dealt into parts, and each part is counted by a rule that was tuned on other
rows. Their sum shows what tuning owes to its own rows, and their spread the error.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from .._core.ranking import complete_confusion
from .._execution.blocks import add_up
from ._bounds import Bound, Floor, name_of
from ._constrained import Solution

N_PARTS, _N_FOLDS = 18, 3
# Gives ``tp, fp, fn, tn`` of a tuned rule and of top-k, on the rows that a mask marks.
Count = Callable[[np.ndarray], Iterable[np.ndarray]]


class Part(NamedTuple):
    """The ``tp, fp, fn`` of some rows, in memory that follows those rows."""

    counts: sparse.csr_array
    total: float

    @classmethod
    def of(cls, counts: np.ndarray) -> "Part":
        """Leave out the zeros, and ``tn``."""
        return cls(sparse.csr_array(counts[:3]), counts[:, 0].sum())


def _rates(parts: list[Part]) -> np.ndarray:
    counts, total = add_up(*parts)
    tp, fp, fn = counts.toarray()
    return complete_confusion(tp, fp, tp + fn, total) / total


def jackknife(function: Callable, parts: list[Part]) -> np.ndarray:
    """Return a function of all parts' rates, then that with each part left out."""
    others = (parts[:i] + parts[i + 1 :] for i in range(len(parts)))
    return np.ravel([function(_rates(each)) for each in (parts, *others)])


def by_chance(values: np.ndarray, confidence: float) -> float:
    """Return the error that `jackknife`'s value stays within, on one side."""
    freedom = len(values) - 2
    return stdtrit(freedom, confidence) * np.sqrt(freedom * np.var(values[1:]))


def with_margins(
    bounds: list[Bound],
    deal: Callable[[int], np.ndarray],
    tune: Callable[[list[Bound], np.ndarray], tuple[Solution, Count]],
) -> list[Bound]:
    """Raise the floors that have a confidence, so that they hold on new rows.

    `deal` gives each row one of so many parts, or -1, and `tune` takes a mask of rows.
    """
    floors = [each for each in bounds if isinstance(each, Floor) and each.confidence]
    if not floors:
        return bounds
    part_of = deal(N_PARTS)
    if (n_units := part_of.max() + 1) < N_PARTS:
        raise ValueError(
            f"{name_of(floors[0].constraint)} needs at least {N_PARTS} "
            f"held-out rows or groups for its confidence, but {n_units} are too few."
        )
    raised = [replace(b, confidence=0) if isinstance(b, Floor) else b for b in bounds]
    solutions, counted = [], []
    for fold in np.split(np.arange(N_PARTS), _N_FOLDS):
        solution, count = tune(raised, (part_of >= 0) & ~np.isin(part_of, fold))
        solutions.append(solution)
        counted += [list(map(Part.of, count(part_of == part))) for part in fold]
    tuned, top_k = map(list, zip(*counted, strict=True))
    for floor in floors:
        i, confidence = bounds.index(floor), floor.confidence
        scale = jackknife(floor.values, top_k) if floor.relative else 1
        excess = jackknife(floor.values, tuned) - floor.limit * scale
        seen = [s.bounds[i].values(s.rates) - s.bounds[i].limit for s in solutions]
        spread = by_chance(excess, confidence) * floor.support(_rates(tuned)) ** 0.5
        if floor.costs is not None and not floor.relative:
            # Picks that are all right show no spread. This is Wilson's, for any picks.
            (limit,), n_rows = floor.limit, sum(part.total for part in tuned)
            error = max(limit * (1 - limit) / n_rows, 0) ** 0.5
            spread = max(spread, stdtrit(N_PARTS - 1, confidence) * error)
        optimism = max(np.mean(seen) - excess[0], 0)
        raised[i] = replace(floor, confidence=0, optimism=optimism, spread=spread)
    return raised
