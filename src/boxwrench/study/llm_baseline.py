"""A prompted chat model beside a study's curves: as a classifier, and as a labeller."""

import numpy as np

from boxwrench.bootstrap import score_with_interval
from boxwrench.errors import BoxwrenchError, warn
from boxwrench.folds import ranks_within
from boxwrench.kinds import supports
from boxwrench.metrics import Outcomes, Score
from boxwrench.services.chat import ChatModel
from boxwrench.services.chat_classifier import classify, row_records
from boxwrench.study.results import Reference
from boxwrench.study.runner import Study
from boxwrench.task import UNKNOWN, Split, Task
from boxwrench.votes import Ints

SAMPLE_ROWS = 250


def score_chat_model(
    task: Task, model: ChatModel, metric: str, shots: int = 0, rows: int = SAMPLE_ROWS
) -> dict[str, Reference]:
    """The score with its 95% interval, under the name that a plot gives it."""
    if not supports(task.kind, "llm baseline"):
        raise BoxwrenchError(f"--llm-baseline needs one class a row, which {task.name} lacks.")
    if shots < 0 or rows < 1:
        raise BoxwrenchError("The baseline needs at least 1 row, and 0 or more shots.")
    examples = _examples(task, shots)
    # In cross-validation, an example is a test row too.
    unseen = ~np.isin(task.test.rows.fingerprints(), examples.rows.fingerprints())
    sample = task.test.take(np.random.default_rng(0).permutation(np.flatnonzero(unseen))[:rows])
    if not len(sample):
        raise BoxwrenchError(f"{shots:,} shots leave no test row to score. Use fewer.")
    answers = classify(model, sample.rows, task.classes, examples=examples)
    if (answers.labels == UNKNOWN).all():
        raise BoxwrenchError(
            f"{model.name} named no class, so it has no score: {answers.describe_unusable()}. "
            + answers.advice
        )
    score = _score(sample.labels, answers.labels, len(task.classes), metric)
    note = f"{len(sample):,} test rows"
    if answers.unusable:
        counts = answers.describe_unusable()
        warn(f"Answers of {model.name} that count as wrong: {counts}. {answers.advice}")
        note += f"; counted as wrong: {counts}"
    name = f"{model.name}, {shots or 'zero'}-shot"
    return {name: Reference(score=score.value, low=score.low, high=score.high, note=note)}


def label_budgets(study: Study, model: ChatModel) -> str:
    """Have the model label every budget's rows, and say what that took.

    It is shown no example, as that would be a clean label from outside the budget.
    """
    task, draws = study.task, study.draws
    jobs = [job for job in study.jobs if job.curve == "supervised"]
    budgets = [draws.labels_of(job).budgets[0].rows for job in jobs]
    asked = task.whole.take(rows := np.unique(np.concatenate(budgets)))
    answers = classify(model, asked.rows, task.classes)
    draws.llm_labels[rows] = answers.labels
    for budget in budgets:
        if (draws.llm_labels[budget] == UNKNOWN).all():
            raise BoxwrenchError(
                f"{model.name} named no class for any row of a budget of {len(budget):,}, so there "
                f"is nothing to learn from: {answers.describe_unusable()}. {answers.advice}"
            )
    requests = len({tuple(record.values()) for record in row_records(asked.rows)})
    said = f"As a labeller: {requests:,} requests, one for each text of the budgets"
    said += f"; {np.mean(answers.labels == asked.labels):.0%} right"
    return f"{said}; left out: {answers.describe_unusable()}" if answers.unusable else said


def _examples(task: Task, shots: int) -> Split:
    """Development or else validation rows, with the classes taking turns."""
    read = task.development
    source = read if read is not None and len(read) >= shots else task.valid
    if shots > len(source):
        raise BoxwrenchError(
            f"{task.name} has only {len(source):,} labelled rows to show as shots."
        )
    generator = np.random.default_rng(0)
    order = generator.permutation(len(source))
    turn = ranks_within(source.labels[order])
    return source.take(generator.permutation(order[np.argsort(turn, kind="stable")][:shots]))


def _score(gold: Ints, answers: Ints, n_classes: int, metric: str) -> Score:
    if n_classes == 2:  # or binary F1 would overlook a non-answer on a negative row
        answers = np.where(answers == UNKNOWN, 1 - gold, answers)
    outcomes = Outcomes.of_choices(gold, answers[:, None] == np.arange(n_classes))
    # With one label a row, micro-F1 is accuracy, but it would overlook a non-answer.
    return score_with_interval(outcomes, "accuracy" if metric == "micro_f1" else metric, "test")
