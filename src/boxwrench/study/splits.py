"""Making up the splits that a user's table does not mark. Only a study needs them.

Splits follow a hash of each text. So neither the order of the rows nor their labels has a say, and
equal texts stay together.
"""

from dataclasses import replace

import numpy as np

from boxwrench.errors import warn
from boxwrench.folds import assign_folds, text_groups
from boxwrench.progress import note
from boxwrench.task import Role, Task
from boxwrench.votes import Ints

CROSS_VALIDATE_BELOW = 1_000
FOLDS = 5
MOST_HELD_OUT = 5_000


def hold_out(task: Task) -> Task:
    """The task with a pool whose labels are hidden, labels to spend, and labels to score on."""
    task = _with_pool_apart(task)
    valid = task.rows_with(Role.VALID)
    if task.has(Role.TEST).any() or not valid.size:
        return task
    if len(valid) >= CROSS_VALIDATE_BELOW:
        return halved(task)
    folds = np.zeros(len(task.whole), dtype=int)
    folds[valid] = assign_folds(_groups(task, valid), FOLDS)
    return replace(task.granting(Role.TEST, valid), row_folds=folds)


def halved(task: Task) -> Task:
    """Half of the validation rows become the test rows, in place of any folds."""
    valid = task.rows_with(Role.VALID)
    scored = valid[assign_folds(_groups(task, valid), 2) == 1]
    task = task.revoking(Role.TEST).revoking(Role.VALID, scored).granting(Role.TEST, scored)
    return replace(task, row_folds=None)


def _with_pool_apart(task: Task) -> Task:
    gold = np.flatnonzero(task.has(Role.POOL) & task.has(Role.VALID))
    task = task.revoking(Role.VALID, gold)
    pool, valid = task.rows_with(Role.POOL), task.rows_with(Role.VALID)
    if not valid.size and gold.size:
        mostly_labelled = 2 * len(gold) > len(pool)
        held = _draw(task, gold, 0.5 if mostly_labelled else 1)
        note(f"No labelled row is marked valid, so {len(held):,} train rows are held out.")
        return task.revoking(Role.POOL, held).granting(Role.VALID, held)
    if not pool.size and valid.size:
        hidden = np.setdiff1d(valid, _draw(task, valid, 0.5))
        note(f"Every row is labelled, so {len(hidden):,} form a pool with its labels hidden.")
        return task.revoking(Role.VALID, hidden).granting(Role.POOL, hidden)
    if 4 * len(pool) < len(valid):
        warn(
            f"The rules have a pool of only {len(pool):,} rows to label, beside "
            f"{len(valid):,} labelled ones. Mark more rows train in a split column."
        )
    return task


def _draw(task: Task, among: Ints, share: float) -> Ints:
    groups = _groups(task, among)
    places = np.searchsorted(np.sort(groups), groups)
    return among[places < min(share * len(among), MOST_HELD_OUT)]


def _groups(task: Task, rows: Ints) -> Ints:
    return text_groups(task.whole.rows.take(rows))
