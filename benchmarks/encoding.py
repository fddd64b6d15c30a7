"""The default encoder against sentence-transformers' defaults for the same model, on Banking77.

    python benchmarks/encoding.py [--texts 2000] [--rounds 2]

Neither side's time includes loading the model, and ours does not use its cache.
"""

import argparse
import time

import numpy as np
from sentence_transformers import SentenceTransformer

import boxwrench
from boxwrench.end_models.encoders import load_encoder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--texts", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=2)
    settings = parser.parse_args()
    pool = boxwrench.load_task("banking77").train.rows.texts
    texts = [pool[row] for row in np.random.default_rng(0).permutation(len(pool))[: settings.texts]]
    ours = load_encoder()
    theirs = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    ways = {
        "boxwrench": lambda some: ours.compute(some).vectors,
        "sentence-transformers": theirs.encode,
    }
    seconds, vectors = dict.fromkeys(ways, np.inf), {}
    for _ in range(settings.rounds):
        for name, encode in ways.items():
            encode(texts[:32])
            start = time.perf_counter()
            vectors[name] = encode(texts)
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    for name in ways:
        print(f"{name}: {len(texts) / seconds[name]:,.0f} texts a second")
    cosines = np.einsum("ij,ij->i", *vectors.values())
    print(f"ratio: {seconds['sentence-transformers'] / seconds['boxwrench']:.2f}")
    print(f"cosine of a text's two vectors: mean {cosines.mean():.3f}, least {cosines.min():.3f}")


if __name__ == "__main__":
    main()
