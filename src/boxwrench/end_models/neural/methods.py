"""The stages of each way to train on weak labels.

COSINE and ARS2 first train on hard weak labels, with ties drawn at random. Their second stage goes
on from each budget's best step, which stays a candidate, so on the budget's labels it never harms.
"""

from dataclasses import replace

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural import ars2
from boxwrench.end_models.neural.cosine import SelfTraining
from boxwrench.end_models.neural.loop import Stage
from boxwrench.end_models.neural.objectives import CrossEntropy, hardened
from boxwrench.end_models.schedule import Schedule
from boxwrench.errors import BoxwrenchError


def first_stage(pool: Examples, schedule: Schedule, seed: int) -> Stage:
    steps, shift = schedule.weak_steps, None
    if schedule.method == "ars2" and pool.votes is None:
        raise BoxwrenchError("ARS2 selects rows by rule, so it needs the votes on the pool.")
    if schedule.method != "plain":
        pool = _with_hard_labels(pool, seed)
    if schedule.method == "ars2":
        steps, shift = min(steps, ars2.MOST_WARMUP_STEPS), ars2.log_frequencies(pool.targets)
    return Stage("weak labels", CrossEntropy(pool, schedule.batch_size, seed, shift), steps)


def second_stage(pool: Examples, schedule: Schedule, seed: int, after: int) -> Stage | None:
    """The stage that goes on from step `after` of the first, if the method has one."""
    name = f"{schedule.method} after step {after}"
    if schedule.method == "cosine":
        return Stage(name, SelfTraining(pool.inputs, schedule, seed), schedule.refine_steps, True)
    if schedule.method == "ars2" and pool.votes is not None:
        selection = ars2.RankedSelection(_with_hard_labels(pool, seed), pool.votes, schedule, seed)
        return Stage(name, selection, schedule.refine_steps, True)
    return None


def _with_hard_labels(pool: Examples, seed: int) -> Examples:
    return replace(pool, targets=hardened(pool.targets, seed))
