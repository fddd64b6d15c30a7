"""A small generated task, as the JSON of its WRENCH files."""

import json

import numpy as np

from boxwrench.task import Task

CLASSES = ("billing", "delivery", "returns")
_WORDS_A_CLASS = 15
_RULES_A_CLASS = 3


def toy_files(train=150, valid=48, test=120, classes=CLASSES, shares=None):
    """Most words of a text are its class's. Each rule votes for the class of one word."""
    random = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = [["".join(random.choice(letters, 5)) for _ in range(_WORDS_A_CLASS)] for _ in classes]
    rules = [(word, label) for label, own in enumerate(words) for word in own[:_RULES_A_CLASS]]

    def row():
        label = int(random.choice(len(classes), p=shares))
        sources = np.where(random.random(5) < 0.6, label, random.integers(len(classes), size=5))
        text = [words[source][random.integers(_WORDS_A_CLASS)] for source in sources]
        votes = [vote if word in text else -1 for word, vote in rules]
        return {"data": {"text": " ".join(text)}, "label": label, "weak_labels": votes}

    sizes = {"train.json": train, "valid.json": valid, "test.json": test}
    files = {name: {str(index): row() for index in range(size)} for name, size in sizes.items()}
    return files | {"label.json": {str(index): name for index, name in enumerate(classes)}}


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, indent=1), encoding="utf-8")
    return folder


def with_splits(task, **changed):
    """A benchmark task with some of `train`, `valid` and `test` replaced."""
    splits = {"train": task.train, "valid": task.valid, "test": task.test} | changed
    return Task.of_splits(task.name, task.classes, *splits.values(), metric=task.metric)
