"""What rules add where labels are chosen: `crossover --active` on the five tasks.

    BOXWRENCH_DATA=DATA python benchmarks/active_rules.py [--out runs/active]

It prints the table of docs/measurements.md, and resumes from --out.
"""

import argparse
import warnings
from pathlib import Path

import boxwrench
from boxwrench.study.results import Gain

TASKS = ("banking77", "claude9", "chemprot-improved", "massive18", "massive60")
BUDGET, SEEDS = 200, 3  # Claude9 has 200 validation rows


def points(gain: Gain) -> str:
    return f"{100 * gain.gain:+.1f} ({100 * gain.gain_low:+.1f} to {100 * gain.gain_high:+.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/active"))
    options = parser.parse_args()
    warnings.simplefilter("ignore", boxwrench.BoxwrenchWarning)
    print("| task | other labels | random, no rules | rules add | chosen, no rules | rules add |")
    print("| --- | --- | --- | --- | --- | --- |")
    for task in TASKS:
        found = boxwrench.crossover(
            task, active=True, budgets=[BUDGET], seeds=SEEDS, out=options.out / task
        )
        cells = [f"`{task}`", str(found.development_labels)]
        for worth in (found.worth, found.active_worth):
            cells += [f"{found.curves[worth.opponent][-1].mean:.3f}", points(worth.points[-1])]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
