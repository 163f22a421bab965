"""The text ensemble on Chinese, with a pretrained encoder, and under `explain_labels`.

`encoder` and `all_rows` need the package sentence-transformers, and the second encodes
for most of an hour on one core. Give them --vectors to keep those in a file for the
next run, and --bfloat16 if the processor has such instructions.
"""

import argparse
import lzma
import os
import pickle
import time
from pathlib import Path

import data
import numpy as np
from common import peak_megabytes, print_header, print_row
from ensembles import COLUMNS, frank_wolfe, measure

from skxmlc import TextEnsembleClassifier, TopKClassifier, explain_labels
from skxmlc.metrics import f1_at_k, precision_at_k

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def chinese(args):
    """P@1 on a random fifth of DuEE."""
    path = Path(os.environ["SKXMLC_DATA"], "duee", "train.txt.xz")
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        rows = [line.rstrip("\n").split(" ", 1) for line in lines]
    order, n = np.random.default_rng(0).permutation(len(rows)), len(rows) // 5
    texts, tags = [rows[i][1] for i in order], [rows[i][0].split("|") for i in order]
    rule = TopKClassifier(TextEnsembleClassifier(), k=1, random_state=0)
    rule.fit(texts[n:], tags[n:])
    print(f"P@1 {100 * rule.score(texts[:n], tags[:n]):.2f}")


def remembering_encoder(args):
    """Return a function that encodes the first 64 tokens of each new text."""
    from sentence_transformers import SentenceTransformer

    model, path = SentenceTransformer(MODEL), args.vectors
    model = model.bfloat16() if args.bfloat16 else model
    model.max_seq_length = 64
    known = pickle.loads(path.read_bytes()) if path and path.exists() else {}

    def encode(texts):
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, model.encode(new), strict=True))
            if path:
                path.write_bytes(pickle.dumps(known))
        return [known[text] for text in texts]

    return encode


def encoder(args):
    """Cooking, and 10,000 training and 3,000 test rows of TIBKAT."""
    encoders = {"none": None, "MiniLM": remembering_encoder(args)}
    print_header("Data", "Encoder", *COLUMNS[:3])
    for name in data.TEXT_NAMES:
        texts, Y, test_texts, Y_test, labels = data.load_texts(name)
        rng, parts = np.random.default_rng(0), []
        for X, y, size in (texts, Y, 10_000), (test_texts, Y_test, 3000):
            rows = np.arange(len(X))
            if name == "tibkat":
                rows = np.sort(rng.choice(len(X), size, replace=False))
            tags = [labels[y[[i]].indices].tolist() for i in rows]
            parts.append(([X[i] for i in rows], tags))
        train, (test_texts, tags) = parts
        for title, encode in encoders.items():
            base = TextEnsembleClassifier(
                label_texts=data.label_texts(name), encoder=encode
            )
            rule = TopKClassifier(base, k=5, random_state=0).fit(*train)
            ranked = rule.predict(test_texts)
            shares = [
                precision_at_k(tags, ranked, k=1),
                precision_at_k(tags, ranked, k=5),
                f1_at_k(tags, ranked, k=5, average="samples"),
            ]
            print_row(name, title, *(f"{100 * share:.2f}" for share in shares))


def all_rows(args):
    """Frank-Wolfe on all of TIBKAT, with the encoder."""
    *rows, labels = data.load_texts("tibkat")
    encode = remembering_encoder(args)
    base = TextEnsembleClassifier(
        label_texts=data.label_texts("tibkat"), encoder=encode, cv="loo"
    )
    print_header(*COLUMNS, "Peak, MB")
    print_row(*measure(frank_wolfe(base, 1, labels), *rows), f"{peak_megabytes():,.0f}")


def explain(args):
    """Fit on all of TIBKAT, and explain the first 200 words of 50 test texts."""
    *rows, labels = data.load_texts("tibkat")
    base = TextEnsembleClassifier(label_texts=data.label_texts("tibkat"))
    rule = frank_wolfe(base, 1, labels)
    print_header(*COLUMNS, "Peak, MB")
    print_row(*measure(rule, *rows), f"{peak_megabytes():,.0f}")
    seconds = []
    for words in [w for w in map(str.split, rows[2]) if len(w) >= 200][:50]:
        start = time.process_time()
        explain_labels(rule, [" ".join(words[:200])])
        seconds.append(time.process_time() - start)
    print(f"\nCPU s per text: median {np.median(seconds):.2f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (chinese, encoder, all_rows, explain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--bfloat16", action="store_true")
    args = parser.parse_args()
    parts[args.part](args)
