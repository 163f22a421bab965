"""The randomised rule that maximises a macro metric at k."""

from copy import deepcopy
from functools import partial

import numpy as np
from scipy import sparse

from .._core.decision import Decision, is_at_most
from .._core.ranking import Ranking, count_confusion
from .._core.request import Request
from .._core.training import Training
from .._inputs.checks import check_flag, check_option
from .._utils.docs import documented_like
from .._utils.rows import count_rows, stack_rows
from .._utils.sparse import configured, to_dense
from .._utils.types import (
    CSR,
    CV,
    Estimator,
    LabelLists,
    Matrix,
    Memory,
    Names,
    Samples,
    Seed,
)
from ..objectives._combined import MetricLike
from ..objectives._constraints import Constraints, has_constraint
from ..optimize._ascent import Stopping
from ..optimize._bounds import read_constraints
from ..optimize._mixture import RandomStream
from ..optimize._sample import check_smoothing
from ..optimize._utility import Utility
from ..probability._adapter.fitter import BaseFitter
from ..probability._cross_fit import hold_out
from ._guard import tune_or_keep_top_k
from ._rule import Rule
from ._tuning import SAMPLINGS, Policy, Tuner, measure


class FrankWolfeMacroClassifier(Rule):
    """Maximise ``(1 - macro_weight) * precision@k + macro_weight * macro metric``.

    The optimal classifier for a smooth function of the label-wise confusion matrices
    is a random mixture of rules, each the top k of ``a * eta + b``. Frank-Wolfe builds
    it on held-out rows, which the base was not trained on. It starts from plain top-k,
    and each iteration adds the rule that is optimal for the metric's gradient, with the
    weight that a line search finds. `score` is the objective above.

    If calibrating and tuning end clearly below plain top-k of the base's own
    probabilities, `fit` warns and keeps that instead, without calibration. See Notes.

    .. warning::
       With a frozen or precomputed base, every row given to `fit` is held out. They
       must be rows that the base was **not trained on**.

    Parameters
    ----------
    {leading_parameters}
    metric : str, Objective or callable, default="f1"
        "precision", "recall", "f1", "jaccard", "balanced_accuracy", "gmean", "hmean",
        "micro_f1", an object from :mod:`skxmlc.objectives`, or a vectorised function
        ``(tp, fp, fn, tn)`` of rates that sum to 1 for each label. It returns one value
        per label, or one number for all.
    macro_weight : float, default=1.0
        From 0, for precision@k alone, to 1, for the macro metric alone.
    {cross_fitting}
    calibrate : bool, default=True
        Whether to calibrate the base on the held-out rows, as
        :class:`~skxmlc.CalibratedMultilabelClassifier` does. Rules and `predict_proba`
        then use the calibrated probabilities.
    smoothing : float or "auto", default="auto"
        Keeps the mixture from fitting the luck of rare labels. It is a number of rows;
        "auto" is 3, and 0 uses the observed counts. That many rows are added to each
        label's false positives and false negatives. If a label is true in c held-out
        rows, the share ``30 * smoothing / (30 * smoothing + c)`` of its counts is also
        replaced by those expected under eta. Both effects fade as c grows. Without
        `calibrate`, use it only if the base is calibrated.
    budget : {"exact", "at_most"}, default="exact"
        "at_most" leaves a slot empty when no label has a positive gain. With k equal
        to the number of labels, that tunes a threshold for each label.
    sampling : {"hash", "independent", "deterministic"}, default="hash"
        How a row gets its rule. It may be changed after `fit`.

        - "hash": from its likeliest labels and their rounded probabilities, so that
          the prediction does not depend on the batch, its order or `n_jobs`;
        - "independent": a fresh draw for each row and call, which is needed when many
          rows are identical;
        - "deterministic": always the rule that scored best on the held-out rows.
    max_iter : int, default=100
        The most iterations to run. Each adds at most one rule. Where many rows share
        their probabilities, the error may fall only as 1 / `max_iter`. Where a
        constraint binds, a second search takes up to as many.
    tol : float, default=1e-6
        Stop when an iteration gains no more than this.
    {trailing_parameters}
    constraints : list of AtLeast and Exposure, default=None
        What the mixture must meet on the held-out rows, in expectation over its draws;
        see :mod:`skxmlc.objectives`. `fit` fails if it cannot, and refuses a `sampling`
        that would not keep them. A single one needs no list.
    {order}

    Attributes
    ----------
    {attributes}
    mixture_ : Mixture
        The rules' ``a`` and ``b``, and their ``weights``.
    best_rule_ : int
        The rule of the mixture that scored best on the held-out rows.
    objective_history_ : ndarray of shape (n_iter + 1,)
        The smoothed objective on the held-out rows of plain top-k, then that after each
        iteration.
    duality_gap_ : float
        The slope of the objective toward the next rule. It bounds the distance to the
        optimum only for a concave metric whose counts are those expected under eta.
        F1, precision and Jaccard are not concave, and with observed labels the gap
        can be negative: there it is a diagnostic.
    n_iter_ : int
        The number of iterations run, or 0 if plain top-k was kept instead. Where a
        constraint binds, this and the history are of the search within the constraints.
    constraint_values_ : list
        Each constraint's quantity on the held-out rows, without smoothing: a number, or
        for the exposure of single labels an array in their order.

    Notes
    -----
    Gradients are taken after adding 1e-9 to each rate, since some are infinite at 0.
    Reported values add nothing. Without smoothing, a label that is never true in the
    held-out rows cannot be hit there, so the macro metric gives its probability no say.

    With ``budget="exact"`` every slot must be filled. Where any likely label would
    lower the metric, a rule may fill it with one that costs nothing, even one never
    seen in training. Macro precision does so most. ``budget="at_most"`` or a
    `macro_weight` below 1 curbs that.

    Each new rule trusts eta. With a badly calibrated base and ``calibrate=False`` it
    may gain nothing on the held-out rows, and the search then ends at plain top-k.

    `objective_history_` is the metric of the expected counts. Without smoothing, that
    overstates macro precision, which credits a label in full however rarely its rule
    is drawn. Judge the model by `score` on other rows.

    A rule takes 16 bytes per label. A mixture of over 16 MB therefore drops the rules
    that it can spare, at a cost of at most ``min(100 * tol, 1e-4)`` in the objective.

    A fit whose lead over plain top-k could be luck is cross-validated on the held-out
    rows, which takes no further fit of the base. Top-k is kept if it wins there by over
    1% of its objective, and by more than chance explains at the 2% level. With both
    ``calibrate=False`` and ``smoothing=0`` there is no such check.

    The algorithm as published is ``cv=0.25, refit=False, calibrate=False,
    smoothing=0, sampling="independent"``.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skxmlc import FrankWolfeMacroClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> X, Y = make_long_tail_classification(n_labels=20, random_state=0)
    >>> model = FrankWolfeMacroClassifier(LogisticRegression(), k=3, random_state=0)
    >>> history = model.fit(X, Y).objective_history_
    >>> bool(history[-1] > history[0])
    True
    >>> model.inclusion_proba(X[:2]).sum(axis=1)
    array([3., 3.])
    """

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        k: int = 1,
        metric: MetricLike = "f1",
        macro_weight: float = 1.0,
        cv: CV = 3,
        refit: bool = True,
        calibrate: bool = True,
        smoothing: float | str = "auto",
        budget: str = "exact",
        sampling: str = "hash",
        max_iter: int = 100,
        tol: float = 1e-6,
        base_mode: str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        label_names: Names = None,
        memory: Memory = None,
        constraints: Constraints = None,
        order: str = "rule",
    ) -> None:
        self.estimator = estimator
        self.k = k
        self.metric = metric
        self.macro_weight = macro_weight
        self.cv = cv
        self.refit = refit
        self.calibrate = calibrate
        self.smoothing = smoothing
        self.budget = budget
        self.sampling = sampling
        self.max_iter = max_iter
        self.tol = tol
        self.base_mode = base_mode
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_names = label_names
        self.memory = memory
        self._set_added("constraints", constraints, None)
        self._set_added("order", order, "rule")

    def _fit(self, fitter: BaseFitter, data: Training) -> None:
        tuner = self._hold_out(fitter, data)
        (policy,) = tune_or_keep_top_k(tuner, [self.macro_weight]).values()
        self._keep(policy, tuner.unfit_samplings(policy))

    def _hold_out(self, fitter: BaseFitter, data: Training) -> Tuner:
        """Check the parameters, then fit the base."""
        utility = partial(Utility, self.metric, k=self._k, n_labels=len(self.classes_))
        utility(self.macro_weight)
        self._order = self._read_order()
        constraints = self._read_added("constraints", None, has_constraint)
        self._at_most = is_at_most(self.budget)
        if self._at_most:
            self._refuse_abstaining_on_classes("budget='at_most'")
        bounds = read_constraints(constraints, self._labels, self._k)
        calibrate = check_flag(self.calibrate, "calibrate")
        smoothing = check_smoothing(self.smoothing)
        sampling = check_option(self.sampling, "sampling", SAMPLINGS)
        stopping = Stopping.read(self.max_iter, self.tol, self.verbose)
        search = bounds, calibrate, smoothing, sampling, stopping, self.random_state
        self.base_, held_out = hold_out(fitter, data, self.cv, self.refit, calibrate)
        return Tuner(data, held_out.masked(data), self._decision(), utility, *search)

    def _keep(self, policy: Policy, unfit_samplings: tuple[str, ...]) -> None:
        assert policy.solution is not None
        result, self._unfit_samplings = policy.solution.result, unfit_samplings
        self._calibrator, self._seed = policy.calibrator, policy.seed
        # As they are now: `score` must not follow a later `set_params`.
        self._metric, self._macro_weight = deepcopy(self.metric), self.macro_weight
        self._generator = RandomStream(self._seed)
        self.mixture_ = result.mixture
        self.best_rule_ = policy.solution.best_rule
        self.objective_history_ = result.objective_history
        self.duality_gap_ = result.duality_gap
        self.n_iter_ = result.n_iter
        self.constraint_values_ = list(result.constraint_values)
        self._policy()

    def _policy(self, request: Request | None = None) -> Policy:
        if self.sampling in self._unfit_samplings:
            raise ValueError(
                f"sampling={self.sampling!r} gives too many rows the same rule to keep "
                "the constraints, which need a mixture. Use sampling='independent'."
            )
        decision = self._decision(request, self.mixture_.coef)
        draw = self.mixture_.weights, self.best_rule_, self.sampling, self._seed
        return Policy(decision, self._calibrator, *draw)

    def _draw(self, n_rows: int) -> np.ndarray | None:
        sampling = check_option(self.sampling, "sampling", SAMPLINGS)
        return self._generator.random(n_rows) if sampling == "independent" else None

    def _decide(self, proba: Matrix, request: Request) -> Decision:
        return self._policy(request).decide(proba, request.draws)

    @documented_like(Rule.decision_function)
    def inclusion_proba(self, X: Samples, *, exclude: LabelLists = None) -> Matrix:
        """Compute the probability, over the draw of a rule, of predicting each label.

        Returns
        -------
        inclusion : {ndarray, sparse matrix} of shape (n_samples, n_labels)
            The expectation of `predict`, so rows sum to k, or to at most k with
            ``budget="at_most"``. CSR if y was sparse or tags.
        """
        X = self._check_X(X)
        request = Request.read(self._labels, count_rows(X), None, self._k, exclude)
        chances = stack_rows(self.base_._map_blocks(self._inclusion, X, request))
        return configured(chances) if self._sparse_y else to_dense(chances, 0)

    def _inclusion(self, X: Samples, request: Request) -> CSR:
        proba = self._proba(self.base_, X, request)[1]
        total, weights = sparse.csr_array(proba.shape), self._policy().chances
        for r in np.flatnonzero(weights):
            decision = self._decision(request, self.mixture_.coef[r : r + 1])
            chosen = decision.choose(proba).indicator(proba.shape[1], np.int64)
            total = total + weights[r] * chosen
        np.minimum(total.data, 1, out=total.data)
        return total

    def _score_hits(self, hits: Ranking, Y: CSR, weight: np.ndarray) -> float:
        counts, share = count_confusion(hits, Y, weight), self._macro_weight
        precision, macro = measure(counts, self._metric, self._k, len(self.classes_))
        return (1 - share) * precision + share * macro
