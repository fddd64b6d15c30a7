"""Rows a second of 200 keyword rules, beside Snorkel's PandasLFApplier on the same texts.

    python benchmarks/apply_rules.py DATA [--rows 10003]

The texts are Banking77's training rows, and the rules the first 200 of the published GPT-4o
keywords. Our time includes loading the rules, and is the median of five runs.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd
from snorkel.labeling import LabelingFunction, PandasLFApplier

from boxwrench import load_rules
from boxwrench.task import Rows


def keyword_vote(row: pd.Series, keywords: list[str], label: int) -> int:
    text = row.text.lower()
    return label if all(keyword in text for keyword in keywords) else -1


def time_snorkel(
    rules: list[dict], classes: list[str], texts: list[str]
) -> tuple[float, np.ndarray]:
    functions = [
        LabelingFunction(
            f"rule {index}",
            keyword_vote,
            resources={"keywords": rule["all"], "label": classes.index(rule["label"])},
        )
        for index, rule in enumerate(rules)
    ]
    frame = pd.DataFrame({"text": texts})
    start = time.perf_counter()
    votes = PandasLFApplier(functions).apply(frame, progress_bar=False)
    return time.perf_counter() - start, votes


def time_ours(rules: list[dict], classes: list[str], texts: list[str]) -> tuple[float, np.ndarray]:
    rows, seconds = Rows.from_texts(texts), []
    for _ in range(5):
        start = time.perf_counter()
        votes = load_rules(rules).apply(rows, classes)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), votes.to_dense()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=10_003)
    arguments = parser.parse_args()
    texts = pd.read_csv(arguments.data / "banking77" / "train.csv")["text"].tolist()
    texts = [texts[row % len(texts)] for row in range(arguments.rows)]
    published = arguments.data / "published-lfs" / "banking77-gpt4o.json"
    rules = json.loads(published.read_text())[:200]
    classes = sorted({rule["label"] for rule in rules})

    theirs, their_votes = time_snorkel(rules, classes, texts)
    ours, our_votes = time_ours(rules, classes, texts)
    for name, seconds in (("Snorkel", theirs), ("boxwrench", ours)):
        print(f"{name:<10}{seconds:9.3f} s{len(texts) / seconds:12,.0f} rows/s")
    differing = (their_votes != our_votes).any(axis=1).sum()
    print(f"{theirs / ours:,.0f} times as fast; {differing} of {len(texts):,} rows differ")


if __name__ == "__main__":
    main()
