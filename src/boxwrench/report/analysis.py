"""The analysis of some rules as a page of its own."""

from typing import Any

from boxwrench.io.files import PathLike, write_file
from boxwrench.report.pages import render
from boxwrench.rules.analysis.base import BaseAnalysis


def write_analysis_page(analysis: BaseAnalysis[Any, Any], task_name: str, path: PathLike) -> None:
    title, sections = f"Rules for {task_name}", analysis.page_sections()
    write_file(path, render("analysis_page.html.j2", title=title, sections=sections))
