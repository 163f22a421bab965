"""The formats of fastText and Annif, which have a row per line and no header."""

import re
import sys

from .._messages import Place, Source, excerpt
from .._source import Lines
from .dialect import has_content, split_line
from .list_syntax import marked_tags
from .vocabulary import TaggedFile

PREFIX = "__label__"
# fastText splits at ASCII white space only, so a label may hold a no-break space.
_BETWEEN_WORDS = re.compile(rf"[ \t\v\f]|\s(?={PREFIX})")


def read_annif(source: Source, lines: Lines, quoting: bool | None) -> TaggedFile:
    """Split each line at its first tab, and undo the quoting of a spreadsheet."""
    file, first_line = TaggedFile(source), 0
    for number, line in lines:
        text, *cells = split_line(line, "\t", quoting) or [""]
        tags = "\t".join(cells)
        names = marked_tags(tags)
        if not names and not has_content(line):
            continue
        if not cells:
            raise Place(source, number).error(
                "there is no tab after the text. Even a row with no label needs one; "
                "remove any title, and check that the file is not cut short."
            )
        if names is None:
            raise Place(source, number).error(
                f"{excerpt(tags)} follows the first tab, but is not labels like "
                "<a> <b> or URIs. Remove any title, and check that the file is not cut "
                "short. With other columns or a header, set text_column and "
                "tags_column."
            )
        file.append(text, list(map(sys.intern, names)))
        first_line = first_line or number
    # A spreadsheet pads a title with a tab, which makes it a well-formed row.
    if any(file.tags) and not file.tags[0]:
        Place(source, first_line).warn(
            f"{excerpt(file.texts[0])} is read as a row with no labels, but may be a "
            "title. Remove it if it is, and put a labelled row first if it is not."
        )
    return file


def read_fasttext(source: Source, lines: Lines) -> TaggedFile:
    """Split each line into its text and its labels."""
    file, has_warned = TaggedFile(source), False
    rows = (item for item in lines if PREFIX in item[1] or has_content(item[1]))
    number, line = 0, ""
    for number, line in rows:
        words, names = [], []
        # Python's own split is quicker, and the same on printable text.
        for token in line.split() if line.isprintable() else _BETWEEN_WORDS.split(line):
            if PREFIX in token:
                names.append(_label_name(source, number, token))
            else:
                words.append(token)
        file.append(" ".join(words), names)
        if not (file.texts[-1] or has_warned) and names and len(names[-1].split()) > 1:
            Place(source, number).warn(
                f"{excerpt(names[-1])} is read as one label, as in fastText, which "
                "leaves the row no text. Put an ordinary space after each label."
            )
            has_warned = True

    # Underscores alone are ordinary text, such as a gap to fill in.
    last_word = "".join(line.split()[-1:])
    if PREFIX.startswith(last_word) and last_word.strip("_"):
        cause = f"the file is cut short at {last_word!r}. Download or copy it again."
        raise Place(source, number).error(cause)
    return file


def _label_name(source: Source, line: int, token: str) -> str:
    """Return the name in a word that contains the label prefix."""
    if PREFIX in token[1:]:
        raise Place(source, line).error(
            f"{excerpt(token)} has {PREFIX!r} inside it. Separate labels with white "
            "space, not with commas or quotes."
        )
    if name := token.removeprefix(PREFIX).rstrip().rstrip(",").strip():
        return sys.intern(name)
    raise Place(source, line).error(
        f"{PREFIX!r} has no name. Write the name right after it, with no space, and "
        "check that the file is not cut short."
    )
