"""Describing and scoring the pairs of a row and a candidate label."""

import numpy as np

from .jit import kernel
from .neighbors import _EMPTY, _slot, _table_size
from .rows import longest_row
from .simd import WIDTH, full_like, load, prefetch, store, where


@kernel
def compare_profiles(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    known_data: np.ndarray,
    known_indices: np.ndarray,
    known_indptr: np.ndarray,
    starts: np.ndarray,
    labels: np.ndarray,
    label_indptr: np.ndarray,
    out: np.ndarray,
) -> None:
    """Compare each CSR row with the known rows of each label that it lists.

    Label j has the known rows from ``starts[j]`` up to ``starts[j + 1]``. `out` gets
    the best product, and the best sum of known squares at the row's features.
    """
    keys = np.full(_table_size(32 * longest_row(indptr)), _EMPTY)
    values = np.zeros(len(keys), np.float32)
    slots = np.empty(longest_row(indptr), np.uint64)
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        for i, feature in enumerate(indices[start:stop]):
            slots[i] = _slot(keys, feature)
            keys[slots[i]], values[slots[i]] = feature, data[start + np.uint64(i)]
        for pair in range(label_indptr[row], label_indptr[row + 1]):
            best_product, best_share = -1.0, 0.0
            for other in range(starts[labels[pair]], starts[labels[pair] + 1]):
                product, share = 0.0, 0.0
                for j in range(known_indptr[other], known_indptr[other + 1]):
                    value = values[_slot(keys, known_indices[j])]
                    product += known_data[j] * value
                    share += known_data[j] * known_data[j] * (value != 0)
                best_product = max(best_product, product)
                best_share = max(best_share, share)
            out[0, pair], out[1, pair] = best_product, best_share
        for slot in slots[: stop - start]:
            keys[slot], values[slot] = _EMPTY, 0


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


@kernel
def network_gradient(
    inputs: np.ndarray,
    is_true: np.ndarray,
    weight: np.ndarray,
    batch: np.ndarray,
    scaling: np.ndarray,
    theta: tuple[np.ndarray, ...],
    slopes: tuple[np.ndarray, ...],
) -> None:
    """Add the gradient of the log loss on the rows in `batch` to `slopes`.

    `theta` and `slopes` hold `linear`, `hidden` and `output`, as in `network_logits`.
    The number of units is a multiple of `WIDTH`.
    """
    (linear, hidden, output), (d_linear, d_hidden, d_output) = theta, slopes
    n_inputs, n_units = inputs.shape[1], len(output)
    x, units = np.ones(n_inputs + 1, np.float32), np.empty(n_units, np.float32)
    for i, row in enumerate(batch):
        for j in range(0, n_inputs + WIDTH, WIDTH):
            prefetch(inputs, batch[min(i + 4, len(batch) - 1)] * n_inputs + j)
        for j in range(n_inputs):
            x[j] = (inputs[row, j] - scaling[2, j]) * scaling[3, j]
        logit = np.float32(0)
        for j in range(len(x)):
            logit += x[j] * linear[j]
        for at in range(0, n_units, WIDTH):
            total = full_like(load(units, 0), 0)
            for j in range(len(x)):
                total = total + load(hidden, j * n_units + at) * x[j]
            store(units, at, where(total > 0, total, 0))
        for unit in range(n_units):
            logit += units[unit] * output[unit]
        error = np.float32((1 / (1 + np.exp(-logit)) - is_true[row]) * weight[row])
        # Arithmetic on errors near the smallest numbers would be slow.
        error *= np.float32(abs(error) > 1e-15)
        for j in range(len(x)):
            d_linear[j] += error * x[j]
        for at in range(0, n_units, WIDTH):
            store(d_output, at, load(d_output, at) + load(units, at) * error)
            back = where(load(units, at) > 0, load(output, at) * error, 0)
            for j in range(len(x)):
                cell = j * n_units + at
                store(d_hidden, cell, load(d_hidden, cell) + back * x[j])
