"""Run the experiments whose data is at hand, and keep their per-seed scores in results/experiments.

    python benchmarks/run_experiments.py DIR [EXPERIMENT ...] [--task NAME] [--jobs N] [--llm M]

DIR is the --out folder of `boxwrench reproduce`. By default, those that are kept run again. Beside
the bundled experiments there are those in `FURTHER`, which read the paper's votes from
BOXWRENCH_DATA. small-figure-14 needs --llm, and was run with
BOXWRENCH_LLM_OPTIONS='{"stop": [","], "max_tokens": 24}', as a small model often lists classes.
"""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import boxwrench
from boxwrench.io.files import write_file

KEPT = Path(__file__).parent / "results" / "experiments"


def _banking77(data: Path) -> dict[str, Any]:
    whose = "those of the paper's 209 that could be inferred from their votes"
    return {"task": str(data / "banking77-votes.zip"), "panel": "banking77", "rules_by": whose}


def _massive18(data: Path) -> dict[str, Any]:
    rules = data / "published-lfs" / "massive18.json"
    return {"task": "massive18", "rules": str(rules), "rules_by": "the paper's"}


def published_votes(data: Path) -> dict[str, Any]:
    studies = {
        "banking77": _banking77(data) | {"compare_with": "banking77"},
        "massive18": _massive18(data),
        "chemprot": {"task": "chemprot"},
    }
    return {
        "title": "The auto recipe on the published votes",
        "challenger": "auto",
        "study": [{"panel": name, "recipe": "auto", **study} for name, study in studies.items()],
    }


def small_figure_12(data: Path) -> dict[str, Any]:
    schedule = {"weak_steps": 400, "refine_steps": 250, "clean_steps": 100, "score_every": 50}
    refreshes = {"teacher_every": 50, "rank_every": 125}
    options = {"method": ["plain", "cosine", "ars2"], "device": "cpu"} | schedule | refreshes
    study = {"end_model": "transformer", "end_model_options": options, "budgets": [508]}
    return {
        "title": "COSINE and ARS2 on MiniLM",
        "study": [_massive18(data) | study | {"seeds": 3}],
    }


def small_figure_14(data: Path) -> dict[str, Any]:
    study = {"llm": "labels", "budgets": [62, 125, 250], "seeds": 3}
    return {"title": "A small chat model", "study": [_banking77(data) | study]}


FURTHER = {
    "published-votes": published_votes,
    "small-figure-12": small_figure_12,
    "small-figure-14": small_figure_14,
}


def keep(file: Path) -> None:
    """One study to a line, without the paths and messages of the machine that ran it."""
    results = json.loads(file.read_text(encoding="utf-8"), parse_float=lambda x: round(float(x), 5))
    lines = []
    for outcome in results.pop("outcomes"):
        for key in ("error", "report", "warnings"):
            outcome.pop(key, None)
        lines.append(json.dumps(outcome | {"task": Path(outcome["task"]).name}, separators=",:"))
    head = json.dumps(results).removesuffix("}")
    write_file(
        KEPT / f"{file.parent.name}.json", head + ', "outcomes": [\n' + ",\n".join(lines) + "\n]}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", default=sorted(f.stem for f in KEPT.glob("*.json")))
    parser.add_argument("--task", action="append", default=[])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--llm", help="a chat model at OPENAI_BASE_URL")
    given = parser.parse_args()
    experiments = [
        FURTHER[name](Path(os.environ["BOXWRENCH_DATA"])) | {"name": name}
        if name in FURTHER
        else name
        for name in given.names
    ]
    options = {"tasks": given.task, "jobs": given.jobs, "llm": given.llm, "download": False}
    boxwrench.reproduce(*experiments, out=given.out, **options)
    for name in given.names:
        keep(given.out / name / "experiment.json")


if __name__ == "__main__":
    main()
