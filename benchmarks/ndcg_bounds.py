"""How much NDCG@k can be lost by ranking labels by probability: docs/rules.md's tables.

Two rankings of length k name at most 2k labels. So an outcome matters only through
which of those are true and how many labels it has in all; the rest can be spread over
labels too rare to be ranked. Let labels 0 to k - 1 be the likeliest, in order. Against
one rival ranking, that condition and both expected NDCGs are linear in the outcomes'
probabilities. The worst case is thus the worst of one linear programme a rival.
"""

from itertools import permutations, product

import numpy as np
from scipy.optimize import linprog


def discounts(k):
    return 1 / np.log2(np.arange(2, k + 2))


def ideal_dcg(n_true, k):
    return discounts(k).cumsum()[np.minimum(n_true, k) - 1]


class Outcomes:
    """All rows with `fewest` to `most` true labels, as seen on 2k of the labels."""

    def __init__(self, k, fewest, most):
        rows = [
            (y, size)
            for y in product([0, 1], repeat=2 * k)
            for size in range(max(fewest, sum(y)), most + 1)
        ]
        self.k = k
        self.Y, self.sizes = map(np.array, zip(*rows, strict=True))
        # order @ p <= 0 says that no label is likelier than one ranked above it.
        above = np.minimum(np.arange(2 * k - 1), k - 1)
        self.order = (self.Y[:, 1:] - self.Y[:, above]).T

    def ndcg(self, ranking):
        dcg = self.Y[:, list(ranking)] @ discounts(self.k)
        return dcg / ideal_dcg(self.sizes, self.k)

    def rivals(self):
        """Yield every ranking, up to renaming the labels outside the top k."""
        for ranking in permutations(range(2 * self.k), self.k):
            outside = [label for label in ranking if label >= self.k]
            if outside == list(range(self.k, self.k + len(outside))):
                yield ranking

    def minimise(self, cost, unit):
        """Minimise ``cost @ p`` over masses p in that order with ``unit @ p == 1``."""
        result = linprog(cost, self.order, np.zeros(len(self.order)), [unit], [1])
        if not result.success:
            raise RuntimeError(result.message)
        return result.fun, result.x


def worst_regret(k):
    """Return the largest loss, and a distribution that has it: Y, sizes and masses."""
    rows = Outcomes(k, 1, 2 * k)
    top, total = rows.ndcg(range(k)), np.ones(len(rows.Y))
    solutions = (rows.minimise(top - rows.ndcg(r), total) for r in rows.rivals())
    value, p = min(solutions, key=lambda solution: solution[0])
    used = p > 1e-12
    return abs(value), (rows.Y[used], rows.sizes[used], p[used])


def ratio_bound(k, fewest, most):
    """Return the share of the optimum that is sure to be kept."""
    return ideal_dcg(fewest, k) / ideal_dcg(most, k)


def worst_ratio(k, fewest, most):
    """Return the least share that any distribution keeps, scaling the rival's to 1."""
    rows = Outcomes(k, fewest, most)
    top = rows.ndcg(range(k))
    return min(rows.minimise(top, rows.ndcg(rival))[0] for rival in rows.rivals())


def main():
    from common import print_header, print_row

    print_header("k", "Largest loss of NDCG@k")
    for k in range(1, 5):
        print_row(k, f"{worst_regret(k)[0]:.4f}")
    print_header("k", "Labels per row", "Share kept, by the formula", "Worst case")
    for k, a, b in [(2, 1, 2), (3, 1, 2), (3, 1, 3), (3, 2, 3), (4, 1, 4), (4, 2, 4)]:
        shares = ratio_bound(k, a, b), worst_ratio(k, a, b)
        print_row(k, f"{a} to {b}", *(f"{share:.4f}" for share in shares))
    print_header("Labels 0 to 3 in the worst case at k = 2", "In all", "Probability")
    for y, size, p in zip(*worst_regret(2)[1], strict=True):
        print_row(y, size, f"{p:.4f}")


if __name__ == "__main__":
    main()
