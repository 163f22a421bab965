"""Reading the ARFF files of Mulan and MEKA."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import repeat
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ..._utils.sparse import configured, keep_entries, move_columns
from ..._utils.types import CSR, Matrix
from .._bunch import make_bunch
from .._messages import Place, Source, excerpt
from .._source import as_sources, read_lines
from .labels import find_attributes, find_labels
from .rows import Converter, NominalCodes, number_or_nan, read_rows, to_label, to_number
from .syntax import Attribute, Header, content_lines, read_header


def load_arff(
    source: Source | Sequence[Source],
    *,
    labels: Source | int | Iterable[str] | None = None,
    ignore: str | Iterable[str] = (),
    encoding: str | None = None,
    return_X_y: bool = False,
) -> Any:
    r"""Load multi-label ARFF files, dense or sparse, as Mulan and MEKA write them.

    Parameters
    ----------
    {source}
        Their attributes are matched by name.

    labels : path, open file, int or list of str, default=None
        Which attributes are labels. Give Mulan's XML file, a list of attribute names,
        or a number: n means the first n attributes, and -n the last n. None looks for
        an XML file beside the data, such as ``yeast.xml`` for ``yeast.arff`` or
        ``yeast-train.arff.gz``. If there is none, it takes the number from a relation
        that is named as MEKA does it, like ``'Music: -C 6'``.

    ignore : str or list of str, default=()
        Attributes to leave out, such as a row id. String and date attributes must
        be named here.

    {reading}

        data : {ndarray, sparse CSR matrix} of shape (n_samples, n_features)
            The features, sparse if any of the files has a sparse row. A missing
            value is NaN. A nominal attribute whose values are all numbers keeps
            them. Any other is coded as the value's position in `categories`.
        target : sparse CSR matrix of shape (n_samples, n_labels)
            1 where a row has a label.
        target_names : ndarray of str of shape (n_labels,)
            The labels, in the order of the ARFF file, not that of the XML.
        tags : list of list of str
            The names of each row's labels, in the order of the columns.
        feature_names : ndarray of str of shape (n_features,)
            The names of the attributes that are features.
        categories : dict of str to list of str
            The values of each feature that is coded by position.

    Raises
    ------
    ValueError
        If a file is malformed or contradicts its header, a label is missing or not
        0 or 1, the labels cannot be told from the features, or a line has more than
        50,000,000 characters. The message names the file, the line and the cause.

    Examples
    --------
    >>> from io import StringIO
    >>> from skxmlc.datasets import load_arff
    >>> songs = load_arff(StringIO('''
    ... @relation 'songs: -C 2'
    ... @attribute happy {0,1}
    ... @attribute loud {0,1}
    ... @attribute tempo numeric
    ... @attribute mode {major,minor}
    ... @data
    ... 1,1,132,major
    ... 0,1,96,minor
    ... '''))
    >>> songs.data
    array([[132.,   0.],
           [ 96.,   1.]])
    >>> songs.target_names
    array(['happy', 'loud'], dtype=object)
    >>> songs.target.toarray()
    array([[1, 1],
           [0, 1]])
    """
    sources, is_list = as_sources(source)
    with ExitStack() as stack:
        readers: list = [read_lines(item, encoding) for item in sources]
        files = [content_lines(stack.enter_context(closing(r))) for r in readers]
        headers = list(map(read_header, sources, files))
        ignored = [ignore] if isinstance(ignore, str) else ignore
        columns = _SharedColumns(headers, labels, ignored)
        tables = list(map(read_rows, headers, files, repeat(columns.converter)))

    is_sparse = any(has_sparse_row for _, has_sparse_row in tables)
    results = []
    for header, (table, _) in zip(headers, tables, strict=True):
        X = _select(table, header, columns.features)
        X = X if is_sparse else X.toarray()
        Y = _select(table, header, columns.labels).astype(np.int64)
        results.append((X, Y) if return_X_y else columns.bunch(X, Y))
    return results if is_list else results[0]


class _SharedColumns:
    """The features and labels that the files share, and how values become numbers."""

    def __init__(self, headers: list[Header], labels: object, ignore: Iterable) -> None:
        self._labels = find_labels(labels, headers)
        self._ignored = find_attributes(ignore, headers, "the name to ignore")
        values: dict[str, dict[str, None]] = {}
        for header in headers:
            for name, attribute in header.attributes.items():
                values.setdefault(name, {}).update(dict.fromkeys(attribute.values))
        kept = [name for name in values if name not in self._ignored]
        self.labels = [name for name in kept if name in self._labels]
        self.features = [name for name in kept if name not in self._labels]
        if not self.labels:
            raise ValueError("No label is left. Check the arguments labels and ignore.")
        self.categories = {
            name: list(values[name])
            for name in self.features
            if any(math.isnan(number_or_nan(value)) for value in values[name])
        }
        for place, _, attributes in headers:
            if absent := [name for name in self.features if name not in attributes]:
                raise Place(place.source).error(
                    f"the feature {excerpt(absent[0])} is missing, but another of the "
                    "files has it. Files that load together need the same features."
                )

    def converter(self, attribute: Attribute) -> Converter:
        """Return how an attribute's words become numbers."""
        name, kind, values, _ = attribute
        is_label = name in self._labels
        if name in self._ignored:
            return (lambda word: 0.0), 0.0
        if kind in ("string", "date"):
            raise attribute.error(f"is a {kind}, not a number. Pass ignore=[{name!r}].")
        convert: Callable[[str], float] = to_label if is_label else to_number
        if name in self.categories:
            if not values:
                cause = "is numeric here, but nominal in another of the files."
                raise attribute.error(cause)
            positions = {x: float(i) for i, x in enumerate(self.categories[name])}
            convert = positions.__getitem__
        if not values:
            return convert, 0.0
        try:
            codes = {value: convert(value) for value in values}
        except ValueError:
            raise attribute.error(
                f"is taken for a label, but has the values {values[:5]}, not 0 and 1. "
                "Pass labels= to say which attributes are labels."
            ) from None
        # A sparse row leaves out the first value of a nominal attribute.
        return NominalCodes(codes, is_label).__getitem__, codes[values[0]]

    def bunch(self, X: Matrix, Y: CSR) -> Bunch:
        """Put the names beside one file's matrices."""
        labels, features = (np.array(x, object) for x in (self.labels, self.features))
        categories = {name: list(values) for name, values in self.categories.items()}
        return make_bunch(X, Y, labels, feature_names=features, categories=categories)


def _select(table: CSR, header: Header, names: list[str]) -> CSR:
    """Return the named columns of a file's table. One that it lacks is empty."""
    column_of = {name: column for column, name in enumerate(names)}
    columns = np.array([column_of.get(a, -1) for a in header.attributes], np.int32)
    kept = keep_entries(table, (columns >= 0)[table.indices] & (table.data != 0))
    return configured(move_columns(kept, columns, len(names)))
