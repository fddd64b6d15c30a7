"""Time and peak memory of each command in a typical first hour, from an empty cache.

    python benchmarks/first_hour.py DATA [--rows 20000] [--encoder none] [--keep FOLDER]

The table has 20,000 tickets of 150 words in `Subject` and `Body`, in 40 uneven classes, and 150 of
them are labelled. `predict` gets a tenth as many new ones.

A ticket is three Banking77 queries of one class, among unrelated sentences from MASSIVE and Claude9
that give it a realistic vocabulary. The 60 rules are published keywords. Tickets share sentences,
so their scores say nothing about real ones. The yardstick for `train` is scikit-learn fitting TF-
IDF and a logistic regression, once, to the rows that `label` labelled.
"""

import argparse
import json
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from label_streaming import measure

from boxwrench import load_rules, load_task
from boxwrench.rules import write_rules

CLASSES, LABELS, RULES, WORDS = 40, 150, 60, 150
YARDSTICK = """
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

rows = pl.read_csv("weak.csv").drop_nulls("weak_label")
features = TfidfVectorizer(ngram_range=(1, 2), max_features=60_000)
texts = rows["Subject"] + " " + rows["Body"]
LogisticRegression().fit(features.fit_transform(texts), rows["weak_label"])
"""


def write_project(data: Path, rows: int) -> None:
    """tickets.csv, later.csv with more labelled ones, rules.toml, and edited.toml."""
    published = json.loads((data / "published-lfs" / "banking77-inferred.json").read_text())
    classes = list(dict.fromkeys(rule["label"] for rule in published))[:CLASSES]
    write_two_versions([rule for rule in published if rule["label"] in classes][:RULES])
    is_labelled = pl.int_range(pl.len()) < LABELS
    tickets = make_tickets(data, classes, rows, seed=0)
    tickets.with_columns(label=pl.when(is_labelled).then("label")).write_csv("tickets.csv")
    make_tickets(data, classes, rows // 10, seed=1).write_csv("later.csv")


def write_two_versions(rules: list[dict]) -> None:
    """rules.toml, and edited.toml, in which one rule has changed."""
    Path("rules.toml").write_text(write_rules(load_rules(rules)))
    edited = [rules[0] | {"unless": ["new card"]}, *rules[1:]]
    Path("edited.toml").write_text(write_rules(load_rules(edited)))


def make_tickets(data: Path, classes: list[str], rows: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    banking = pl.read_csv(data / "banking77" / "train.csv")
    queries = {name: banking.filter(category=name)["text"].to_list() for name in classes}
    unrelated = pl.read_ndjson(data / "massive" / "en-US.jsonl")["utt"].to_list()
    unrelated += load_task(data / "claude9.zip").train.rows.texts
    shares = 1 / np.arange(2, CLASSES + 2)
    tickets = []
    for name in random.choice(classes, rows, p=shares / shares.sum()):
        subject, *body = random.choice(queries[name], 3, replace=False)
        body += [f"Reference {random.integers(10**8)}."]
        body += [unrelated[index] for index in random.integers(len(unrelated), size=30)]
        words = " ".join(body).split()[: WORDS - len(subject.split())]
        tickets.append({"Subject": str(subject), "Body": " ".join(words), "label": str(name)})
    return pl.DataFrame(tickets)


def run_commands(encoder: str | None) -> None:
    columns = "--text-column Subject --text-column Body"
    train = f"train tickets.csv {columns} --out model" + f" --encoder {encoder}" * bool(encoder)
    commands = {
        "analyze": f"analyze tickets.csv {columns} --rules rules.toml",
        "label": f"label tickets.csv {columns} --rules rules.toml --out weak.csv",
        "train, first time": f"{train} --rules rules.toml",
        "train, a rule edited": f"{train} --rules edited.toml",
        "predict, new rows": "predict model later.csv --out predicted.csv",
    }
    steps = {name: ["-m", "boxwrench", *command.split()] for name, command in commands.items()}
    for name, arguments in (steps | {"scikit-learn": ["-c", YARDSTICK]}).items():
        seconds, peak = measure(*arguments)
        print(f"{name:<22}{seconds:7.1f} s{peak:6.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--encoder")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.keep:
            options.keep.mkdir(parents=True)
        os.chdir(options.keep or scratch)
        os.environ["BOXWRENCH_CACHE"] = str(Path("cache").resolve())
        # In its own process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_project, options.data, options.rows).result()
        run_commands(options.encoder)


if __name__ == "__main__":
    main()
