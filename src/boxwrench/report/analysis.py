"""The analysis of some rules as a page of its own."""

from boxwrench.io.files import PathLike, write_file
from boxwrench.report.pages import render
from boxwrench.rules.analysis import Analysis


def write_analysis_page(analysis: Analysis, task_name: str, path: PathLike) -> None:
    title = f"Rules for {task_name}"
    write_file(path, render("analysis_page.html.j2", title=title, analysis=analysis.to_dict()))
