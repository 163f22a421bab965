"""The default second stage: a logistic regression, corrected by one hidden layer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from ..._execution.threads import map_row_ranges, stop_if_cancelled
from ..._kernels.network import N_UNITS, adam_step, network_gradient, network_logits
from ..._kernels.rows import aligned_zeros, read_only
from ...persistence import Saveable
from .._shared.logistic import fit_logistic

# How firmly the regression stays the mean of the members' logits.
_PRIOR = 10.0
_EXAMPLES_FOR_REGRESSION = 100_000
# With fewer true pairs than this, a hidden layer would learn mostly noise.
_LEAST_POSITIVES = 2000
_BATCH, _CHUNK, _EPOCHS, _MOST_STEPS = 512, 32, 12, 12_000
_RATE, _PENALTY = 0.01, 20.0


@dataclass(frozen=True)
class Network(Saveable):
    """The arrays that `network_logits` describes."""

    scaling: np.ndarray
    linear: np.ndarray
    hidden: np.ndarray
    output: np.ndarray

    def __call__(self, inputs: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Return the probability of each pair."""
        if inputs.shape[1] != self.scaling.shape[1]:
            raise ValueError("The second stage was fitted on other members.")
        arrays = self.scaling, self.linear, self.hidden, self.output
        model, inputs = [*map(read_only, arrays)], read_only(inputs, np.float32)
        out = np.empty(len(inputs))

        def run(part: slice) -> None:
            network_logits(inputs[part], *model, out[part])

        map_row_ranges(run, len(inputs), inputs.size, n_jobs)
        return expit(out)


def fit_network(
    inputs: np.ndarray,
    is_true: np.ndarray,
    weight: np.ndarray,
    n_members: int,
    seed: Any,
) -> Network:
    """Fit on pairs whose first inputs are the logits of the members.

    Pairs of weight 0 are left out. The inputs can be large, and are never copied.
    """
    rng, is_used = np.random.default_rng(seed), weight > 0
    some = used = np.flatnonzero(is_used)
    if len(used) > _EXAMPLES_FOR_REGRESSION:
        some = rng.choice(used, _EXAMPLES_FOR_REGRESSION, replace=False)
    sample, totals = inputs[some].astype(np.float64), weight[some]
    mean = np.average(sample, axis=0, weights=totals)
    scale = np.sqrt(np.average((sample - mean) ** 2, axis=0, weights=totals)) + 0.03
    low = inputs.min(axis=0, where=is_used[:, np.newaxis], initial=np.inf)
    high = inputs.max(axis=0, where=is_used[:, np.newaxis], initial=-np.inf)
    scaling = np.array([low, high, mean, 1 / scale])

    prior = np.zeros(len(mean) + 1)
    prior[:n_members] = scale[:n_members] / n_members
    prior[-1] = mean[:n_members].mean()
    linear = fit_logistic(
        np.column_stack([(sample - mean) / scale, np.ones(len(sample))]),
        totals * is_true[some],
        totals,
        prior=prior,
        strength=np.append(np.full(len(mean), _PRIOR), 0.1),
        lowest=np.full(len(prior), -np.inf),
    )
    if is_true[used].sum() < _LEAST_POSITIVES:
        no_units = np.empty((len(linear), 0), np.float32)
        return Network(scaling, linear, no_units, no_units[0])
    return Network(scaling, *_descend(inputs, is_true, weight, scaling, linear, rng))


def _descend(
    inputs: np.ndarray,
    is_true: np.ndarray,
    weight: np.ndarray,
    scaling: np.ndarray,
    start: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Minimise the penalised log loss by Adam, with a rate that falls to zero."""
    used = np.flatnonzero(weight > 0)
    n_examples, n_inputs = len(used), len(start)
    weight = (weight / weight[used[is_true[used]]].mean()).astype(np.float32)
    examples = read_only(inputs, np.float32), read_only(is_true, bool), weight
    scaling = scaling.astype(np.float32)
    # Its rows are the parameters, their gradient, and Adam's two running means.
    state = aligned_zeros(4, (2 * n_inputs + 1) * N_UNITS)
    end, units = (n_inputs + 1) * N_UNITS, aligned_zeros(_CHUNK, N_UNITS)
    penalty = np.repeat([_PENALTY * _BATCH / n_examples, 0], [end, n_inputs])

    def parts(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        hidden = flat[N_UNITS:end].reshape(n_inputs, N_UNITS)
        return flat[end : end + n_inputs], hidden, flat[:N_UNITS]

    linear, hidden, output = theta = parts(state[0])
    linear[:], hidden[:] = start, rng.normal(0, n_inputs**-0.5, hidden.shape)
    n_steps, slopes = min(_EPOCHS * n_examples // _BATCH, _MOST_STEPS), parts(state[1])
    for step in range(n_steps):
        stop_if_cancelled()
        batch = used[rng.integers(n_examples, size=_BATCH)]
        network_gradient(*examples, batch, scaling, theta, slopes, units)
        adam_step(state, penalty, min(step + 1, 500), _RATE * (1 - step / n_steps))
    return linear.astype(np.float64), hidden.copy(), output.copy()
