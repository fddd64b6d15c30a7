"""Where rows come from and how to read them, as one value."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from boxwrench.io.tables import Columns, TableSource
from boxwrench.loading.classes import ClassesSource
from boxwrench.loading.transfer import Transfer
from boxwrench.rules import RulesSource
from boxwrench.task import Task

TaskSource = Task | TableSource


class TableOptions(TypedDict, total=False):
    """How to read a table.

    Args:
        text_column: Its text column, or several to join.
        label_column: Its column of class names. By default `label`, if there is one.
        split_column: Its column of splits. By default `split`, if there is one.
        encoding: Its text encoding. By default it is detected.
        sheet: A workbook's sheet. By default the one that has the text column.
    """

    text_column: str | Sequence[str] | None
    label_column: str | None
    split_column: str | None
    encoding: str | None
    sheet: str | None


class TaskOptions(TableOptions, total=False):
    """Adds what the classes are.

    Args:
        classes: A list of names, a mapping of names to descriptions, or a table of both.
        multi_label: Whether a row may have several classes, or none.
    """

    classes: ClassesSource | None
    multi_label: bool


class ReadingOptions(TaskOptions, total=False):
    """Adds `transfer`: how rules reach another language, as a `Transfer` or a route's name."""

    transfer: Transfer | str | None


@dataclass(frozen=True, eq=False)
class Source:
    """`data` is a catalog name, a WRENCH folder or zip, a table, a frame, or a `Task`."""

    data: TaskSource
    rules: RulesSource | None = None
    columns: Columns = field(default_factory=Columns)
    encoding: str | None = None
    classes: ClassesSource | None = None
    transfer: Transfer | None = None

    @classmethod
    def of(
        cls,
        data: TaskSource,
        rules: RulesSource | None = None,
        *,
        text_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
        split_column: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        classes: ClassesSource | None = None,
        multi_label: bool = False,
        transfer: Transfer | str | None = None,
    ) -> "Source":
        """From the `ReadingOptions` of a public function."""
        columns = Columns.named(text_column, label_column, split_column, sheet, multi_label)
        route = Transfer(transfer) if isinstance(transfer, str) else transfer
        return cls(data, rules, columns, encoding, classes, route)
