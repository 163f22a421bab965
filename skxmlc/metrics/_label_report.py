"""A table with a line for each label."""

from .._utils.docs import documented_like
from .._utils.types import Labels, Names, Weights
from ..objectives import FBeta, Precision, Recall
from ._arguments import Scores, check_choices
from ._classification import label_values
from ._registry import Family
from ._report import training_counts
from ._table import ResultTable


@documented_like(Family)
def label_report_at_k(
    y_true: Labels,
    y_score: Scores,
    *,
    k: int,
    labels: Names = None,
    y_train: Labels | None = None,
    sample_weight: Weights = None,
    n_jobs: int | None = None,
) -> ResultTable:
    """Tabulate how each label fares among the top k.

    Parameters
    ----------
    y_train : tag collections, array-like or sparse matrix, default=None
        If given, the column "train" counts each label's rows in it.

    Returns
    -------
    report : dict
        ``report[column][label]``, which prints as a table and goes into
        ``pandas.DataFrame``. A label is its name, or else its column number. "support"
        counts the rows where it is true, and "predicted" those where it is chosen.

    Examples
    --------
    >>> from skxmlc.metrics import label_report_at_k
    >>> true, ranked = [["bread", "yeast"], ["wine"]], [["bread"], ["bread", "wine"]]
    >>> label_report_at_k(true, ranked, k=2)
           precision  recall      f1  support  predicted  hits
    bread     0.5000  1.0000  0.6667        1          2     1
    wine      1.0000  1.0000  1.0000        1          1     1
    yeast     0.0000  0.0000  0.0000        1          0     0
    """
    choices = check_choices(y_true, y_score, k, sample_weight, n_jobs).select(labels)
    tp, fp, fn, _ = confusion = choices.confusion
    ratios = {"precision": Precision(), "recall": Recall(), "f1": FBeta()}
    table = {name: label_values(confusion, ratio) for name, ratio in ratios.items()}
    for name, rows in {"support": tp + fn, "predicted": tp + fp, "hits": tp}.items():
        table[name] = rows.astype(int) if sample_weight is None else rows
    if y_train is not None:
        counts = training_counts(choices.truth, y_train)
        table["train"] = counts[choices.selected].astype(int)
    names = choices.truth.names_or_numbers[choices.selected].tolist()
    if len(set(names)) < len(names):
        raise ValueError("Two labels have the same name. Give each column its own.")
    return ResultTable(
        (column, dict(zip(names, values.tolist(), strict=True)))
        for column, values in table.items()
    )
