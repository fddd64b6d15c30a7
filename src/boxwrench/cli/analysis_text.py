"""The sections of an analysis, in the terminal."""

from collections.abc import Sequence

from boxwrench.cli.terminal import print_table, say
from boxwrench.rules.analysis.sections import Section

_CELL_WIDTH = 44
_TEXT_WIDTH = 400


def print_sections(sections: Sequence[Section]) -> None:
    for index, section in enumerate(sections):
        say(f"\n{section.title}" if index else section.title)
        if section.table:
            header, *lines = ([_cut(cell, _CELL_WIDTH) for cell in row] for row in section.table)
            print_table(header, lines, section.text_columns)
        for name, value, remark in section.figures:
            say(f"  {name:<24}{value:>7}" + (f"  ({remark})" if remark else ""))
        for lead, text, aside in section.items:
            say(f"  {_cut(lead, _TEXT_WIDTH)}  {_cut(text, _TEXT_WIDTH)}")
            if aside:
                say(f"      {_cut(aside, _TEXT_WIDTH)}")
        if section.note:
            say(section.note)


def _cut(text: str, width: int) -> str:
    """One line, without its middle if it is long: a rule's name ends in its keyword."""
    line, kept = " ".join(text.split()), (width - 3) // 2
    return line if len(line) <= width else f"{line[:kept]}...{line[-kept:]}"
