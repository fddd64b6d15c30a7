"""Rules that write themselves, from class names, a few labels and the unlabelled text."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from boxwrench import progress
from boxwrench.benchmark.catalog import is_catalog_name
from boxwrench.errors import BoxwrenchError, warn
from boxwrench.fitting.base import FEWEST_TO_SCORE
from boxwrench.folds import text_groups
from boxwrench.hashing import scramble
from boxwrench.io.files import PathLike, write_file
from boxwrench.io.tables import is_table
from boxwrench.kinds import supports
from boxwrench.loading.classes import declaring, read_classes
from boxwrench.loading.source import Source, TaskOptions, TaskSource
from boxwrench.project.live import Live
from boxwrench.project.settings import is_project
from boxwrench.rules import RuleSet, RulesSource, load_rules
from boxwrench.services.chat import ChatModel
from boxwrench.suggestion.evidence import Suggestion, present
from boxwrench.suggestion.llm import Writer
from boxwrench.suggestion.pseudo_labels import pseudo_labels
from boxwrench.suggestion.search import search_rules
from boxwrench.task import Role, Split, Task
from boxwrench.text import has_content
from boxwrench.votes import Votes
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.sampling import draw_rows
from boxwrench.workflows.tasks import apart_from_pool, load

DRAWN_LABELS = 250
MOST_LABELS = 10_000
ENOUGH_UNREAD = 1_000  # they give an accuracy to within three points
MOST_ROWS = 20_000
MOST_CLASSES = 1_000

_ROUNDS, _ANY_DOMAIN = 3, "texts"


@checking_keywords
def suggest(
    task: TaskSource,
    *,
    rules: RulesSource | None = None,
    out: PathLike | None = None,
    labels: int | None = None,
    min_precision: float = 0.55,
    max_rules: int = 400,
    encoder: str | None = None,
    seed: int = 0,
    llm: str | None = None,
    rounds: int = _ROUNDS,
    drop_bad_rules: bool = True,
    domain: str = _ANY_DOMAIN,
    max_requests: int | None = None,
    **reading: Unpack[TaskOptions],
) -> Suggestion:
    """Propose keyword rules from class names, a few labels and the unlabelled text.

    Every label that is read is recorded with the rules, so that it never scores a model that uses
    them.

    Args:
        task: A project's folder, a table, a frame, a catalog name, or a WRENCH folder or zip.
        rules: Rules to add to. By default a project's own; a benchmark task's own are ignored.
        out: Also write the rules to this new TOML file.
        labels: Read at most this many labels; 0 works from the class names alone. By default, it
            reads about half of a table's labels outside `test`, so that the rest can score a model.
            Of a benchmark task it reads the development rows, or else 250 training rows. A
            project's random labels are never read.
        min_precision: The least estimated precision of a rule, also on the rows that it adds.
        max_rules: The most rules to add.
        encoder: A Hugging Face model or a folder; "none" for n-grams alone. By default a project's
            own.
        seed: The seed of every random draw.
        llm: A chat model that proposes the rules instead. It is sent labelled texts.
        rounds: How often the chat model is asked. One round without `drop_bad_rules` is the paper's
            method.
        drop_bad_rules: Drop those of its rules that never fire or are imprecise.
        domain: What it is told to be an expert in, such as "bank queries".
        max_requests: The most requests to send to it.
    """
    _check_settings(out, labels, min_precision, min(max_rules, rounds))
    if llm is None and (rounds, drop_bad_rules, domain) != (_ROUNDS, True, _ANY_DOMAIN):
        raise BoxwrenchError("--rounds, --no-filter and --domain are for a chat model: add --llm.")
    model = None if llm is None else ChatModel(llm, max_requests)
    from_table = is_table(task) and not is_catalog_name(task)
    if is_project(task):
        live = Live(Path(str(task)))
        rules, encoder = live.rules() if rules is None else rules, encoder or live.settings.encoder
    given = None if rules is None else load_rules(rules)
    source = Source.of(task, given, **reading)
    if from_table and source.classes is not None:
        given = declaring(given, read_classes(source.classes))
    loaded = load(source)
    _check_task(loaded)
    if model is not None and not supports(loaded.kind, "exclusive classes"):
        raise BoxwrenchError("--llm needs one class a row. Without it, `suggest` takes several.")
    if is_project(task):
        loaded = apart_from_pool(loaded)
        read = _project_labels(loaded, labels, seed)
    else:
        read = _labelled_rows(loaded, from_table, labels, seed)
    split = _searched_rows(loaded, read, seed)
    if given is None:
        given, split = (
            RuleSet(()),
            replace(split, votes=Votes.empty(len(split))),
        )
    if model is None:
        with progress.step("Searching for rules"):
            probabilities = pseudo_labels(loaded, split, encoder, seed)
            new = search_rules(split, loaded, probabilities, min_precision, max_rules)
    else:
        least = min_precision if drop_bad_rules else None
        writer = Writer(model, split, loaded.classes, least, domain, loaded.descriptions)
        probabilities, new = None, writer.write(rounds, max_rules)
    suggestion = present(given, new, split, loaded, probabilities, llm or "boxwrench")
    if not new:
        warn("No new rule was good enough. More labels or a lower --min-precision may help.")
    if out is not None:
        write_file(out, suggestion.toml)
    return suggestion


def _check_settings(
    out: PathLike | None, labels: int | None, min_precision: float, fewest: int
) -> None:
    if out is not None and Path(out).suffix.lower() != ".toml":
        raise BoxwrenchError(f"Suggested rules are TOML, so {out} must end in .toml.")
    if out is not None and Path(out).exists():
        raise BoxwrenchError(f"{out} exists and may hold your rules. Name a new file with --out.")
    if not 0 < min_precision < 1:
        raise BoxwrenchError(f"The least precision must be between 0 and 1; got {min_precision}.")
    if fewest < 1 or (labels or 0) < 0:
        raise BoxwrenchError(
            "`max_rules` and `rounds` must be at least 1, and `labels` at least 0."
        )


def _check_task(task: Task) -> None:
    if not supports(task.kind, "suggest"):
        raise BoxwrenchError(f"{task.name} is a tagging task, and suggested rules classify rows.")
    if not 2 <= len(task.classes) <= MOST_CLASSES:
        raise BoxwrenchError(
            f"Rules can be suggested for 2 to {MOST_CLASSES:,} classes, and {task.name} has "
            f"{len(task.classes):,}. Check the label column, or name them: --classes refund,other"
        )


def _project_labels(task: Task, most: int | None, seed: int) -> Split:
    """Never the random ones. They give its score, which rules drawn from them would flatter."""
    if task.valid and not task.development and most != 0:
        warn(
            "All of the project's labels are random ones, which give its score, so none is read. "
            "For better rules, first label some rows that `boxwrench next` chooses."
        )
    return _table_labels(task.revoking(Role.VALID), MOST_LABELS if most is None else most, seed)


def _labelled_rows(task: Task, from_table: bool, most: int | None, seed: int) -> Split:
    """The only rows whose labels are read."""
    if most == 0:
        return task.train.take([])
    if from_table:
        return _table_labels(task, most, seed)
    if task.development and most is None:
        return task.development
    if not task.train.labelled_rows.size:
        warn(f"{task.name} has no development rows or training labels, so no label is used.")
        return task.train.take([])
    drawn = draw_rows(task.revoking(Role.DEVELOPMENT), (), most or DRAWN_LABELS, seed)
    return drawn.take(drawn.labelled_rows)


def _table_labels(task: Task, most: int | None, seed: int) -> Split:
    """The development rows, as reading those again costs nothing, then a draw of the others."""
    seen, fresh = (
        _distinct(_shuffled(part, seed))
        for part in (task.development or task.valid.take([]), task.valid)
    )
    if most is None:
        # Rows that share a text, as relations may, are read or left together.
        starts = np.sort(np.unique(text_groups(fresh.rows), return_index=True)[1])
        half = (len(np.unique(text_groups(seen.rows))) + len(starts)) // 2
        n_unread = np.clip(half, FEWEST_TO_SCORE, ENOUGH_UNREAD)
        if len(starts) >= FEWEST_TO_SCORE:
            fresh = fresh.take(np.arange(starts[max(len(starts) - n_unread, 0)]))
    known = Split.concat([seen, fresh])
    return known.take(np.arange(min(len(known), MOST_LABELS if most is None else most)))


def _searched_rows(task: Task, labelled: Split, seed: int) -> Split:
    """The labelled rows, then the pool without its labels. Each distinct row counts once."""
    # A table with a label in most rows has hardly a pool.
    parts = [task.train, task.valid] if len(task.train) < len(task.valid) else [task.train]
    pool = Split.concat(parts).without_labels()
    generator = np.random.default_rng(seed)
    pool = pool.take(generator.permutation(len(pool))[: 3 * MOST_ROWS])
    whole = _distinct(Split.concat([_shuffled(labelled, seed), _shuffled(pool, seed)]))
    if not len(whole):
        raise BoxwrenchError(f"{task.name} has no text outside its test rows.")
    return whole.take(np.arange(min(len(whole), max(MOST_ROWS, len(labelled)))))


def _shuffled(split: Split, seed: int) -> Split:
    """In an order that only the seed and the rows' content decide. Equal texts stay together."""
    shuffle = scramble(text_groups(split.rows) + seed)
    labels = np.atleast_2d(split.labels.T)
    marks, texts = split.rows.fingerprints(), split.rows.frame["text"].rank("dense")
    return split.take(np.lexsort((*labels, texts, np.array(marks, dtype=str), shuffle)))


def _distinct(split: Split) -> Split:
    """The first of each row that is not blank."""
    first = np.unique(split.rows.fingerprints(), return_index=True)[1]
    return split.take(np.intersect1d(first, has_content(split.rows.frame["text"]).arg_true()))
