"""Turning probabilities into k labels per row, or into scores that rank the same."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from .._execution.threads import map_row_ranges
from .._inputs.checks import check_option
from .._kernels.rows import Rows
from .._kernels.select import NO_INDICES, fill_short_rows, linear_gains
from .._utils.rows import select_rows
from .._utils.sparse import all_stored, entry_rows, keep_entries, with_values
from .exclusion import Exclusion
from .ranking import Ranking, rank, with_probabilities
from .top_k import checked_rules, select


def linear_rule(a: Any, b: Any = 0.0) -> np.ndarray:
    """Lay out the single rule ``a * eta + b`` for the kernels."""
    return np.stack(np.broadcast_arrays(a, b), axis=-1)[np.newaxis]


def optimal_rule(gain: np.ndarray) -> np.ndarray:
    """Return the rule that is optimal for a linear metric with this gain tensor."""
    g_tp, g_fp, g_fn, g_tn = gain
    return linear_rule((g_tp - g_fp) + (g_tn - g_fn), g_fp - g_tn)


def is_at_most(budget: Any) -> bool:
    """Validate a `budget` parameter, and tell whether it lets slots stay empty."""
    return check_option(budget, "budget", ["exact", "at_most"]) == "at_most"


def most_frequent(priors: np.ndarray, k: int) -> np.ndarray:
    """Return the k most frequent labels, which fill the rows that lack candidates."""
    return select(priors[np.newaxis], k)[0][0]


@dataclass(frozen=True)
class Decision:
    """How to choose: the top k of ``a * eta + b`` among a row's candidates.

    `coef` and `row_rules` are as in `select`. A row with fewer than k candidates is
    completed with the most frequent labels by `priors`, of which `fallback` may hold
    the first ones. `min_proba` rules out the candidates below it, and `at_most` those
    without a positive gain; both leave short rows short. An `excluded` label is neither
    chosen nor used to fill a row.
    """

    k: int
    coef: np.ndarray | None = None
    row_rules: np.ndarray | None = None
    fallback: np.ndarray | None = None
    min_proba: float | None = None
    at_most: bool = False
    n_jobs: int | None = None
    priors: np.ndarray | None = None
    excluded: Exclusion | None = None

    def choose(self, proba: Any, marginals: Any = None) -> Ranking:
        """Return each row's labels, best first, with their values in `proba`.

        A label that only fills a row has -inf. `min_proba` applies to `marginals`,
        where those differ from what is ranked.
        """
        if self.min_proba is not None:
            ranking = rank(self.scores(proba, marginals), self.k, n_jobs=self.n_jobs)
            return with_probabilities(ranking, proba, -np.inf)
        how: dict[str, Any] = {"coef": self.coef, "row_rules": self.row_rules}
        how |= {"excluded": self.excluded, "n_jobs": self.n_jobs}
        if self.at_most:
            ranking = rank(proba, self.k, **how)
            return with_probabilities(ranking.kept(ranking.values > 0), proba, -np.inf)
        labels, values = select(proba, self.k, own_values=True, **how)
        if not isinstance(proba, np.ndarray):
            self.fill(labels)
        return Ranking.of_slots(labels, values)

    def fill(self, labels: np.ndarray) -> None:
        """Put the most frequent labels in the empty slots of `select`'s result."""
        if not np.count_nonzero(labels[:, -1] < 0):
            return
        fillers, excluded, priors = self.fallback, self.excluded, self.priors
        is_enough = not excluded and fillers is not None and len(fillers) >= self.k
        if priors is not None and not is_enough:
            n_needed = self.k
            if excluded:
                n_needed += np.diff(excluded.listed.indptr).max()
            if excluded and len(excluded.banned):
                priors = np.where(excluded.banned, -np.inf, priors)
            fillers = most_frequent(priors, min(n_needed, len(priors)))
            fillers = fillers[fillers >= 0]
        if fillers is not None and len(fillers):
            barred = excluded and excluded.for_kernels((len(labels), excluded.shape[1]))
            fill_short_rows(labels, fillers, barred)

    def scores(self, proba: Any, marginals: Any = None) -> Any:
        """Return scores whose top k is what `choose` gives, in `proba`'s format."""
        gains = self._gains(proba)
        if self.min_proba is not None:
            gains[_marginals_at(proba, marginals) < self.min_proba] = -np.inf
        if self.at_most:
            gains[gains <= 0] = -np.inf
        if self.excluded:
            gains[self.excluded.covers(proba)] = -np.inf
        scores = with_values(proba, gains)
        if not sparse.issparse(proba):
            return scores
        if self.at_most or self.min_proba is not None:
            return keep_entries(scores, gains > -np.inf)
        # A copy in either case, since the indices may be the caller's.
        kept = keep_entries(scores, gains > -np.inf) if self.excluded else scores.copy()
        return self._filled(kept)

    def _gains(self, proba: Any) -> np.ndarray:
        rows = Rows.of(proba)
        if self.coef is None:
            return rows.data.astype(np.float64)
        coef, row_rules = checked_rules(proba, self.coef, self.row_rules)
        gains = np.empty(len(rows.data))

        def run(part: slice) -> None:
            data, indices, indptr = rows.between(part)
            indices = NO_INDICES if indices is None else indices
            linear_gains(data, indices, indptr, coef, row_rules[part], gains)

        map_row_ranges(run, len(row_rules), len(gains), self.n_jobs)
        return gains

    def _filled(self, scores: Any) -> Any:
        """Store the filling labels of short rows, in order, below their candidates."""
        short = np.flatnonzero(np.diff(scores.indptr) < self.k)
        if len(short) == 0:
            return scores
        labels, gains = select(scores[short], self.k)
        empty = labels < 0
        replace(self, excluded=select_rows(self.excluded, short)).fill(labels)
        floor = np.where(empty, 0, gains).min(axis=1, keepdims=True)
        empty &= labels >= 0
        below = floor - (1 - floor) * np.cumsum(empty, axis=1)
        # Adding two sparse matrices would drop stored zeros; listing entries does not.
        rows = np.concatenate([entry_rows(scores), short[np.nonzero(empty)[0]]])
        columns = np.concatenate([scores.indices, labels[empty]])
        values = np.concatenate([scores.data, below[empty]])
        return sparse.csr_array((values, (rows, columns)), shape=scores.shape)


def _marginals_at(proba: Any, marginals: Any) -> np.ndarray:
    """Return the marginal probability of each stored entry of `proba`."""
    if marginals is None or marginals is proba:
        return Rows.of(proba).data
    entries = all_stored(proba)
    chosen = Ranking(entries.indices, entries.data, entries.indptr)
    return with_probabilities(chosen, marginals, 0.0).values
