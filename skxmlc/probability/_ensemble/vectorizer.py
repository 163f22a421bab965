"""TF-IDF of words and of their pieces, from one pass over the texts.

Each distinct word is cut into pieces only once, which makes this several times faster
than two of scikit-learn's vectorisers.
"""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from ..._utils.sparse import keep_entries, with_values
from ...persistence import Saveable
from .._neighbors.index import unit_rows

# Texts tend to name their subject early, so the first words count up to this much more.
_EARLY_BONUS, _EARLY_WORDS = 3.0, 12.0
# Pieces are many, so they are taken from the start of a text and of a word only.
_WORDS_FOR_PIECES, _LONGEST_WORD = 80, 60
# Texts with more words than this on average get pieces of one length only.
_SHORT_TEXT = 30
# With at least this many texts, a term must occur in two.
_MANY_TEXTS = 1000


@cache
def _word_pattern() -> re.Pattern:
    """Match words, with the vowel signs and accents that are not letters themselves."""
    marks = (c for c in map(chr, range(2**16)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"[\w{''.join(marks)}]+[+#]*")


def split_words(text: str) -> list[str]:
    """Return the words of a text, in lower case."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("_", " ")
    return _word_pattern().findall(text)


def _read(texts: list[str]) -> tuple[list[str], Any]:
    """Return the distinct words, and CSR with the position of each use of one."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    rows = [
        np.array([numbers[word] for word in split_words(text)], np.int32)
        for text in texts
    ]
    sizes = np.array([len(row) for row in rows], np.int64)
    indptr = np.append(0, sizes.cumsum())
    positions = np.arange(indptr[-1]) - indptr[:-1].repeat(sizes)
    parts = positions, np.concatenate(rows), indptr
    return list(numbers), sparse.csr_array(parts, shape=(len(rows), len(numbers)))


def _terms(word: str, lengths: tuple[int, ...]) -> list[str]:
    """Return the pieces of a word, or without `lengths` the word itself."""
    if not lengths:
        return [word]
    word = f" {word[:_LONGEST_WORD]} "
    return [word[i : i + n] for n in lengths for i in range(max(len(word) - n, 0) + 1)]


def _count_terms(
    words: list[str], uses: Any, lengths: tuple[int, ...], column_of: Any
) -> tuple[np.ndarray, ...]:
    """Return the arrays of a CSR matrix with an entry for each use of a known term."""
    if lengths:
        uses = keep_entries(uses, uses.data < _WORDS_FOR_PIECES)
    columns, sizes = [], np.zeros(len(words), np.int64)
    for i in np.flatnonzero(np.bincount(uses.indices)).tolist():
        found = [c for c in map(column_of, _terms(words[i], lengths)) if c is not None]
        columns += found
        sizes[i] = len(found)
    starts, sizes = (sizes.cumsum() - sizes)[uses.indices], sizes[uses.indices]
    ends = np.append(0, sizes.cumsum())
    at = np.arange(ends[-1]) + (starts - ends[:-1]).repeat(sizes)
    weight = (1 + _EARLY_BONUS * np.exp(-uses.data / _EARLY_WORDS)).astype(np.float32)
    return weight.repeat(sizes), np.array(columns, np.int32)[at], ends[uses.indptr]


def _summed(parts: tuple[np.ndarray, ...], n_columns: int) -> Any:
    counts = sparse.csr_matrix(parts, shape=(len(parts[2]) - 1, n_columns))
    counts.sum_duplicates()
    return counts


@dataclass(frozen=True)
class Vocabulary(Saveable):
    """The column and the inverse document frequency of each word, or of each piece."""

    lengths: tuple[int, ...]
    columns: dict[str, int]
    idf: np.ndarray

    def weigh(self, counts: Any) -> Any:
        """Turn counts into TF-IDF rows of unit length."""
        values = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return unit_rows(with_values(counts, values))


def fit_vocabularies(
    texts: list[str], label_texts: list[str]
) -> tuple[list[Vocabulary], list[Any]]:
    """Learn the words and the pieces; also return all texts' rows for each of them.

    The terms of label texts are always kept, but do not count as occurrences.
    """
    (words, uses), n_texts = _read(texts + label_texts), len(texts)
    if uses.indptr[n_texts] == 0:
        raise ValueError("No text of X has a word. Check how the texts were read.")
    is_short = uses.indptr[n_texts] <= _SHORT_TEXT * n_texts
    vocabularies, matrices = [], []
    for lengths in [(), (3, 4, 5) if is_short else (5,)]:
        columns: dict[str, int] = defaultdict(count().__next__)
        parts = _count_terms(words, uses, lengths, columns.__getitem__)
        counts = _summed(parts, len(columns))
        in_texts, in_labels = np.split(counts.indices, [counts.indptr[n_texts]])
        frequency = np.bincount(in_texts, minlength=len(columns))
        is_kept = frequency >= min(1 + (n_texts >= _MANY_TEXTS), frequency.max())
        is_kept[in_labels] = True
        terms = (term for term, keep in zip(columns, is_kept, strict=True) if keep)
        idf = 1 + np.log((1 + n_texts) / (1 + frequency[is_kept]), dtype=np.float32)
        vocabularies.append(Vocabulary(lengths, dict(zip(terms, count())), idf))
        matrices.append(vocabularies[-1].weigh(counts[:, is_kept]))
    return vocabularies, matrices


def vectorize(texts: list[str], vocabularies: list[Vocabulary]) -> list[Any]:
    """Return the texts' rows for each vocabulary."""
    words, uses = _read(texts)
    return [
        each.weigh(
            _summed(
                _count_terms(words, uses, each.lengths, each.columns.get), len(each.idf)
            )
        )
        for each in vocabularies
    ]
