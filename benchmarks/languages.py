"""MASSIVE18's English rules in other languages: by the oracle, and without a translator.

    python benchmarks/languages.py [--locales zh-CN ja-JP nb-NO] [--rules FILE]

Prints the weak labels' coverage and precision on the test split.
"""

import argparse
from pathlib import Path

import numpy as np

import boxwrench
from boxwrench.benchmark.catalog import read_catalog_task
from boxwrench.transfer.encoder import carry_over
from boxwrench.transfer.parallel import divide_pool, oracle

ROUTES = ("oracle", "encoder")
PAPERS_COVERAGE = 0.56  # of its DeepL route on Chinese, whose precision is 0.88


def precision_at_papers_coverage(name: str, rules: Path | None) -> float:
    """The encoder route's precision on the test rows that it is most confident of."""
    english = boxwrench.load_task("massive18", rules=rules)
    task, english = divide_pool(oracle(read_catalog_task(name), english), english, 0.5)
    [rule] = carry_over(english, task.train.rows).rules
    guesses, confidence = rule.guess(task.test.rows)
    kept = np.argsort(-confidence)[: int(np.ceil(PAPERS_COVERAGE * len(guesses)))]
    return float((guesses == task.test.labels)[kept].mean())


def describe_votes(name: str, rules: Path | None) -> str:
    found = [boxwrench.analyze(name, rules=rules, transfer=route, split="test") for route in ROUTES]
    figures = [
        f"{r}: {a.coverage:.3f}, {a.precision:.3f}" for r, a in zip(ROUTES, found, strict=True)
    ]
    ranked = f"encoder: {PAPERS_COVERAGE}, {precision_at_papers_coverage(name, rules):.3f}"
    return f"{name} coverage, precision | " + " | ".join([*figures, ranked])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--locales", nargs="+", default=["zh-CN", "ja-JP", "nb-NO"])
    parser.add_argument("--rules", type=Path, help="English rules in place of the task's own")
    settings = parser.parse_args()
    for locale in settings.locales:
        print(describe_votes(f"massive18:{locale}", settings.rules), flush=True)


if __name__ == "__main__":
    main()
