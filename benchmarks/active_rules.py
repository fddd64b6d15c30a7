"""What rules add where labels are chosen: `crossover --active` on the five tasks.

    BOXWRENCH_DATA=DATA python benchmarks/active_rules.py [--out runs/active]

It resumes from --out, and keeps the scores in results/ for results_page.py.
"""

import argparse
import warnings
from pathlib import Path

from msgspec import json

import boxwrench

KEPT = Path(__file__).parent / "results" / "active_rules.json"
TASKS = ("banking77", "claude9", "chemprot-improved", "massive18", "massive60")
BUDGET, SEEDS = 200, 3  # Claude9 has 200 validation rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/active"))
    options = parser.parse_args()
    warnings.simplefilter("ignore", boxwrench.BoxwrenchWarning)
    kept = {}
    for task in TASKS:
        found = boxwrench.crossover(
            task, active=True, budgets=[BUDGET], seeds=SEEDS, out=options.out / task
        )
        kept[task] = [
            {"without": found.curves[worth.opponent][-1].mean, "gain": worth.points[-1]}
            for worth in (found.worth, found.active_worth)
        ]
    KEPT.write_bytes(json.format(json.encode(kept)) + b"\n")


if __name__ == "__main__":
    main()
