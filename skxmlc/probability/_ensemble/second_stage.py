"""Turning the members' evidence into one probability per pair."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ..._core.block import Block
from ..._core.ranking import find_hits
from ..._core.training import Training
from ..._execution.blocks import Blocks
from ..._execution.threads import map_threads, thread_count
from ..._inputs.label_matrix import as_row_counts
from ..._inputs.model_output import positive_probability
from ..._inputs.target import Target
from ..._utils.sparse import keep_entries
from ..._utils.types import CSR
from ...persistence import Saveable
from .._adapter.inspection import seeded_clone
from .._adapter.metadata import fit_classifier, resample, takes_weights
from .._shared.score_map import ScoreMap, fit_score_map, thin_rows
from .evidence import Evidence, LabelCounts, pair_inputs
from .network import Network, fit_network

# Up to this many pairs are all learnt from. Beyond, unlikely false ones are sampled.
_FEW_PAIRS = 20_000
_SURELY_KEPT, _LEAST_CHANCE = 0.03, 0.03
# Whole rows are left out of the sample beyond about this many true labels.
_ENOUGH_TRUE_LABELS = 250_000


@dataclass(frozen=True)
class Average(Saveable):
    """A weighted mean, in which a pair that a member does not score gets 0 from it."""

    weights: np.ndarray

    def __call__(self, evidence: Evidence, n_jobs: int | None) -> np.ndarray:
        """Return the probability of each pair."""
        terms = zip(self.weights, evidence.scores, strict=True)
        return np.minimum(sum(w * np.nan_to_num(scores) for w, scores in terms), 1)


@dataclass(frozen=True)
class SecondStage(Saveable):
    """The mean of a few models, each of which left out a part of the held-out rows."""

    maps: list[ScoreMap]
    counts: LabelCounts
    models: list[Any]

    def __call__(self, evidence: Evidence, n_jobs: int | None) -> np.ndarray:
        """Return the probability of each pair."""
        inputs = pair_inputs(evidence, self.maps, self.counts, n_jobs)
        answers = [_score(model, inputs, n_jobs) for model in self.models]
        return np.mean(answers, axis=0).astype(np.float32)


def _score(model: Any, inputs: np.ndarray, n_jobs: int | None) -> np.ndarray:
    if isinstance(model, Network):
        return model(inputs, n_jobs)
    if len(inputs) == 0:
        return np.empty(0)
    return positive_probability(model, inputs)


class HeldOutEvidence(NamedTuple):
    """Evidence about held-out rows, with the counts of the rows that it came from.

    The `matrix` of `block` is unused. `part` says which model must not see each row.
    """

    evidence: Evidence
    counts: LabelCounts
    block: Block
    part: np.ndarray


def _fit_map(batches: list[HeldOutEvidence], member: int) -> ScoreMap:
    def scored(batch: HeldOutEvidence) -> Block:
        scores = batch.evidence.scores[member]
        matrix = keep_entries(batch.evidence.as_matrix(scores), ~np.isnan(scores))
        return batch.block._replace(matrix=matrix).remaining()

    return fit_score_map(thin_rows(Blocks(map(scored, batches))))


def _examples(
    batch: HeldOutEvidence, inputs: np.ndarray, row_share: float, is_few: bool, rng: Any
) -> tuple[np.ndarray, ...]:
    """Sample pairs: their inputs, truth, part, and weights that undo the sampling."""
    evidence, block = batch.evidence, batch.block
    rows, is_true = evidence.pairs.rows(), find_hits(evidence.pairs, block.Y).values
    likeliest = expit(inputs[:, : len(evidence.scores)].max(axis=1))
    chance = np.clip(likeliest / _SURELY_KEPT, _LEAST_CHANCE, 1)
    chance[is_true | is_few] = 1
    weight = block.weight * (rng.random(len(block.weight)) < row_share)
    if block.skipped:
        chance[block.skipped.covers(evidence.as_matrix(chance))] = 0
    kept = np.flatnonzero((rng.random(len(rows)) < chance) & (weight[rows] > 0))
    rows = rows[kept]
    return inputs[kept], is_true[kept], weight[rows] / chance[kept], batch.part[rows]


def _sample(
    batches: list[HeldOutEvidence],
    inputs_of: Callable[[HeldOutEvidence], np.ndarray],
    seed: int,
) -> tuple[np.ndarray, ...]:
    """Join the examples of all batches, without holding their inputs twice."""
    n_pairs = sum(len(each.evidence.pairs.labels) for each in batches)
    row_share = _ENOUGH_TRUE_LABELS / (1 + sum(each.block.Y.nnz for each in batches))
    how = row_share, n_pairs <= _FEW_PAIRS, np.random.default_rng(seed)
    inputs, others = np.empty((0, 0), np.float32), []
    for batch in batches:
        some, *rest = _examples(batch, inputs_of(batch), *how)
        start = len(inputs)
        inputs.resize((start + len(some), some.shape[1]), refcheck=False)
        inputs[start:] = some
        others.append(rest)
    return inputs, *map(np.concatenate, zip(*others, strict=True))


def _fit_estimator(
    estimator: Any, inputs: np.ndarray, is_true: np.ndarray, weight: Any, seed: int
) -> Any:
    data = Training(inputs, Target.read(is_true * 1), weight)
    if not takes_weights(estimator):
        data = resample(data, seed)
    return fit_classifier(seeded_clone(estimator, seed), data, data.target.as_given())


def fit_second_stage(
    batches: list[HeldOutEvidence],
    data: Training,
    estimator: Any,
    seed: int,
    n_jobs: int | None,
) -> tuple[Average | SecondStage, Iterator[CSR]]:
    """Also yield each held-out row's probabilities, from a model that did not see it.

    That uses the batches up, so that their memory is free for the members' last fit.
    """
    if isinstance(estimator, Average):
        found = (batch.evidence for batch in batches)
        return estimator, (each.as_matrix(estimator(each, n_jobs)) for each in found)
    n_members = len(batches[0].evidence.scores)
    maps = [_fit_map(batches, member) for member in range(n_members)]

    def inputs_of(batch: HeldOutEvidence) -> np.ndarray:
        """Derive the inputs anew, since they take twice the evidence's memory."""
        return pair_inputs(batch.evidence, maps, batch.counts, n_jobs)

    inputs, is_true, weight, parts = _sample(batches, inputs_of, seed)
    if len(inputs) == 0:
        raise ValueError(
            "No member proposes any label for the held-out rows, so the stack has "
            "nothing to learn from. Use more rows, or final_estimator='mean'."
        )
    weight = as_row_counts(weight)

    def fit_without(part: int) -> Any:
        rest = (parts != part) | (parts == part).all()
        if estimator is None:
            return fit_network(inputs, is_true, weight * rest, n_members, [seed, part])
        return _fit_estimator(
            estimator, inputs[rest], is_true[rest], weight[rest], seed
        )

    n_parts = 1 + max(each.part.max() for each in batches)
    n_threads = thread_count(n_jobs) if estimator is None else 1
    models = map_threads(fit_without, range(n_parts), n_threads)

    def left_out() -> Iterator[CSR]:
        while batches:
            inputs = inputs_of(batch := batches.pop(0))
            proba = np.empty(len(inputs), np.float32)
            parts = batch.part[batch.evidence.pairs.rows()]
            for part in np.unique(batch.part):
                is_own = parts == part
                proba[is_own] = _score(models[part], inputs[is_own], n_jobs)
            yield batch.evidence.as_matrix(proba)

    return SecondStage(maps, LabelCounts.of(data), models), left_out()
