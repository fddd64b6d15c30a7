"""Where rows come from and how to read them, as one value."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, TypedDict

from boxwrench.io.tables import Columns, TableSource
from boxwrench.loading.classes import ClassesSource
from boxwrench.loading.transfer import Transfer
from boxwrench.rules import RulesSource
from boxwrench.task import Task

TaskSource = Task | TableSource


class TaskOptions(TypedDict, total=False):
    """How to read a table, and what its classes are. `help()` shows each keyword's note."""

    text_column: Annotated[
        str | Sequence[str] | None, "A table's text column, or several to join. By default `text`."
    ]
    label_column: Annotated[str | None, "A table's column of class names. By default `label`."]
    split_column: Annotated[str | None, "A table's column of splits. By default `split`."]
    encoding: Annotated[str | None, "A table's text encoding. By default it is detected."]
    sheet: Annotated[str | None, "A workbook's sheet. By default the one with the text column."]
    classes: Annotated[
        ClassesSource | None,
        "A list of class names, a mapping of names to descriptions, or a table with the columns "
        "`name` and `description`.",
    ]
    multi_label: Annotated[bool, "Whether a row may have several classes, or none."]


class ReadingOptions(TaskOptions, total=False):
    transfer: Annotated[
        Transfer | str | None, "How the rules reach another language: a `Transfer`, or its route."
    ]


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
