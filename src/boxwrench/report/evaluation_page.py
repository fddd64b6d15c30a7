"""A model's evaluation as a page of its own, with two plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from boxwrench.io.files import PathLike, write_file
from boxwrench.model.evaluation import Evaluation, Level
from boxwrench.report import evaluation
from boxwrench.report.canvas import Drawing, canvas, finish
from boxwrench.report.pages import render

_COLOUR = "#0072B2"


def write_evaluation_page(found: Evaluation, path: PathLike) -> None:
    page = render(
        "evaluation.html.j2",
        title=f"Evaluation of {found.model}",
        summary=evaluation.summary(found),
        overall=evaluation.overall_sections(found),
        plots=_draw(found).described("Reliability, and precision against the share accepted"),
        details=evaluation.confidence_sections(found) + evaluation.class_sections(found),
    )
    write_file(path, page)


def _draw(found: Evaluation) -> Drawing:
    with canvas(8.4, 3.8) as figure:
        left, right = figure.subplots(1, 2)
        left.plot([0, 1], [0, 1], color="grey", ls="--", lw=1)
        _plot(left, [level.confidence for level in found.reliability], found.reliability)
        left.set(title="Reliability", xlabel="Mean confidence", ylabel="Share right")
        _plot(right, [level.rows / found.rows for level in found.acceptance], found.acceptance)
        right.set(title="Accepting the most confident", xlabel="Share accepted", ylabel="Precision")
        right.set_xlim(0, 1.02)
        right.xaxis.set_major_formatter(PercentFormatter(1))
        return finish(figure)


def _plot(axes: Axes, places: Sequence[float], levels: Sequence[Level]) -> None:
    estimates = [(level.right.value, level.right.low, level.right.high) for level in levels]
    values, lows, highs = np.reshape(estimates, (-1, 3)).T
    axes.vlines(places, lows, highs, color=_COLOUR, alpha=0.4)
    axes.plot(places, values, color=_COLOUR, marker="o", markersize=4, lw=1.6)
