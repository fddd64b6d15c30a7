"""An experiment's page, figure and tables, and the index of a folder of experiments."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from boxwrench.io.files import write_file
from boxwrench.io.tables import write_table
from boxwrench.report import experiment_tables as tables
from boxwrench.report import ranking
from boxwrench.report.figures import draw_panels
from boxwrench.report.pages import render
from boxwrench.study.experiment import ExperimentResults

INDEX = "index.html"
FILES = (INDEX, "table.csv", "table.tex", "figure.svg", "figure.png", "ranking.csv")

_MOST_PANELS = 24


def write_experiment(results: ExperimentResults, folder: Path) -> None:
    page, csv, tex, svg, png, ranks = (folder / name for name in FILES)
    blocks = tables.blocks(results)
    drawing = draw_panels(blocks) if results.figure and 0 < len(blocks) <= _MOST_PANELS else None
    if drawing:
        write_file(svg, drawing.svg)
        write_file(png, drawing.png)
    else:  # or an earlier run's figure would pass for this one's
        svg.unlink(missing_ok=True)
        png.unlink(missing_ok=True)
    by_seed = pl.col("scores").cast(pl.List(pl.String)).list.join(" ")
    write_table(tables.long_table(results).with_columns(by_seed), csv)
    if results.ranking:
        write_table(ranking.long_table(results.ranking), ranks)
    else:
        ranks.unlink(missing_ok=True)
    write_file(tex, tables.as_latex(results))
    content = render(
        "experiment.html.j2",
        results=results,
        figure=drawing and drawing.inline,
        challenge=tables.challenge(results),
        not_run=tables.not_run(results),
        ranking=results.ranking and ranking.rows(results.ranking),
        ranking_notes=results.ranking and ranking.notes(results.ranking),
        facts=tables.facts_table(results),
        blocks=blocks,
        provenance=tables.provenance,
        levels=tables.levels,
    )
    write_file(page, content)


def write_index(
    found: Mapping[str, ExperimentResults], titles: Mapping[str, str], folder: Path
) -> None:
    """`titles` has the experiments to list first, whether or not they have been run."""
    titles = dict(titles) | {name: results.title for name, results in found.items()}
    write_file(folder / INDEX, render("index.html.j2", titles=titles, found=found))
