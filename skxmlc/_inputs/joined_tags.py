"""Noticing strings that hold several tags, such as ``bread#grain``."""

import re
import warnings
from collections import Counter
from collections.abc import Collection

import numpy as np

_SAMPLE_SIZE = 1000
_BETWEEN_WORDS = re.compile(r"[\W_]+")
_PRINTED = re.compile(r"(?=.*(,|['\d] +['\d]))(\[.*\]|\{.*\}|\(.*\))", re.DOTALL)
_ITEM = r"""('[^']*'|"[^"]*"|-?[1-9]\d*|0)"""
_LITERAL = re.compile(rf"[\[{{(]({_ITEM}, *)*{_ITEM}?[\]}})]")


def find_joined(names: Collection[str]) -> tuple[str, str] | None:
    """Return a name that is made of other names, and the mark that joins them.

    A part counts as a name if it stands alone, or starts one name and continues
    another. Ordinary names, such as "ice-cream", may also have such parts. So of all
    the parts that the mark gives, two thirds must count. Fewer will do if most names
    have the mark and many parts count, since rare tags cannot show that they are tags.
    """
    known, sample = set(names), list(names)[:: len(names) // _SAMPLE_SIZE + 1]
    runs = (run for name in sample for run in _BETWEEN_WORDS.findall(name))
    for mark, _ in Counter(run.strip() or " " for run in runs).most_common(5):
        split = ((n, [*filter(None, map(str.strip, n.split(mark)))]) for n in sample)
        joined = {name: parts for name, parts in split if len(parts) > 1}
        uses = Counter(part for parts in joined.values() for part in parts)
        later = {part for parts in joined.values() for part in parts[1:]}
        mixing = later.intersection(parts[0] for parts in joined.values())
        # The 10 of the ranges 0-10 and 10-20 is no tag, nor is the 1 of section 1.1.
        tags = known.intersection(uses)
        tags.update(part for part in mixing if uses[part] > 2 or not part.isdigit())
        found = {n: len(tags & {*p}) for n, p in joined.items() if len({*p}) == len(p)}
        is_habit = len(tags & later) >= 10 and 2 * len(joined) > len(sample)
        if found and sum(found.values()) / uses.total() >= (0.3 if is_habit else 2 / 3):
            return max(found, key=found.__getitem__), mark
    return None


def warn_of_joined_tags(classes: np.ndarray) -> None:
    """Warn if 1-D classes look like several tags joined into one string.

    A printed list or a bar needs no further evidence.
    """
    names = classes.tolist()
    if not isinstance(names[0], str):
        return
    barred = ((name, "|") for name in names if "|" in name)
    if example := next(filter(_PRINTED.fullmatch, names), None):
        remedy = ", or let load_tagged_text read the file, which parses such cells"
        if all(map(_LITERAL.fullmatch, names)):
            remedy = ": [set(ast.literal_eval(row)) for row in np.ravel(y)]"
    elif found := next(barred, None) or find_joined(names):
        example, mark = found
        remedy = (
            f": [[tag.strip() for tag in row.split({mark!r}) if tag.strip()] "
            "for row in np.ravel(y)]"
        )
    else:
        return
    warnings.warn(
        f"y has one string per row, such as {example[:60]!r}, so each of its "
        f"{len(names):,} distinct strings is one class. If they hold several tags, "
        f"pass tag lists{remedy}.",
        stacklevel=2,
    )
