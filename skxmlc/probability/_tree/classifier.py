"""The label tree as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from ..._core.exclusion import Exclusion
from ..._core.request import Request
from ..._core.top_k import select
from ..._core.training import Training
from ..._execution.blocks import map_batches
from ..._execution.out_of_core import in_memory
from ..._execution.threads import thread_count
from ..._inputs.checks import check_flag, check_n_jobs, check_number
from ..._kernels.rows import Rows
from ..._utils.docs import documented_like
from ..._utils.feedback import warn_caller
from ..._utils.fitting import atomic_fit
from ..._utils.rows import select_rows, stack_rows
from ..._utils.sparse import configured, normalize_rows, rows_to_csr
from ..._utils.types import CSR, LabelLists, Labels, Samples, Weights
from .._classifier import CandidateClassifier
from .._held_out import HeldOut
from .._shared.columns import narrow, used_columns
from .._shared.repeats import Units, count_pieces, distinct_rows, often_repeated
from .balance import balanced
from .corrections import Corrections, fit_overlap
from .features import JoinedScaling, design_matrix, design_rows, fit_scaling
from .growing import Grower
from .nodes import Problem, node_fitter

# A batch of rows is searched together; its scores or features fill this many cells.
_CELLS_PER_BATCH = 2**22
_MAX_CHILDREN = 2**14
_AUTOMATIC = ("n_candidates", "max_leaf_size")
# Weights or squared row lengths below this are regularised to almost no model.
_TOO_SMALL = 0.01
# Sums of larger weights could overflow.
_HEAVIEST = 1e100
# Beyond this many repeats of the average row, the solver's tolerance falls no further.
_MANY_REPEATS = 100
# Fitting a row takes time in proportion to its features times its labels.
_MAX_PAIRS_PER_ROW = 10**10


def _check_row_sizes(X: CSR, Y: CSR, row_numbers: np.ndarray) -> None:
    n_features, n_labels = np.diff(X.indptr), np.diff(Y.indptr)
    n_pairs = n_features.astype(np.int64) * n_labels
    worst = n_pairs.argmax()
    if n_pairs[worst] > _MAX_PAIRS_PER_ROW:
        raise ValueError(
            f"Row {row_numbers[worst]} has {n_features[worst]:,} features and "
            f"{n_labels[worst]:,} labels, and would take too long to fit. The product "
            f"of the two may be at most {_MAX_PAIRS_PER_ROW:,}. Drop or split the row."
        )


def _warn_if_too_small(unscaled: CSR | None, weight: np.ndarray) -> None:
    if weight.mean() < _TOO_SMALL:
        warn_caller(
            f"The mean of sample_weight is {weight.mean():.2g}. A weight says how "
            "often its row is repeated, so the model sees almost no data and may "
            "ignore the features. Rescale the weights to a mean of 1."
        )
    if unscaled is not None and unscaled.nnz:
        length = linalg.norm(unscaled.data) / np.sqrt(len(weight))
        if length < np.sqrt(_TOO_SMALL):
            warn_caller(
                f"Rows of X have a length of about {length:.2g}, so the model may "
                "ignore them. Use scale=True, or rescale them to a length of 1."
            )


@documented_like(CandidateClassifier)
class LabelTreeClassifier(CandidateClassifier):
    """A probabilistic label tree of linear models, for up to millions of labels.

    Labels with similar rows are clustered into a balanced tree. Each node has a linear
    model of the probability that a row has a label under it, given that it has one
    under the parent. A label's probability is the product along its path. Beam search
    finds each row's likeliest labels, called its candidates, and all other labels get
    probability 0.

    The models minimise the squared hinge loss, which ranks labels better than the
    logistic loss and gives sparser weights. An increasing function, fitted on held-out
    rows, turns their margins into probabilities.

    Parameters
    ----------
    C : float, default=0.35
        The inverse of the strength of regularisation, as in ``LinearSVC``.
    n_candidates : int or "auto", default="auto"
        The most labels per row that get a probability. "auto" is 15 times the mean
        number of labels per training row, but at least 100 and at most 1,000. It may be
        changed after `fit`.
    beam_width : int, default=10
        The number of nodes per row that the search keeps at each depth. It may be
        changed after `fit`.
    n_trees : int, default=1
        The number of differently clustered trees whose probabilities are averaged.
    max_leaf_size : int or "auto", default="auto"
        The most labels under a node of the last level. Larger leaves are more accurate
        and slower. "auto" is 128, except that up to 1,024 labels in all are kept in a
        single node.
    max_children : int, default=32
        The most children of any other node.
    prune : float, default=0.05
        Weights whose absolute value is no larger than this are dropped after fitting.
    scale : bool, default=True
        Whether to bring the features to the scale that `C` and `prune` assume. If most
        values are non-zero, or there are at most 32 columns, outliers are clipped and
        columns standardised. Otherwise rows are scaled to unit length. Before that, a
        column that is over 10 times larger or smaller than the typical one is brought
        to the typical size, and a column that is rarely zero is centred. Where dense
        columns are joined to sparse ones, as embeddings to TF-IDF, each part is scaled
        on its own, and held-out rows decide how much each one counts.
    tol : float, default=0.03
        A node's solver stops when an epoch changes its dual variables by less than this
        share of their sum. The tolerance is tightened when a large `C`, large weights
        or long rows make all steps small, and when rows are repeated.
    max_iter : int, default=100
        The most epochs (passes over its rows) that a node's solver may take.
    random_state : int, RandomState instance or None, default=None
        Seeds the clustering, the held-out rows and the solver.

    Attributes
    ----------
    {seen_in_fit}
    depth_ : int
        The number of models on the path to a label.
    n_weights_ : int
        The number of weights left after pruning, in all trees.
    n_iter_ : int
        The most epochs that any node took.

    Examples
    --------
    >>> from skxmlc import LabelTreeClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> X, Y = make_long_tail_classification(
    ...     2000, 500, 3000, sparse_features=True, sparse_labels=True, random_state=0
    ... )
    >>> tree = LabelTreeClassifier(n_candidates=20, random_state=0).fit(X, Y)
    >>> proba = tree.predict_proba(X[:5])
    >>> proba.shape, proba.nnz
    ((5, 3000), 100)
    """

    _spreads_fit = True

    def __init__(
        self,
        *,
        C: float = 0.35,
        n_candidates: int | str = "auto",
        beam_width: int = 10,
        n_trees: int = 1,
        max_leaf_size: int | str = "auto",
        max_children: int = 32,
        prune: float = 0.05,
        scale: bool = True,
        tol: float = 0.03,
        max_iter: int = 100,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        label_names: Any = None,
    ) -> None:
        self.C = C
        self.n_candidates = n_candidates
        self.beam_width = beam_width
        self.n_trees = n_trees
        self.max_leaf_size = max_leaf_size
        self.max_children = max_children
        self.prune = prune
        self.scale = scale
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_names = label_names

    def _count(self, name: str, *bounds: int) -> Any:
        """Validate an integer parameter. "auto", where that is allowed, gives None."""
        value = getattr(self, name)
        if name in _AUTOMATIC and isinstance(value, str) and value == "auto":
            return None
        return check_number(value, name, *bounds, integer=True)

    def _search_settings(self) -> tuple[int, int | None]:
        check_n_jobs(self.n_jobs)
        return self._count("beam_width", 1), self._count("n_candidates", 1)

    @atomic_fit
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, unjudged: LabelLists = None
    ) -> "LabelTreeClassifier":
        """Build the tree and fit its models.

        A label that no row has gets probability 0.

        Parameters
        ----------
        {features}
        {y}
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights. A weight of 2 is exactly the same as a repeated row, so their
            scale acts like `C`: keep their mean near 1.
        {unjudged}

        {fitted}
        """
        data, units, corrections = self._grow(X, y, sample_weight, unjudged)
        if units and self._handover:
            proba = self._search(data.X, None, 1, units.of_rows(), corrections)
            self._handover.held_out = HeldOut.of_each_row(
                data, self._finished(proba), units.together()
            )
        return self

    def _grow(
        self, X: Any, y: Labels, sample_weight: Weights, unjudged: LabelLists
    ) -> tuple[Training, Units | None, list[list[Corrections]]]:
        """Fit the trees, with their corrections if a wrapper has asked for those."""
        self._search_settings()
        n_threads = thread_count(self.n_jobs)
        n_trees = self._count("n_trees", 1)
        scale = check_flag(self.scale, "scale")
        max_children = self._count("max_children", 2, _MAX_CHILDREN)
        max_leaf_size = self._count("max_leaf_size", 2, _MAX_CHILDREN)
        C = check_number(self.C, "C", 0, strict=True)
        tol = check_number(self.tol, "tol", 0)
        max_iter = self._count("max_iter", 1)
        prune = check_number(self.prune, "prune", 0)
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=n_trees)
        X = self._check_X(in_memory(X), reset=True)
        data = self._read_training(X, y, sample_weight, unjudged=unjudged)
        if data.weight.max() > _HEAVIEST:
            raise ValueError(
                f"sample_weight reaches {data.weight.max():.2g}, which is too large "
                "for a number of repeats of a row. Rescale the weights to a mean of 1."
            )

        X, self._columns = used_columns(data.X, data.weight)
        rows, weight, groups, place = distinct_rows(X, data.outcomes, data.weight)
        units = Units.of(groups, place) if self._is_asked_to_leave_out else None
        X, Y, cells = X[rows], data.target.Y[rows], select_rows(data.unjudged, rows)
        _check_row_sizes(X, Y, rows)
        labels_per_row = np.average(np.diff(Y.indptr), weights=weight)
        self._auto_candidates = int(np.clip(15 * labels_per_row, 100, 1000))
        self._scaling = fit_scaling(X, weight, self.n_features_in_) if scale else None
        if isinstance(self._scaling, JoinedScaling):
            self._scaling = balanced(
                self._scaling, X, Y, C * weight, groups, prune, n_threads
            )
        _warn_if_too_small(None if scale else X, weight)
        X, recurs = design_matrix(X, self._scaling), often_repeated(weight, groups)
        pieces = count_pieces(X, weight, np.diff(Y.indptr))
        rows = np.repeat(np.arange(len(pieces)), pieces)
        if pieces.max() > 1:
            X, Y, groups = X[rows], Y[rows], groups[rows]
            weight, cells = (weight / pieces)[rows], select_rows(cells, rows)
        # Repeated rows determine probabilities more precisely, so solve more precisely.
        tol /= np.sqrt(np.clip(weight.sum() / len(recurs), 1, _MANY_REPEATS))
        rest = weight, np.add.reduceat(X.data**2, X.indptr[:-1]), groups, recurs
        problem = Problem(Rows.of(X), X.shape[1], *rest, C, tol, max_iter, prune)
        if units:
            of_pieces = Units(units.number[rows], units.share[rows], rows)
            overlap = fit_overlap(X, of_pieces.number, C)
            problem = replace(problem, units=of_pieces, overlap=overlap)
        fit_nodes = node_fitter(problem, n_threads, self.verbose)
        grower = Grower(problem, X, Y, cells, fit_nodes, n_threads)
        grown = [*grower.grow(max_children, max_leaf_size, seeds.tolist())]

        self._trees, self._n_averaged = [each.tree for each in grown], n_trees
        self.depth_ = max((len(tree.levels) for tree in self._trees), default=0)
        self.n_iter_ = max((each.n_iter for each in grown), default=0)
        self.n_weights_ = sum(len(at.weights) for t in self._trees for at in t.levels)
        if not all(each.converged for each in grown):
            warn_caller(
                f"Some nodes did not converge in max_iter={max_iter} epochs. Use "
                "scale=True, a smaller C, sample weights with a mean near 1, or a "
                "larger max_iter.",
                ConvergenceWarning,
            )
        return data, units, [each.corrections for each in grown]

    @property
    def _offers_left_out(self) -> bool:
        return True

    def _candidates(self, X: Samples, request: Request | None = None) -> CSR:
        """Search again, with an ever wider beam, where a request leaves too few."""
        X, widening = self._check_X(X, reset=False), 1
        proba = self._search(X)
        while request and request.excluded and len(short := request.short_rows(proba)):
            more = self._search(X[short], request.excluded[short], widening).tocoo()
            entries = more.data, (short[more.row], more.col)
            proba = proba.maximum(type(proba)(entries, shape=proba.shape))
            n_leaves = max(len(t.levels[-1].child_start) for t in self._trees) - 1
            if widening * self.beam_width >= n_leaves:
                break
            widening *= 4
        return self._finished(proba)

    def _finished(self, proba: CSR) -> CSR:
        return configured(normalize_rows(proba)) if self._multiclass else proba

    def _search(
        self,
        X: Any,
        excluded: Exclusion | None = None,
        widening: int = 1,
        units: np.ndarray | None = None,
        corrections: Sequence[list[Corrections]] = (),
    ) -> Any:
        """Return the likeliest labels of validated rows that are not `excluded`.

        Training rows are left out, given their `units` and each tree's `corrections`.
        """
        beam_width, given = self._search_settings()
        beam_width *= widening
        n_candidates = given or self._auto_candidates
        n_rows, n_labels = X.shape[0], len(self.classes_)
        if not self._trees:
            return configured(sparse.csr_array((n_rows, n_labels)))

        def search(batch: Any, barred: Exclusion | None, own: np.ndarray | None) -> Any:
            batch = narrow(batch, self._columns)
            how = design_rows(batch, self._scaling), batch.shape[1] + 1, beam_width
            found = (
                tree.search(*how, n_candidates, barred, own, levels)
                for tree, levels in zip(
                    self._trees, corrections or repeat(()), strict=False
                )
            )
            first, *others = (rows_to_csr(ids, p, n_labels) for ids, p in found)
            if not others:
                return first
            mean = sum(others, first) / self._n_averaged
            k = min(n_candidates, np.diff(mean.indptr).max(initial=1))
            return rows_to_csr(*select(mean, k), n_labels)

        n_scores = max(tree.cells_per_row(beam_width) for tree in self._trees)
        n_filled = 0 if self._scaling is None else self._scaling.n_filled
        # Only in a tree of several nodes do many rows make better use of the cache.
        n_cells = _CELLS_PER_BATCH // (1 if self.depth_ > 1 else 8)
        most_rows = n_cells // max(n_scores, n_filled)
        batches = map_batches(
            (X, excluded, units), search, max(1, most_rows), self.n_jobs
        )
        return batches[0] if len(batches) == 1 else configured(stack_rows(batches))
