"""The time to predict a single row, beside PECOS in its predict-only mode.

Each library runs in a process of its own, on one thread. They take turns, so that a
slow spell of the machine falls on both. The last two calls are of Frank-Wolfe too.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import print_header, print_row
from scipy import sparse

K, N_ROWS, N_TURNS = 5, 1000, 7
MODELS = ["PECOS", "Top-k", "Frank-Wolfe", "with k=3", "ranked_labels"]


def fit(name, X, Y, folder):
    """Return the model's function that predicts K labels."""
    if name != "PECOS":
        import skxmlc

        is_top_k = name == "Top-k"
        rule = skxmlc.TopKClassifier if is_top_k else skxmlc.FrankWolfeMacroClassifier
        model = rule(k=K, random_state=0).fit(X, Y)
        if name == "ranked_labels":
            return partial(skxmlc.ranked_labels, model)
        return partial(model.predict, k=3) if name == "with k=3" else model.predict
    from tree_worker import Pecos

    pecos = Pecos(X, Y, folder / name)
    pecos.fit()
    pecos.save()
    return lambda row: pecos.model.predict(row, only_topk=K, threads=1)


def serve(name, folder):
    """Fit; then, for each line of input, print the median time of a row."""
    X, Y, X_test = (
        sparse.csr_matrix(sparse.load_npz(folder / f"{part}.npz"))
        for part in ["X", "Y", "X_test"]
    )
    predict, rows = fit(name, X, Y, folder), [X_test[i] for i in range(N_ROWS)]
    for _ in sys.stdin:
        times = [time.perf_counter()]
        for row in rows:
            predict(row)
            times.append(time.perf_counter())
        print(np.median(np.diff(times)), flush=True)


def turn(worker):
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def compare(name, pecos_python):
    import data

    X, Y, X_test, _ = data.load(name)
    with tempfile.TemporaryDirectory() as folder:
        for part, matrix in {"X": X, "Y": Y, "X_test": X_test}.items():
            matrix = matrix.astype(np.float32).sorted_indices()
            sparse.save_npz(Path(folder, part), matrix, compressed=False)
        workers = []
        for model in MODELS:
            python = pecos_python if model == "PECOS" else sys.executable
            command = [python, __file__, "--serve", model, folder]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            workers.append(subprocess.Popen(command, text=True, **pipes))
            turn(workers[-1])
        times = np.median([[*map(turn, workers)] for _ in range(N_TURNS)], axis=0)
        for worker in workers:
            worker.communicate()
    print_row(name, *(f"{1000 * t:.3f}" for t in times), f"{times[2] / times[0]:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["cooking", "tibkat"])
    parser.add_argument("--pecos-python", default=sys.executable)
    parser.add_argument("--serve", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        serve(args.serve[0], Path(args.serve[1]))
    else:
        columns = [f"{model}, ms" for model in MODELS]
        print_header("One row", *columns, "Frank-Wolfe / PECOS")
        for name in args.data:
            compare(name, args.pecos_python)
