"""A starter project: a rules file to edit, and the commands that come next."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike, write_file
from boxwrench.io.tables import is_table
from boxwrench.kinds import kind_named, supports
from boxwrench.loading.source import Source, TaskOptions
from boxwrench.rules import Pattern, RuleSet, RulesSource, load_rules, write_rules
from boxwrench.rules.writing import comment, entry
from boxwrench.task import Task
from boxwrench.text import name_as_words
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.tasks import load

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

_FILES = {
    "rules": "rules.toml",
    "sheet": "development.xlsx",
    "labelled": "labelled.csv",
    "second_sheet": "validation.xlsx",
    "second_labelled": "labelled-2.csv",
    "model": "model",
    "predicted": "predicted.csv",
    "study": "study",
}

_STEPS = """\
# Next steps

Run these from the folder where you ran `boxwrench init`.

1. Draw rows to read while you write rules.

       boxwrench sample {source} --rules {rules} --out {sheet}{fill}
{merge}
2. Edit `rules.toml`, and repeat until the advice runs out.

       boxwrench analyze {task} --rules {rules}

3. Train a classifier, and apply it to this table or another.

       boxwrench train {task} --rules {rules} --out {model}
       boxwrench predict {model} {table} --out {predicted}

4. See how many hand labels the rules are worth.{more}

       boxwrench crossover {scored} --rules {rules} --out {study}
"""

_SPAN_STEPS = """\
# Next steps

Run these from the folder where you ran `boxwrench init`.

1. Add rules to `rules.toml`, and repeat until the advice runs out.

       boxwrench analyze {source} --rules {rules}

2. Train a tagger, and apply it to this table or another.

       boxwrench train {source} --rules {rules} --out {model}
       boxwrench predict {model} {table} --out {predicted}

3. See how many labelled documents the rules are worth.

       boxwrench crossover {source} --rules {rules} --out {study}
"""

_MORE = """ That takes labelled rows that were not read to write
   the rules, so first draw a second sheet, fill it in, and merge it.

       boxwrench sample {task} --seed 1 --out {second_sheet}
       boxwrench sample {task} --merge {second_sheet} --out {second_labelled}"""

_MERGE = """
   Fill in the sheet's label column, then merge it into a copy of the table.

       boxwrench sample {source} --merge {sheet} --out {labelled}
"""


@checking_keywords
def init(
    table: PathLike,
    *,
    out: PathLike = ".",
    rules: RulesSource | None = None,
    **reading: Unpack[TaskOptions],
) -> list[Path]:
    """Write `rules.toml` and `NEXT.md` into the folder `out`, and return their paths.

    The first rules are those in `rules`, such as a keyword table, or else one for each class,
    made from its name. No row is read for them. A file that exists is never replaced.
    """
    paths = [Path(out) / "rules.toml", Path(out) / "NEXT.md"]
    if taken := [path for path in paths if path.exists()]:
        raise BoxwrenchError(f"{taken[0]} exists already. Name another folder with --out.")
    given = None if rules is None else load_rules(rules)
    source = Source.of(table, given, **reading)
    task = load(source)
    guide, classes = _GUIDES[task.kind], kind_named(task.kind).scored_classes(task.classes)
    starter = given or _from_class_names(classes if supports(task.kind, "suggest") else ())
    if not supports(task.kind, "exclusive classes"):
        starter = replace(starter, kind=task.kind)
    listing = entry("classes", classes or ("refund", "other"))
    text = comment(f"{guide}\n{listing}") + "\n" + write_rules(starter)
    write_file(paths[0], text)
    write_file(paths[1], _steps(source, Path(out), task))
    return paths


def _from_class_names(classes: Sequence[str]) -> RuleSet:
    rules = []
    for name in classes:
        words = [word for word in name_as_words(name).split() if not word.isdecimal()]
        if telling := tuple(word for word in words if len(word) > 2 or not word.isascii()):
            rules.append(Pattern(label=name, all=telling))
    return RuleSet(tuple(rules))


def _steps(source: Source, folder: Path, task: Task) -> str:
    table, columns, encoding = source.data, source.columns, source.encoding
    options = [("--text-column", name) for name in columns.text if columns.text != ("text",)]
    options += [("--label-column", columns.label or ""), ("--split-column", columns.split or "")]
    options += [("--classes", source.classes if isinstance(source.classes, str) else "")]
    chosen = [part for option, value in options if value for part in (option, value)]
    chosen += ["--multi-label"] if columns.multi_label else []
    read_as = ["--encoding", encoding] if encoding else []
    read_as += ["--sheet", columns.sheet] if columns.sheet else []
    fields = {key: shlex.quote(str(folder / name)) for key, name in _FILES.items()}
    fields["source"] = shlex.join([str(table), *chosen, *read_as])
    fields["table"] = shlex.join([str(table), *read_as]) if is_table(table) else "TABLE"
    if not supports(task.kind, "sheets"):
        return _SPAN_STEPS.format(**fields)
    fields |= {"task": fields["source"], "fill": " --with-labels", "merge": "", "more": ""}
    if is_table(table) and len(task.train.labelled_rows) < len(task.train):
        fields["task"] = shlex.join([str(folder / _FILES["labelled"]), *chosen])
        fields |= {"fill": "", "merge": _MERGE.format(**fields)}
    fields["scored"] = fields["task"]
    if not len(task.valid):
        fields["scored"] = shlex.join([str(folder / _FILES["second_labelled"]), *chosen])
        fields["more"] = _MORE.format(**fields)
    return _STEPS.format(**fields)
