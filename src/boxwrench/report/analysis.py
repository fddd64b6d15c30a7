"""The analysis of some rules as a page of its own."""

from typing import Any

import msgspec

from boxwrench.io.files import PathLike, write_file
from boxwrench.kinds.tagging.analysis import EntityAnalysis
from boxwrench.report.pages import render
from boxwrench.rules.analysis import Analysis
from boxwrench.rules.analysis.base import BaseAnalysis
from boxwrench.rules.analysis.sections import Section


def write_analysis_page(analysis: BaseAnalysis[Any, Any], task_name: str, path: PathLike) -> None:
    title, sections = f"Rules for {task_name}", analysis.page_sections()
    write_file(path, render("analysis_page.html.j2", title=title, sections=sections))


def sections_of(stored: dict[str, Any] | None) -> list[Section]:
    """What a page shows of the analysis that a study stored."""
    if not stored:
        return []
    if "entity_f1" in stored:
        return msgspec.convert(stored, EntityAnalysis).page_sections()
    return msgspec.convert(stored, Analysis).page_sections()
