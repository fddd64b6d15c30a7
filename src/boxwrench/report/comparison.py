"""Several studies on one page."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.files import check_own_files, write_file
from boxwrench.report.figures import draw_overlay
from boxwrench.report.pages import render
from boxwrench.report.study_tables import lead_rows
from boxwrench.study.comparison import paired_differences
from boxwrench.study.results import Results
from boxwrench.study.verdict import CURVE_NAMES, summary


@dataclass
class Comparison:
    """Each study's verdict, tables of its differences from the first, and why any has none."""

    page: Path
    headlines: dict[str, str]
    differences: dict[str, list[list[str]]] = field(default_factory=dict)
    unpaired: list[str] = field(default_factory=list)


def write_comparison(studies: Mapping[Path, Results], out: Path) -> Comparison:
    if len(metrics := {results.metric for results in studies.values()}) > 1:
        raise BoxwrenchError(f"These studies have different metrics: {listed(sorted(metrics))}.")
    short = len({folder.resolve().name for folder in studies}) == len(studies)
    names = {folder: folder.resolve().name if short else str(folder) for folder in studies}
    base, *others = studies
    curves = [
        name for name in studies[base].curves if all(name in studies[f].curves for f in others)
    ]
    comparison = Comparison(
        out / "comparison.html", {names[f]: summary(results)[0] for f, results in studies.items()}
    )
    for other in others:
        try:
            by_curve = paired_differences(base, other, curves)
        except BoxwrenchError as reason:
            comparison.unpaired.append(f"No paired differences: {reason}")
            continue
        comparison.differences[f"{names[other]} minus {names[base]}"] = [
            ["Labels", *(CURVE_NAMES.get(name, name) for name in curves)],
            *lead_rows(by_curve.values()),
        ]
    check_own_files(out, "comparison.html", "comparison.svg", "comparison.png")
    drawing = draw_overlay({names[folder]: studies[folder] for folder in studies}, curves)
    page = render("comparison.html.j2", figure=drawing.inline, **vars(comparison))
    write_file(comparison.page, page)
    write_file(out / "comparison.svg", drawing.svg)
    write_file(out / "comparison.png", drawing.png)
    return comparison
