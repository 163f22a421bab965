"""Predictions in the form that people read."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._core.counting import with_probabilities
from .._core.exclusion import Exclusion
from .._core.ranking import Ranking, rank
from .._inputs.checks import check_number, check_option
from .._inputs.features import as_rows
from .._inputs.label_lists import read_label_lists
from .._inputs.names import LabelAxis
from .._utils.docs import with_shared_docs
from .._utils.pipelines import transform, unwrap
from .._utils.rows import count_rows
from .._utils.sparse import entry_rows
from ._rule import Rule

_ORDERS = ("rule", "proba")


@with_shared_docs
def ranked_labels(
    model: Any,
    X: Any,
    names: Any = None,
    *,
    k: int | None = None,
    exclude: Any = None,
    include: Any = None,
    min_proba: float | None = None,
    order: str = "rule",
) -> list[list[tuple[Any, float]]]:
    """List each row's predicted labels with their probabilities, best first.

    By default the order is the rule's, so the probabilities need not descend. A label
    that is not among a row's sparse candidates has probability 0.

    Parameters
    ----------
    model : estimator
        A fitted rule, or a fitted Pipeline or search around one.
    X : array-like, sparse matrix or sequence of length n_samples
        Whatever `model` takes.
    names : sequence of length n_labels or dict, default=None
        A name for each label, or a dict from ``classes_`` to names. By default the
        rule's ``label_names_`` if it has them, and otherwise its ``classes_``.
    k : int, default=None
        The number of labels per row, by default the fitted one.
    {exclude}
    include : collection, collection per row or 0/1 matrix, default=None
        Labels that come first, in the order given, and take slots. They are given as
        for `exclude`, but an unknown name is an error. Both use the model's own labels,
        not `names`.
    min_proba : float, default=None
        Choose no label whose probability is below this, except included ones. A row may
        then get fewer than k. By default the rule's own setting holds.
    order : {"rule", "proba"}, default="rule"
        "proba" sorts the labels that the rule chose by their probability, for display.

    Returns
    -------
    ranked : list of lists of (name, float)
        One list for each row.

    Examples
    --------
    >>> from skxmlc import PrecomputedProbabilities, TopKClassifier, ranked_labels
    >>> proba = [[0.2, 0.9, 0.4]]
    >>> model = TopKClassifier(PrecomputedProbabilities(), k=2).fit(proba, [[0, 1, 0]])
    >>> ranked_labels(model, proba, names=["bread", "cheese", "wine"])
    [[('cheese', 0.9), ('wine', 0.4)]]
    >>> ranked_labels(model, proba, exclude=[1], include=[0])
    [[(0, 0.2), (2, 0.4)]]
    """
    check_is_fitted(model)
    opened = unwrap(model)
    rule = opened.classifier
    if not isinstance(rule, Rule):
        raise TypeError(
            "ranked_labels needs a rule, or a Pipeline or refitted search around one; "
            f"got {type(rule).__name__}. Wrap the classifier in TopKClassifier."
        )
    known, names = rule._scored_labels(), _check_names(rule, names)
    k, by_proba = rule._requested_k(k), check_option(order, "order", _ORDERS) == "proba"
    changes = {"k": k}
    if min_proba is not None:
        changes["min_proba"] = check_number(min_proba, "min_proba", 0, 1)
    X = rule._check_X(transform(opened.transformers, as_rows(X)))
    excluded = Exclusion.read(exclude, known, count_rows(X))
    included = (
        None
        if include is None
        else _read_included(include, known, count_rows(X), k, excluded)
    )
    if included is not None:
        excluded = excluded or Exclusion(np.zeros(0, bool), included > 0)
        excluded = replace(excluded, listed=excluded.listed + (included > 0))

    choose = partial(_chosen, rule, changes, by_proba)
    blocks = rule._map_decisions(choose, X, rule._exclusion(X, excluded, k), included)
    labels, proba, indptr = Ranking.stack(blocks)
    pairs = list(zip(names[labels].tolist(), proba.tolist(), strict=True))
    return [pairs[start:stop] for start, stop in pairwise(indptr.tolist())]


def _check_names(rule: Rule, names: Any) -> np.ndarray:
    """Return what to call each label."""
    if names is None:
        return getattr(rule, "label_names_", rule.classes_)
    if isinstance(names, Mapping):
        if not all(label in names for label in rule.classes_):
            raise ValueError(
                "The keys of names must be the label numbers or classes in classes_. "
                "If they are the names, invert the dict."
            )
        names = [names[label] for label in rule.classes_]
    names = names.tolist() if hasattr(names, "tolist") else list(names)
    if len(names) != len(rule.classes_):
        raise ValueError(
            f"names has {len(names)} items, but the model has {len(rule.classes_)} "
            "labels. Give one name for each."
        )
    return np.fromiter(names, object, len(names))


def _read_included(
    include: Any, known: LabelAxis, n_rows: int, k: int, excluded: Exclusion | None
) -> Any:
    """Return a matrix of the included labels, with higher values for earlier ones."""
    columns, indptr = read_label_lists(
        include, "include", known, n_rows, skip_unknown=False
    )
    is_flat = indptr is None
    listed = Ranking(
        columns, columns, np.array([0, len(columns)]) if indptr is None else indptr
    ).distinct()
    sizes = np.diff(listed.indptr)
    if sizes.max() > k:
        raise ValueError(
            f"include has {sizes.max()} labels for row {sizes.argmax()}, but there are "
            f"only k={k} slots. Include fewer, or raise k."
        )
    parts = float(k) - listed.ranks(), listed.labels, listed.indptr
    included = sparse.csr_array(parts, (len(sizes), known.size)).sorted_indices()
    included = included[np.zeros(n_rows, np.intp)] if is_flat else included
    if excluded and (both := excluded.covers(included)).any():
        row, label = entry_rows(included)[both][0], included.indices[both][0]
        name = int(label) if known.names is None else known.names.tolist()[label]
        raise ValueError(
            f"The label {name!r} is both included and excluded in row {row}. "
            "Choose one."
        )
    return included


def _chosen(
    rule: Rule,
    changes: dict[str, Any],
    by_proba: bool,
    X: Any,
    draws: np.ndarray | None,
    excluded: Exclusion | None,
    included: Any,
) -> Ranking:
    """Return the labels of a block's rows, with their probabilities."""
    proba = rule._marginals(X, excluded)
    ranked = rule._to_rank(X, excluded, proba)
    decision = replace(rule._decide(ranked, draws), excluded=excluded, **changes)
    chosen = decision.choose(ranked, proba)
    first = None if included is None else rank(included, decision.k)
    if first is not None:
        chosen = chosen.kept(
            chosen.ranks() < decision.k - np.diff(first.indptr)[chosen.rows()]
        )
    chosen = with_probabilities(chosen, proba, 0.0)
    if by_proba:
        order = np.lexsort((-chosen.values, chosen.rows()))
        chosen = Ranking(chosen.labels[order], chosen.values[order], chosen.indptr)
    return (
        chosen if first is None else with_probabilities(first, proba, 0.0).then(chosen)
    )
