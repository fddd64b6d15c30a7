"""An experiment: a TOML file that lists studies, where a list of values stands for a grid.

`StudySpec` has the keys of a [[study]], and `Published` those of a [[published]]. A file cannot
name a translator or a chat model, so that it spends nothing unasked.

Keys at the top of the file:
    title: The page's heading.
    about: Its first paragraph.
    command: `crossover`, the default; `saturation`; `analyze`, for the rules on the test split; or
        `tasks`, for sizes.
    metrics: The metrics to show, if not the one that a study was tuned for. The crossover stays
        that metric's.
    facts: For the other commands, the columns to show, such as ["classes"].
    rank: Rank the curves over the tasks. It needs a `supervised` or `semi_supervised` curve, and
        one metric and set of budgets for each panel.
    figure: False for tables alone. A figure has at most 24 panels.
    challenger: A curve to score against the better of the published weak and CFT values, with its
        misses listed. Development rows that it trains on count as labels.
"""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from boxwrench.benchmark.catalog import is_catalog_name
from boxwrench.benchmark.entries import FOLDER
from boxwrench.errors import BoxwrenchError, blaming, did_you_mean
from boxwrench.io.files import PathLike
from boxwrench.io.stored import check_format
from boxwrench.rules.sources import read_text
from boxwrench.rules.toml_file import check_keys, convert, parse_toml
from boxwrench.study.settings import DEFAULT_MARGIN

FORMAT = 1
MAX_STUDIES = 1_000
THE_PAPER = "the paper"

ExperimentSource = PathLike | Mapping[str, Any]

_GRID_KEYS = (
    *("task", "rules", "transfer", "label_model", "recipe", "end_model", "encoder"),
    *("max_steps", "metric", "budgets_from"),
)
_LIST_KEYS = ("budgets", "per_class", "curves", "text_column")
_KINDS_IN_ORDER = ("figure", "table", "appendix")


class StudySpec(msgspec.Struct, frozen=True, kw_only=True):
    """One cell of a grid. Down to `label_column`, these are the arguments of `crossover`.

    A list makes a grid under `task`, `rules`, `transfer`, `label_model`, `recipe`, `end_model`,
    `encoder`, `max_steps`, `metric`, `budgets_from`, and each of `end_model_options`.

    Attributes:
        transfer: The name of a route, for a MASSIVE locale.
        end_model: If it is set, the study keeps it under either protocol.
        paper_encoder: The encoder under `--protocol paper`.
        llm: "baseline" scores the --llm model beside the curves, and "labels" also trains on its
            labels. Under the command `analyze`, "rules" has it write the rules.
        name: A study is called by this, and by the values that vary in its grid.
        panel: Studies of one panel are drawn together. By default a panel is a task.
        curves: The curves to show; by default all but `supervised_equal_cost`. The verdict and the
            crossover read only these.
        rules_by: Whose rules these are, for the page.
        compare_with: A catalog task whose published curves to show, for your own copy of its data.
            A catalog task on the paper's budgets gets them without this.
    """

    task: str
    rules: str | None = None
    transfer: str | None = None
    label_model: str = "majority"
    recipe: str = "paper"
    end_model: str | None = None  # None: the protocol's
    encoder: str | None = None
    end_model_options: dict[str, Any] = {}
    max_steps: int | None = None
    metric: str | None = None
    budgets: tuple[int | float | str, ...] = ()
    per_class: tuple[int, ...] = ()
    budgets_from: str = "valid"
    seeds: int = 5
    margin: float = DEFAULT_MARGIN
    oracle: bool = False
    text_column: tuple[str, ...] = ()
    label_column: str | None = None

    paper_encoder: str | None = None
    llm: Literal["baseline", "labels", "rules"] | None = None
    name: str = ""
    panel: str = ""
    curves: tuple[str, ...] = ()
    rules_by: str = ""
    compare_with: str | None = None


class Published(msgspec.Struct, frozen=True, kw_only=True):
    """Someone's values for the studies of `panel`, or for the one there with this `name`.

    They are a `mean` and `std` for each budget of a `curve`, or else a table of `facts`.
    """

    panel: str
    name: str | None = None
    by: str = THE_PAPER
    curve: str = "cft"
    metric: str | None = None
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    facts: dict[str, float] = {}

    def __post_init__(self) -> None:
        if self.std and len(self.std) != len(self.mean):
            raise BoxwrenchError("`mean` and `std` differ in length.")

    def is_for(self, study: StudySpec) -> bool:
        return self.panel == study.panel and self.name in (None, study.name)


class _Header(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    title: str = ""
    about: str = ""
    command: Literal["crossover", "saturation", "analyze", "tasks"] = "crossover"
    figure: bool = True
    metrics: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    challenger: str | None = None
    rank: bool = False


class Experiment(_Header, frozen=True, kw_only=True):
    name: str
    source: str
    studies: tuple[StudySpec, ...]
    published: tuple[Published, ...]


def bundled() -> dict[str, Path]:
    """The experiments that come with boxwrench: the paper's in its order, then ours."""

    def place(path: Path) -> tuple[int, int, str]:
        kind, _, number = path.stem.partition("-")
        rank = (*_KINDS_IN_ORDER, kind).index(kind)
        return rank, int(number) if number.isdecimal() else 0, path.stem

    return {path.stem: path for path in sorted((FOLDER / "experiments").glob("*.toml"), key=place)}


def read_experiment(source: ExperimentSource) -> Experiment:
    """From a bundled experiment's name, a TOML file, or a mapping with such a file's content."""
    if isinstance(source, Mapping):
        content = dict(source)
        name = str(content.pop("name", "experiment"))
        with blaming(name):
            return _parse(content, name, name, Path())
    if not isinstance(source, str | os.PathLike):
        raise BoxwrenchError(f"An experiment is a name, a path or a dict; got {source!r:.80}.")
    known = bundled()
    path = known.get(str(source).lower().replace(" ", "-"), Path(source))
    if path.suffix.lower() != ".toml":
        raise BoxwrenchError(
            f"{source} is neither an experiment's name nor a .toml file."
            f"{did_you_mean(str(source), known)} `boxwrench reproduce --list` gives the names."
        )
    text = read_text(path)
    with blaming(str(source)):
        return _parse(parse_toml(text), path.stem, str(source), path.parent)


def with_tasks(experiment: Experiment, tasks: Sequence[str]) -> Experiment:
    """A ranking whose first task's studies also run on any of these catalog tasks that it lacks."""
    known = {name for study in experiment.studies for name in (study.task, study.panel)}
    first = [study for study in experiment.studies if study.panel == experiment.studies[0].panel]
    new = [t for t in tasks if t not in known and is_catalog_name(t)]
    added = (replace(s, task=t, panel=t, rules=None) for t in dict.fromkeys(new) for s in first)
    return replace(experiment, studies=(*experiment.studies, *added))


def with_entrants(experiment: Experiment, entrants: Mapping[str, Sequence[str]]) -> Experiment:
    """A ranking with a further study on each task, for each value of these keys of a study."""
    firsts = {study.panel: study for study in reversed(experiment.studies)}
    studies = list(experiment.studies)
    for key, name in ((key, name) for key, names in entrants.items() for name in names):
        # A recipe's curve has its name already.
        names = {"name": "", "curves": (name,)} if key == "recipe" else {"name": name}
        changes = {"label_model": "majority", "recipe": "paper", "curves": ("weak", "cft")}
        studies += [replace(s, **changes | names | {key: name}) for s in reversed(firsts.values())]
    return replace(experiment, studies=tuple({repr(s): s for s in studies}.values()))


def _parse(content: dict[str, Any], name: str, source: str, folder: Path) -> Experiment:
    check_format(content.get("format"), FORMAT)
    keys = [*_Header.__struct_fields__, "study", "published"]
    check_keys(content, keys, StudySpec.__struct_fields__, "belongs under a [[study]] line")
    studies: list[StudySpec] = []
    for number, table in enumerate(_pop_tables(content, "study"), 1):
        with blaming(f"study {number}"):
            advice = "belongs at the top, above the first [[study]]"
            check_keys(table, StudySpec.__struct_fields__, keys, advice)
            studies += [_located(cell, folder) for cell in _cells(table, len(studies))]
    if not studies:
        raise BoxwrenchError("it has no study. Each starts with the line [[study]].")
    [((panel, label, _), count)] = Counter(
        (s.panel, s.name, s.metric) for s in studies
    ).most_common(1)
    if count > 1:
        raise BoxwrenchError(
            f"{count} studies are called {f'{panel} {label}'.strip()!r}. Give each a `name`."
        )
    published = []
    for number, table in enumerate(_pop_tables(content, "published"), 1):
        with blaming(f"published {number}"):
            check_keys(table, Published.__struct_fields__)
            published.append(convert(table, Published))
            if not any(map(published[-1].is_for, studies)):
                raise BoxwrenchError("no study has its `panel` and `name`.")
    header = msgspec.structs.asdict(convert({"title": name} | content, _Header))
    if header["rank"] and header["command"] != "crossover":
        raise BoxwrenchError(f"`rank` is for crossover, not {header['command']}.")
    return Experiment(
        **header, name=name, source=source, studies=tuple(studies), published=tuple(published)
    )


def _pop_tables(content: dict[str, Any], key: str) -> list[dict[str, Any]]:
    tables = content.pop(key, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise BoxwrenchError(f"each {key} must start with the line [[{key}]], in double brackets.")
    return tables


def _cells(table: dict[str, Any], so_far: int) -> Iterator[StudySpec]:
    """A study for each combination of the listed values, named after those that vary."""
    table = table | {
        k: [table[k]] for k in _LIST_KEYS if isinstance(table.get(k), str | int | float)
    }
    options = table.get("end_model_options", {})
    if not isinstance(options, dict):
        raise BoxwrenchError("`end_model_options` is a table, such as { batch_size = [16, 32] }.")
    choices = {key: table[key] for key in _GRID_KEYS if key in table} | options
    lists = {key: values for key, values in choices.items() if isinstance(values, list)}
    if empty := [key for key, values in lists.items() if not values]:
        raise BoxwrenchError(f"`{empty[0]}` lists no value.")
    if so_far + math.prod(map(len, lists.values())) > MAX_STUDIES:
        raise BoxwrenchError(f"the grid has more than {MAX_STUDIES:,} studies, which is the limit.")
    for values in product(*lists.values()):
        cell = dict(zip(lists, values, strict=True))
        own = {key: value for key, value in cell.items() if key not in options}
        chosen = {key: cell.get(key, value) for key, value in options.items()}
        spec = convert(table | own | {"end_model_options": chosen}, StudySpec)
        unnamed = ("metric",) if spec.panel else ("metric", "task")
        varying = [_word(k, v) for k, v in cell.items() if k not in unnamed and len(lists[k]) > 1]
        name = ", ".join(filter(None, [spec.name, *varying]))
        yield replace(spec, name=name, panel=spec.panel or spec.task)


def _word(key: str, value: object) -> str:
    speaks_for_itself = isinstance(value, str) and value not in ("none", "paper", "auto")
    return str(value) if speaks_for_itself else f"{key} {value}"


def _located(spec: StudySpec, folder: Path) -> StudySpec:
    """With its paths counted from the experiment's file."""

    def path(name: str) -> str:
        found = folder / Path(name.replace("\\", "/")).expanduser()
        return f"./{found}" if is_catalog_name(str(found)) else str(found)

    is_local = spec.encoder not in (None, "none") and Path(path(spec.encoder or "")).is_dir()
    return replace(
        spec,
        task=spec.task if is_catalog_name(spec.task) else path(spec.task),
        rules=spec.rules and path(spec.rules),
        encoder=path(spec.encoder or "") if is_local else spec.encoder,
    )
