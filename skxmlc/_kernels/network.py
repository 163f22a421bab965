"""Applying and fitting the network that is a stack's second stage."""

import numpy as np

from .jit import inlined, kernel
from .simd import WIDTH, clip, full_like, load, prefetch, store, where

N_UNITS = 4 * WIDTH


@kernel
def network_logits(
    inputs: np.ndarray,
    scaling: np.ndarray,
    linear: np.ndarray,
    hidden: np.ndarray,
    output: np.ndarray,
    out: np.ndarray,
) -> None:
    """Apply a network to each row. Unlike BLAS, it rounds alike in any batch.

    `scaling` has each input's least and greatest value, its mean and its inverse scale.
    `linear` and `hidden` end with their intercepts.
    """
    n_inputs, n_units = inputs.shape[1], len(output)
    units = np.empty(n_units, np.float32)
    for row in range(len(inputs)):
        total = linear[n_inputs]
        for unit in range(n_units):
            units[unit] = hidden[n_inputs, unit]
        for j in range(n_inputs):
            value = min(max(inputs[row, j], scaling[0, j]), scaling[1, j])
            value = (value - scaling[2, j]) * scaling[3, j]
            total += value * linear[j]
            for unit in range(n_units):
                units[unit] += np.float32(value) * hidden[j, unit]
        for unit in range(n_units):
            total += max(units[unit], np.float32(0)) * output[unit]
        out[row] = total


@inlined
def _add_product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Add ``left @ right`` to `out`, whose rows of `N_UNITS` fill four vectors."""
    for i in range(len(left)):
        at = i * N_UNITS
        a, b = load(out, at), load(out, at + WIDTH)
        c, d = load(out, at + 2 * WIDTH), load(out, at + 3 * WIDTH)
        for j in range(left.shape[1]):
            value, start = left[i, j], j * N_UNITS
            a = a + load(right, start) * value
            b = b + load(right, start + WIDTH) * value
            c = c + load(right, start + 2 * WIDTH) * value
            d = d + load(right, start + 3 * WIDTH) * value
        for k, total in enumerate((a, b, c, d)):
            store(out, at + k * WIDTH, total)


@kernel(fastmath={"reassoc"})
def network_gradient(
    inputs: np.ndarray,
    is_true: np.ndarray,
    weight: np.ndarray,
    batch: np.ndarray,
    scaling: np.ndarray,
    theta: tuple[np.ndarray, ...],
    slopes: tuple[np.ndarray, ...],
    units: np.ndarray,
) -> None:
    """Add the gradient of the log loss on the rows in `batch` to `slopes`.

    `theta` and `slopes` hold `linear`, `hidden` and `output`, as in `network_logits`.
    `units` is working space of shape (n, N_UNITS), for a divisor n of the batch's size.
    """
    (linear, hidden, output), (d_linear, d_hidden, d_output) = theta, slopes
    n_inputs, chunk, zero = inputs.shape[1], len(units), np.float32(0)
    x = np.ones((chunk, n_inputs + 1), np.float32)
    for start in range(0, len(batch), chunk):
        rows = batch[start:]
        for i in range(chunk):
            for j in range(n_inputs):
                x[i, j] = (inputs[rows[i], j] - scaling[2, j]) * scaling[3, j]
            for at in range(0, N_UNITS, WIDTH):
                store(units, i * N_UNITS + at, 0)
        _add_product(x, hidden, units)
        for i in range(chunk):
            ahead, logit = rows[min(i + chunk, len(rows) - 1)], zero
            prefetch(weight, ahead)
            for j in range(0, n_inputs + WIDTH, WIDTH):
                prefetch(inputs, ahead * n_inputs + j)
            for j in range(n_inputs + 1):
                logit += x[i, j] * linear[j]
            for unit in range(N_UNITS):
                logit += clip(units[i, unit], 0, np.inf) * output[unit]
            error = 1 / (1 + np.exp(-logit)) - is_true[rows[i]]
            # Arithmetic on errors near the smallest numbers would be slow.
            error = np.float32(error * weight[rows[i]] * (abs(error) > 1e-12))
            for j in range(n_inputs + 1):
                d_linear[j] += error * x[i, j]
            for at in range(0, N_UNITS, WIDTH):
                own = load(units, i * N_UNITS + at)
                active = where(own > 0, full_like(own, error), 0)
                store(d_output, at, load(d_output, at) + active * own)
                store(units, i * N_UNITS + at, active * load(output, at))
        _add_product(x.T, units, d_hidden)


@kernel
def adam_step(
    state: np.ndarray, penalty: np.ndarray, memory: float, rate: float
) -> None:
    """Take a step, and clear the gradient. See `_descend` for the rows of `state`."""
    theta, gradient, momentum, square = state[0], state[1], state[2], state[3]
    for i in range(len(penalty)):
        slope, gradient[i] = gradient[i] + penalty[i] * theta[i], 0
        momentum[i] += 0.1 * (slope - momentum[i])
        square[i] += (slope * slope - square[i]) / memory
        moved = theta[i] - rate * momentum[i] / (np.sqrt(square[i]) + 1e-6)
        # Unused units decay toward numbers so small that arithmetic on them is slow.
        theta[i] = moved if abs(moved) > 1e-8 else 1e-8
