"""The ways to fit a classifier on m labels: per label, natively, or on classes."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain
from sklearn.utils.parallel import Parallel, delayed

from ..._core.training import Training
from ..._execution.dask_tasks import cluster_size, spread
from ..._execution.threads import is_confined
from ..._inputs.axis import find_names
from ..._inputs.label_matrix import label_counts
from ..._inputs.model_output import class_probabilities
from ..._utils.feedback import warn_caller
from ..._utils.pipelines import unwrap
from ..._utils.rows import select_rows
from ..._utils.types import Estimator, Splitter
from .._contract import Handover, ProbabilityModel, overridden
from .._held_out import HeldOut
from .inspection import (
    final_classifier,
    has_binary_loss,
    is_multilabel_net,
    takes_sparse_labels,
    uses_global_generator,
)
from .labels import give_label_names
from .metadata import (
    fit_classifier,
    in_columns_of,
    label_columns,
    map_validation_labels,
)

# A base that splits its rows, to calibrate or to stop early, fails on a label with
# fewer positive or negative rows than it has folds. These are the counts up to which a
# failure is blamed on the label, in the order in which a native base gives labels up.
_RARE_COUNTS = (1, 2, 4, 9)


class Fitted(NamedTuple):
    """Fitted models, the label behind each column of their output, and the failures."""

    estimators: list[Estimator]
    columns: np.ndarray
    failed: np.ndarray = np.empty(0, np.intp)
    held_out: HeldOut | None = None


def _minority_counts(data: Training) -> np.ndarray:
    """Count each label's rows of its rarer outcome; 0 means that it is constant."""
    present = data.weight > 0
    positives = label_counts(data.target.Y, present * 1.0)
    return np.minimum(positives, data.judged_weight(present * 1.0) - positives)


def _label_type(estimator: Estimator, data: Training) -> DTypeLike:
    """Choose the type of y for a base. A net's loss takes floats only."""
    if data.target.dtype in (np.float32, np.float64):
        return data.target.dtype
    return np.float32 if has_binary_loss(estimator) else np.int64


class _Label(NamedTuple):
    """A column of y, with the rows in which it is true and those left unjudged."""

    number: int
    is_rare: bool
    true: np.ndarray
    unjudged: np.ndarray = np.empty(0, np.intp)


def _fit_batch(batch: list[_Label], estimator: Estimator, data: Training) -> list[Any]:
    """Fit a model for each label. A rare label may give its error instead."""
    dtype, results = _label_type(estimator, data), []
    for label in batch:
        own = map_validation_labels(data, label_columns, label.number, dtype)
        y = np.zeros(len(data), dtype)
        y[label.true] = 1
        if len(label.unjudged):
            rows = np.delete(np.arange(len(y)), label.unjudged)
            own, y = own.take(rows), y[rows]
        try:
            results.append(fit_classifier(clone(estimator), own, y))
        except ValueError as error:
            if not label.is_rare:
                raise
            results.append(error)
    return results


def fit_per_label(
    estimator: Estimator, data: Training, n_jobs: int | None, verbose: int
) -> Fitted:
    """Fit one binary model for each label that is not constant."""
    give_label_names(estimator := clone(estimator), None, data.target.n_labels)
    data = map_validation_labels(data, in_columns_of, data.target)
    minority, outcomes = _minority_counts(data), data.outcomes.tocsc()
    labels, is_rare = np.flatnonzero(minority), minority <= _RARE_COUNTS[-1]
    rows = np.split(outcomes.indices, outcomes.indptr[1:-1])
    n_jobs, n_workers = 1 if is_confined() else n_jobs, cluster_size()
    batches = [
        [_Label(j, is_rare[j], *rows[j :: len(minority)]) for j in batch]
        for batch in np.array_split(labels, 8 * (n_workers or effective_n_jobs(n_jobs)))
        if len(batch)
    ]
    data = replace(data, excluded=None, unjudged=None)
    if n_workers:
        done = spread(_fit_batch, batches, estimator, data)
    else:
        # On threads, fits that share a random generator would only take turns.
        on_threads = getattr(get_active_backend()[0], "uses_threads", False)
        in_turn = is_confined() or (on_threads and uses_global_generator(estimator))
        backend = "sequential" if in_turn else None
        done = Parallel(n_jobs=n_jobs, backend=backend, verbose=verbose)(
            delayed(_fit_batch)(batch, estimator, data) for batch in batches
        )
    results = [result for batch in done for result in batch]
    failed = np.array([isinstance(result, ValueError) for result in results], bool)
    if len(results) and failed.all():
        # A base that is itself at fault fails on a balanced label too, and says why.
        balanced = _Label(labels[0], False, np.arange(1, len(data), 2))
        _fit_batch([balanced], estimator, data)
    models = [result for result in results if not isinstance(result, ValueError)]
    return Fitted(models, labels[~failed], labels[failed])


def _give_up_rare_labels(
    fit: Callable[[np.ndarray], Fitted], counts: np.ndarray, at_least: int
) -> Fitted:
    """Call `fit` on the labels that occur, then on fewer and fewer until it works."""
    errors: list[ValueError] = []
    n_tried = 0
    for too_few in (0, *_RARE_COUNTS):
        labels = np.flatnonzero(counts > too_few)
        if len(labels) < at_least or len(labels) == n_tried:
            continue
        n_tried = len(labels)
        try:
            fitted = fit(labels)
        except ValueError as error:
            errors.append(error)
        else:
            failed = np.flatnonzero((counts > 0) & (counts <= too_few))
            return fitted._replace(failed=failed)
    if errors:
        raise errors[0]
    return Fitted([], np.empty(0, np.intp))


def _fit_columns(estimator: Estimator, data: Training, labels: np.ndarray) -> Fitted:
    estimator, n_labels = clone(estimator), data.target.n_labels
    # A matrix of one column would be read as two classes.
    columns = np.repeat(labels, 2) if len(labels) == 1 else labels
    names = None if data.target.names is None else data.target.names[columns]
    give_label_names(estimator, names, n_labels, is_native=True)
    final = final_classifier(estimator)
    ordered = isinstance(final, ClassifierChain) and np.ndim(final.order) == 1
    if ordered and len(labels) < n_labels and sorted(final.order) == [*range(n_labels)]:
        rank = np.argsort(final.order)
        final.set_params(order=np.argsort(rank[columns], kind="stable"))
    Y = sparse.csr_matrix(data.target.Y[:, columns], dtype=_label_type(estimator, data))
    data = map_validation_labels(data, in_columns_of, data.target)
    data = map_validation_labels(data, label_columns, columns, Y.dtype)
    # Others refuse a sparse y, or, like KNeighborsClassifier, return nonsense.
    keep_sparse = data.target.form != "dense" and isinstance(final, OneVsRestClassifier)
    model = fit_classifier(estimator, data, Y if keep_sparse else Y.toarray())
    return Fitted([model], columns)


def _fit_all(estimator: Estimator, data: Training, splitter: Splitter | None) -> Fitted:
    """Fit a base that takes the labels as they are, also those that no row has."""
    estimator, target = clone(estimator), data.target
    give_label_names(estimator, target.names, target.n_labels, is_native=True)
    is_ours = isinstance(final := final_classifier(estimator), ProbabilityModel)
    # A subclass's predict_proba may count on an array, as a dense y gives it.
    wants_array = is_ours and overridden(final) == "predict_proba"
    if not (target.multiclass or (target.form == "dense" and wants_array)):
        target = replace(target, form="sparse", dtype=np.dtype(np.int64))
    target = replace(target, named_by="label_names")
    handover = Handover(target.as_given(), replace(data, target=target), splitter)
    is_direct = is_ours and final is estimator
    with estimator._receiving(handover) if is_direct else nullcontext():
        fit_classifier(estimator, data, handover.y)
    columns = np.arange(target.n_labels)
    if target.multiclass:  # A subclass without label_names has its rows' classes only.
        columns = find_names(unwrap(estimator).classifier.classes_, target.classes)
    return Fitted([estimator], columns, held_out=handover.held_out)


def _fit_native(estimator: Estimator, data: Training) -> Fitted:
    """Fit one model on the label matrix, less the labels that it cannot take."""
    final = final_classifier(estimator)
    if str(getattr(final, "class_weight", "")).startswith("balanced"):
        warn_caller(
            f"With class_weight={final.class_weight!r}, {type(final).__name__} weighs "
            "a row by the product of its labels' weights, which can ruin the model. "
            "Use base_mode='per_label', which balances each label on its own."
        )
    fit = partial(_fit_columns, estimator, data)
    if is_multilabel_net(estimator):  # Its number of outputs is fixed.
        return fit(np.arange(data.target.n_labels))
    return _give_up_rare_labels(fit, _minority_counts(data), at_least=1)


def _fit_classes(estimator: Estimator, data: Training, classes: np.ndarray) -> Fitted:
    kept = np.isin(data.target.Y.indices, classes)
    rest = data if kept.all() else data.take(np.flatnonzero(kept))
    # XGBoost takes only 0, 1, 2, ...; a class_weight dict needs the classes' own names.
    named = any(
        name.endswith("class_weight") and isinstance(value, dict)
        for name, value in estimator.get_params().items()
    )
    if named:
        # The classifier sorts the names, which label_names need not have done.
        y = rest.target.as_given()
        classes = classes[data.target.classes[classes].argsort()]
    else:
        y = np.searchsorted(classes, rest.target.Y.indices)
        y = y.astype(np.float32) if has_binary_loss(estimator) else y
    give_label_names(estimator := clone(estimator), None, data.target.n_labels)
    model = fit_classifier(estimator, rest, y)
    if rest is not data:  # Raises if the rows left out were at fault, as with a NaN.
        class_probabilities(model, select_rows(data.X, np.flatnonzero(~kept)))
    return Fitted([model], classes)


def fit_at_once(
    estimator: Estimator, data: Training, splitter: Splitter | None
) -> Fitted:
    """Fit one model for all labels or classes, in the way that it takes them."""
    final, takes_all = final_classifier(estimator), takes_sparse_labels(estimator)
    is_ours = isinstance(final, ProbabilityModel) and not final._is_ready_made
    if is_ours or (takes_all and not data.target.multiclass):
        return _fit_all(estimator, data, splitter)
    if not data.target.multiclass:
        return _fit_native(estimator, data)
    # 1-D classes, less those that these rows lack or that the model refuses.
    counts = label_counts(data.target.Y, np.ones(len(data)))
    fit = partial(_fit_classes, estimator, data)
    return _give_up_rare_labels(fit, counts, at_least=1 if takes_all else 2)
