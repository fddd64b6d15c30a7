"""The tuned recipe beside `auto` and SetFit, on the test splits.

    python benchmarks/tuned.py shots 5|10 [auto] [tuned] [setfit]
    python benchmarks/tuned.py chemprot 401|1607

`shots` trains on the standard few-shot rows of Banking77, from `few-shot/` in BOXWRENCH_DATA. The
other training texts are unlabelled, and SetFit does not read them.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import boxwrench
from boxwrench.fitting import Labels, Workspace
from boxwrench.task import Role


def few_shot_table(shots: str) -> pl.DataFrame:
    data = Path(os.environ["BOXWRENCH_DATA"])
    train, test = (
        pl.read_csv(data / "banking77" / f"{split}.csv", new_columns=["text", "label"])
        for split in ("train", "test")
    )
    labelled = pl.read_csv(data / "few-shot" / f"banking77-{shots}.csv")
    pool = train.join(labelled, on="text", how="anti").select("text")
    parts = [labelled, pool, test.with_columns(split=pl.lit("test"))]
    return pl.concat(parts, how="diagonal")


def setfit_accuracy(table: pl.DataFrame) -> float:
    import torch
    from outsiders.setfit_recipe import SetFit

    from boxwrench.end_models.base import EndModelSettings
    from boxwrench.end_models.neural.hardware import running
    from boxwrench.end_models.schedule import Schedule

    task = boxwrench.load_task(table, hold_out=False)
    labels, test = (Labels.of(task, task.rows_with(role)) for role in (Role.VALID, Role.TEST))
    # It gets the precision that ours has. Cached weights would hide each step's update.
    with (
        running(Schedule()) as hardware,
        torch.autocast(hardware.device, torch.bfloat16, hardware.bfloat16, cache_enabled=False),
    ):
        predict = SetFit().fit(Workspace.of(task, EndModelSettings(encoder="none")), labels, 0)
    return float(np.mean(predict(test.rows) == test.values))


def few_shot(shots: str, *methods: str) -> None:
    table = few_shot_table(shots)
    for method in methods or ("auto", "tuned", "setfit"):
        started, used = time.perf_counter(), time.process_time()
        if method == "setfit":
            accuracy = setfit_accuracy(table)
        else:
            accuracy = boxwrench.train(table, recipe=method).scores_[-1].value
        seconds, cpu = time.perf_counter() - started, time.process_time() - used
        print(f"{shots} shots, {method}: {accuracy:.4f} in {seconds:.0f} s ({cpu:.0f} s of CPU)")


def chemprot(budget: str) -> None:
    results = boxwrench.crossover("chemprot", recipe="tuned", budgets=[int(budget)], seeds=1)
    for curve in ("auto", "tuned"):
        print(f"{budget} labels, {curve}: {results.curves[curve][0].mean:.4f}")


if __name__ == "__main__":
    {"shots": few_shot, "chemprot": chemprot}[sys.argv[1]](*sys.argv[2:])
