"""The Bayes-optimal ranking for NDCG@k, and for instance recall@k."""

from dataclasses import replace

import numpy as np

from .._core.decision import linear_rule
from .._core.exclusion import without_excluded
from .._core.ranking import Ranking
from .._core.training import Training
from .._inputs.checks import check_option
from .._inputs.label_matrix import as_row_counts, label_counts
from .._utils.types import CSR, Estimator, Memory, Names, Seed
from ..metrics._ranking import row_dcg, worth_of_a_hit
from ..probability._adapter.adapter import BaseAdapter
from ..probability._adapter.fitter import BaseFitter
from ._rule import Rule

# A label's mean worth is shrunk toward the overall mean as if by this many more rows.
_SHRINKAGE_ROWS = 5.0


class NDCGOptimalClassifier(Rule):
    """Rank labels by ``Delta_j = E[y_j / IDCG@k(y) | x]``, which maximises NDCG@k.

    A hit is worth more in a row with few true labels, so the most probable labels are
    not always the best ones [1]_. The base is fitted with row weights 1 / IDCG@k(y),
    and then estimates Delta up to a factor that all labels of a row share. A second,
    unweighted fit keeps `predict_proba` marginal, unless all rows weigh the same, as
    they do for NDCG@1. With ``metric="recall"`` the row weights are 1 / (the number of
    true labels), which maximises recall@k averaged over rows in the same way.

    A frozen or precomputed base cannot be refitted. Its eta is multiplied by the mean
    of those weights over each label's rows, which is an approximation.

    Expect a small gain over :class:`TopKClassifier`, and none if labels are
    independent given x. `score` is `metric` at k; a row with no true label scores 0.

    Parameters
    ----------
    {leading_parameters}
    metric : {"ndcg", "recall"}, default="ndcg"
        What to maximise, as a mean over rows. For recall as a mean over labels, see
        ``TopKClassifier(label_weight="prior")``.
    {trailing_parameters}

    Attributes
    ----------
    {attributes}
    weighted_base_ : BaseAdapter
        The base whose output is ranked. It is `base_` where one fit serves both.

    References
    ----------
    .. [1] K. Jasinska and K. Dembczyński, "Bayes optimal prediction for NDCG@k in
       extreme multi-label classification".

    Examples
    --------
    Label 0 is the least probable, but when it is true it is the whole answer:

    >>> from sklearn.dummy import DummyClassifier
    >>> from skxmlc import NDCGOptimalClassifier
    >>> X, Y = [[0]] * 10, [[1, 0, 0]] * 4 + [[0, 1, 1]] * 6
    >>> model = NDCGOptimalClassifier(DummyClassifier(), k=2).fit(X, Y)
    >>> model.predict_proba([[0]])
    array([[0.4, 0.6, 0.6]])
    >>> model.decision_function([[0]]).round(3)
    array([[0.521, 0.479, 0.479]])
    >>> model.set_params(k=1, metric="recall").fit(X, Y).predict([[0]])
    array([[1, 0, 0]])
    """

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        k: int = 1,
        metric: str = "ndcg",
        base_mode: str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        label_names: Names = None,
        memory: Memory = None,
    ) -> None:
        self.estimator = estimator
        self.k = k
        self.metric = metric
        self.base_mode = base_mode
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_names = label_names
        self.memory = memory

    def _fit(self, fitter: BaseFitter, data: Training) -> None:
        self._metric = check_option(self.metric, "metric", ["ndcg", "recall"])
        Y, weight = without_excluded(data.target.Y, data.excluded), data.weight
        worth = worth_of_a_hit(Y, self._k, self._metric)
        self.base_ = self.weighted_base_ = self._fit_base(fitter, data)
        self._coef = None
        if np.ptp(worth[weight > 0]) == 0:
            return
        if fitter.is_prefit:
            weight = as_row_counts(weight)
            totals, counts = label_counts(Y, weight * worth), label_counts(Y, weight)
            prior = _SHRINKAGE_ROWS * totals.sum() / counts.sum()
            self._coef = linear_rule((totals + prior) / (counts + _SHRINKAGE_ROWS))
        else:
            # A mean of 1 leaves the strength of the base's regularisation as it was.
            scaled = weight * worth / np.average(worth, weights=weight)
            self.weighted_base_ = fitter.fit(replace(data, weight=scaled))

    def _ranked_base(self) -> BaseAdapter:
        return self.weighted_base_

    def _score_hits(self, hits: Ranking, Y: CSR, weight: np.ndarray) -> float:
        gains = hits.row_sums() if self._metric == "recall" else row_dcg(hits)
        worth = worth_of_a_hit(Y, self._k, self._metric)
        return np.average(gains * worth, weights=weight)
