"""Metrics of the k best-scored labels of each row, and scorers built on them."""

from ..persistence import claim_functions
from ._classification import (
    balanced_accuracy_at_k,
    f1_at_k,
    fbeta_at_k,
    gmean_at_k,
    hmean_at_k,
    jaccard_at_k,
    precision_at_k,
    recall_at_k,
)
from ._compare import compare_at_k
from ._counts import (
    catalog_coverage_at_k,
    confusion_at_k,
    gini_at_k,
    hamming_score_at_k,
    label_coverage_at_k,
)
from ._label_report import label_report_at_k
from ._propensity import (
    inverse_propensity,
    ps_dcg_at_k,
    ps_ndcg_at_k,
    ps_precision_at_k,
    ps_recall_at_k,
)
from ._ranking import (
    average_precision_at_k,
    dcg_at_k,
    hit_rate_at_k,
    ndcg_at_k,
    r_precision_at_k,
    reciprocal_rank_at_k,
    row_weights,
)
from ._report import Report, report_at_k
from ._running import RunningReport
from ._scorer import get_scorer, get_scorer_names

__all__ = [
    "Report",
    "RunningReport",
    "average_precision_at_k",
    "balanced_accuracy_at_k",
    "catalog_coverage_at_k",
    "compare_at_k",
    "confusion_at_k",
    "dcg_at_k",
    "f1_at_k",
    "fbeta_at_k",
    "get_scorer",
    "get_scorer_names",
    "gini_at_k",
    "gmean_at_k",
    "hamming_score_at_k",
    "hit_rate_at_k",
    "hmean_at_k",
    "inverse_propensity",
    "jaccard_at_k",
    "label_coverage_at_k",
    "label_report_at_k",
    "ndcg_at_k",
    "precision_at_k",
    "ps_dcg_at_k",
    "ps_ndcg_at_k",
    "ps_precision_at_k",
    "ps_recall_at_k",
    "r_precision_at_k",
    "recall_at_k",
    "reciprocal_rank_at_k",
    "report_at_k",
    "row_weights",
]

# make_scorer keeps the function, so a saved search names it.
claim_functions(globals())
