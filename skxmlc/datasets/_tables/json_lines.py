"""JSON Lines: an object per row, with its text and its labels under some key."""

import json
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._messages import THRESHOLD_ADVICE, Place, Source, excerpt
from .._source import Lines
from .._spelling import fold
from .columns import Column, Names, UnreadFields, locate, parameter_names
from .dialect import has_content
from .indicators import true_names
from .tag_cells import TagCell
from .vocabulary import TaggedFile

# The keys under which the Extreme Classification Repository has ids and their grades.
_IDS, _GRADES = "target_ind", "target_rel"
# Its text comes in two parts.
_PARTS = ["title", "content"]
# Where a label is an object, as in Annif, the first of these keys gives its name.
_NAME_KEYS = ("uri", "id", "label", "name")
_GRADE_KEYS = ("score", "relevance")
# NaN is what pandas writes for a missing cell.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


def object_keys(line: str) -> list[str]:
    """Return the keys of a line that is a JSON object, and none for any other."""
    try:
        return list(_parse(Place(""), line)) if line.lstrip().startswith("{") else []
    except ValueError:
        return []


def read_json_lines(
    source: Source, lines: Lines, columns: Sequence[Column], are_indicators: bool
) -> TaggedFile:
    """Read a file. `columns` are the text, and the tags or a 0/1 key per label."""
    if by_position := [column for column in columns if column.position is not None]:
        cause = f"JSON has no positions. Set {parameter_names(by_position)} to a key."
        raise Place(source).error(cause)
    filled = ((Place(source, n), line) for n, line in lines if has_content(line))
    records = deque((place, _parse(place, line)) for place, line in filled)
    file = TaggedFile(source)
    if not records:
        return file
    # Any row may lack a key, so all rows together stand in for a header.
    names = Names(list({key: None for _, record in records for key in record}))
    text_keys, tag_keys = _choose_keys(records[0][0], names, columns)
    labels = _LabelReader(source)
    unread = UnreadFields(source, {*text_keys, *tag_keys})
    use_grades = tag_keys == [_IDS] and columns[1].given is None
    if are_indicators:
        file.declared = [fold(str(column.given)) for column in columns[1:]]

    while records:
        place, record = records.popleft()  # Frees each one, to keep the peak low.
        if not any(key in record for key in [*text_keys, *tag_keys]):
            cause = f"this row has neither {text_keys[0]!r} nor {tag_keys[0]!r}."
            raise place.error(cause)
        text = " ".join(_text(place, key, record.get(key)) for key in text_keys)
        unread.see_object(place.line, record)
        value = record.get(tag_keys[0])
        if are_indicators:
            value = dict(zip(file.declared, map(record.get, tag_keys), strict=True))
        elif use_grades:
            value = _graded_ids(place, value, record.get(_GRADES))
        file.append(text, labels.read(place, value, is_ids=tag_keys == [_IDS]))
    unread.warn()
    labels.unread.warn()
    file.has_integer_ids = labels.types <= {int} and not are_indicators
    return file


def _parse(place: Place, line: str) -> dict:
    """Decode one line, which must be an object."""
    problem = "it is another JSON value"
    try:
        if isinstance(record := _DECODER.decode(line), dict):
            return record
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", str(error))
    raise place.error(
        f"{excerpt(line)} is not a JSON object ({problem}). JSON Lines has one whole "
        "object per line, as pandas' to_json(orient='records', lines=True) writes. "
        "Check that the file is not cut short."
    )


def _choose_keys(
    place: Place, names: Names, columns: Sequence[Column]
) -> tuple[list[str], list[str]]:
    """Return the keys that have the text, and those that have the labels."""
    (text, *tags), parts = columns, []
    if _IDS in names.cells:
        if tags[0].given is None:
            tags = [replace(tags[0], given=_IDS)]
        if text.given is None and {*names.cells} & {"text", *_PARTS} == {*_PARTS}:
            parts = _PARTS
    wanted = tags if parts else [text, *tags]
    if lacking := [column for column in wanted if not column.find(names)]:
        given, role = lacking[0].given, lacking[0].role
        raise place.error(
            f"no row has a key {f'for the {role}' if given is None else repr(given)}; "
            f"the keys are {list(names.cells[:20])}. Set {role}_column to one of them."
        )
    keys = [names.cells[i] for i in locate(place, names, wanted)]
    return parts or keys[:1], keys[-len(tags) :]


def _text(place: Place, key: str, value: object) -> str:
    if isinstance(value, list | dict):
        cause = f"the value of {key!r} is not a string. Set text_column to another key."
        raise place.error(cause)
    return "" if value is None else str(value)


def _graded_ids(place: Place, ids: object, grades: Any) -> object:
    """Return the Repository's label ids without those whose grade is 0."""
    if grades is None or not isinstance(ids, list):
        return ids
    is_aligned = isinstance(grades, list) and len(grades) == len(ids)
    if not (is_aligned and all(grade in (0, 1) for grade in grades)):
        raise place.error(
            f"{_GRADES!r} does not have a 0 or 1 for each label. {THRESHOLD_ADVICE} To "
            f"count every listed label as true, pass tags_column={_IDS!r}."
        )
    return [label for label, grade in zip(ids, grades, strict=True) if grade]


class _LabelReader:
    """A reader of one file's label values, which notes the types that it meets."""

    def __init__(self, source: Source) -> None:
        self.unread = UnreadFields(source, {*_NAME_KEYS, *_GRADE_KEYS}, per_label=True)
        self.types: set[type] = set()
        self._name_keys: dict[str, None] = {}

    def read(self, place: Place, value: object, is_ids: bool) -> list[str] | TagCell:
        """Return the names, or a cell where only the other rows can settle them."""
        if isinstance(value, str):
            self.types.add(str)
            return TagCell(place.source, place.line, value.strip(), is_plain=False)
        if isinstance(value, dict):
            self.types.add(str)
            pairs = ((fold(name), str(flag)) for name, flag in value.items())
            return true_names(place, pairs)
        items = value if isinstance(value, list) else [] if value is None else [value]
        names = [name for item in items if (name := self._name(place, item))]
        if is_ids:
            return names
        return TagCell(place.source, place.line, f"[{', '.join(names[:30])}]", names)

    def _name(self, place: Place, item: object) -> str:
        name = item
        if isinstance(item, dict):
            key = next((key for key in _NAME_KEYS if item.get(key) is not None), "")
            name = item.get(key) if key else None
            if key and self._name_keys and key not in self._name_keys:
                place.warn(
                    f"a label is named by its {key!r} here, and others by their "
                    f"{next(iter(self._name_keys))!r}, so one label may count as two. "
                    "Give every label the same key."
                )
            self._name_keys[key] = None
            self.unread.see_object(place.line, item)
            grade = next((item[key] for key in _GRADE_KEYS if key in item), 1)
            if key and not true_names(place, [(str(name), str(grade))]):
                return ""
        if name is None or isinstance(name, list | dict):
            raise place.error(
                f"{excerpt(json.dumps(item))} is not a label. Expected a string, an "
                f"integer, or an object with one of the keys {_NAME_KEYS}."
            )
        self.types.add(type(name))
        return fold(str(name))
