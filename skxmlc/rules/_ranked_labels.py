"""Predictions in the form that people read."""

from collections.abc import Hashable, Mapping
from itertools import pairwise

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.ranking import Ranking
from .._inputs.axis import as_list
from .._inputs.tables import as_rows
from .._utils.fitting import require_fitted
from .._utils.pipelines import transform, unwrap
from .._utils.types import Estimator, LabelLists, Names, Samples
from ._rule import Rule


def ranked_labels(
    model: Estimator,
    X: Samples,
    names: Names = None,
    *,
    k: int | None = None,
    exclude: LabelLists = None,
    include: LabelLists = None,
    min_proba: float | None = None,
    order: str = "rule",
) -> list[list[tuple[Hashable, float]]]:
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
        "rule" is the order of the rule's `predict`.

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
    rule = fitted_rule(model, "ranked_labels", "Wrap the classifier in TopKClassifier.")
    names = _check_names(rule, names)
    if steps := unwrap(model).transformers:
        X = transform(steps, as_rows(X))
    limits = {"exclude": exclude, "include": include, "min_proba": min_proba}
    blocks = rule._answer(rule._choose_with_proba, X, k=k, order=order, **limits)
    labels, proba, indptr = Ranking.stack(blocks)
    pairs = list(zip(names[labels].tolist(), proba.tolist(), strict=True))
    return [pairs[start:stop] for start, stop in pairwise(indptr.tolist())]


def fitted_rule(model: Estimator, needed_by: str, remedy: str) -> Rule:
    """Return the rule that a fitted model is, or ends in."""
    if not isinstance(rule := unwrap(model).classifier, Rule):
        check_is_fitted(model)
        raise TypeError(
            f"{needed_by} needs a rule, or a Pipeline or refitted search around one; "
            f"got {type(rule).__name__}. {remedy}"
        )
    require_fitted(rule)
    return rule


def _check_names(rule: Rule, names: Names) -> np.ndarray:
    """Return what to call each label."""
    if names is None:
        return getattr(rule, "label_names_", rule.classes_)
    if isinstance(names, Mapping):
        if missing := [each for each in rule.classes_.tolist() if each not in names]:
            raise ValueError(
                f"names has no key {missing[0]!r}. Its keys must be all the label "
                "numbers or classes in classes_. Add those that it lacks or, if its "
                "keys are the names, invert the dict."
            )
        names = [names[label] for label in rule.classes_]
    names = as_list(names)
    if len(names) != len(rule.classes_):
        raise ValueError(
            f"names has {len(names)} items, but the model has {len(rule.classes_)} "
            "labels. Give one name for each."
        )
    return np.fromiter(names, object, len(names))
