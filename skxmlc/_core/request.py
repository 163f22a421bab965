"""What a caller asks of a rule, read once and then passed on as one value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._inputs.axis import LabelAxis, Labelled
from .._inputs.checks import check_k, check_number, check_option
from .._inputs.label_lists import read_label_lists
from .._kernels.rows import Rows
from .._utils.rows import PerRow
from .._utils.sparse import stored_values, with_values
from .._utils.types import CSR, LabelLists, Matrix, Samples
from .exclusion import Exclusion, joined_masks
from .ranking import Ranking, rank, with_probabilities

ORDERS = "rule", "proba"


@dataclass(frozen=True)
class Request(PerRow):
    """A request for k labels in each row.

    `included` labels come first, in the order of their descending values, and count as
    `excluded` for the rule. `by_proba` sorts the rule's choices by probability. `draws`
    has a random number per row, if the rule needs them. They are drawn before the rows
    are cut, since every copy of the model on a worker would draw the same ones.
    """

    k: int
    excluded: Exclusion | None = None
    included: CSR | None = None
    min_proba: float | None = None
    by_proba: bool = False
    draws: np.ndarray | None = None

    @classmethod
    def read(
        cls,
        labels: LabelAxis,
        n_rows: int,
        draw: Callable[[int], np.ndarray | None] | None,
        k: int,
        exclude: LabelLists | Exclusion = None,
        include: LabelLists = None,
        min_proba: float | None = None,
        order: str = "rule",
    ) -> "Request":
        """Validate the arguments, as `ranked_labels` describes them, and then draw."""
        k = check_k(k, labels.size or 0)
        by_proba = check_option(order, "order", ORDERS) == "proba"
        if min_proba is not None:
            min_proba = check_number(min_proba, "min_proba", 0, 1)
        excluded, included = Exclusion.read(exclude, labels, n_rows), None
        if include is not None:
            included = _read_included(include, labels, n_rows, k)
            if excluded:
                excluded.refuse_overlap(included, labels, "included and excluded")
            excluded = joined_masks(excluded, Exclusion(included > 0))
        draws = draw(n_rows) if draw else None
        return cls(k, excluded, included, min_proba, by_proba, draws)

    def short_rows(self, proba: CSR) -> np.ndarray:
        """Return the rows that the exclusion leaves with fewer than k candidates."""
        assert self.excluded is not None
        n_left = np.diff(self.excluded.remaining(proba).indptr)
        return np.flatnonzero(n_left < np.minimum(np.diff(proba.indptr), self.k))

    def arrange(self, chosen: Ranking, proba: Matrix) -> Ranking:
        """Order a rule's choices behind the included labels, with probabilities."""
        first = None if self.included is None else rank(self.included, self.k)
        if first is not None:
            n_free = self.k - np.diff(first.indptr)
            chosen = chosen.kept(chosen.ranks() < n_free[chosen.rows()])
        chosen = with_probabilities(chosen, proba, 0.0)
        if self.by_proba:
            order = np.lexsort((-chosen.values, chosen.rows()))
            chosen = Ranking(chosen.labels[order], chosen.values[order], chosen.indptr)
        if first is None:
            return chosen
        return with_probabilities(first, proba, 0.0).then(chosen)

    def arrange_scores(self, scores: Matrix, proba: Matrix) -> Matrix:
        """Return scores with the same top k, in the order that `arrange` gives them."""
        chosen, values = rank(scores, self.k), stored_values(scores).ravel()
        sizes = np.diff(Rows.of(scores).indptr).astype(np.intp)
        best = chosen.row_extremes(np.maximum, chosen.values, 0)
        values = values - best.repeat(sizes)
        numbers = with_values(scores, np.arange(len(values), dtype=float))
        entries = with_probabilities(self.arrange(chosen, proba), numbers, 0)
        values[entries.values.astype(np.intp)] = self.k - entries.ranks()
        return with_values(scores, values)


class Ranker(Labelled):
    """A model that is judged by its ``decision_function``, which takes `exclude`.

    Its probabilities are those of its base, and do not show what it decides.
    """

    def _map_scores(self, function: Callable, X: Samples, exclude: LabelLists) -> list:
        """Return a function of each block's scores, computed where the block is."""
        raise NotImplementedError


def _read_included(include: LabelLists, known: LabelAxis, n_rows: int, k: int) -> CSR:
    """Return a matrix of the included labels, with higher values for earlier ones."""
    columns, indptr = read_label_lists(include, "include", known, n_rows)
    starts = np.array([0, len(columns)]) if indptr is None else indptr
    listed = Ranking(columns, columns, starts).distinct()
    sizes = np.diff(listed.indptr)
    if sizes.max() > k:
        raise ValueError(
            f"include has {sizes.max()} labels for row {sizes.argmax()}, but there are "
            f"only k={k} slots. Include fewer, or raise k."
        )
    listed = listed._replace(values=float(k) - listed.ranks())
    included = listed.as_matrix(known.size or 0)
    return included[np.zeros(n_rows, np.intp)] if indptr is None else included
