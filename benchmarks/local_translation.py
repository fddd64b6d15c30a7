"""Translate-then-apply with a local model, on a sample of MASSIVE18's German training rows.

    python benchmarks/local_translation.py [--model google/flan-t5-base] [--rows 200]

The yardstick is the same rules on the same rows in English, and on the German left untranslated.
"""

import argparse
import time

import numpy as np

import boxwrench
from boxwrench.benchmark.catalog import own_rules
from boxwrench.task import Task


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--rows", type=int, default=200)
    settings = parser.parse_args()
    task = boxwrench.load_task("massive18:de-DE")
    drawn = np.random.default_rng(0).choice(len(task.train), settings.rows, replace=False)
    sample = Task.of_splits(task.name, task.classes, task.train.take(drawn))
    transfer = boxwrench.Transfer("translate", translator=f"local:{settings.model}", language="de")
    rules = own_rules("massive18")
    ways = {
        "oracle": {},
        "untranslated": {"rules": rules},
        settings.model: {"rules": rules, "transfer": transfer},
    }
    for name, options in ways.items():
        start = time.process_time()
        found = boxwrench.analyze(sample, split="train", **options)
        print(
            f"{name}: coverage {found.coverage:.3f}, precision {found.precision:.3f}, "
            f"{time.process_time() - start:.0f} s of CPU"
        )


if __name__ == "__main__":
    main()
