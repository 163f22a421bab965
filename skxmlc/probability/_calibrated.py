"""Calibration for label matrices, as a scikit-learn classifier."""

from typing import ClassVar

from scipy import sparse
from sklearn.utils.metaestimators import available_if

from .._core.decision import most_frequent
from .._core.training import Training
from .._utils.docs import documented_like
from .._utils.rows import stack_rows
from .._utils.sparse import configured
from .._utils.types import CSR, CV, Estimator, Memory, Names, Predicted, Samples, Seed
from ._adapter.fitter import BaseFitter
from ._adapter.inspection import has_candidates
from ._calibration import fit_calibrator
from ._cross_fit import hold_out
from ._wrapper import Wrapper


def _base_gives_candidates(self: "CalibratedMultilabelClassifier") -> bool:
    if hasattr(self, "base_"):
        return self.base_.gives_candidates
    return has_candidates(self._get_estimator())


class CalibratedMultilabelClassifier(Wrapper):
    """Calibrate by ``logit(eta) = curve(map(score) + row term) + label term``.

    The map is increasing, and is learnt from the order of the base's scores. Their
    scale therefore does not matter: squeezed or stretched scores calibrate alike.

    Most labels have too few rows for a calibration of their own. So all labels share
    four increasing curves, spread from the rarest label to the commonest, and each
    blends the two nearest to its log frequency. A label's own term is shrunk toward 0.
    The row term is linear in the logarithms of the sum and the maximum of the row's
    mapped probabilities, because labels often compete. All are fitted on rows that the
    base was not trained on.

    The order of a row's labels may change, which often raises precision@k. Of sparse
    probabilities, the stored entries are calibrated and no others are added. Margins
    beyond about 1e5 are not told apart.

    .. warning::
       With a frozen or precomputed base, every row given to `fit` is used to calibrate.
       They must be rows that the base was **not trained on**.

    Parameters
    ----------
    estimator : classifier, default=None
        Any base that :class:`~skxmlc.TopKClassifier` takes, or one that has only
        ``decision_function``, such as ``LinearSVC``. None is
        :class:`~skxmlc.LabelTreeClassifier`.
    {cross_fitting}
    {trailing_parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.svm import LinearSVC
    >>> from skxmlc import CalibratedMultilabelClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> X, Y = make_long_tail_classification(n_labels=20, random_state=0)
    >>> model = CalibratedMultilabelClassifier(LinearSVC(), random_state=0).fit(X, Y)
    >>> proba = model.predict_proba(X)
    >>> bool(abs(proba.mean() - Y.mean()) < 0.01)
    True
    """

    _base_methods: ClassVar = ("predict_proba", "decision_function")

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        cv: CV = 3,
        refit: bool = True,
        base_mode: str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        label_names: Names = None,
        memory: Memory = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.refit = refit
        self.base_mode = base_mode
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_names = label_names
        self.memory = memory

    def _fit(self, fitter: BaseFitter, data: Training) -> None:
        self.base_, held_out = hold_out(fitter, data, self.cv, self.refit)
        held_out = held_out.masked(data)
        self._calibrator = fit_calibrator(held_out, self._multiclass, self.n_jobs)[0]

    # Stated again, since `predict_candidates` below does not change it.
    _candidates = Wrapper._candidates

    @available_if(_base_gives_candidates)
    @documented_like(Wrapper.predict_proba)
    def predict_candidates(self, X: Samples) -> CSR:
        """Calibrate the candidates of a base that has them, as the label tree does.

        Returns
        -------
        proba : sparse matrix of shape (n_samples, n_labels)
            CSR, whatever y was.
        """
        blocks = self._map_blocks(self._marginals, X)
        return configured(sparse.csr_array(stack_rows(blocks)))

    @documented_like(Wrapper.predict_proba)
    def predict(self, X: Samples) -> Predicted:
        """Predict the labels whose probability is above one half, or the best class.

        A row of sparse probabilities with no candidate gets the most frequent class.
        For k labels per row, wrap this in a rule such as `TopKClassifier`.

        {likely}
        """
        return configured(stack_rows(self._map_blocks(self._predict_block, X)))

    def _predict_block(self, X: Samples) -> Predicted:
        return self._predict_likely(self._marginals(X), most_frequent(self.priors_, 1))
