"""Giving labels the same columns in every file that is loaded together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ..._inputs.joined_tags import find_joined
from ..._utils.types import CSR
from .._bunch import label_matrix
from .._messages import NO_ROWS, Place, Source, warn_of_joined
from .._spelling import compose, fold
from .indicators import true_names, vector_length
from .tag_cells import TagCell, split_cells

_INTEGER = re.compile("0|[1-9][0-9]*")


@dataclass
class TaggedFile:
    """One file's texts, and each row's labels or the cell that still holds them."""

    source: Source
    texts: list[str] = field(default_factory=list)
    tags: list[list[str] | TagCell] = field(default_factory=list)
    # The labels in order, if the file has a column for each, used or not.
    declared: list[str] = field(default_factory=list)
    # Whether the labels are positions, or ids that JSON gives as integers.
    has_integer_ids: bool = False
    # A table, unlike JSON, does not say whether a cell holds numbers or strings.
    is_table: bool = False

    def append(self, text: str, tags: list[str] | TagCell) -> None:
        """Add a row."""
        self.texts.append(fold(text))
        self.tags.append(tags)

    def cells(self) -> list[TagCell]:
        """Return the cells among the rows."""
        return [tags for tags in self.tags if isinstance(tags, TagCell)]

    def rows(self) -> list[list[str]]:
        """Return each row's labels, once the cells have been split."""
        return [(t.names or []) if isinstance(t, TagCell) else t for t in self.tags]


def align_labels(
    files: Sequence[TaggedFile], separator: str | None
) -> tuple[list[CSR], np.ndarray]:
    """Return a 0/1 matrix per file, and the names of the columns that they share."""
    cells = [cell for file in files for cell in file.cells()]
    are_listed = all(cell.names is not None for cell in cells)
    split_cells(cells, separator)
    _read_vectors(files, vector_length(cells))
    # A name counts once, however its accents are encoded.
    composed: dict[str, str] = {}
    for file in files:
        if not file.texts:
            raise Place(file.source).error(NO_ROWS)
        rows = file.rows()
        if not (spellings := dict.fromkeys(chain(file.declared, *rows))):
            cause = "no row has a label. Is the format the right one?"
            raise Place(file.source).error(cause)
        is_single = are_listed and not file.declared and max(map(len, rows)) == 1
        if is_single and (found := find_joined(spellings)):
            warn_of_joined(file.source, *found)
        composed |= {spelling: compose(spelling) for spelling in spellings}

    names = list(dict.fromkeys(composed.values()))
    are_ids = _are_integer_ids(files, names)
    if are_ids or not all(file.declared for file in files):
        names.sort(key=int if are_ids else None)
    target_names = np.array(names, dtype=np.int64 if are_ids else object)
    column_of = {name: column for column, name in enumerate(names)}
    columns = {spelling: column_of[name] for spelling, name in composed.items()}
    return [_to_csr(file.rows(), columns, len(names)) for file in files], target_names


def _are_integer_ids(files: Sequence[TaggedFile], names: list[str]) -> bool:
    """Tell ids from names. Numbers in a table stay names unless that misorders them."""
    others = [file for file in files if not file.has_integer_ids]
    if any(len(name) >= 19 for name in names) or not all(f.is_table for f in others):
        return False
    texts = (cell.text for file in others for cell in file.cells())
    return not others or (
        all(map(_INTEGER.fullmatch, names))
        and sorted(names) != sorted(names, key=int)
        and not any("'" in text or '"' in text for text in texts)
    )


def _to_csr(rows: list[list[str]], columns: dict[str, int], n_labels: int) -> CSR:
    indices = np.fromiter(map(columns.__getitem__, chain.from_iterable(rows)), np.int32)
    return label_matrix(indices, np.cumsum([0, *map(len, rows)]), n_labels)


def _read_vectors(files: Sequence[TaggedFile], length: int | None) -> None:
    """Replace each cell by the positions of its ones, given the vectors' `length`."""
    remedy = "so their columns cannot be matched. Write them all in one way."
    for file in files:
        cells, place = file.cells(), Place(file.source)
        if length is None:
            # One file of vectors among files of names must not give the tags 0 and 1.
            if len(files) > 1 and (vector_length(cells) or 0) > 2:
                cause = "the labels are 0/1 vectors here, but not in the other files"
                raise place.error(f"{cause}, {remedy}")
            continue
        if len(cells) < len(file.tags):
            cause = "the labels are names here, but 0/1 vectors in other rows or files"
            raise place.error(f"{cause}, {remedy}")
        file.declared, file.has_integer_ids = list(map(str, range(length))), True
        for cell in cells:
            values = zip(file.declared, cell.names or [], strict=False)
            cell.names = true_names(Place(cell.source, cell.line), values)
