"""Learning curves, as SVG and PNG."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boxwrench.study.results import Crossover, Point, Results
from boxwrench.study.verdict import CURVE_NAMES, METRIC_NAMES, REFERENCE_NAMES, unit_of

# Okabe and Ito's colours, with markers and dashes that also tell curves apart in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_CURVES = {
    "supervised": ("#009E73", "o", "-"),
    "weak": ("#E69F00", "s", "-"),
    "cft": ("#0072B2", "^", "-"),
    "supervised_equal_cost": ("#009E73", "x", "--"),
    "auto": ("#D55E00", "D", "-"),
    "semi_supervised": ("#CC79A7", "v", "--"),
}
_DASHES = ("--", ":", "-.", (0, (8, 3)))
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a name such as $x$ is a name
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "boxwrench",  # the same study gives the same file
}
_MOST_TICKS = 9


class Drawing(NamedTuple):
    svg: str
    png: bytes

    @property
    def inline(self) -> Markup:
        """For a page. Matplotlib has escaped the text in it."""
        return Markup(self.svg[self.svg.index("<svg") :])


def draw_study(results: Results) -> Drawing:
    with _canvas(7.2, 4.0) as figure:
        axes = figure.subplots()
        for name, points in results.curves.items():
            colour, marker, dashes = _CURVES.get(name, ("#000000", ".", "-"))
            _plot(axes, points, CURVE_NAMES.get(name, name), color=colour, marker=marker, ls=dashes)
        for (name, line), dashes in zip(results.references.items(), cycle(_DASHES), strict=False):
            label = REFERENCE_NAMES.get(name, name)
            axes.axhline(line.score, color="#555555", ls=dashes, lw=0.9, label=label)
            if line.low is not None and line.high is not None:
                axes.axhspan(line.low, line.high, color="#555555", alpha=0.08, lw=0)
        _label(axes, results, results.budgets)
        _mark(axes, results.crossover)
        _legend(figure, axes)
        return _finish(figure)


def draw_overlay(studies: Mapping[str, Results], curves: Sequence[str]) -> Drawing:
    """A panel for each curve, with a line in it for each study."""
    budgets = sorted({budget for results in studies.values() for budget in results.budgets})
    with _canvas(3.2 * len(curves), 3.8) as figure:
        panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
        for axes, curve in zip(panels, curves, strict=True):
            styles = zip(cycle(_COLOURS), cycle("os^Dv"), cycle(("-", *_DASHES)), strict=False)
            for name, results in studies.items():
                colour, marker, dashes = next(styles)
                _plot(axes, results.curves[curve], name, color=colour, marker=marker, ls=dashes)
            _label(axes, next(iter(studies.values())), budgets[:: 1 + len(budgets) // 7])
            axes.set_title(CURVE_NAMES.get(curve, curve))
            axes.label_outer()
        _legend(figure, panels[0])
        return _finish(figure)


@contextmanager
def _canvas(width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(width, height), layout="constrained")


def _plot(axes: Axes, points: Sequence[Point], label: str, **style: Any) -> None:
    labels, means, stds = np.array([(p.labels, p.mean, p.std) for p in points]).T
    axes.plot(labels, means, label=label, lw=1.6, markersize=4.5, **style)
    axes.fill_between(labels, means - stds, means + stds, color=style["color"], alpha=0.15, lw=0)


def _label(axes: Axes, results: Results, budgets: Sequence[int]) -> None:
    ticks = budgets[:: 1 + len(budgets) // (_MOST_TICKS + 1)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{budget:,}" for budget in ticks])
    axes.minorticks_off()
    axes.set_xlabel(f"{unit_of(results).capitalize()} (log scale)")
    axes.set_ylabel(f"Test {METRIC_NAMES[results.metric]}")
    axes.grid(axis="y", color="#e5e5e5", lw=0.6)


def _mark(axes: Axes, found: Crossover) -> None:
    left, right = axes.get_xlim()
    if found.labels is not None:
        axes.axvspan(found.low or left, found.high or right, color="#000000", alpha=0.07, lw=0)
        axes.axvline(found.labels, color="#000000", lw=1)
        axes.set_xlim(left, right)
    text, place, side = {
        "crossed": (f"Crossover: {found.labels or 0:,}", found.labels, "center"),
        "beyond": ("Crossover beyond the largest budget →", right, "right"),
        "never_ahead": ("← Rules never ahead", left, "left"),
        "inconclusive": ("Crossover inconclusive", right, "right"),
    }[found.status]
    axes.text(
        place or right, 1.01, text, transform=axes.get_xaxis_transform(), ha=side, va="bottom"
    )


def _legend(figure: Figure, axes: Axes) -> None:
    # Naming the lines here keeps those whose label starts with an underscore.
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    labels = [str(line.get_label()) for line in lines]
    figure.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False)


def _finish(figure: Figure) -> Drawing:
    svg, png = io.StringIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    figure.savefig(png, format="png", dpi=300, metadata={"Software": None})
    return Drawing(svg.getvalue(), png.getvalue())
