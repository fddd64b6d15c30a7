"""What a label cell means, in a table, a frame, a sheet or the `y` of `fit`.

A cell is a class, a mark for no label, or an error that names its row.

- Empty, `[]`, and the `MISSING_MARKS` in any case: no label. A warning counts the marks.
- `None`, `no` and `007` are classes, as typed. `["pos"]`, as a list or as text, is `pos`.
- `3.0` is `3`, unless it stands beside such names as `3.1` and no class is `3`.
- `-1` is no label among names, and a class beside another negative number. Among other numbers it
  needs a class list, except as a number in `fit`, where it is no label as in scikit-learn.
- A longer list, or classes joined by `|`, `,`, `;` or `#`, is an error with one class a row. So is
  an object, or a spreadsheet's error such as `#REF!`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from boxwrench.errors import BoxwrenchError, counted, did_you_mean, listed, warn
from boxwrench.io.tables import limits
from boxwrench.io.tables.cells import MISSING_MARKS, MIXED, SPREADSHEET_ERRORS
from boxwrench.io.tables.cut_texts import ends_of_texts, follows_text
from boxwrench.io.tables.label_lists import Items, check_joinable, list_in
from boxwrench.io.tables.table import Columns, Table
from boxwrench.task import class_key

if TYPE_CHECKING:
    from boxwrench.rules import RuleSet

_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?")
_WHOLE = re.compile(r"(0|-?[1-9][0-9]*)(?:\.0+|,0)?")
_JOINERS = re.compile(r"[#;,\n]")
_AS_ONE_CLASS = "If it is the name of one class, list it in --classes."


class Known(NamedTuple):
    """The classes that are known before any label is read. A `RuleSet` serves as well."""

    class_names: Sequence[str] = ()
    declared_classes: Sequence[str] | None = None


class LabelCells(NamedTuple):
    names: pl.Series  # each row's class, or its classes joined by |; or null
    counts: Counter[str]  # each class in its commonest spelling, in alphabetical order
    marks: Counter[str]  # the cells that say "no label"


def read_labels(
    table: Table,
    columns: Columns,
    rules: "RuleSet | Known | None" = None,
    *,
    from_fit: bool = False,
) -> LabelCells:
    """A name that the rules or a class list hold is always that class, whatever it looks like.

    `from_fit` says that the number -1 is scikit-learn's mark for no label, and that other
    numbers may be indices into the class list.
    """
    header = table.header(columns.label, "label")
    if header is None:
        nothing = pl.repeat(None, len(table), dtype=pl.String, eager=True)
        return LabelCells(nothing.alias("label"), Counter(), Counter())
    known = Known() if rules is None else rules
    if not columns.multi_label:
        return _read_cells(table, header, columns, known, from_fit)
    check_joinable(known.class_names)
    items = Items.of(table, header)
    names, counts, marks = _read_cells(items.table, header, columns, known, from_fit)
    return LabelCells(items.joined(names, counts), counts, marks)


def _read_cells(
    table: Table, header: str, columns: Columns, known: "RuleSet | Known", from_fit: bool
) -> LabelCells:
    cells = table.strings(header, lists=True).alias("label")
    found = cells.drop_nulls().value_counts()
    if found.height > 10 * limits.MAX_CLASSES:
        raise _too_many(table)
    times = dict(found.sort("count", "label", descending=[True, False]).iter_rows())
    reading = _Reading(table, cells, times, known, columns.multi_label)
    reading.read_minus_one(from_fit and label_type(table, columns) is not str)
    reading.read_whole_numbers()
    reading.refuse_several_classes()
    if follows_text(table, header, columns):
        reading.refuse_ends_of_texts()
    if not from_fit:
        reading.refuse_undeclared()
    counts = reading.counts()
    if len(counts) > limits.MAX_CLASSES:
        raise _too_many(table)
    names = cells.replace_strict(reading.names, default=None, return_dtype=pl.String)
    return LabelCells(names.cast(pl.String), counts, reading.marks)


class _Reading:
    """`names` gives the class of each distinct cell that has one. `times` counts the cells."""

    def __init__(
        self,
        table: Table,
        cells: pl.Series,
        times: dict[str, int],
        known: "RuleSet | Known",
        multi_label: bool,
    ) -> None:
        self._multi_label = multi_label
        self._table, self._cells, self._times = table, cells, times
        self._declared = known.declared_classes
        self._named = {class_key(name): name for name in known.class_names}
        self.names: dict[str, str] = {}
        self.marks: Counter[str] = Counter()
        for cell in times:
            name = self._only_item(cell)
            key = class_key(name)
            if key in MISSING_MARKS and key not in self._named:
                self.marks[name] += times[cell]
            elif key in SPREADSHEET_ERRORS and key not in self._named:
                raise self._error(cell, "is a spreadsheet's error. Mend the cell, or empty it.")
            elif key:
                self.names[cell] = name

    def _error(self, cell: str, problem: str) -> BoxwrenchError:
        row = (self._cells == cell).arg_true()[0]
        return BoxwrenchError(f"{self._table.place(row)}: the label {cell[:80]!r} {problem}")

    def _several(self, cell: str) -> BoxwrenchError:
        remedy = "Join them with |." if self._multi_label else "That needs --multi-label."
        return self._error(cell, f"holds several classes. {remedy} {_AS_ONE_CLASS}")

    def _unnamed(self) -> list[tuple[str, str]]:
        return [(c, name) for c, name in self.names.items() if class_key(name) not in self._named]

    def _keys(self) -> set[str]:
        return {*map(class_key, self.names.values()), *self._named}

    def _only_item(self, cell: str) -> str:
        """Annotation tools export a class as a list of one, and a CSV holds that list as text."""
        text = cell.strip()
        try:
            if class_key(text) in self._named or (items := list_in(text)) is None:
                return text
        except ValueError:
            raise self._error(cell, "is neither a class nor a list of classes.") from None
        names = {class_key(item): item for item in items}
        if len(names) > 1:
            raise self._several(cell)
        return next(iter(names.values()), "")

    def read_minus_one(self, from_fit: bool) -> None:
        cells = [cell for cell, name in self.names.items() if _whole(name) == "-1"]
        if not cells or "-1" in map(_whole, self._named):
            return
        numbers = sorted(key for key in self._keys() if _NUMBER.fullmatch(key))
        numbers = [number for number in numbers if _whole(number) != "-1"]
        if self._declared is None and any(number.startswith("-") for number in numbers):
            return
        if self._declared is None and numbers and not from_fit:
            others = ",".join(list(dict.fromkeys(_whole(n) or n for n in numbers))[:5])
            others += ",..." if len(numbers) > 5 else ""
            raise self._error(
                cells[0],
                f"may be a class, or mean no label. List the classes: --classes=-1,{others} if it "
                f"is one, and --classes={others} if it is not. In rules, that is classes = [...].",
            )
        for cell in cells:
            del self.names[cell]
            if not from_fit:
                self.marks["-1"] += self._times[cell]

    def read_whole_numbers(self) -> None:
        """pandas writes 3 as 3.0 in a column with gaps. Beside 3.1, though, 3.0 is a name."""
        keys = {*self._keys(), *filter(None, map(_whole, self._named))}
        has_fractions = any(_NUMBER.fullmatch(k) and "." in k and not _whole(k) for k in keys)
        spellings = {_whole(key): name for key, name in self._named.items()}
        for cell, name in self._unnamed():
            if (whole := _whole(name)) and (not has_fractions or whole in keys):
                self.names[cell] = spellings.get(whole, whole)

    def refuse_several_classes(self) -> None:
        keys = self._keys()
        for cell, name in self._unnamed():
            parts = [class_key(part) for part in _JOINERS.split(name)]
            are_classes = len(parts) > 1 and keys.issuperset(parts) and not _NUMBER.fullmatch(name)
            if "|" in name or are_classes:
                raise self._several(cell)

    def refuse_ends_of_texts(self) -> None:
        if cut := ends_of_texts({cell: self._times[cell] for cell in self.names}, self._named):
            raise self._error(
                cut[0],
                "may be the end of the text before it. A text that holds the separator must be in "
                "quotes. If it is a class, remove the space before it.",
            )

    def refuse_undeclared(self) -> None:
        if self._declared is not None and (unknown := self._unnamed()):
            cell, name = unknown[0]
            raise self._error(
                cell,
                f"is not one of the classes that are declared.{did_you_mean(name, self._declared)} "
                f"They are {listed(self._declared)}.",
            )

    def counts(self) -> Counter[str]:
        by_key: dict[str, Counter[str]] = {}
        for cell, name in self.names.items():
            by_key.setdefault(class_key(name), Counter())[name] += self._times[cell]
        spellings = (by_key[key] for key in sorted(by_key))
        return Counter({times.most_common(1)[0][0]: times.total() for times in spellings})


def _whole(name: str) -> str | None:
    match = _WHOLE.fullmatch(name)
    return match[1] if match else None


def _too_many(table: Table) -> BoxwrenchError:
    return BoxwrenchError(
        f"{table.name} has over {limits.MAX_CLASSES:,} different labels, which is the limit. "
        "If that column does not hold classes, choose another with --label-column."
    )


def label_type(table: Table, columns: Columns) -> type:
    """int, float or bool where the label cells have such a type, and otherwise str."""
    if (header := table.header(columns.label, "label")) is None or columns.multi_label:
        return str
    column = table.frame[header]
    dtype: Any = column.dtype.inner if isinstance(column.dtype, pl.List) else column.dtype
    if dtype == MIXED:  # numbers, with such marks as "" among them
        kinds = set(column.struct[1].drop_nulls())
        return next((kind for kind in (bool, float, int) if kind.__name__ in kinds), str)
    numbers = int if dtype.is_integer() else float if dtype.is_float() else str
    return bool if dtype == pl.Boolean else numbers


def class_values(classes: Iterable[str], kind: type) -> dict[str, Any]:
    """By class key, each class in the labels' own type. Empty, unless that type holds them all."""
    keys = [class_key(name) for name in classes]
    if kind is bool and set(keys) <= {"true", "false"}:
        return {key: key == "true" for key in keys}
    if kind in (int, float) and all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", k) for k in keys):
        number = float if "." in "".join(keys) else kind
        return {key: number(key) for key in keys}
    return {}


def in_type(names: pl.Series, classes: Iterable[str], kind: type) -> pl.Series:
    """Class names in the labels' own type, so that `prediction == label` can be true."""
    spelled = list(classes)
    if not (values := class_values(spelled, int if kind is float else kind)):
        return names
    return names.replace_strict({name: values[class_key(name)] for name in spelled}, default=None)


def warn_of_marks(name: str, marks: Counter[str]) -> None:
    if marks:
        each = ", ".join(f"{mark!r} in {count:,}" for mark, count in marks.most_common(5))
        warn(
            f"{name}: {counted(marks.total(), 'row')} with a mark for no label "
            f"({each}). If a mark is a class, list it in --classes."
        )
