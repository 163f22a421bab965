"""From the arguments that all metrics take to each row's chosen labels."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from .._core.ranking import Ranking, find_hits, rank
from .._execution.blocks import split_matrix
from .._execution.out_of_core import has_sparse_rows
from .._inputs.axis import LabelAxis, as_names, column_names, find_names, joined_names
from .._inputs.checks import (
    as_lazy_matrix,
    as_matrix,
    canonical_csr,
    check_column_numbers,
    check_floats,
    check_k,
    check_n_jobs,
    check_number,
    check_option,
    check_sample_weight,
)
from .._inputs.label_matrix import check_label_matrix
from .._inputs.plain import without_mask
from .._inputs.tables import check_row_order, check_scores
from .._inputs.tags import as_tags_or_matrix, number_tags, ranked_tags
from .._inputs.target import Target
from .._utils.feedback import warn_caller
from .._utils.types import Labels, Matrix, MatrixLike, Weights
from ._choices import Choices

# This many rows that each hold every column number once are no coincidence.
_ROWS_TO_INSPECT = 20

Scores: TypeAlias = MatrixLike | Sequence[Sequence[Hashable]]

GAINS = "linear", "exponential"
# In fewer rows, the true and the listed tags may well have none in common.
_ROWS_THAT_SHARE_A_TAG = 20


def _rank_matrix(scores: Matrix, k: int, truth: Target, n_jobs: int | None) -> Ranking:
    """Return each row's best labels. Of a 0/1 prediction, only the ones can be."""
    blocks = split_matrix(scores)
    if scores.dtype.kind != "f" and all(blocks.gather(_is_0_or_1, n_jobs)):
        return Ranking.stack(blocks.gather(_rank_ones, k, n_jobs))
    ranking = Ranking.stack(blocks.gather(_rank, k, n_jobs))
    _warn_of_column_numbers(scores)

    # Floats are read again only if it matters: if only zeros and ones were chosen.
    is_one = ranking.values == 1
    if is_one.all() or not (is_one | (ranking.values == 0)).all():
        return ranking
    if not all(blocks.gather(_is_0_or_1, n_jobs)):
        return ranking
    # `predict` answers in the type of y, so beside true floats this is a prediction.
    if truth.dtype.kind == "f":
        return ranking.kept(is_one)
    warn_caller(
        "y_score holds only 0.0 and 1.0, which are read as scores, so zeros fill the "
        f"rows that have fewer than k={k} ones. If it is a prediction, pass "
        "y_score.astype(bool)."
    )
    return ranking


def _is_0_or_1(scores: Matrix, n_jobs: int | None) -> bool:
    values = as_matrix(without_mask(scores), "y_score")
    if sparse.issparse(values):
        values = canonical_csr(values, "y_score", n_jobs).data
    if values.dtype.kind == "f":
        return bool(((values == 0) | (values == 1)).all())
    return values.min(initial=0) == 0 and values.max(initial=0) <= 1


def _rank_ones(prediction: Matrix, k: int, n_jobs: int | None) -> Ranking:
    return _rank(check_label_matrix(prediction, "y_score", n_jobs), k, n_jobs)


def _rank(scores: Matrix, k: int, n_jobs: int | None) -> Ranking:
    scores = check_floats(without_mask(scores), "y_score", n_jobs)
    return rank(scores, k, check_as="y_score", n_jobs=n_jobs)


def _warn_of_column_numbers(scores: Matrix) -> None:
    """Warn if each row is an order of the columns, as ``argsort`` gives."""
    n_labels = scores.shape[1]
    if has_sparse_rows(scores) or n_labels < 3:
        return
    # Counting from 1 is suspect too, if there are too many labels for grades.
    for n_rows in 1, _ROWS_TO_INSPECT:
        rows = np.asarray(scores[:n_rows])
        first = rows[0].min()
        if first != 0 and not (first == 1 and n_labels > 5):
            return
        if rows[0].max() != first + n_labels - 1 or (np.diff(np.sort(rows)) != 1).any():
            return
    warn_caller(
        "The rows of y_score look like rankings: each holds every column number once, "
        "as argsort gives. They are read as scores, where a larger number is better. "
        "Pass the scores themselves."
    )


def check_choices(
    y_true: Labels | Target,
    y_score: Scores | Ranking,
    k: int,
    sample_weight: Weights,
    n_jobs: int | None,
    gain: str | None = None,
) -> Choices:
    """Validate, match the two sides' labels, and rank."""
    check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    hits, k, truth = read_hits(read_gains(y_true, gain), y_score, k, n_jobs)
    require_labels(truth.n_labels)
    return Choices(hits, k, truth, check_sample_weight(sample_weight, truth.Y.shape[0]))


def read_gains(y_true: Labels | Target, gain: str | None) -> Labels | Target:
    """Read a matrix of grades as true labels whose stored values are their gains."""
    if gain is None:
        return y_true
    is_linear = check_option(gain, "gain", GAINS) == "linear"
    if len(getattr(as_tags_or_matrix(y_true), "shape", ())) != 2:
        return y_true  # Tags, classes, or what a scorer has read already.
    gains = sparse.csr_array(check_floats(y_true, "y_true")).astype(np.float64)
    gains.eliminate_zeros()
    most = 1e300 if is_linear else 990
    if len(wrong := gains.data[~((gains.data > 0) & (gains.data <= most))]):
        raise ValueError(
            f"With gain={gain!r}, y_true must hold grades from 0 to {most:g}, but "
            f"contains {wrong[0]}. Give an irrelevant label the grade 0."
        )
    gains.data = gains.data if is_linear else np.exp2(gains.data) - 1
    return Target(gains, "sparse", column_names(y_true))


def read_hits(
    y_true: Labels | Target, y_score: Scores | Ranking, k: int, n_jobs: int | None
) -> tuple[Ranking, int, Target]:
    """Return the hits, the budget and the truth of some rows, which may have no tag.

    A scorer has matched and ranked already, and passes a Target and a Ranking.
    """
    check_n_jobs(n_jobs)
    k = check_number(k, "k", 1, integer=True)
    check_scores(y_score, "y_score")
    truth, columns = Target.read(y_true, "y_true", n_jobs), None
    if isinstance(y_score, Ranking):
        ranking = y_score
    elif (rows := ranked_tags(y_score, truth.form == "tags")) is not None:
        ranking, names = _read_lists(rows, truth)
        ranking = ranking.distinct().first(k)
        truth, columns = _beside_lists(truth, names)
    else:
        # A masked cell is never chosen. In a 0/1 prediction, that makes it a zero.
        if isinstance(y_score, np.ma.MaskedArray) and y_score.dtype.kind in "biu":
            is_prediction = np.isin(y_score.compressed(), [0, 1]).all()
            y_score = y_score.filled(0) if is_prediction else y_score
        scores = as_lazy_matrix(without_mask(y_score), "y_score")
        truth, columns = beside_matrix(truth, y_score, scores.shape, "y_score")
        ranking = _rank_matrix(scores, check_k(k, scores.shape[1]), truth, n_jobs)

    if columns is not None:
        ranking = ranking._replace(labels=columns[ranking.labels])
    return find_hits(ranking, truth.Y, n_jobs), k, truth


def require_labels(n_labels: int) -> None:
    """Refuse to evaluate lists that are all empty."""
    if n_labels == 0:
        raise ValueError("Neither y_true nor y_score has a tag. Pass at least one.")


def beside_matrix(
    truth: Target, scores: object, shape: tuple[int, int], name: str
) -> tuple[Target, np.ndarray | None]:
    """Do what `Target.aligned` does for a matrix or frame, and check its shape."""
    names = column_names(scores)
    truth, columns = truth.aligned(LabelAxis(shape[1], names), "y_true")
    if columns is None:
        truth = truth.by_position("y_true", shape[1])
    n_rows, n_labels = truth.Y.shape
    if n_rows != shape[0] or (columns is None and n_labels != shape[1]):
        raise ValueError(
            f"y_true has shape {truth.Y.shape}, but {name} has shape {shape}. Pass the "
            f"same {'rows' if n_rows != shape[0] else 'labels'}, in the same order."
        )
    return replace(truth, names=names) if truth.names is None else truth, columns


def _read_lists(
    rows: list[list[Hashable]], truth: Target
) -> tuple[Ranking, np.ndarray]:
    """Return each row's tags as numbers, and the tags' names.

    The id -1 is dropped, unless it comes before another id, or may be a true label.
    """
    labels, indptr, ids = number_tags(rows, "y_score")
    ranking = Ranking(labels, labels, indptr)
    if ids.dtype.kind != "i" or -1 not in ids:
        return ranking, ids
    is_filled = ids[ranking.labels] != -1
    kept = ranking.kept(is_filled)
    is_repeated = np.diff(ranking.indptr - kept.indptr).max() > 1
    is_true = truth.names is not None and -1 in truth.names.tolist()
    moves_up = (kept.ranks() < ranking.ranks()[is_filled]).any()
    if moves_up or (is_true and not is_repeated):
        return ranking, ids
    warn_caller(
        "Rows of y_score end in -1, which is read as an empty slot. To say so, pass "
        "[[i for i in row if i != -1] for row in y_score]. If -1 is a label, name the "
        "labels on both sides by strings."
    )
    labels = kept.labels - (ids[kept.labels] > -1)
    return kept._replace(labels=labels), ids[ids != -1]


def _beside_lists(truth: Target, names: np.ndarray) -> tuple[Target, np.ndarray]:
    """Return the truth with a column for each listed tag, and which column that is."""
    is_text = any(isinstance(name, str) for name in names[:1])
    is_apart = len(names) > 0 and not truth.shares(names)
    is_unnamed = truth.names is None and len(names) > 0
    if truth.is_matrix and not is_text and (is_apart or is_unnamed):
        # ranked_labels gives column numbers for a model without names.
        return truth, check_column_numbers(names, "y_score", truth.n_labels)
    if is_unnamed:
        raise ValueError(
            "y_score holds tags, but the columns of y_true have no names. Pass the "
            "true labels as tags too, or as a DataFrame."
        )
    joined = joined_names(truth.names_or_numbers, names)
    if not truth.is_matrix:
        truth = replace(truth, form="tags")
        try:
            joined = as_names(sorted(joined.tolist()))
        except TypeError:
            raise ValueError(
                f"y_true has tags such as {joined[0]!r}, but y_score has "
                f"{joined[-1]!r}, of another type. Name the labels alike on both sides."
            ) from None
    if is_apart and truth.Y.nnz and truth.Y.shape[0] >= _ROWS_THAT_SHARE_A_TAG:
        replace(truth, form="tags").warn_if_unknown(names, "y_true")
    return truth.in_columns(joined), find_names(names, joined)
