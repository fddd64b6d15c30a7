"""A part of speed.py: the median seconds of a refit, and the mean accuracy, as JSON.

From 200 labels, 25 are added five times, and then five rules are edited in turn. `whole` fits anew
each time, with every text's vector in the cache. `live` keeps one workspace, and checks at the end
that a fresh one gives the same model. Both times include applying the edited rules.
"""

import json
import sys
import time
import tomllib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import astuple
from pathlib import Path

import numpy as np
import polars as pl

import boxwrench

TEXTS, TEST = pl.read_csv("texts.csv"), pl.read_csv("test.csv")
Predict = Callable[[list[str]], np.ndarray]


def steps() -> Iterator[tuple[str, int, list[dict]]]:
    rules = tomllib.loads(Path("rules.toml").read_text())["rule"]
    yield "first", 200, rules
    for n_labels in range(225, 326, 25):
        yield "25 more labels", n_labels, rules
    for number in range(0, 50, 10):
        rules = [*rules[:number], rules[number] | {"unless": ["my"]}, *rules[number + 1 :]]
        yield "a rule edited", n_labels, rules


def whole(n_labels: int, rules: list[dict]) -> Predict:
    labels = TEXTS["label"][:n_labels].to_list() + [None] * (len(TEXTS) - n_labels)
    return boxwrench.WeakClassifier(rules).fit(TEXTS["text"].to_list(), labels).predict


class Live:
    def __init__(self) -> None:
        self.rules = self.workspace = self.task = None

    def __call__(self, n_labels: int, rules: list[dict]) -> Predict:
        # The earlier version, which runs this file too, has none of these.
        from boxwrench.end_models.base import EndModelSettings
        from boxwrench.fitting import Labels, Workspace
        from boxwrench.fitting.registry import make_recipe
        from boxwrench.task import Rows

        if self.workspace is None:
            self.task = boxwrench.load_task(TEXTS.with_columns(split=pl.lit("train")), rules=rules)
            self.workspace = Workspace.of(self.task, EndModelSettings())
        elif rules is not self.rules:
            votes = boxwrench.load_rules(rules).apply(self.task.whole.rows, self.task.classes)
            self.workspace = self.workspace.with_votes(votes)
        self.rules = rules
        labels = Labels.of(self.task, range(n_labels))
        self.classifier = make_recipe("auto").fit(self.workspace, labels, 0).classifier

        def predict(texts: list[str]) -> np.ndarray:
            inputs = self.workspace.featurizer.transform(Rows.from_texts(texts))
            return np.array(self.task.classes)[self.classifier.predict_proba(inputs).argmax(axis=1)]

        return predict


def main() -> None:
    warnings.simplefilter("ignore", boxwrench.BoxwrenchWarning)
    fit, found = Live() if sys.argv[1] == "live" else whole, {}
    for work, n_labels, rules in steps():
        start = time.perf_counter()
        predict = fit(n_labels, rules)
        seconds = time.perf_counter() - start
        score = np.mean(predict(TEST["text"].to_list()) == TEST["label"].to_numpy())
        found.setdefault(work, []).append((seconds, score))
    if isinstance(fit, Live):
        (fresh := Live())(n_labels, rules)
        np.testing.assert_equal(astuple(fit.classifier), astuple(fresh.classifier))
    del found["first"]
    summary = {work: np.transpose(runs) for work, runs in found.items()}
    print(json.dumps({work: (np.median(s), a.mean()) for work, (s, a) in summary.items()}))


if __name__ == "__main__":
    main()
