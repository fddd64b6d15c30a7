"""RoBERTa on MASSIVE18 at 127 labels, on a shortened schedule, beside the paper's scores.

    python benchmarks/roberta_massive18.py DATA MODELS [--test]

DATA holds massive/en-US.jsonl and published-lfs/massive18.json. The three models are kept in the
folder MODELS, and trained only if they are not there. Scores are of 1,000 rows set aside from the
training pool, on which to judge a schedule; --test scores the test split instead.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from boxwrench.end_models.base import Classifier, EndModelSettings, Examples
from boxwrench.end_models.neural import TransformerLearner
from boxwrench.io.files import atomic_folder
from boxwrench.metrics import score
from boxwrench.task import Rows

SEED, LABELS, SET_ASIDE = 1, 127, 1_000
PAPER = {"supervised": 0.753, "cft": 0.811}
SHORTENED = {"weak_steps": 250, "clean_steps": 120}


def vote_shares(texts: list[str], rules: list[dict], classes: list[str]) -> np.ndarray:
    counts = np.zeros((len(texts), len(classes)))
    for rule in rules:
        fires = [all(part in text.lower() for part in rule["all"]) for text in texts]
        counts[:, classes.index(rule["label"])] += fires
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--test", action="store_true")
    arguments = parser.parse_args()

    table = pl.read_ndjson(arguments.data / "massive" / "en-US.jsonl")
    rules = json.loads((arguments.data / "published-lfs" / "massive18.json").read_text())
    classes = sorted(set(table["scenario"]))
    train, valid, test = (table.filter(partition=name) for name in ("train", "dev", "test"))
    order = np.random.default_rng(0).permutation(len(train))
    set_aside, pool = train[order[:SET_ASIDE]], train[order[SET_ASIDE:]]
    budget = valid[np.random.default_rng(SEED).permutation(len(valid))[:LABELS]]

    settings = EndModelSettings(encoder="FacebookAI/roberta-base", options=SHORTENED)
    learner = TransformerLearner(settings, len(classes))
    featurizer = learner.fit_featurizer(Rows.from_texts(pool["utt"]))

    def examples(rows: pl.DataFrame, targets: np.ndarray | None = None) -> Examples:
        if targets is None:
            targets = np.eye(len(classes))[[classes.index(name) for name in rows["scenario"]]]
        return Examples(featurizer.transform(Rows.from_texts(rows["utt"])), targets)

    scored = examples(test if arguments.test else set_aside)

    def run(name: str, fit: Callable[[], Classifier]) -> Classifier:
        if not (arguments.models / name).exists():
            started = time.process_time()
            with atomic_folder(arguments.models / name) as folder:
                fit().save(folder)
                featurizer.save(folder)
            print(f"{name}: trained in {time.process_time() - started:.0f} CPU-seconds", flush=True)
        _, model = learner.load(arguments.models / name)
        accuracy = score("accuracy", scored.targets.argmax(1), model.predict_proba(scored.inputs))
        paper = f" (paper: {PAPER[name]})" if arguments.test and name in PAPER else ""
        print(f"{name}: accuracy {accuracy:.3f}{paper}", flush=True)
        return model

    clean = examples(budget)
    weak_pool = examples(pool, vote_shares(pool["utt"].to_list(), rules, classes))

    def fit_weak() -> Classifier:
        [model] = learner.fit_weak(weak_pool, [clean], SEED)
        return model

    run("supervised", lambda: learner.fit_clean(clean, SEED))
    weak = run("weak", fit_weak)
    run("cft", lambda: learner.fit_clean(clean, SEED, start=weak))


if __name__ == "__main__":
    main()
