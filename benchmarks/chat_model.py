"""A real chat model as a classifier and as a writer of rules, scored on test rows.

    python benchmarks/chat_model.py MODEL

OPENAI_BASE_URL names the server. The run is small, so that a model on one processor core can do it.
"""

import argparse
import json
import os
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import msgspec

import boxwrench
from boxwrench.services.chat import ChatModel
from boxwrench.study.llm_baseline import score_chat_model

CLASSIFIED, ROWS = "massive18", 250
WRITTEN_FOR, DOMAIN = "youtube", "comments on videos"
# A small model repeats itself until it is stopped.
WRITING_OPTIONS = {"max_tokens": 80}


def classify(model: str, shots: int) -> dict:
    task = boxwrench.load_task(CLASSIFIED)
    [score] = score_chat_model(task, ChatModel(model), task.metric, shots, ROWS).values()
    return msgspec.to_builtins(score)


def write_rules(model: str, **settings: Any) -> dict:
    with patch.dict(os.environ, BOXWRENCH_LLM_OPTIONS=json.dumps(WRITING_OPTIONS)):
        rules = boxwrench.suggest(WRITTEN_FOR, llm=model, domain=DOMAIN, **settings).rules
    if not len(rules):
        return {"rules": 0}
    found = boxwrench.analyze(WRITTEN_FOR, rules=rules, split="test", examples=0)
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
        "zero-shot": partial(classify, model, shots=0),
        "18-shot": partial(classify, model, shots=18),
        "rules, 1 round, no filter": partial(write_rules, model, rounds=1, drop_bad_rules=False),
        "rules, 3 rounds": partial(write_rules, model),
    }
    results = {name: with_warnings(run) for name, run in runs.items()}
    print(
        json.dumps(
            {"model": model, "classified": CLASSIFIED, "written_for": WRITTEN_FOR} | results,
            indent=2,
        )
    )


if __name__ == "__main__":
    main()
