"""What a hit is worth in each row, for metrics that divide by the row's best score."""

import numpy as np

from .._inputs.checks import check_k, check_number, check_option
from .._inputs.target import Target
from .._utils.types import CSR, Labels
from ._ranking import ideal_dcg


def row_weights(y: Labels, *, k: int, metric: str = "ndcg") -> np.ndarray:
    """Compute the row weights under which a model learns the best ranking for NDCG@k.

    Multiply each row's loss by its weight. A loss that estimates probabilities, such as
    binary cross-entropy, then estimates ``Delta_j = E[y_j / IDCG@k(y) | x]``, up to a
    factor that all labels of a row share. :class:`~skxmlc.NDCGOptimalClassifier` fits
    its base in this way. The outputs are then scores to rank by, not probabilities.

    Parameters
    ----------
    y : tag collections, 0/1 matrix or array-like of shape (n_samples,)
        Training labels, in any form that the metrics take as `y_true`.
    k : int
        The budget of labels per row. The weights for recall do not depend on it.
    metric : {"ndcg", "recall"}, default="ndcg"
        What to maximise, as a mean over rows.

    Returns
    -------
    weights : ndarray of shape (n_samples,)
        1 / IDCG@k(y), or 1 / (the number of true labels) for recall, and 1 for a row
        with no true label. Each depends on its own row alone, so they can be computed
        batch by batch. Divide by their mean to keep the scale of the loss.

    Examples
    --------
    >>> from skxmlc.metrics import row_weights
    >>> row_weights([[1, 0, 0], [0, 1, 1], [1, 1, 1]], k=2).round(3)
    array([1.   , 0.613, 0.613])
    >>> row_weights([["bread"], ["bread", "yeast"]], k=2, metric="recall")
    array([1. , 0.5])
    """
    check_option(metric, "metric", ["ndcg", "recall"])
    k, target = check_number(k, "k", 1, integer=True), Target.read(y)
    if target.is_matrix:
        check_k(k, target.n_labels)
    return worth_of_a_hit(target.Y, k, metric)


def worth_of_a_hit(Y: CSR, k: int, metric: str) -> np.ndarray:
    """Return each row's weight. An empty row has no hit, so any constant serves."""
    n_true = np.maximum(np.diff(Y.indptr), 1)
    return 1 / (n_true if metric == "recall" else ideal_dcg(n_true, k))
