"""Rules that write themselves, from class names, a few labels and the unlabelled text."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from boxwrench import progress
from boxwrench.benchmark.catalog import is_catalog_name
from boxwrench.end_models.encoders import load_encoder
from boxwrench.end_models.features import NO_ENCODER
from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.files import PathLike, write_file
from boxwrench.io.tables import is_table
from boxwrench.kinds import supports
from boxwrench.loading.classes import declaring, read_classes
from boxwrench.loading.source import Source, TaskOptions, TaskSource
from boxwrench.rules import RuleSet, RulesSource, load_rules
from boxwrench.services.chat import ChatModel
from boxwrench.suggestion.beliefs import class_beliefs
from boxwrench.suggestion.evidence import Suggestion, present
from boxwrench.suggestion.llm import Writer
from boxwrench.suggestion.search import search_rules
from boxwrench.task import Role, Split, Task
from boxwrench.text import has_content
from boxwrench.votes import Votes
from boxwrench.workflows.sampling import draw_rows
from boxwrench.workflows.tasks import load

DRAWN_LABELS = 250
MOST_LABELS = 10_000
MOST_ROWS = 20_000
MOST_CLASSES = 1_000

_ROUNDS, _ANY_DOMAIN = 3, "texts"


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
    """Propose keyword and conjunction rules. Every label that is read is recorded with them.

    Args:
        rules: Rules to add to. Without them, a benchmark task's own rules are ignored.
        out: Also write the rules to this new TOML file.
        classes: The names of a table's classes, where labels and rules do not give them all.
        labels: Read at most this many labels; 0 works from the class names alone. By default: a
            table's labels outside `test`, or another task's development rows, or else 250 of its
            training rows, drawn as `sample` draws them.
        min_precision: The least estimated precision of a rule, also on the rows that it adds.
        max_rules: The most rules to add.
        llm: A chat model that proposes the rules instead, as an expert in `domain`.
        rounds: How often the model is asked. One, without `drop_bad_rules`, is the paper's method.
        max_requests: The most requests to send to the model.
    """
    _check_settings(out, labels, min_precision, min(max_rules, rounds))
    if llm is None and (rounds, drop_bad_rules, domain) != (_ROUNDS, True, _ANY_DOMAIN):
        raise BoxwrenchError("--rounds, --no-filter and --domain are for a chat model: add --llm.")
    model = None if llm is None else ChatModel(llm, max_requests)
    from_table = is_table(task) and not is_catalog_name(task)
    given = None if rules is None else load_rules(rules)
    source = Source.of(task, given, **reading)
    if from_table and source.classes is not None:
        given = declaring(given, read_classes(source.classes))
    loaded = load(source)
    _check_task(loaded)
    split = _searched_rows(loaded, _labelled_rows(loaded, from_table, labels, seed), seed)
    if given is None:
        given, split = (
            RuleSet(()),
            replace(split, votes=Votes.from_entries([], [], [], len(split), [])),
        )
    if model is None:
        sentences = None if encoder == NO_ENCODER else load_encoder(encoder)
        with progress.step("Searching for rules"):
            beliefs = class_beliefs(split, loaded.classes, sentences, seed)
            new = search_rules(split, loaded.classes, beliefs, min_precision, max_rules)
    else:
        least = min_precision if drop_bad_rules else None
        writer = Writer(model, split, loaded.classes, least, domain)
        beliefs, new = None, writer.write(rounds, max_rules)
    suggestion = present(given, new, split, loaded.classes, beliefs, llm or "boxwrench")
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


def _labelled_rows(task: Task, from_table: bool, most: int | None, seed: int) -> Split:
    """The only rows whose labels are read."""
    if most == 0:
        return task.train.take([])
    if from_table:
        # Development rows first: reading those again costs no validation label.
        parts = [part for part in (task.development, task.valid) if part is not None]
        known = Split.concat([_shuffled(part, seed) for part in parts])
        return known.take(np.arange(min(len(known), most or MOST_LABELS)))
    if task.development and most is None:
        return task.development
    if not task.train.labelled_rows.size:
        warn(f"{task.name} has no development rows or training labels, so no label is used.")
        return task.train.take([])
    drawn = draw_rows(task.revoking(Role.DEVELOPMENT), (), most or DRAWN_LABELS, seed)
    return drawn.take(drawn.labelled_rows)


def _searched_rows(task: Task, labelled: Split, seed: int) -> Split:
    """The labelled rows, then the pool without its labels. Each distinct row counts once."""
    # A table with a label in most rows has hardly a pool.
    parts = [task.train, task.valid] if len(task.train) < len(task.valid) else [task.train]
    pool = Split.concat(parts).without_labels()
    generator = np.random.default_rng(seed)
    pool = pool.take(generator.permutation(len(pool))[: 3 * MOST_ROWS])
    whole = Split.concat([_shuffled(labelled, seed), _shuffled(pool, seed)])
    first = np.unique(whole.rows.fingerprints(), return_index=True)[1]
    kept = np.intersect1d(first, has_content(whole.rows.frame["text"]).arg_true())
    if not kept.size:
        raise BoxwrenchError(f"{task.name} has no text outside its test rows.")
    return whole.take(kept[: max(MOST_ROWS, len(labelled))])


def _shuffled(split: Split, seed: int) -> Split:
    """In an order that depends on the seed and the rows' content, not on their given order."""
    by_content = np.lexsort((split.labels, np.array(split.rows.fingerprints(), dtype=str)))
    return split.take(np.random.default_rng(seed).permutation(by_content))
