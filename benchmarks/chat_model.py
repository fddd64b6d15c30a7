"""A real chat model as a classifier and as a writer of rules, on a task's test split.

    python benchmarks/chat_model.py MODEL > benchmarks/results/chat_model.json

OPENAI_BASE_URL names the server. The run is small, so that a model on one processor core can do it.
"""

import argparse
import json
import os
import warnings
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import msgspec

import boxwrench
from boxwrench.services.chat import ChatModel
from boxwrench.study.llm_baseline import score_chat_model

TASK, DOMAIN = "massive18", "requests to a voice assistant"
# A small model repeats itself until it is stopped.
WRITING_OPTIONS = {"max_tokens": 80}


def classify(model: str, shots: int, rows: int) -> dict:
    task = boxwrench.load_task(TASK)
    [score] = score_chat_model(task, ChatModel(model), task.metric, shots, rows).values()
    return msgspec.to_builtins(score)


def write_rules(model: str, **settings) -> dict:
    with patch.dict(os.environ, BOXWRENCH_LLM_OPTIONS=json.dumps(WRITING_OPTIONS)):
        rules = boxwrench.suggest(TASK, llm=model, domain=DOMAIN, **settings).rules
    if not len(rules):
        return {"rules": 0}
    found = boxwrench.analyze(TASK, rules=rules, split="test", examples=0)
    scores = ("coverage", "precision", "precision_with_ties")
    return {"rules": len(rules)} | {name: getattr(found, name) for name in scores}


def with_warnings(run: Callable[[], dict]) -> dict:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", boxwrench.BoxwrenchWarning)
        return run() | {"warnings": [str(warning.message) for warning in caught]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    model = parser.parse_args().model
    runs = {
        "zero-shot": partial(classify, model, shots=0, rows=50),
        "18-shot": partial(classify, model, shots=18, rows=250),
        "rules, 1 round, no filter": partial(write_rules, model, rounds=1, drop_bad_rules=False),
        "rules, 2 rounds": partial(write_rules, model, rounds=2),
    }
    results = {name: with_warnings(run) for name, run in runs.items()}
    print(json.dumps({"model": model, "task": TASK} | results, indent=2))


if __name__ == "__main__":
    main()
