"""Ranking a `y_score` matrix, which may hold scores or a 0/1 prediction."""

import numpy as np
from scipy import sparse

from .._core.ranking import Ranking, rank
from .._execution.blocks import split_matrix
from .._execution.out_of_core import has_sparse_rows
from .._inputs.checks import as_lazy_matrix, as_matrix, canonical_csr, check_floats
from .._inputs.label_matrix import check_label_matrix
from .._inputs.masks import without_mask
from .._inputs.target import Target
from .._utils.types import Matrix
from .._utils.warn import warn_caller

# This many rows that each hold every column number once are no coincidence.
_ROWS_TO_INSPECT = 20


def as_score_matrix(y_score: object) -> Matrix:
    """Validate the container. A masked cell is never chosen."""
    if isinstance(y_score, np.ma.MaskedArray) and y_score.dtype.kind in "biu":
        is_prediction = np.isin(y_score.compressed(), [0, 1]).all()
        y_score = y_score.filled(0) if is_prediction else y_score
    return as_lazy_matrix(without_mask(y_score), "y_score")


def rank_matrix(scores: Matrix, k: int, truth: Target, n_jobs: int | None) -> Ranking:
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
