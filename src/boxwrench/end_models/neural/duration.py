"""How long training will take, from a few real steps."""

import time
from collections.abc import Callable

import numpy as np

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural.loop import Loop
from boxwrench.end_models.neural.tokens import TokenInputs

_STEPS_TIMED = 4
_WINDOWS_TIMED = 64


def estimate_durations(loop: Loop, pool: Examples, budget: Examples) -> tuple[float, float]:
    """Seconds on weak labels if nothing stops early, and on clean labels."""
    inputs: TokenInputs = pool.inputs
    schedule, objective = loop.schedule, loop.stage.objective
    loop.train_step()  # the first step allocates, and is slower than the rest
    coming = [objective.choose(loop.step + n, loop.predict) for n in range(_STEPS_TIMED)]
    # A batch holds rows of one length, so a few batches can be far from the mean.
    to_mean = inputs.lengths.mean() / inputs.lengths[np.concatenate(coming)].mean()
    a_step = to_mean * np.mean([_seconds(loop.train_step) for _ in range(_STEPS_TIMED)])
    typical = np.argsort(np.abs(inputs.lengths - inputs.lengths.mean()))[:_WINDOWS_TIMED]
    a_window = _seconds(lambda: loop.predict(inputs.take_windows(typical))) / len(typical)

    steps, predicted = loop.stage.steps, 0.0
    if schedule.method == "cosine":
        predicted = schedule.refine_steps * schedule.batch_size
    elif schedule.method == "ars2":
        predicted = 2 * len(inputs.windows) * np.ceil(schedule.refine_steps / schedule.rank_every)
    if schedule.method != "plain":
        steps += schedule.refine_steps
    predicted += len(budget.inputs.windows) * np.ceil(steps / schedule.score_every)
    return float(steps * a_step + predicted * a_window), float(schedule.clean_steps * a_step)


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
