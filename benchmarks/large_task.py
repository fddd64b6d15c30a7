"""Time and peak memory of a study on a generated task of Amazon31's size.

    python benchmarks/large_task.py [--scale 1] [--words 50] [OPTIONS OF boxwrench crossover]

The task has 131,781 training rows, 31 classes and 310 keyword rules. It is written as a WRENCH
folder and run as `amazon31`, with an empty cache. Its texts are random, so its scores mean nothing.
"""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from label_streaming import measure

import boxwrench
from boxwrench.benchmark.entries import CATALOG

ENTRY = CATALOG.tasks["amazon31"]
VOCABULARY = 30_000
TOPIC_WORDS = 200  # of each class, of which the most frequent are its rules
RULES_A_CLASS = 10
ON_TOPIC = 0.08


def vocabulary() -> np.ndarray:
    """English words for the frequent ranks, so that texts have a realistic number of tokens."""
    texts = boxwrench.load_task("example").train.rows.frame["text"].str.to_lowercase()
    counts = texts.str.extract_all("[a-z]+").explode().value_counts()
    english = counts.sort("count", "text", descending=True)["text"].drop_nulls().to_list()
    syllables = map("".join, product("bdklmnprst", "aeio"))
    invented = map("".join, product(syllables, repeat=3))
    return np.array(list(dict.fromkeys([*english, *invented]))[:VOCABULARY], dtype=object)


def zipf(random: np.random.Generator, among: int, count: int) -> np.ndarray:
    odds = 1 / np.arange(1, among + 1)
    return random.choice(among, count, p=odds / odds.sum())


def write_task(folder: Path, scale: float, mean_words: int) -> None:
    random, words = np.random.default_rng(0), vocabulary()
    topics = random.choice(np.arange(100, 10_000), (ENTRY.classes, TOPIC_WORDS), replace=False)
    splits = np.repeat(["train", "valid", "test"], [round(scale * size) for size in ENTRY.sizes])
    labels = random.integers(ENTRY.classes, size=len(splits))
    lengths = random.geometric(1 / mean_words, len(splits))
    drawn = zipf(random, VOCABULARY, lengths.sum())
    topical = np.flatnonzero(random.random(len(drawn)) < ON_TOPIC)
    drawn[topical] = topics[
        labels.repeat(lengths)[topical], zipf(random, TOPIC_WORDS, len(topical))
    ]
    texts = [" ".join(text) for text in np.split(words[drawn], np.cumsum(lengths)[:-1])]
    rules = [
        {"label": str(label), "words": [word]}
        for label, topic in enumerate(topics)
        for word in words[topic[:RULES_A_CLASS]]
    ]
    table = pl.DataFrame({"text": texts, "label": labels, "split": splits})
    boxwrench.export(table, rules=rules, out=folder)


def cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("--scale", type=float, default=1, help="share of the full size")
    parser.add_argument("--words", type=int, default=50, help="mean length of a text")
    settings, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(BOXWRENCH_DATA=scratch, BOXWRENCH_CACHE=f"{scratch}/cache")
        # In another process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            folder = Path(scratch, "amazon31")
            apart.submit(write_task, folder, settings.scale, settings.words).result()
        study = ["crossover", "amazon31", "--out", f"{scratch}/study", *options]
        before = cpu_of_children()
        seconds, gigabytes = measure("-m", "boxwrench", *study)
    rows = round(settings.scale * ENTRY.sizes[0])
    print(
        f"{rows:,} training rows: {seconds:,.0f} s, {cpu_of_children() - before:,.0f} s of CPU, "
        f"peak memory {gigabytes:.2f} GB"
    )


if __name__ == "__main__":
    main()
