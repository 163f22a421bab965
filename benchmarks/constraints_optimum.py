"""Constraints on small problems, beside SciPy's solvers."""

import numpy as np
from common import print_header, print_row
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog, minimize

from skxmlc.objectives import AtLeast, Coverage, Exposure, LinearGain, Micro
from skxmlc.optimize import frank_wolfe, predict_batch

K, SEEDS = 2, range(10)


class Problem:
    """The chance of each pick as a variable, with `picks` and `hits` for each label."""

    def __init__(self, n_rows, n_labels, seed):
        rng = np.random.default_rng(seed)
        self.eta = rng.random((n_rows, n_labels)) ** np.linspace(0.5, 6, n_labels)
        self.per_row = sparse.kron(sparse.eye(n_rows), np.ones((1, n_labels))).tocsr()
        self.picks = sparse.kron(np.ones((1, n_rows)), sparse.eye(n_labels)).tocsr()
        self.picks /= n_rows
        self.hits = self.picks.multiply(self.eta.ravel()).tocsr()

    def linear(self, gain, rows, limits, at_most=False):
        """Maximise `gain` of the hits, with ``rows @ x <= limits``."""
        full = np.full(len(self.eta), K)
        rows = sparse.vstack([*map(sparse.csr_array, rows), self.per_row])
        exact = {} if at_most else {"A_eq": self.per_row, "b_eq": full}
        c = -gain @ self.hits
        return -linprog(c, rows, np.append(limits, full), bounds=(0, 1), **exact).fun

    def concave(self, function, rows, limits):
        m = self.eta.shape[1]
        return -minimize(
            lambda x: -function(self.hits @ x, self.picks @ x),
            np.full(self.eta.size, K / m),
            method="SLSQP",
            bounds=[(1e-9, 1)] * self.eta.size,
            constraints=[
                LinearConstraint(self.per_row.toarray(), K, K),
                LinearConstraint(sparse.csr_array(rows).toarray(), ub=limits),
            ],
            options={"ftol": 1e-10, "maxiter": 500},
        ).fun

    def search(self, *constraints, **params):
        result = frank_wolfe(self.eta, None, k=K, constraints=constraints, **params)
        return result.objective_history[-1], result.n_iter


def caps(seed, n_rows=200, m=8):
    p, cap = Problem(n_rows, m, seed), 2.33 / m
    best = p.linear(np.full(m, 1 / K), [p.picks], np.full(m, cap))
    return *p.search(Exposure(at_most=cap), macro_weight=0), best


def many_caps(seed):
    return caps(seed, 300, 60)


def precision(seed):
    p = Problem(200, 8, seed)
    wrong = np.ones((1, 8)) @ (0.93 * p.picks - p.hits)
    best = p.linear(np.full(8, 1 / K), [wrong], [0], at_most=True)
    floor = AtLeast(Micro("precision"), 0.93)
    return *p.search(floor, macro_weight=0, budget="at_most"), best


def all_kinds(seed):
    p, gain = Problem(200, 8, seed), np.arange(1.0, 9)
    top = np.sort(p.eta)[:, -K:].sum() / 200
    rows = [p.picks, -np.ones((1, 2)) @ p.picks[:2], -np.ones((1, 8)) @ p.hits]
    best = p.linear(gain / 8, rows, [*[0.35] * 8, -0.55, -0.92 * top])
    return *p.search(
        Exposure(at_most=0.35),
        Exposure([0, 1], at_least=0.55, together=True),
        AtLeast(Micro("precision"), 0.92, relative=True),
        metric=LinearGain([[[0, 0], [0, g]] for g in gain]),
    ), best


def root_of_hits(seed):
    p = Problem(12, 5, seed)
    best = p.concave(lambda hits, _: np.sqrt(hits).mean(), p.picks, 0.45)
    return *p.search(Exposure(at_most=0.45), metric=lambda tp, *_: np.sqrt(tp)), best


def coverage(seed):
    p = Problem(12, 6, seed)
    rows, top = -np.ones((1, 6)) @ p.hits, np.sort(p.eta)[:, -K:].sum() / 12
    best = p.concave(lambda _, picks: 1 - np.mean((1 - picks) ** 5), rows, -0.98 * top)
    floor = AtLeast(Micro("precision"), 0.98, relative=True)
    return *p.search(floor, metric=Coverage(5)), best


def batch(seed):
    p, cap = Problem(300, 60, seed), 0.04
    best = p.linear(np.ones(60), [p.picks], np.full(60, cap))
    chosen = predict_batch(
        p.eta, k=K, macro_weight=0, constraints=Exposure(at_most=cap)
    )
    assert chosen.sum(axis=0).max() <= 12
    assert chosen.sum() == 300 * K
    return (chosen * p.eta).sum() / 300, 0, best


if __name__ == "__main__":
    print_header("Problem", "Largest shortfall, %", "Most iterations")
    for case in caps, many_caps, precision, all_kinds, root_of_hits, coverage, batch:
        found, n_iter, best = np.transpose([case(seed) for seed in SEEDS])
        print_row(
            case.__name__, f"{100 * (1 - found / best).max():.3f}", int(n_iter.max())
        )
