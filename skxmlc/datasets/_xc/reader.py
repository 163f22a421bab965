"""Reading the formats of the Extreme Classification Repository and of LIBSVM."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._inputs.checks import check_number
from ..._kernels.libsvm import SATURATED
from ..._utils.sparse import csr_from_parts
from ..._utils.types import CSR
from .._bunch import label_matrix, make_bunch
from .._messages import Place, Source
from .._source import as_sources
from .syntax import EXAMPLE, LIMITS, Entries, pair_up, parse_file


def load_xc(
    source: Source | Sequence[Source],
    *,
    labels: Source | Sequence[Source] | None = None,
    n_features: int | None = None,
    n_labels: int | None = None,
    zero_based: bool | str = "auto",
    dtype: DTypeLike = np.float64,
    encoding: str | None = None,
    return_X_y: bool = False,
) -> Any:
    r"""Load files of the Extreme Classification Repository, or multi-label LIBSVM.

    A row is a line such as ``3,7 0:0.5 12:1``: label ids, then ``index:value`` pairs
    in any order. It may lack either part. The first line may be the header
    ``n_samples n_features n_labels``, and ``#`` starts a comment. A blank line is an
    empty row only where the header's count says so.

    Parameters
    ----------
    {source}

    labels : path, open file, or list of them, default=None
        For data sets that keep their labels in a separate file, such as
        ``trn_X_Y.txt`` beside ``trn_X_Xf.txt``: one such file for each file in
        `source`. Both files then start with their numbers of rows and of columns,
        and hold only ``index:value`` pairs. A label's value must be 1 or 0.

    n_features : int, default=None
        Number of columns of `data`. None means the largest that a file declares
        or uses.

    n_labels : int, default=None
        Number of columns of `target`. None means the largest that a file declares
        or uses.

    zero_based : bool or "auto", default="auto"
        Whether feature indices start at 0 or at 1. With "auto" they start at 0 if
        any of the files has a header or uses index 0. Label ``j`` is column ``j``
        either way.

    dtype : {np.float64, np.float32}, default=np.float64
        Type of the feature values.

    {reading}

        data : sparse CSR matrix of shape (n_samples, n_features)
            The features. A zero that the file spells out is stored.
        target : sparse CSR matrix of shape (n_samples, n_labels)
            1 where a row has a label.
        target_names : ndarray of int of shape (n_labels,)
            The label ids, from 0: the format has no names.
        tags : list of set of int
            The ids of each row's labels. They are sets because the estimators take
            integers as tags only in sets.

    Raises
    ------
    ValueError
        If a file has a bad word, gives a feature twice in a row, contradicts its
        header, or has more than 1,000,000,000 rows, 2,147,483,646 features or
        50,000,000 labels, or a line of more than 50,000,000 characters. The message
        names the file, the line and the cause.

    See Also
    --------
    dump_xc : Write these formats.

    Examples
    --------
    >>> from io import StringIO
    >>> from skxmlc.datasets import load_xc
    >>> X, Y = load_xc(StringIO("2 4 3\n0,2 1:0.5 3:1\n1 0:2\n"), return_X_y=True)
    >>> X.toarray()
    array([[0. , 0.5, 0. , 1. ],
           [2. , 0. , 0. , 0. ]])
    >>> Y.toarray()
    array([[1, 0, 1],
           [0, 1, 0]])
    """
    sources, is_list = as_sources(source)
    for name, width in [("features", n_features), ("labels", n_labels)]:
        if width is not None:
            check_number(width, f"n_{name}", 1, LIMITS[name], integer=True)
    if zero_based not in (True, False, "auto"):
        raise ValueError(f"zero_based must be a bool or 'auto'; got {zero_based!r}.")
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be np.float32 or np.float64; got {dtype!r}.")

    if labels is None:
        files = [parse_file(item, encoding, dtype) for item in sources]
    else:
        label_sources, _ = as_sources(labels, "labels")
        if len(label_sources) != len(sources):
            raise ValueError(
                f"source and labels must list as many files, got {len(sources)} and "
                f"{len(label_sources)}."
            )
        xs = (parse_file(s, encoding, dtype, "features")[0] for s in sources)
        ys = (parse_file(s, encoding, np.float64, "labels")[0] for s in label_sources)
        files = list(map(pair_up, xs, ys))
    if zero_based == "auto":
        zero_based = any(x.header or not x.ids.all() for x, _ in files)
    first_index = 0 if zero_based else 1
    n_features = max(_width(x, n_features, first_index) for x, _ in files)
    n_labels = max(_width(y, n_labels, 0) for _, y in files)
    if not n_features and not files[0][0].header:
        raise Place(sources[0]).error(f"no line has a feature. {EXAMPLE}")

    results = []
    for x, y in files:
        X = _features(x, n_features, first_index)
        Y = label_matrix(y.ids, y.row_starts(), n_labels)
        if return_X_y:
            results.append((X, Y))
        else:
            results.append(make_bunch(X, Y, np.arange(n_labels, dtype=np.int32)))
    return results if is_list else results[0]


def _width(entries: Entries, given: int | None, first: int) -> int:
    """Return how many features or labels a file needs; refuse an id out of range."""
    name, ids = entries.name, entries.ids
    width, reason = given, f"n_{name}={given}"
    if entries.header:
        width = entries.header[name]
        if given is not None and given < width:
            cause = f"the header has {width:,} {name}, which is more than {reason}."
            raise entries.start.error(cause)
        reason = f"the header's {width:,} {name}"
    elif width is None:
        reason = f"the limit of {LIMITS[name]:,} {name}"

    last = (LIMITS[name] if width is None else width) + first - 1
    largest = int(ids.max(initial=first - 1))
    if largest > last or ids.min(initial=first) < first:
        entry = ((ids < first) | (ids > last)).argmax()
        found = f"{ids[entry]} or more" if ids[entry] == SATURATED else ids[entry]
        cause = f"{name[:-1]} {found} is outside {first} to {last}, given {reason}."
        if name == "features" and (ids[entry] == 0 or (largest == width and ids.all())):
            cause += f" If indices start at {1 - first}, pass zero_based={first == 1}."
        raise entries.place(entry).error(cause)
    return given or width or largest + 1 - first


def _features(entries: Entries, n_features: int, first: int) -> CSR:
    """Return the feature matrix, sorted; refuse a row that has a feature twice."""
    np.subtract(entries.ids, first, out=entries.ids)
    X = csr_from_parts(entries.values, entries.ids, entries.row_starts(), n_features)
    X.sort_indices()
    if not X.has_canonical_format:
        repeats = np.flatnonzero(X.indices[1:] == X.indices[:-1]) + 1
        entry = repeats[~np.isin(repeats, X.indptr)][0]
        cause = f"feature {X.indices[entry] + first} is given twice."
        raise entries.place(entry).error(cause)
    return X
