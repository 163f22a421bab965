"""The result that every reader returns."""

import numpy as np
from sklearn.utils import Bunch

from .._inputs.tags import tag_lists
from .._utils.sparse import csr_from_parts
from .._utils.types import CSR


def label_matrix(labels: np.ndarray, indptr: np.ndarray, n_labels: int) -> CSR:
    """Return the 0/1 matrix of each row's labels, of which a repeat counts once."""
    Y = csr_from_parts(np.ones(len(labels), np.int64), labels, indptr, n_labels)
    Y.sum_duplicates()
    Y.data[:] = 1
    return Y


def make_bunch(
    data: object, target: CSR | None, names: np.ndarray, **more: object
) -> Bunch:
    """Return a reader's Bunch, which also lists each row's labels by name.

    Integer ids come in sets, because lists of integers could be the rows of a matrix
    and the estimators refuse them as tags.
    """
    tags: list | None = None
    if target is not None:
        target.sort_indices()
        rows = tag_lists(target.indices, target.indptr, names)
        tags = list(map(set, rows)) if names.dtype.kind == "i" else rows
    return Bunch(data=data, target=target, target_names=names, tags=tags, **more)
