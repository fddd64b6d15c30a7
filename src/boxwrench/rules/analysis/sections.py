"""Titled tables and lists, which the terminal and pages each show in their own way."""

from collections.abc import Sequence
from typing import NamedTuple


class Item(NamedTuple):
    """An entry of a list: `text`, with `lead` before it and `aside` below."""

    lead: str
    text: str
    aside: str = ""


class Figure(NamedTuple):
    name: str
    value: str
    remark: str = ""


class Section(NamedTuple):
    title: str
    table: Sequence[Sequence[str]] = ()  # its first row is the header
    text_columns: int = 1  # the others hold numbers
    figures: Sequence[Figure] = ()
    items: Sequence[Item] = ()
    note: str = ""


def percent(share: float | None) -> str:
    if share is None:
        return "-"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def percent_range(interval: tuple[float, float] | None) -> str:
    return f"{interval[0] * 100:.0f}-{interval[1]:.0%}" if interval else ""
