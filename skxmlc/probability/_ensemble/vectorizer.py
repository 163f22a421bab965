"""TF-IDF of words and of their pieces, from one pass over the texts.

Each distinct word is cut into pieces only once, which makes this several times faster
than two of scikit-learn's vectorisers.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress, count

import numpy as np

from ..._execution.blocks import map_batches
from ..._utils.rows import stack_rows
from ..._utils.sparse import csr_from_parts, keep_entries, with_values
from ..._utils.types import CSR
from ..._utils.words import split_words
from ...persistence import Saveable
from .._neighbors.index import unit_rows

# Texts tend to name their subject early, so the first words count up to this much more.
_EARLY_BONUS, _EARLY_WORDS = 3.0, 12.0
# A name among this many first words, as in a title, is a signal of its own.
_OPENING_WORDS = 8
# Pieces are many, so a tree gets those of the first words only, and of the labels'
# words that are used too seldom to be learnt well.
_WORDS_FOR_PIECES, _FEW_USES, _LONGEST_WORD = 80, 100, 60
# Texts with more words than this on average get pieces of one length only.
_SHORT_TEXT = 30
# With at least this many texts, a term must occur in two.
_MANY_TEXTS = 1000
_ROWS_PER_BATCH = 1024


def _read(texts: list[str], is_legacy: bool = False) -> tuple[list[str], CSR]:
    """Return the distinct words, and CSR with the position of each use of one."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    rows = [
        np.fromiter(map(numbers.__getitem__, split_words(text, is_legacy)), np.int32)
        for text in texts
    ]
    positions = np.concatenate([np.arange(len(row), dtype=np.int32) for row in rows])
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    uses = csr_from_parts(positions, np.concatenate(rows), indptr, len(numbers))
    return list(numbers), uses


def _chosen(uses: CSR, is_named: np.ndarray) -> CSR:
    """Keep the first words of each text, and the marked ones further on."""
    keep = (uses.data < _WORDS_FOR_PIECES) | is_named[uses.indices]
    return uses if keep.all() else keep_entries(uses, keep)


def _terms(word: str, lengths: tuple[int, ...]) -> list[str]:
    """Return the pieces of a word, or without `lengths` the word itself."""
    if not lengths:
        return [word]
    word = f" {word[:_LONGEST_WORD]} "
    return [word[i : i + n] for n in lengths for i in range(max(len(word) - n, 0) + 1)]


def _spell(
    words: list[str],
    lengths: tuple[int, ...],
    columns: dict[str, int],
    column_of: Callable[[str], int | None],
) -> CSR:
    """Return a row for each word, with an entry for each of its terms that is known."""
    found: list[int] = []
    ends = [0]
    for word in words:
        found += [c for c in map(column_of, _terms(word, lengths)) if c is not None]
        ends.append(len(found))
    parts = np.ones(len(found), bool), np.array(found, np.int32), np.array(ends)
    return csr_from_parts(*parts, len(columns))


@dataclass(frozen=True)
class Vocabulary(Saveable):
    """The column and the inverse document frequency of each word, or of each piece.

    `named` has the labels' rare words as keys. One that `is_legacy` is from release
    0.2.0, which cut words at spaces only, and took no pieces after the first words.
    """

    lengths: tuple[int, ...]
    columns: dict[str, int]
    idf: np.ndarray
    named: dict[str, None]
    is_legacy: bool = False

    def weigh(self, uses: CSR, spelling: CSR) -> CSR:
        """Turn the uses of words into TF-IDF rows of unit length."""

        def weigh_batch(uses: CSR) -> CSR:
            starts = spelling.indptr[uses.indices]
            sizes = spelling.indptr[uses.indices + 1] - starts
            ends = np.append(0, sizes.cumsum(dtype=np.int64))
            at = np.arange(ends[-1]) + (starts - ends[:-1]).repeat(sizes)
            weight = 1 + _EARLY_BONUS * np.exp(-uses.data / _EARLY_WORDS)
            entries = weight.astype(np.float32).repeat(sizes), spelling.indices[at]
            counts = csr_from_parts(*entries, ends[uses.indptr], len(self.idf))
            counts.sum_duplicates()
            values = (1 + np.log(counts.data)) * self.idf[counts.indices]
            return unit_rows(with_values(counts, values))

        return stack_rows(map_batches((uses,), weigh_batch, _ROWS_PER_BATCH))


def _matrices(
    uses: CSR, chosen: CSR, vocabularies: list[Vocabulary], spellings: list[CSR]
) -> list[CSR]:
    words, pieces = vocabularies
    some = whole = pieces.weigh(chosen, spellings[1])
    if chosen is not uses and not pieces.is_legacy:
        whole = pieces.weigh(uses, spellings[1])
    opening = pieces.weigh(keep_entries(uses, uses.data < _OPENING_WORDS), spellings[1])
    return [words.weigh(uses, spellings[0]), some, opening, whole]


def fit_vocabularies(
    texts: list[str], label_texts: list[str]
) -> tuple[list[Vocabulary], list[CSR]]:
    """Learn the words and the pieces, and do `vectorize` for both kinds of text.

    The terms of label texts are always kept, but do not count as occurrences.
    """
    (words, uses), n_texts = _read(texts + label_texts), len(texts)
    if uses.indptr[n_texts] == 0:
        raise ValueError("No text of X has a word. Check how the texts were read.")
    is_short = uses.indptr[n_texts] <= _SHORT_TEXT * n_texts
    is_named = np.bincount(uses[n_texts:].indices, minlength=len(words)) > 0
    is_named &= np.bincount(uses.indices) <= _FEW_USES
    named, chosen = dict.fromkeys(compress(words, is_named)), _chosen(uses, is_named)
    vocabularies, spellings = [], []
    for lengths in [(), (3, 4, 5) if is_short else (5,)]:
        columns: dict[str, int] = defaultdict(count().__next__)
        spelling = _spell(words, lengths, columns, columns.__getitem__)
        seen = chosen if lengths else uses
        has = with_values(seen, np.ones(seen.nnz, bool)) @ spelling
        in_texts, in_labels = np.split(has.indices, [has.indptr[n_texts]])
        frequency = np.bincount(in_texts, minlength=len(columns))
        is_kept = frequency >= min(1 + (n_texts >= _MANY_TEXTS), frequency.max())
        is_kept[in_labels] = True
        kept = dict(zip(compress(columns, is_kept), count()))
        idf = 1 + np.log((1 + n_texts) / (1 + frequency[is_kept]), dtype=np.float32)
        vocabularies.append(Vocabulary(lengths, kept, idf, named))
        spellings.append(spelling[:, is_kept])
    return vocabularies, _matrices(uses, chosen, vocabularies, spellings)


def vectorize(texts: list[str], vocabularies: list[Vocabulary]) -> list[CSR]:
    """Return the texts' words, and the pieces of some, of the first and of all."""
    words, uses = _read(texts, vocabularies[0].is_legacy)
    spellings = [
        _spell(words, each.lengths, each.columns, each.columns.get)
        for each in vocabularies
    ]
    is_named = np.array([word in vocabularies[0].named for word in words], bool)
    return _matrices(uses, _chosen(uses, is_named), vocabularies, spellings)
