"""Linear models in blocks of `WIDTH` that see the same sparse rows.

A block's weights have shape (n_features, WIDTH), so one look-up of a feature serves
all its models, and they are updated together by vector instructions.
"""

from typing import Any

import numpy as np

from .jit import inlined, kernel
from .rows import Rows
from .simd import WIDTH, bits, full_like, load, prefetch, store, where

_STRIDE = np.uint64(WIDTH)
# Further rounds of `steps_without` change next to nothing.
_N_ROUNDS = 2


@inlined
def _absolute(vector: Any) -> Any:
    return where(vector > 0, vector, 0 - vector)


@inlined
def _pruned(weights: Any, prune: float) -> Any:
    return where(_absolute(weights) > prune, weights, 0)


@inlined
def _dot(X: Rows, row: int, weights: np.ndarray) -> Any:
    total = full_like(load(weights, 0), 0)
    for i in range(X.indptr[row], X.indptr[row + 1]):
        total = total + load(weights, X.indices[i] * _STRIDE) * X.data[i]
    return total


@kernel
def compact_rows(X: Rows, rows: np.ndarray, local_id: np.ndarray, out: tuple) -> int:
    """Copy rows, numbering features as they first appear, and return their count.

    `local_id` is all zeros on entry. `out` gets the values, their features' new
    numbers, and each new number's original one.
    """
    data, indices, features = out
    n_features, n_entries = np.uint32(0), 0
    for row in rows:
        for i in range(X.indptr[row], X.indptr[row + 1]):
            feature = X.indices[i]
            is_new = local_id[feature] == 0
            features[n_features] = feature
            n_features = np.uint32(n_features + is_new)
            local_id[feature] += n_features * is_new
            data[n_entries], indices[n_entries] = X.data[i], local_id[feature] - 1
            n_entries += 1
    return int(n_features)


@kernel
def project(
    X: Rows, rows: np.ndarray, weights: np.ndarray, prune: float, out: np.ndarray
) -> None:
    """Write the products of the given rows with a block's weights beyond `prune`."""
    for at, row in enumerate(rows):
        total = full_like(load(weights, 0), 0)
        for i in range(X.indptr[row], X.indptr[row + 1]):
            kept = _pruned(load(weights, X.indices[i] * _STRIDE), prune)
            total = total + kept * X.data[i]
        store(out, at * WIDTH, total)


@kernel
def descend_squared_hinge(
    X: Rows,
    signs: np.ndarray,
    offset: float,
    cost: np.ndarray,
    square_norm: np.ndarray,
    order: np.ndarray,
    state: np.ndarray,
    n_epochs: int,
    tol: float,
    alpha: np.ndarray,
    weights: np.ndarray,
) -> tuple[int, bool]:
    """Minimise ``|w|^2 / 2 + sum(cost * max(0, 1 - sign * (w.x + offset))^2)``.

    This is dual coordinate descent, as in LIBLINEAR, over the rows in `order`. It
    continues from `alpha` and `weights`, shuffling by the generator in `state`. A
    block has converged when an epoch changes each model's `alpha` by at most `tol`
    times its sum. Returns the number of epochs run, and whether it converged.
    """
    data, indices, indptr = X
    for epoch in range(n_epochs):
        for i in range(len(order) - 1, 0, -1):
            state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1)
            j = ((state[0] >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
            order[i], order[j] = order[j], order[i]

        moved = size = full_like(load(alpha, 0), 0)
        for turn, row in enumerate(order):
            # The order is random, so the processor cannot guess what comes next.
            soon = order[min(turn + 1, len(order) - 1)]
            later = order[min(turn + 3, len(order) - 1)]
            prefetch(indptr, later)
            prefetch(signs, later * _STRIDE)
            prefetch(alpha, later * _STRIDE)
            for ahead in range(indptr[soon], indptr[soon + 1], WIDTH):
                prefetch(data, ahead)
                prefetch(indices, ahead)
            ridge = 0.5 / cost[row]
            sign, old = load(signs, row * _STRIDE), load(alpha, row * _STRIDE)
            margin = sign * (_dot(X, row, weights) + offset)
            new = old + (1 - margin - old * ridge) * (1 / (square_norm[row] + ridge))
            new = where(new > 0, new, 0) * (sign * sign)  # The sign 0 skips a cell.
            step = (new - old) * sign
            moved, size = moved + _absolute(step), size + new
            if bits(_absolute(step) > 0):
                store(alpha, row * _STRIDE, new)
                for i in range(indptr[row], indptr[row + 1]):
                    at = indices[i] * _STRIDE
                    store(weights, at, load(weights, at) + step * data[i])
        if not bits(moved > size * tol):
            return epoch + 1, True
    return n_epochs, False


@inlined
def _slack(curvature: np.ndarray, feature: int, own: Any, overlap: Any) -> Any:
    """Return the inverse of a feature's entry in the Hessian, without a row's part."""
    others = load(curvature, feature * _STRIDE) - own
    return 1 / (1 + where(others > 0, others, 0) * overlap)


@kernel
def steps_without(
    X: Rows,
    signs: np.ndarray,
    cost: np.ndarray,
    alpha: np.ndarray,
    weights: np.ndarray,
    prune: float,
    starts: np.ndarray,
    share: np.ndarray,
    overlaps: np.ndarray,
    curvature: np.ndarray,
    out: np.ndarray,
) -> None:
    """Estimate how the margins of each run of equal rows would move without that run.

    Run i is the rows ``starts[i]:starts[i + 1]``, and loses `share[i]` of its cost. The
    weights take one Newton step with a diagonal Hessian, and are then pruned. `out`
    is zeros, and stays so for the models on which a run did not pull.

    The plain diagonal would make the step too short, since a row that resists one
    weight's change can be appeased by its other weights. So a run's stiffness, which is
    twice its cost, is divided by ``1 + stiffness * leverage``, as in the cavity method.
    The two depend on each other, and are found in rounds. Features that come together
    share their curvature, so each model multiplies it by its item of `overlaps`, except
    for a row's last feature, the intercept. `curvature` is zeros, shaped as `weights`.
    """
    data, indices, indptr = X
    zero, overlap = full_like(load(alpha, 0), 0), load(overlaps, 0)
    stiffness = np.zeros(len(share) * WIDTH, np.float32)
    for step in range(_N_ROUNDS + 1):
        for run in range(len(share)):
            pull = full = total = zero
            for row in range(starts[run], starts[run + 1]):
                dual, sign = load(alpha, row * WIDTH), load(signs, row * WIDTH)
                pull = pull + dual * sign * share[run]
                full = full + where(dual > 0, sign * sign * 2 * cost[row], 0)
            if not bits(full > 0):
                continue
            start, stop = indptr[starts[run]], indptr[starts[run] + 1]
            old, at = load(stiffness, run * WIDTH), run * WIDTH
            own, is_last = old * share[run], step == _N_ROUNDS
            # Runs that lose only a share have equal features, and stiffen each other.
            for i in range(start, stop if is_last or share[run] == 1 else start):
                factor = overlap if i + np.uint64(1) < stop else zero + 1
                move = (
                    _slack(curvature, indices[i], own * data[i] ** 2, factor) * data[i]
                )
                if is_last:
                    final = load(weights, indices[i] * _STRIDE)
                    move = _pruned(final - pull * move, prune) - _pruned(final, prune)
                total = total + move * data[i]
            if is_last:
                store(out, at, total)
                continue
            new = full / (1 + full * total)
            store(stiffness, at, new)
            for i in range(start, stop):
                cell, change = indices[i] * _STRIDE, (new - old) * data[i] ** 2
                store(curvature, cell, load(curvature, cell) + change)
