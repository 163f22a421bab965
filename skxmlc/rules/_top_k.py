"""Top k of the probabilities, optionally re-weighted toward rare labels."""

from dataclasses import replace

import numpy as np

from .._core.decision import linear_rule
from .._core.ranking import Ranking
from .._core.training import Training
from .._inputs.checks import check_number, check_option
from .._inputs.label_matrix import as_row_counts
from .._inputs.named_arrays import check_per_label
from .._utils.types import CSR, Estimator, Memory, Names, PerLabelValues, Seed
from ..metrics import inverse_propensity
from ..probability._adapter.fitter import BaseFitter
from ..probability._cross_fit import hold_out
from ._rule import Rule

_LABEL_WEIGHTS = ("power", "log", "prior", "balanced_accuracy", "propensity")


class TopKClassifier(Rule):
    """Predict the k labels with the largest ``a * eta + b``.

    Without `label_weight` these are the k most probable labels, which is optimal for
    precision@k and DCG@k. `score` is precision@k.

    Parameters
    ----------
    {leading_parameters}
    label_weight : str, dict or array-like of shape (n_labels,), default=None
        Favours some labels. With pi a label's training frequency, rank by:

        - "power": ``eta * pi ** -power``;
        - "log": ``eta * -ln(pi)``;
        - "prior": ``eta / pi``, optimal for macro recall;
        - "balanced_accuracy": ``eta / pi - (1 - eta) / (1 - pi)``, optimal for macro
          balanced accuracy;
        - "propensity": eta times :func:`~skxmlc.metrics.inverse_propensity`, optimal
          for propensity-scored precision;
        - an array, in the order of ``classes_``: eta times these non-negative weights.
          Where labels have names, it may be a dict or a pandas Series. A weight of 0 is
          no ban: that label can still fill a row's last slots.
    power : float, default=0.5
        The exponent for ``label_weight="power"``.
    min_proba : float, default=None
        Predict at most k labels, none whose probability is below this. A change needs a
        refit; :func:`~skxmlc.ranked_labels` takes another value for one request.
    {trailing_parameters}
    {order}

    Attributes
    ----------
    {attributes}

    See Also
    --------
    NDCGOptimalClassifier : The optimal rule for NDCG@k.
    FrankWolfeMacroClassifier : The optimal rule for macro-F1 and its kin.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skxmlc import TopKClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> X, Y = make_long_tail_classification(random_state=0)
    >>> model = TopKClassifier(LogisticRegression(), k=3).fit(X, Y)
    >>> model.predict(X[:4]).sum(axis=1)
    array([3, 3, 3, 3])
    """

    # Its probabilities are those of its base, which is asked in turn.
    _offers_held_out = True

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        k: int = 1,
        label_weight: str | PerLabelValues | None = None,
        power: float = 0.5,
        min_proba: float | None = None,
        base_mode: str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        label_names: Names = None,
        memory: Memory = None,
        order: str = "rule",
    ) -> None:
        self.estimator = estimator
        self.k = k
        self.label_weight = label_weight
        self.power = power
        self.min_proba = min_proba
        self.base_mode = base_mode
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_names = label_names
        self.memory = memory
        self._set_added("order", order, "rule")

    def _fit(self, fitter: BaseFitter, data: Training) -> None:
        self._order, self._min_proba = self._read_order(), None
        if self.min_proba is not None:
            self._min_proba = check_number(self.min_proba, "min_proba", 0, 1)
            self._refuse_abstaining_on_classes("min_proba")
        self._coef = self._read_label_weight(data)
        if (handover := self._handover) and handover.splitter:
            self.base_, held_out = hold_out(fitter, data, handover.splitter, refit=True)
            handover.held_out = replace(held_out, blocks=held_out.blocks.kept())
        else:
            self.base_ = self._fit_base(fitter, data)

    def _read_label_weight(self, data: Training) -> np.ndarray | None:
        given, power = self.label_weight, check_number(self.power, "power", 0)
        if given is None:
            return None
        if not isinstance(given, str):
            a = check_per_label(given, "label_weight", data.target.axis, rare=False)
            return linear_rule(a)
        if check_option(given, "label_weight", _LABEL_WEIGHTS) == "propensity":
            y, weight = replace(data.target, form="sparse"), as_row_counts(data.weight)
            return linear_rule(inverse_propensity(y, sample_weight=weight))
        return reweighting(given, power, self.priors_)

    def _score_hits(self, hits: Ranking, Y: CSR, weight: np.ndarray) -> float:
        return np.average(hits.row_sums() / self._k, weights=weight)


def reweighting(name: str | None, power: float, pi: np.ndarray) -> np.ndarray | None:
    """Return the linear rule of a `label_weight` that needs only the priors."""
    match name:
        case "power":
            if -power * np.log(pi.min()) > np.log(np.finfo(float).max):
                raise ValueError(f"power={power} overflows. Typical values are 0 to 1.")
            return linear_rule(pi**-power)
        case "log":
            return linear_rule(-np.log(pi))
        case "prior":
            return linear_rule(1 / pi)
        case "balanced_accuracy":
            return linear_rule(1 / pi + 1 / (1 - pi), -1 / (1 - pi))
    return None
