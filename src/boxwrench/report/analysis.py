"""The analysis of some rules as a page of its own."""

from collections.abc import Sequence
from typing import Any

import msgspec

from boxwrench.io.files import PathLike, write_file
from boxwrench.kinds.tagging.analysis import EntityAnalysis, sections
from boxwrench.report.pages import render
from boxwrench.rules.analysis import Analysis


def write_analysis_page(
    analysis: Analysis | EntityAnalysis, task_name: str, path: PathLike
) -> None:
    title = f"Rules for {task_name}"
    fields = analysis.to_dict()
    page = render(
        "analysis_page.html.j2", title=title, analysis=fields, sections=sections_of(fields)
    )
    write_file(path, page)


def sections_of(analysis: dict[str, Any] | None) -> Sequence[object]:
    """What a page shows of a tagging task's analysis; nothing for any other."""
    is_tagging = analysis is not None and "entity_f1" in analysis
    return sections(msgspec.convert(analysis, EntityAnalysis)) if is_tagging else ()
