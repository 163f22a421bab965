"""What a stack's members say of each pair of a row and a label, as its inputs."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.special import expit

from ..._core.ranking import Ranking, with_probabilities
from ..._core.request import Request
from ..._core.training import Training
from ..._inputs.label_matrix import as_row_counts, label_counts
from ..._utils.sparse import entry_rows, keep_entries, with_values
from ..._utils.types import CSR, Matrix
from ...persistence import saveable_record
from .._held_out import Signals
from .._shared.profiles import Profiles, strongest, sums_by_label
from .._shared.score_map import ScoreMap

# A candidate is compared with this many of the row's likeliest labels.
_N_LIKELIEST = 10
_COMPANIONS_PER_LABEL = 200
_LOWEST_LOGIT = -14.0


class Member(Protocol):
    """Anything that proposes labels: a `BaseAdapter`, or the search for label texts."""

    @property
    def gives_candidates(self) -> bool:
        """Whether its scores are sparse."""

    def _pair_signals(
        self, X: Any, request: Request | None = None, n_jobs: int | None = None
    ) -> tuple[Matrix, Signals]:
        """Score a block of rows."""


class Evidence(NamedTuple):
    """The pairs of a row and a label that any member proposes.

    `scores` has an array per member, with NaN for the pairs that it does not score.
    """

    pairs: Ranking
    n_labels: int
    scores: list[np.ndarray]
    signals: list[np.ndarray]

    def as_matrix(self, values: np.ndarray) -> CSR:
        """Return CSR with a value for each pair."""
        parts = values, self.pairs.labels, self.pairs.indptr
        return sparse.csr_array(parts, shape=(len(parts[2]) - 1, self.n_labels))


def join_evidence(
    answers: Sequence[tuple[Matrix, Signals]], n_candidates: int, n_jobs: int | None
) -> Evidence:
    """Join the members' candidates. Those of dense scores are the best of each row."""
    proposed = (
        scores if sparse.issparse(scores) else strongest(scores, n_candidates)
        for scores, _ in answers
    )
    union = reduce(add, (with_values(s, np.ones(s.size, bool)) for s in proposed))
    pairs = Ranking(indptr=union.indptr, labels=union.indices, values=union.data)
    scores = [
        with_probabilities(pairs, own, np.nan, n_jobs).values.astype(own.dtype)
        for own, _ in answers
    ]
    signals = [
        signal.astype(np.float32, copy=False)
        for _, describe in answers
        for signal in describe(pairs)
    ]
    return Evidence(pairs, union.shape[1], scores, signals)


@saveable_record
class LabelCounts(NamedTuple):
    """How many training rows have each label, and each pair of labels."""

    alone: np.ndarray
    together: Profiles

    @classmethod
    def of(cls, data: Training) -> "LabelCounts":
        """Count the rows that the members were fitted on."""
        Y, weight = data.target.Y, as_row_counts(data.weight)
        # Counts are stored in single precision.
        weight = weight / max(weight.sum() / 1e12, 1)
        both = sums_by_label(Y, Y, weight, _COMPANIONS_PER_LABEL)
        both = keep_entries(both, both.indices != entry_rows(both))
        return cls(label_counts(Y, weight), Profiles.of(both))

    def describe(
        self, evidence: Evidence, proba: np.ndarray, n_jobs: int | None
    ) -> list[np.ndarray]:
        """Tell how common each label is, alone and beside the row's likeliest."""
        pairs = evidence.pairs
        likeliest = strongest(evidence.as_matrix(proba), _N_LIKELIEST)
        count, shares = self.alone[pairs.labels], self.alone[likeliest.indices] + 1
        given_theirs, given_own = (
            self.together.compare(
                with_values(likeliest, values.astype(np.float32)), pairs, n_jobs
            )[0]
            for values in (likeliest.data / shares, likeliest.data)
        )
        return [
            np.log(count + 0.5),
            count == 0,
            np.log(given_theirs + 1e-3),
            np.log(given_own / (count + 1) + 1e-3),
        ]


def pair_inputs(
    evidence: Evidence, maps: list[ScoreMap], counts: LabelCounts, n_jobs: int | None
) -> np.ndarray:
    """Return a row of inputs per pair. The first are the members' logits.

    Where a member does not score a pair, its logit is the least that it gives the row.
    """
    pairs, rows = evidence.pairs, evidence.pairs.rows()
    all_logits, others, total = [], [], np.zeros(len(rows))
    for scores, score_map in zip(evidence.scores, maps, strict=True):
        is_missing = np.isnan(scores)
        logits = np.full(len(scores), np.nan, np.float32)
        logits[~is_missing] = score_map.logits(scores[~is_missing][np.newaxis])[0]
        logits = logits.clip(_LOWEST_LOGIT, -_LOWEST_LOGIT)
        least = pairs.row_extremes(np.fmin, logits, _LOWEST_LOGIT)
        most = pairs.row_extremes(np.fmax, logits, _LOWEST_LOGIT)
        logits = np.where(is_missing, least.astype(np.float32)[rows], logits)
        total += expit(logits) * ~is_missing
        all_logits.append(logits)
        others += [is_missing, most.astype(np.float32)[rows]]
    mean = total / len(maps) + 1e-7
    for extreme in (np.add, np.maximum):
        others.append(np.log(pairs.row_extremes(extreme, mean, 1))[rows])
    others += [np.log(mean), *counts.describe(evidence, mean, n_jobs)]
    columns = [*all_logits, *others, *evidence.signals]
    return np.ascontiguousarray(np.array(columns, np.float32).T)
