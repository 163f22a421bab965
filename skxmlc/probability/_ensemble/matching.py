"""Finding the labels whose own text occurs in a row's text."""

from dataclasses import dataclass

import numpy as np

from ..._core.ranking import Ranking
from ..._core.request import Request
from ..._execution.blocks import map_batches
from ..._inputs.label_matrix import as_row_counts
from ..._utils.rows import stack_rows
from ..._utils.sparse import rows_to_csr, with_values
from ..._utils.types import CSR
from ...persistence import Saveable
from .._held_out import Signals
from .._neighbors.index import InvertedIndex
from .._shared.profiles import Profiles

_MATCHES_PER_ROW, _TEXTS_PER_PIECE = 30, 100
_ROWS_PER_BATCH = 512


@dataclass(frozen=True)
class LabelTexts(Saveable):
    """The labels' texts as words and as pieces, with an index of the pieces."""

    words: Profiles
    pieces: Profiles
    index: InvertedIndex

    @classmethod
    def of(cls, words: CSR, pieces: CSR, starts: np.ndarray) -> "LabelTexts":
        """Label j has the rows from ``starts[j]`` up to ``starts[j + 1]``."""
        index = InvertedIndex.of(pieces, _TEXTS_PER_PIECE)
        return cls(Profiles.of(words, starts), Profiles.of(pieces, starts), index)

    def match(self, pieces: CSR, n_jobs: int | None) -> CSR:
        """Return CSR that says, from 0 to 1, how well each row's best labels match."""
        starts = self.pieces.starts

        def search(batch: CSR) -> CSR:
            texts = self.index.search(batch, _MATCHES_PER_ROW)[0]
            labels = np.sort(np.searchsorted(starts, texts, side="right") - 1)
            labels[:, 1:][labels[:, 1:] == labels[:, :-1]] = -1
            found = rows_to_csr(labels, labels, len(starts) - 1)
            pairs = Ranking(found.indices, found.data, found.indptr)
            cosine, share = self.pieces.compare(batch, pairs, 1).clip(0, 1)
            return with_values(found, np.sqrt(cosine) * share**2)

        return stack_rows(map_batches((pieces,), search, _ROWS_PER_BATCH, n_jobs))


@dataclass(frozen=True)
class MatchMember(Saveable):
    """Proposes matching labels, and knows how far each label's matches can be trusted.

    `record` has the logarithms of each label's summed matches: right ones, and all.
    """

    texts: LabelTexts
    record: np.ndarray
    gives_candidates = True

    @classmethod
    def of(
        cls, texts: LabelTexts, matches: CSR, Y: CSR, weight: np.ndarray
    ) -> "MatchMember":
        """Count the matches of training rows."""
        weight = as_row_counts(weight)
        sums = np.array([weight @ matches.multiply(Y).tocsr(), weight @ matches])
        return cls(texts, np.log(sums + 0.05).astype(np.float32))

    def _pair_signals(
        self, X: tuple, request: Request | None = None, n_jobs: int | None = None
    ) -> tuple[CSR, Signals]:
        """Score rows that are given as their words, pieces, opening and matches."""
        (words, pieces, opening, matches), texts = X, self.texts

        def describe(pairs: Ranking) -> list[np.ndarray]:
            signals = [*self.record[:, pairs.labels]]
            for profiles, rows in (texts.words, words), (texts.pieces, pieces):
                cosine, share = profiles.compare(rows, pairs, n_jobs)
                signals += [np.sqrt(cosine.clip(0)), share]
            if opening is not None:
                signals.append(texts.pieces.compare(opening, pairs, n_jobs)[1])
            return signals

        return matches, describe
