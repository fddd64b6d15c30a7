"""Written, suggested and published rules on the test split, as in the paper's Table 6.

    python benchmarks/suggest.py [--published FOLDER] > benchmarks/results/suggest.csv

FOLDER holds the paper's keyword rules, as banking77-gpt4o.json and massive18.json.
"""

import argparse
import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import boxwrench
from boxwrench.rules import RuleSet, load_rules

LABELS, SEEDS = 250, 3
# For each task, the catalog's names for it with the rules that it has there.
CATALOG_RULES = {
    "banking77": {"written": "banking77"},
    "massive18": {"written": "massive18"},
    "chemprot": {"written": "chemprot-improved", "WRENCH": "chemprot"},
    "claude9": {"the paper": "claude9"},
}
PUBLISHED_RULES = {
    "banking77": {"the paper's GPT-4o": "banking77-gpt4o.json"},
    "massive18": {"the paper": "massive18.json"},
}
SCORES = ("coverage", "precision", "precision_with_ties", "accuracy")


def score(task: str, rules: RuleSet | None = None) -> list[float]:
    analysis = boxwrench.analyze(task, rules=rules, split="test", examples=0)
    return [len(analysis.rules), *(round(getattr(analysis, name) or 0, 4) for name in SCORES)]


def compare(task: str, published: Path | None) -> Iterator[list[object]]:
    for source, name in CATALOG_RULES[task].items():
        yield [source, "", *score(name)]
    for source, file in PUBLISHED_RULES.get(task, {}).items() if published else ():
        yield [source, "", *score(task, load_rules(json.loads((published / file).read_text())))]
    for labels, seed in [*((LABELS, seed) for seed in range(SEEDS)), (0, 0)]:
        rules = boxwrench.suggest(task, labels=labels, seed=seed).rules
        yield [f"suggested from {labels} labels", seed, *score(task, rules)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--published", type=Path, metavar="FOLDER")
    published = parser.parse_args().published
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["task", "source", "seed", "rules", *SCORES])
    for task in CATALOG_RULES:
        for row in compare(task, published):
            table.writerow([task, *row])
            sys.stdout.flush()


if __name__ == "__main__":
    main()
