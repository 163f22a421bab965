"""Synthetic data with Zipf label frequencies and known label probabilities."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.utils import check_random_state, gen_batches

from .._inputs.checks import check_number
from .._utils.sparse import configured, with_values
from .._utils.types import CSR, Matrix, Seed

_MAX_FREQUENCY = 0.9
_BLOCK_CELLS = 1 << 22
_BLOCK_ROWS = 1 << 12
_MENTIONS_PER_LABEL = 2
_FILLER_WORDS_PER_ROW = 12
_LOG_WEIGHT_SCALE = 0.25


def make_long_tail_classification(
    n_samples: int = 1000,
    n_features: int = 20,
    n_labels: int = 50,
    *,
    labels_per_sample: float = 2.0,
    zipf_exponent: float = 1.0,
    signal_strength: float = 3.0,
    sparse_features: bool = False,
    sparse_labels: bool = False,
    return_eta: bool = False,
    random_state: Seed = None,
) -> tuple[Matrix, ...]:
    """Generate a multi-label problem with a few common labels and many rare ones.

    The expected frequency of label ``j`` is proportional to
    ``(j + 1) ** -zipf_exponent``, capped at 0.9. Given a row ``x``, labels are drawn
    independently with the probabilities ``eta_j(x) = P(y_j = 1 | x)``, so a row may
    have no label, and a rare label may occur in no row.

    Parameters
    ----------
    n_samples : int, default=1000
        Number of rows.

    n_features : int, default=20
        Number of features. With `sparse_features` it is the size of the vocabulary,
        and must exceed ``2 * ceil(sqrt(n_labels))``; about `n_labels` or more is
        typical of text.

    n_labels : int, default=50
        Number of labels.

    labels_per_sample : float, default=2.0
        Expected number of labels in a row, at most ``0.9 * n_labels``.

    zipf_exponent : float, default=1.0
        How fast the labels' frequencies fall with their rank, from 0 (all equal) to 10.

    signal_strength : float, default=3.0
        Standard deviation of a label's log-odds over rows, from 0 to 100. Larger
        values make the labels more predictable and leave their frequencies alone.

    sparse_features : bool, default=False
        Whether `X` is a sparse matrix of word weights instead of a Gaussian array.
        These are different problems: see Notes.

    sparse_labels : bool, default=False
        Whether `Y` is a sparse matrix. Its values are the same either way.

    return_eta : bool, default=False
        Whether to also return the probabilities that `Y` was drawn from.

    random_state : int, RandomState instance or None, default=None
        Pass an int for the same data on every call. Each seed gives another
        problem, so get training and test rows by splitting the result of one call.

    Returns
    -------
    X : {ndarray, sparse CSR matrix} of shape (n_samples, n_features)
        The features.

    Y : {ndarray, sparse CSR matrix} of shape (n_samples, n_labels)
        1 where a row has a label. The most common labels come first.

    eta : {ndarray, sparse CSR matrix} of shape (n_samples, n_labels)
        Only if `return_eta` is true. It is sparse if `X` and `Y` both are, and an
        entry that is not stored is then exactly 0.

    Notes
    -----
    ``eta_j(x) = expit(signal_strength * z_j(x) + b_j)``, where ``z_j`` is standard
    normal over rows and ``b_j`` gives the label its frequency.

    With dense features ``z_j`` is the projection of ``x`` on a random direction, so
    logistic regression is the true model. Time grows as ``n_samples * n_labels``.

    With sparse features a label has two keywords: a topic, which it shares with
    about ``sqrt(n_labels)`` labels, and a name, which it shares only if the
    vocabulary is small. A row holds the keywords of a few labels and some filler
    words, with log-normal weights. ``eta_j`` is 0 unless both keywords occur, and
    ``z_j`` is then the standardised sum of their log-weights. With `sparse_labels`
    too, no dense matrix is made, and 500,000 rows of 500,000 labels take seconds.

    Examples
    --------
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> X, Y, eta = make_long_tail_classification(return_eta=True, random_state=0)
    >>> X.shape, Y.shape
    ((1000, 20), (1000, 50))
    >>> Y.sum(axis=0)[[0, 1, 9, 49]]
    array([422, 242,  45,   6])

    A large problem that resembles tagged text:

    >>> X, Y = make_long_tail_classification(
    ...     10_000, 50_000, 100_000, sparse_features=True, sparse_labels=True,
    ...     random_state=0,
    ... )
    >>> Y.shape, round(Y.nnz / 10_000, 1)
    ((10000, 100000), 2.0)
    """
    n_samples = check_number(n_samples, "n_samples", 1, integer=True)
    n_features = check_number(n_features, "n_features", 1, integer=True)
    n_labels = check_number(n_labels, "n_labels", 1, integer=True)
    check_number(zipf_exponent, "zipf_exponent", 0, 10)
    check_number(signal_strength, "signal_strength", 0, 100)
    check_number(labels_per_sample, "labels_per_sample", 0)
    if not 0 < labels_per_sample <= _MAX_FREQUENCY * n_labels:
        raise ValueError(
            f"labels_per_sample must be above 0 and at most {_MAX_FREQUENCY} * "
            f"n_labels = {_MAX_FREQUENCY * n_labels:g}, got {labels_per_sample}. "
            "Change labels_per_sample or n_labels."
        )

    rng = check_random_state(random_state)
    frequencies = _zipf_frequencies(n_labels, labels_per_sample, zipf_exponent)
    problem = _Problem(n_samples, n_features, frequencies, signal_strength, rng)
    drawn = problem.text() if sparse_features else problem.gaussian(return_eta)
    X, Y, eta = map(configured, drawn)
    if return_eta and sparse_features and not sparse_labels:
        eta = eta.toarray()
    if not sparse_labels:
        Y = Y.toarray()
    return (X, Y, eta) if return_eta else (X, Y)


def _zipf_frequencies(n_labels: int, total: float, exponent: float) -> np.ndarray:
    """Return capped Zipf frequencies that sum to ``total``."""
    rank = np.arange(n_labels)
    weights = (rank + 1.0) ** -exponent
    # scales[c] is right if exactly c labels are capped, and too small otherwise.
    scales = (total - rank * _MAX_FREQUENCY) / np.cumsum(weights[::-1])[::-1]
    return np.minimum(scales.max() * weights, _MAX_FREQUENCY)


def _intercepts(means: np.ndarray, signal: float) -> np.ndarray:
    """Solve ``E[expit(signal * z + b)] = mean`` for b, with z standard normal."""
    z = np.linspace(-9, 9, 361)
    density = np.exp(-(z**2) / 2)
    grid = np.linspace(-8 * signal - 30, 2 * signal + 4, 1001)
    grid_means = expit(signal * z + grid[:, None]) @ density / density.sum()
    return np.interp(np.log(means), np.log(grid_means), grid)


@dataclass
class _Problem:
    """The sizes and the label frequencies of a problem, and two ways to draw it."""

    n_samples: int
    n_features: int
    frequencies: np.ndarray
    signal: float
    rng: np.random.RandomState

    def gaussian(self, return_eta: bool) -> tuple[np.ndarray, CSR, np.ndarray | None]:
        """Return dense X, sparse Y and, on request, dense eta of a logistic model."""
        n_labels = len(self.frequencies)
        coef = self.rng.standard_normal((self.n_features, n_labels))
        coef *= self.signal / np.linalg.norm(coef, axis=0)
        intercepts = _intercepts(self.frequencies, self.signal)
        X = self.rng.standard_normal((self.n_samples, self.n_features))

        eta = np.empty((self.n_samples, n_labels)) if return_eta else None
        blocks = []
        for rows in gen_batches(self.n_samples, max(1, _BLOCK_CELLS // n_labels)):
            proba = expit(X[rows] @ coef + intercepts)
            blocks.append(sparse.csr_array(self.rng.random_sample(proba.shape) < proba))
            if eta is not None:
                eta[rows] = proba
        return X, sparse.vstack(blocks, format="csr", dtype=np.int64), eta

    def text(self) -> tuple[CSR, CSR, CSR]:
        """Return sparse X, Y and eta. X's columns are topics, names and fillers."""
        keywords = self._deal_keywords()
        first_filler = keywords.max() + 1

        # A row mentions each label, and each filler word, a Poisson number of times.
        rates = -_MENTIONS_PER_LABEL * np.log1p(-self.frequencies)
        rows, mentioned = self._scatter(rates)
        zipf = 1 / np.arange(1, self.n_features - first_filler + 1)
        filler_rows, fillers = self._scatter(_FILLER_WORDS_PER_ROW * zipf / zipf.sum())
        rows = np.concatenate([rows, rows, filler_rows])
        words = np.concatenate([*keywords[:, mentioned], first_filler + fillers])
        shape = self.n_samples, self.n_features
        Z = configured(sparse.csr_array((np.ones(len(rows)), (rows, words)), shape))
        Z.data = self.rng.standard_normal(Z.nnz)
        X = with_values(Z, np.exp(_LOG_WEIGHT_SCALE * Z.data))

        # Candidates are read off the words, not the mentions: eta depends on X alone.
        rows, labels, z = _find_candidates(Z, keywords)
        means = self.frequencies / _candidate_proba(rates, keywords)
        proba = expit(self.signal * z + _intercepts(means, self.signal)[labels])
        drawn = self.rng.random_sample(len(proba)) < proba
        shape = self.n_samples, len(self.frequencies)
        ones = np.ones(drawn.sum(), np.int64)
        Y = sparse.csr_array((ones, (rows[drawn], labels[drawn])), shape)
        return X, Y, sparse.csr_array((proba, (rows, labels)), shape)

    def _deal_keywords(self) -> np.ndarray:
        """Return a row of topic words and one of names. No two labels share both."""
        n_labels, n_features = len(self.frequencies), self.n_features
        n_topics = math.ceil(math.sqrt(n_labels))
        if n_features <= 2 * n_topics:
            raise ValueError(
                f"n_features={n_features} is too few words to tell {n_labels} labels "
                "apart. With sparse_features=True, use n_features >= "
                f"{2 * n_topics + 1}."
            )
        n_names = min(n_labels, max(n_topics, (n_features - n_topics) // 2))
        slots = self.rng.permutation(n_labels).astype(np.int64)
        return np.stack([slots % n_topics, n_topics + slots * n_names // n_labels])

    def _scatter(self, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Draw (row, item) pairs, with item i in each row Poisson(rates[i]) times."""
        items = np.arange(len(rates)).repeat(self.rng.poisson(self.n_samples * rates))
        return self.rng.randint(self.n_samples, size=len(items)), items


def _find_candidates(Z: CSR, keywords: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the row, the label and z wherever a row has both keywords of a label."""
    topic, name = keywords
    topics, names = Z[:, : name.min()], Z[:, name.min() : name.max() + 1]
    keys = topic * names.shape[1] + name - name.min()
    order = np.argsort(keys)
    keys = keys[order]
    blocks = []
    for batch in gen_batches(topics.shape[0], _BLOCK_ROWS):
        # Pair each topic word with every name word of its row, and look the pair up.
        block = topics[batch].tocoo()
        pairs = names[batch][block.row].tocoo()
        wanted = block.col[pairs.row].astype(np.int64) * names.shape[1] + pairs.col
        position = np.searchsorted(keys[:-1], wanted)
        found = keys[position] == wanted
        entry = pairs.row[found]
        z = (block.data[entry] + pairs.data[found]) / math.sqrt(2)
        blocks.append((batch.start + block.row[entry], order[position[found]], z))
    return tuple(map(np.concatenate, zip(*blocks, strict=True)))


def _candidate_proba(rates: np.ndarray, keywords: np.ndarray) -> np.ndarray:
    """Return the chance that a row has both keywords of each label.

    Either the label is mentioned, or other labels bring in one keyword each.
    """
    topic, name = (-np.expm1(rates - np.bincount(w, rates)[w]) for w in keywords)
    return -np.expm1(-rates) + np.exp(-rates) * topic * name
