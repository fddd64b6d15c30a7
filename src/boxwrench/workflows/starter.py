"""Making a project: its settings, a label store, rules to edit, and the commands that come next."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike, atomic_file, write_file
from boxwrench.io.tables import TableSource, is_frame, read_table, write_table
from boxwrench.io.tables.label_cells import Known
from boxwrench.kinds import kind_named, supports
from boxwrench.kinds.detection import as_rules_say
from boxwrench.loading.source import Source, TaskOptions
from boxwrench.metrics import check_metric
from boxwrench.project.adding import labels_in_table
from boxwrench.project.changes import check_drawn
from boxwrench.project.ledger import Entry
from boxwrench.project.records import Drawn
from boxwrench.project.settings import SETTINGS_FILE, STORE_FILE, Settings, is_project
from boxwrench.project.store import Store
from boxwrench.project.tasks import names_in
from boxwrench.project.texts import Texts
from boxwrench.rules import Pattern, RuleSet, RulesSource, load_rules, write_rules
from boxwrench.rules.writing import comment, entry
from boxwrench.task import NONE, UNKNOWN, Task, class_key
from boxwrench.text import name_as_words
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.tasks import is_own_rows, load

_GUIDE = """\
A rule votes for its label where all of its conditions hold. Case does not matter.

  [[rule]]
  label = "refund"
  contains = ["refund", "money back"]    any of these substrings
  words = ["fee", "late charge"]         any of these whole words or phrases
  all = ["card", ["lost", "stolen"]]     each of these; an inner list offers a choice
  regex = 'order #?\\d+'
  unless = ["no refund"]                 none of these substrings

Above the first rule, default = "other" labels the rows that no rule covers,
and a list of the classes makes any other name an error:
"""

_SPAN_GUIDE = """\
A rule marks spans of the text with its label. Case does not matter.

  [[rule]]
  label = "Disease"
  words = ["gout", "renal failure"]      these whole words or phrases, or instead
  dictionary = "diseases.txt"            those in this file, one a line, or instead
  regex = 'treated for (?P<span>\\w+)'    the matches, or only their group `span`
  unless = ["gout weed"]                 but no span that overlaps one of these

Above the first rule, a list of the entity types makes any other name an error:
"""

_GUIDES = {"classification": _GUIDE, "multi_label": _GUIDE, "tagging": _SPAN_GUIDE}

_STEPS = """\
# Next steps

Run these from the folder where you ran `boxwrench init`.

1. Label a sheet{how}, and add it. Repeat until `status` says to stop.

       boxwrench next {project} --out {sheet}
       boxwrench add {project} {sheet}
       boxwrench status {project}
{page}
2. If you like, edit `rules.toml`, and see what each rule does.

       boxwrench analyze {project}

3. Train the model, and apply it to this table or another.

       boxwrench train {project} --out {model}
       boxwrench predict {model} {table} --out {predicted}
"""

_PAGE = "\n   Or label, write rules and train in your browser: `boxwrench open {}`\n"
_STEPS_WITHOUT_A_TABLE = """\
# Next steps

{task} is not a table, so it has no labels to store. Edit `rules.toml`, and run these from the
folder where you ran `boxwrench init`.

       boxwrench analyze {task} --rules {rules}
       boxwrench train {task} --rules {rules} --out {model}
       boxwrench crossover {task} --rules {rules} --out {study}
"""

_SPANS = ' with JSON, such as [[0, 4, "Disease"]], or [] for no span'
_FILES = {
    "rules": "rules.toml",
    "sheet": "sheet-1.xlsx",
    "model": "model",
    "predicted": "predicted.csv",
    "study": "study",
}
_FRAME_FILE = "table.parquet"


@checking_keywords
def init(
    table: TableSource,
    *,
    out: PathLike = ".",
    rules: RulesSource | None = None,
    drawn: Drawn = "chosen",
    encoder: str | None = None,
    metric: str | None = None,
    **reading: Unpack[TaskOptions],
) -> list[Path]:
    """Make the folder `out` a project, which `Project` opens. No file is ever replaced.

    Returns the paths of `rules.toml` and `NEXT.md`. Beside them go `boxwrench.toml` and
    `labels.sqlite`, which takes in the table's labels, but for those marked test.

    Args:
        table: The texts. A file is only ever read, and a frame is saved in the project. So are
            the training texts of a catalog task or WRENCH folder, without their labels.
        out: The project's folder.
        rules: The first rules, such as a keyword table. By default there is one for each class,
            made from its name. No row is read for them.
        drawn: "random" if the table's labelled rows are a random sample. Only then do they count
            towards the score.
        encoder: A Hugging Face model or a folder; "none" for n-grams alone.
        metric: What the model is tuned for and scored by.
    """
    check_drawn(drawn)
    if is_project(table):
        raise BoxwrenchError(f"{table} is a project already. Start a new one from a table.")
    given = None if rules is None else load_rules(rules)
    source = Source.of(table, given, **reading)
    task = load(source)
    if not is_own_rows(source) and supports(task.kind, "sheets"):
        source, metric = _pool_as_table(task, given), metric or task.metric
        table, task = source.data, load(source)
    folder = Path(out)
    paths = [folder / "rules.toml", folder / "NEXT.md"]
    others = [SETTINGS_FILE, STORE_FILE, *([_FRAME_FILE] if is_frame(table) else [])]
    written = [*paths, *(folder / name for name in others)]
    if taken := [path for path in written if path.exists()]:
        raise BoxwrenchError(f"{taken[0]} exists already. Name another folder with --out.")
    check_metric(metric or task.metric, kind_named(task.kind).metrics(task.classes))
    try:
        write_file(paths[0], _first_rules(task, given, drawn))
        if is_frame(table):
            write_table(read_table(table).frame, folder / _FRAME_FILE)
            source = replace(source, data=folder / _FRAME_FILE)
        write_file(paths[1], _steps(source, folder, task))
        if is_own_rows(source):
            columns = as_rules_say(source.columns, given or RuleSet(()))
            settings = Settings(
                table=_path_from(folder, source.data),
                kind=task.kind,
                text_column=columns.text,
                label_column=columns.label,
                split_column=columns.split,
                sheet=columns.sheet,
                encoding=source.encoding,
                multi_label=columns.multi_label,
                new_classes=not kind_named(task.kind).scored_classes(task.classes),
                drawn=None if supports(task.kind, "sheets") else drawn,
                encoder=str(Path(encoder).resolve())
                if encoder and Path(encoder).is_dir()
                else encoder,
                metric=metric,
            )
            first = _first_entries(task, settings, folder, drawn)
            with atomic_file(folder / STORE_FILE) as path:
                Store.create(path).append(lambda _: first)
            write_file(folder / SETTINGS_FILE, settings.as_toml())
    except BaseException:
        for path in filter(Path.exists, written):
            path.unlink()
        raise
    return paths


def _pool_as_table(task: Task, rules: RuleSet | None) -> Source:
    """A benchmark's training texts and its classes, without its gold labels."""
    classes = {name: task.descriptions.get(class_key(name), "") for name in task.classes}
    several = not supports(task.kind, "exclusive classes")
    return Source.of(task.train.rows.frame, rules, classes=classes, multi_label=several)


def _path_from(folder: Path, table: TableSource) -> str:
    """Relative if the table is near, so that the two can move together."""
    start, path = folder.resolve(), Path(table).parent.resolve() / Path(table).name
    is_near = path.is_relative_to(start.parent)
    return Path(os.path.relpath(path, start) if is_near else path).as_posix()


def _first_entries(task: Task, settings: Settings, folder: Path, drawn: Drawn) -> list[Entry]:
    classes = kind_named(task.kind).scored_classes(task.classes)
    described = [(name, task.descriptions.get(class_key(name), "")) for name in classes]
    start = Entry("start", ("open",) if task.open_classes else ())
    entries = [start, *(Entry("class", each) for each in described)]
    if not (supports(task.kind, "sheets") and task.whole.labelled_rows.size):
        return entries
    texts = Texts.read(folder / settings.table, settings)
    answers, contents, sheet, _ = labels_in_table(texts, settings, Known(classes, classes))
    return entries + [
        Entry(
            "label", names_in(each.label, settings.multi_label), row, *contents[row], drawn, sheet
        )
        for row, each in answers.items()
    ]


def _first_rules(task: Task, given: RuleSet | None, drawn: Drawn) -> str:
    classes = kind_named(task.kind).scored_classes(task.classes)
    named = [name for name in classes if name != NONE and supports(task.kind, "suggest")]
    if drawn == "random" and task.open_classes and supports(task.kind, "exclusive classes"):
        # A rule would give away the one label that named its class, when that label is scored.
        counts = Counter(task.classes[label] for label in task.whole.labels if label != UNKNOWN)
        named = [name for name in named if counts[name] != 1]
    starter = given or _from_class_names(named)
    if not supports(task.kind, "exclusive classes"):
        starter = replace(starter, kind=task.kind)
    listing = entry("classes", classes or ("refund", "other"))
    return comment(f"{_GUIDES[task.kind]}\n{listing}") + "\n" + write_rules(starter)


def _from_class_names(classes: Sequence[str]) -> RuleSet:
    rules = []
    for name in classes:
        words = [word for word in name_as_words(name).split() if not word.isdecimal()]
        if telling := tuple(word for word in words if len(word) > 2 or not word.isascii()):
            rules.append(Pattern(label=name, all=telling))
    return RuleSet(tuple(rules))


def _steps(source: Source, folder: Path, task: Task) -> str:
    fields = {key: shlex.quote(str(folder / name)) for key, name in _FILES.items()}
    if not is_own_rows(source):
        return _STEPS_WITHOUT_A_TABLE.format(task=shlex.quote(str(source.data)), **fields)
    read_as = ["--encoding", source.encoding] if source.encoding else []
    read_as += ["--sheet", source.columns.sheet] if source.columns.sheet else []
    return _STEPS.format(
        project=shlex.quote(str(folder)),
        table=shlex.join([str(source.data), *read_as]),
        page=_PAGE.format(shlex.quote(str(folder))) if supports(task.kind, "sheets") else "",
        how="" if supports(task.kind, "sheets") else _SPANS,
        **fields,
    )
