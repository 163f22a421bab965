"""Checking that a table with no header has its texts first and its tags second."""

import re
from collections.abc import Sequence

from .._messages import Place, Source
from .list_syntax import marked_tags, parse_list

SAMPLE_SIZE = 1000


class _Traits:
    """What tells texts from tags. A phrase ends at a comma, semicolon or bar."""

    def __init__(self, cells: list[str]) -> None:
        phrases = [phrase for cell in cells for phrase in re.split("[,;|]", cell)]
        self.phrase_length = sum(map(len, cells)) / len(phrases)
        self.phrase_words = sum(len(each.split()) for each in phrases) / len(phrases)
        self.share_distinct = len(set(cells)) / len(cells)
        self.share_sentences = sum(c[-1] in ".?!\u3002" for c in cells) / len(cells)
        self.has_tag_syntax = sum(map(_has_tag_syntax, cells)) > 0.9 * len(cells)


def check_text_is_first(source: Source, rows: Sequence[Sequence[str]]) -> None:
    """Refuse a table whose second column is clearly the text; warn if it may be."""
    columns = [[row[i][:1000] for row in rows if row[i]] for i in (0, 1)]
    if not all(columns):
        return
    first, second = map(_Traits, columns)
    if second.has_tag_syntax:
        return
    ratio = second.phrase_length / first.phrase_length
    votes_for_swap = (
        2 * first.has_tag_syntax
        + (ratio >= 2) + (ratio > 1) - (ratio < 1) - (ratio <= 0.5)
        + 2 * _vote(second.share_distinct - first.share_distinct)
        + 2 * _vote(second.share_sentences - first.share_sentences)
    )  # fmt: skip
    remedy = (
        "Pass text_column=1 and tags_column=0 if the tags come first, and "
        "text_column=0 and tags_column=1 if the text does."
    )
    if votes_for_swap > 0 and second.phrase_words >= 4:
        raise Place(source).error(f"the second column looks like the text. {remedy}")
    if votes_for_swap >= 0:
        cause = "the first column is read as the text, but it could be the tags."
        Place(source).warn(f"{cause} {remedy}")


def _vote(difference: float) -> int:
    return (difference > 0.2) - (difference < -0.2)


def _has_tag_syntax(cell: str) -> bool:
    """Tell whether a cell is a list, or holds only bracketed names, URIs or ids."""
    is_ids = re.fullmatch(r"[\d\s,;|]+", cell)
    return bool(is_ids or marked_tags(cell)) or parse_list(cell) is not None
