"""The terms of a row that each of its predicted labels rests on."""

from collections.abc import Callable, Hashable, Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._execution.out_of_core import in_memory
from .._inputs.axis import as_list, column_names
from .._inputs.checks import check_number
from .._inputs.plain import from_tensor
from .._inputs.tables import as_rows
from .._utils.docs import documented_like
from .._utils.pipelines import unwrap
from .._utils.rows import row_ranges, rows_per_block, stack_rows
from .._utils.sparse import to_dense
from .._utils.types import CSR, Estimator, Samples
from .._utils.words import word_spans
from ..probability._classifier import is_text
from ._ranked_labels import ranked_labels
from ._rule import Rule

# A row's terms, and batches of copies of the row: one whole, then one without each.
Removals = tuple[list[Hashable], Iterator[Samples]]


@documented_like(ranked_labels)
def explain_labels(
    model: Estimator, X: Samples, *, k: int | None = None, n_terms: int = 5
) -> list[dict[Hashable, list[tuple[Hashable, float]]]]:
    """List the terms whose removal lowers each predicted label's probability most.

    The terms of a text are its words, in lower case, and every use of a word is removed
    at once. The terms of a matrix's row are its non-zero features, which are set to 0.
    A row is predicted again for each of its terms, so the drops need not add up.

    Parameters
    ----------
    X : sequence of str, or {array-like, sparse matrix} of shape (n_samples, n_features)
        Whichever `model` takes. Features go by a frame's names, or else by number.
    n_terms : int, default=5
        The most terms to list for a label. Only those that lower it are listed.

    Returns
    -------
    reasons : list of dicts
        For each row, a dict from its labels, best first, to lists of (term, drop).

    Examples
    --------
    >>> from skxmlc import TextEnsembleClassifier, TopKClassifier, explain_labels
    >>> texts = ["Is my bread done?", "Is my wine corked?", "Is my egg done?"] * 4
    >>> tags = [["bread"], ["wine"], ["eggs"]] * 4
    >>> model = TopKClassifier(TextEnsembleClassifier(), k=1, random_state=0)
    >>> explain_labels(model.fit(texts, tags), ["My wine is old"], n_terms=1)
    [{'wine': [('wine', 0...)]}]
    """
    n_terms = check_number(n_terms, "n_terms", 1, integer=True)
    rule = unwrap(model).classifier
    if not (isinstance(rule, Rule) and rule.__sklearn_is_fitted__()):
        raise TypeError(
            "explain_labels needs a fitted rule, or a fitted Pipeline or search around "
            "one. Wrap the classifier in TopKClassifier, and fit that."
        )
    X, names = in_memory(as_rows(X)), getattr(rule, "label_names_", rule.classes_)
    ranked, reasons = ranked_labels(model, X, range(len(names)), k=k), []
    is_words = len(getattr(X, "shape", "1")) == 1 and is_text(texts := as_list(X))
    removals = map(_without_words, texts) if is_words else _without_features(X)
    # A Pipeline's step may use the string methods of a pandas or polars Series.
    as_given: Callable = type(X) if is_words and hasattr(X, "str") else lambda x: x
    for chosen, (terms, batches) in zip(ranked, removals, strict=True):
        labels, found = np.array([j for j, _ in chosen], int), {}
        blocks = [model.predict_proba(as_given(batch))[:, labels] for batch in batches]
        by_label = to_dense(stack_rows(blocks), 0).T
        for name, proba in zip(names[labels].tolist(), by_label, strict=True):
            drops = proba[0] - proba[1:]
            best = np.argsort(-drops, kind="stable")[:n_terms]
            found[name] = [(terms[i], float(drops[i])) for i in best if drops[i] > 0]
        reasons.append(found)
    return reasons


def _without_words(text: str) -> Removals:
    uses: dict[Hashable, list[tuple[int, int]]] = {}
    for start, stop in word_spans(text):
        uses.setdefault(text[start:stop].lower(), []).append((start, stop))

    def without(spans: list[tuple[int, int]]) -> str:
        kept = pairwise([(0, 0), *spans, (len(text), 0)])
        return " ".join(text[start:stop] for (_, start), (stop, _) in kept)

    removed = [[], *uses.values()]
    parts = row_ranges(len(removed), rows_per_block(len(text)))
    return list(uses), ([*map(without, removed[part])] for part in parts)


def _without_features(X: Samples) -> Iterator[Removals]:
    try:
        matrix = check_array(from_tensor(X, "X"), "csr", ensure_all_finite=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "explain_labels takes one text per row, or a matrix of numbers. For other "
            f"rows, pass the rule alone and the features that reach it. {error}"
        ) from error
    kind: type = type(X)
    names = column_names(X)

    def without(row: CSR, columns: np.ndarray) -> Samples:
        copies = row[np.zeros(len(columns), np.intp)]
        copies.data[copies.indices == columns.repeat(row.nnz)] = 0
        copies.eliminate_zeros()
        if names is None:
            return kind(copies) if sparse.issparse(X) else copies.toarray()
        table = dict(zip(names, copies.toarray().T, strict=True))
        return getattr(kind, "from_pydict", kind)(table)

    for i in range(matrix.shape[0]):
        row = sparse.csr_matrix(matrix[i : i + 1])
        removed = np.append(-1, np.unique(row.nonzero()[1]))
        parts = row_ranges(len(removed), rows_per_block(matrix[i : i + 1].size))
        terms = (removed if names is None else names[removed])[1:].tolist()
        yield terms, (without(row, removed[part]) for part in parts)
