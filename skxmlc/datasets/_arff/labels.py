"""Which ARFF attributes are labels: by Mulan's XML, MEKA's ``-C n``, or by name."""

import re
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from .._messages import Place, Source, excerpt, path_of
from .._source import is_source, open_source
from .._spelling import compose
from .syntax import Header

_SUFFIXES = re.compile(r"(\.arff)?(\.(gz|bz2|xz|zip))?$", re.I)
_SUBSET = re.compile(r"[-_.](train|test|tra|tst|dev|val|valid|validation)\d*$", re.I)
_COUNT = r"(?P<option>-[Cc]\s+(?P<count>[-+]?[0-9]+))(?![0-9]|\.[0-9]|[eE][-+]?[0-9])"
_OTHER_OPTION = r"-[A-Za-z][^\s:]*\s+(?:(?:-[0-9]|[^\s:-])[^\s:]*\s+)?"
# MEKA's options follow a colon. Weka's classifiers and filters have a -C of their own.
_MEKA_COUNT = re.compile(rf":\s*(?:{_OTHER_OPTION})*?{_COUNT}")
_ANY_COUNT = re.compile(rf"(?<!\S){_COUNT}")
_MOVED_ATTRIBUTES = re.compile(r"weka\.filters\.\w+\.attribute\.(Remove|Reorder)\b")


def find_labels(labels: object, headers: list[Header]) -> set[str]:
    """Return the names of the label attributes, given `load_arff`'s argument."""
    if labels is None:
        labels = next(filter(None, map(_xml_beside, headers)), None)
    if is_source(labels):
        return find_attributes(_read_xml(labels), headers, "the XML's label")
    if isinstance(labels, Iterable):
        return find_attributes(labels, headers, "the label")
    if labels is not None and (not isinstance(labels, Integral) or labels is True):
        raise TypeError(
            "labels must be an XML file, a number of labels or a list of attribute "
            f"names; got labels={labels!r}."
        )
    count = None if labels is None else int(labels)
    chosen = [_by_count(header, count) for header in headers]
    names = set().union(*chosen)
    for header, own in zip(headers, chosen, strict=True):
        if disputed := (names - own) & set(header.attributes):
            raise header.place.error(
                f"{excerpt(min(disputed))} is a feature here, but a label in another "
                "of the files. Pass the labels' names, or an XML file, as labels=."
            )
    return names


def find_attributes(names: Iterable[str], headers: list[Header], what: str) -> set[str]:
    """Return the attributes with these names; refuse one that no file declares."""
    declared = {name for header in headers for name in header.attributes}
    # An XML may keep the backslashes that escape a quoted ARFF name, or drop them.
    unescaped = {name.replace("\\", ""): name for name in sorted(declared)}
    found = set()
    for given in names:
        name = compose(str(given))
        match = name if name in declared else unescaped.get(name.replace("\\", ""))
        if match is None:
            cause = f"{what} {excerpt(name)} is not among the attributes."
            raise Place(headers[0].place.source).error(cause)
        found.add(match)
    return found


def _xml_beside(header: Header) -> Path | None:
    """Find ``yeast.xml`` for a path such as ``yeast-train.arff.gz``."""
    if (path := path_of(header.place.source)) is None:
        return None
    stem = _SUFFIXES.sub("", path)
    candidates = Path(f"{stem}.xml"), Path(f"{_SUBSET.sub('', stem)}.xml")
    return next(filter(Path.is_file, candidates), None)


def _read_xml(source: Source) -> list[str]:
    """Return the names in a Mulan label file, at every level of a hierarchy."""
    with open_source(source, encoding=None) as file:
        content = file.read(-1)
    if isinstance(content, str):
        content = content.lstrip("\ufeff")
    # XML allows nothing above its declaration, not even a blank line.
    xml = content.lstrip()
    try:
        root = ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        line = error.position[0] + len(content.splitlines()) - len(xml.splitlines())
        cause = f"the label file is not valid XML ({ErrorString(error.code)})."
        raise Place(source, line).error(cause) from error
    except (LookupError, ValueError) as error:
        raise Place(source).error(f"the XML cannot be decoded ({error}).") from error
    names = [label.get("name", "") for label in root.iterfind(".//{*}label")]
    if not (names and all(names)):
        cause = 'expected Mulan\'s XML, with a <label name="..."> for each label.'
        raise Place(source).error(cause)
    return names


def _count_in_relation(header: Header) -> re.Match[str]:
    """Find MEKA's ``-C n``, and warn if it may mean something else or be outdated."""
    place, relation, _ = header
    before_weka = relation.split("weka.")[0]
    match = _MEKA_COUNT.search(relation) or _ANY_COUNT.search(before_weka)
    if match is None:
        raise place.error(
            "cannot tell which attributes are labels: there is no XML of the same "
            "name beside the file, and the relation is not 'name: -C n'. Pass labels="
            "'name.xml', or labels=n for the first n attributes, -n for the last."
        )
    if _MOVED_ATTRIBUTES.search(relation, match.end()):
        doubt = "Weka has since removed or reordered attributes"
    elif match.re is _ANY_COUNT:
        doubt = "it may be another program's option, since MEKA writes 'name: -C n'"
    else:
        return match
    place.warn(
        f"taking the labels from the relation's {excerpt(match['option'])}, but "
        f"{doubt}. Check target_names, and pass labels=."
    )
    return match


def _by_count(header: Header, count: float | None) -> set[str]:
    """Return the first `count` attributes, or the last. None asks the relation."""
    names = list(header.attributes)
    origin = f"labels={count}"
    if count is None:
        match = _count_in_relation(header)
        count = float(match["count"])
        origin = f"the relation's {excerpt(match['option'])}"
    if not 0 < abs(count) <= len(names):
        cause = f"{origin} does not fit a file of {len(names):,} attributes."
        raise header.place.error(cause)
    return set(names[: int(count)] if count > 0 else names[int(count) :])
