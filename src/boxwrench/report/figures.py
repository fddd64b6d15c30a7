"""Learning curves, as SVG and PNG."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boxwrench.metrics import METRIC_NAMES
from boxwrench.report.canvas import Drawing, canvas, finish
from boxwrench.report.experiment_tables import Block
from boxwrench.report.study_tables import paper_curves
from boxwrench.study.results import Crossover, Point, Reference, Results, Worth
from boxwrench.study.verdict import CURVE_NAMES, REFERENCE_NAMES, interval_of, unit_of

# Okabe and Ito's colours, with markers and dashes that also tell curves apart in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_CURVES = {
    "supervised": ("#009E73", "o", "-"),
    "weak": ("#E69F00", "s", "-"),
    "cft": ("#0072B2", "^", "-"),
    "supervised_equal_cost": ("#009E73", "x", "--"),
    "auto": ("#D55E00", "D", "-"),
    "semi_supervised": ("#CC79A7", "v", "--"),
    "llm_labels": ("#56B4E9", "P", "-"),
}
_OTHER_COLOURS = ("#000000", "#56B4E9", "#CC79A7")
_ONLY_WITH_THE_PAPER = ("label_model", "largest_class")
_DASHES = ("--", ":", "-.", (0, (8, 3)))
_MOST_TICKS = 8
_LABEL_WIDTH = 40


def draw_worth(results: Results, worth: Worth) -> Drawing:
    """The model that `train` saves, with the rules and without, and below them the gain."""
    with canvas(7.2, 5.2) as figure:
        axes, below = figure.subplots(2, sharex=True, height_ratios=(3, 1.4))
        for name, label, style in (
            (worth.curve, "With rules", _CURVES["auto"]),
            (worth.opponent, "Without rules", _CURVES["semi_supervised"]),
        ):
            colour, marker, dashes = style
            _plot(axes, results.curves[name], label, color=colour, marker=marker, ls=dashes)
        # The model without rules and labels is where the lower curve starts: never leave it out.
        levels = {
            name: line
            for name, line in results.references.items()
            if name not in _ONLY_WITH_THE_PAPER
        }
        _draw_references(axes, levels, always="class_names")
        gains = [
            (p.labels, 100 * p.gain, 100 * p.gain_low, 100 * p.gain_high) for p in worth.points
        ]
        _draw_differences(below, gains)
        title = "What the rules add"
        if worth is results.active_worth:
            title += " where labels are chosen"
            at_random = results.curves["semi_supervised"]
            _plot(
                axes, at_random, "Without rules, random labels", color="#777777", marker="x", ls=":"
            )
        if read := worth.development_labels:
            title += f"\nBoth curves also train on the {read:,} that were read to write the rules"
        return _finish_panels(figure, results, title, "Gain in points\n(95% interval)")


def draw_study(results: Results) -> Drawing:
    """The paper's curves, and below them the lead from which the crossover is estimated."""
    found = results.crossover
    with canvas(7.2, 5.2) as figure:
        axes, below = figure.subplots(2, sharex=True, height_ratios=(3, 1.2))
        own, shown = results.settings.further_recipes, paper_curves(results)
        if own and "auto" in results.curves:  # it is the one to beat
            shown.append("auto")
        other_styles = zip(cycle(_OTHER_COLOURS), cycle("*PX."), cycle("-"))
        for name in dict.fromkeys([*shown, *own]):
            colour, marker, dashes = _CURVES.get(name) or next(other_styles)
            label = CURVE_NAMES.get(name, name)
            _plot(axes, results.curves[name], label, color=colour, marker=marker, ls=dashes)
        _draw_references(axes, results.references)
        _draw_differences(below, [(p.labels, p.mean, p.low, p.high) for p in found.leads])
        below.axhspan(0, found.margin, color="#555555", alpha=0.35, lw=0)
        title = _caption(found, results.budgets)
        return _finish_panels(figure, results, title, "Lead over\nsupervised", found)


def _finish_panels(
    figure: Figure, results: Results, title: str, difference: str, found: Crossover | None = None
) -> Drawing:
    axes, below = figure.axes
    for panel in (axes, below):
        _label(panel, unit_of(results), results.metric, results.budgets)
        if found:
            _mark(panel, found)
        panel.label_outer()
    below.set_ylabel(difference)
    axes.set_title(title, loc="left", fontsize=10)
    figure.align_ylabels()
    _legend(figure, axes)
    return finish(figure)


def draw_overlay(studies: Mapping[str, Results], curves: Sequence[str]) -> Drawing:
    """A panel for each curve, with a line in it for each study."""
    budgets = sorted({budget for results in studies.values() for budget in results.budgets})
    with canvas(3.2 * len(curves), 3.8) as figure:
        panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
        for axes, curve in zip(panels, curves, strict=True):
            styles = zip(cycle(_COLOURS), cycle("os^Dv"), cycle(("-", *_DASHES)), strict=False)
            for name, results in studies.items():
                colour, marker, dashes = next(styles)
                _plot(axes, results.curves[curve], name, color=colour, marker=marker, ls=dashes)
            first = next(iter(studies.values()))
            _label(axes, unit_of(first), first.metric, budgets)
            axes.set_title(CURVE_NAMES.get(curve, curve))
            axes.label_outer()
        _legend(figure, panels[0])
        return finish(figure)


def draw_panels(blocks: Sequence[Block]) -> Drawing:
    """An experiment. A colour is a curve, and a mark with its dashes is a study."""
    columns = min(2, len(blocks))
    rows = -(-len(blocks) // columns)
    legend_lines = max(len(list(block.lines())) for block in blocks)
    with canvas(7.2 if columns == 1 else 10, (3.6 + 0.1 * legend_lines) * rows) as figure:
        for place, block in enumerate(blocks, 1):
            _draw_block(figure.add_subplot(rows, columns, place), block)
        return finish(figure)


def _draw_block(axes: Axes, block: Block) -> None:
    for label, curve, study in sorted(block.lines(), key=lambda line: bool(line.curve.by)):
        colour, marker, _ = _CURVES.get(curve.name, ("#000000", ".", "-"))
        style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 4.5}
        if len(block.outcomes) > 1:
            style |= {"marker": "osD^vPX*"[study % 8], "ls": ("-", "--", "-.")[study % 3]}
        if curve.by:
            style |= {"ls": ":", "markerfacecolor": "white"}
        else:
            low, high = np.subtract(curve.mean, curve.std), np.add(curve.mean, curve.std)
            axes.fill_between(block.budgets, low, high, color=colour, alpha=0.12, lw=0)
        axes.plot(block.budgets, curve.mean, label=label, lw=1.1 if curve.by else 1.6, **style)
    first, *others = block.outcomes
    _label(axes, first.unit, block.metric, block.budgets)
    title = block.panel
    if block.metric == first.metric:
        levels = {name: line for o in block.outcomes for name, line in o.references.items()}
        levels.pop("label_model", None)  # one for each study would crowd the panel
        _draw_references(axes, levels)
        # The crossover is that of weak and CFT, and beside `auto` would be taken for that curve's.
        is_plain = all(curve.name != "auto" for curve in first.curves)
        if first.crossover and is_plain and all(o.crossover == first.crossover for o in others):
            _mark(axes, first.crossover)
            title += f"\n{_caption(first.crossover, block.budgets)}"
    axes.set_title(title, loc="left", fontsize=10)
    below: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "handlelength": 3}
    axes.legend(ncols=2, frameon=False, fontsize=8, **below)


def _plot(axes: Axes, points: Sequence[Point], label: str, **style: Any) -> None:
    labels, means, stds = np.array([(p.labels, p.mean, p.std) for p in points]).T
    axes.plot(labels, means, label=label, lw=1.6, markersize=4.5, **style)
    axes.fill_between(labels, means - stds, means + stds, color=style["color"], alpha=0.15, lw=0)


def _label(axes: Axes, unit: str, metric: str, budgets: Sequence[int]) -> None:
    ticks, least_ratio = [budgets[-1]], (budgets[-1] / budgets[0]) ** (1 / (_MOST_TICKS - 1))
    for budget in reversed(budgets[:-1]):
        if ticks[-1] / budget >= least_ratio:  # or their labels would overlap
            ticks.append(budget)
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{budget:,}" for budget in ticks])
    axes.minorticks_off()
    axes.set_xlabel(f"{unit.capitalize()} (log scale)")
    axes.set_ylabel(f"Test {METRIC_NAMES[metric]}")
    axes.grid(axis="y", color="#e5e5e5", lw=0.6)


def _draw_references(axes: Axes, references: Mapping[str, Reference], always: str = "") -> None:
    low, high = axes.get_ylim()
    # A line far below the curves would squeeze them together, so only the legend gives it. One
    # with an interval is a baseline that was asked for, and is always drawn.
    shown = [
        end for line in references.values() for end in (line.low, line.high) if end is not None
    ]
    shown += [line.score for name, line in references.items() if name == always]
    floor = min([low - 0.4 * (high - low), *shown])
    shown += [line.score for line in references.values() if line.score >= floor]
    for (name, line), dashes in zip(references.items(), cycle(_DASHES), strict=False):
        label = f"{REFERENCE_NAMES.get(name, name)}: {line.score:.2f}"
        label += " (below)" if line.score < floor else ""
        axes.axhline(line.score, color="#555555", ls=dashes, lw=0.9, label=label)
        if line.low is not None and line.high is not None:
            axes.axhspan(line.low, line.high, color="#555555", alpha=0.08, lw=0)
    low, high = min([low, *shown]), max([high, *shown])
    room = 0.04 * (high - low)
    axes.set_ylim(low - room, high + room)


def _draw_differences(axes: Axes, rows: Sequence[tuple[float | None, ...]]) -> None:
    labels, means, lows, highs = np.array(rows, dtype=float).T
    axes.plot(labels, means, color="#333333", marker="o", lw=1.4, markersize=3.5)
    axes.vlines(labels, lows, highs, color="#333333", lw=1)
    axes.axhline(0, color="#555555", lw=0.8)


def _mark(axes: Axes, found: Crossover) -> None:
    if found.labels is not None:
        left, right = axes.get_xlim()
        axes.axvspan(found.low or left, found.high or right, color="#000000", alpha=0.07, lw=0)
        axes.axvline(found.labels, color="#000000", lw=1)
        axes.set_xlim(left, right)


def _caption(found: Crossover, budgets: list[int]) -> str:
    if found.labels is not None:
        return f"Crossover at {found.labels:,} (95% interval: {interval_of(found, budgets)})"
    return {
        "beyond": f"Crossover beyond {budgets[-1]:,}, the largest budget",
        "never_ahead": "Rules never ahead",
        "inconclusive": "Crossover inconclusive",
    }[found.status]


def _legend(figure: Figure, axes: Axes) -> None:
    # Naming the lines here keeps those whose label starts with an underscore.
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    for columns in (3, 2, 1):
        by_row = [line for column in range(columns) for line in lines[column::columns]]
        labels = [textwrap.fill(str(line.get_label()), _LABEL_WIDTH) for line in by_row]
        legend = figure.legend(
            by_row, labels, loc="outside lower center", ncols=columns, frameon=False
        )
        if columns == 1 or legend.get_window_extent().width <= figure.bbox.width:
            return
        legend.remove()
