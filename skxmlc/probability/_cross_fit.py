"""Getting held-out probabilities from any base."""

from copy import copy, deepcopy
from dataclasses import replace

import numpy as np

from .._core.block import Block
from .._core.training import Training
from .._execution.dask_tasks import cluster_size, spread
from .._inputs.checks import check_flag
from .._inputs.label_matrix import as_row_counts
from .._utils.memory import repeatable
from .._utils.rows import select_rows, stack_rows
from .._utils.types import CV, Matrix
from ._adapter.adapter import BaseAdapter
from ._adapter.fitter import BaseFitter
from ._adapter.inspection import input_tags, uses_global_generator
from ._held_out import (
    COUNTING_FOLDS,
    LEAVE_ONE_OUT,
    Folds,
    HeldOut,
    Split,
    cannot_leave_out,
    check_splitter,
    is_leave_one_out,
)

# The base to keep, and probabilities of rows from a base that was not trained on them.
CrossFit = tuple[BaseAdapter, HeldOut]


def hold_out(
    fitter: BaseFitter, data: Training, cv: CV, refit: bool, calibrate: bool = True
) -> CrossFit:
    """Return the base to keep, and out-of-sample probabilities to tune on."""
    refit = check_flag(refit, "refit")
    seed = repeatable(fitter.random_state, fitter.memory)
    is_grouped = data.groups is not None and not fitter.is_prefit
    splitter = check_splitter(cv, is_grouped, seed)
    held_out = None
    if fitter.is_prefit:
        base, held_out = _use_all_rows(fitter, data, calibrate)
    elif is_leave_one_out(splitter):
        if not refit:
            raise cannot_leave_out("refit=False keeps the base of a split")
        base, held_out = leave_each_out(fitter, data)
    elif refit and fitter.offers_held_out(data, splitter):
        # A copy, so that a RandomState in it is left alike with and without memory.
        base, held_out = fitter.fit_held_out(data, deepcopy(splitter))
    if held_out is None:
        base, held_out = _cross_fit(fitter, Folds.cut(splitter, data), refit)
    return base, replace(held_out, blocks=held_out.blocks.threaded(fitter.n_jobs))


def check_can_leave_out(fitter: BaseFitter, data: Training) -> None:
    """Refuse, before any fit, what `leave_each_out` cannot do."""
    if not fitter.offers_held_out(data, LEAVE_ONE_OUT):
        raise cannot_leave_out(
            f"this {type(fitter.classifier).__name__} cannot leave a row out of a "
            "finished fit. The label tree, the neighbours and stacks of them can, if "
            "they are fitted on all labels at once and give their own probabilities"
        )


def leave_each_out(fitter: BaseFitter, data: Training) -> CrossFit:
    """Fit the base once, and get what it would say of each row without that row."""
    check_can_leave_out(fitter, data)
    base, held_out = fitter.fit_held_out(data, LEAVE_ONE_OUT)
    if held_out is None:
        raise cannot_leave_out("the base's fit replaces the rows or the labels")
    return base, held_out


def _use_all_rows(fitter: BaseFitter, data: Training, calibrate: bool) -> CrossFit:
    Y, weight = data.target.Y, as_row_counts(data.weight)
    base, whole = fitter.fit(data), Block.of(data.X, Y, weight, COUNTING_FOLDS)
    priors = np.empty((0, Y.shape[1]))  # Only a calibrator looks at them.
    if calibrate:
        priors = data.priors_without_each(whole.fold, COUNTING_FOLDS)
    blocks = whole.split().map(_with_probabilities, base, fitter.n_jobs)
    blocks = blocks if base.is_precomputed else blocks.kept()
    return base, HeldOut(blocks, priors, data.priors())


def _with_probabilities(block: Block, base: BaseAdapter, n_jobs: int | None) -> Block:
    return block._replace(matrix=base.predict_proba(block.matrix, n_jobs))


def _cross_fit(fitter: BaseFitter, folds: Folds, refit: bool) -> CrossFit:
    n_splits, n_workers = len(folds.splits), cluster_size()
    if not refit and n_splits > 1:
        raise ValueError(
            f"refit=False keeps the base of a single split, but cv gives "
            f"{n_splits}. Use a float such as cv=0.25, or refit=True."
        )
    # A last job, without a split, fits all rows.
    jobs = [*folds.splits, None] if refit else folds.splits
    shared = folds.data, fitter, refit
    one_by_one = n_workers > len(jobs) and fitter.can_spread(folds.data)
    if n_workers and not one_by_one:
        exclusive = uses_global_generator(fitter.estimator)
        done = spread(_fit_split, jobs, *shared, exclusive=exclusive)
    else:
        done = [_fit_split(job, *shared) for job in jobs]
    proba, bases, failed = zip(*done, strict=True)
    fitter.note_failures(np.concatenate(failed), folds.data.target)
    return bases[-1], folds.held_out(stack_rows(list(proba[:n_splits])), refit)


def _fit_split(
    split: Split | None, data: Training, fitter: BaseFitter, refit: bool
) -> tuple[Matrix | None, BaseAdapter | None, np.ndarray]:
    """Return the held-out probabilities, the base if it is kept, and its failures."""
    fitter = copy(fitter)  # Tasks that run at once share no changing state.
    if split is None:
        return None, (base := fitter.fit(data)), base.failed
    return fitter.cached(_predict_held_out, data, split, refit)


def _predict_held_out(
    fitter: BaseFitter, data: Training, split: Split, refit: bool
) -> tuple[Matrix, BaseAdapter | None, np.ndarray]:
    train, held_out = split
    fold, X_held_out = data.take(train), select_rows(data.X, held_out)
    if (tags := input_tags(fitter.estimator)) and tags.pairwise:
        # The columns of a kernel matrix are training rows too.
        fold, X_held_out = replace(fold, X=fold.X[:, train]), X_held_out[:, train]
    base = fitter.fit(fold)
    proba = base.predict_proba(X_held_out, fitter.n_jobs)
    return proba, None if refit else base, base.failed
