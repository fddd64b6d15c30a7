"""A study's tables for a paper."""

import re

import polars as pl
import pytest
from toy_task import toy_files, write_files

import boxwrench
from boxwrench.report import latex
from boxwrench.study.comparison import paired_differences

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

SMALL = {"encoder": "none", "budgets": [6, 24], "seeds": 3, "recipe": "paper"}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """Two label models in one study, and the second of them in a study of its own."""
    folder = tmp_path_factory.mktemp("studies")
    task = write_files(folder / "toy_50%", toy_files())
    for name, models in (("both", {"first": "majority", "a_&b": "ibcc"}), ("alone", "ibcc")):
        boxwrench.crossover(task, label_model=models, out=folder / name, **SMALL)
    return folder


def test_differences_are_those_of_two_studies_compared(studies):
    table = pl.read_csv(studies / "both/methods.csv")
    assert table.select("curve", "label_model", "difference").row(0) == ("cft", "first", 0)
    assert table.height == 5 * 2
    [expected] = paired_differences(studies / "both", studies / "alone", ["cft"]).values()
    rows = table.filter(curve="cft", label_model="a_&b")
    found = rows.select("difference", "difference_low", "difference_high").rows()
    assert found == [pytest.approx((lead.mean, lead.low, lead.high)) for lead in expected]
    assert any(lead.low < lead.high for lead in expected)
    alone = boxwrench.load_results(studies / "alone").curves["cft"]
    assert rows["mean"].to_list() == pytest.approx([point.mean for point in alone])


def test_the_best_of_each_budget_is_bold_and_names_are_escaped(studies):
    tex, table = (
        (studies / "both/methods.tex").read_text(),
        pl.read_csv(studies / "both/methods.csv"),
    )
    best = table.group_by("labels").agg(pl.max("mean"))["mean"]
    assert set(re.findall(r"\\textbf{([\d.]+)", tex)) == {f"{score:.3f}" for score in best}
    assert r"CFT, a\_\&b & " in tex and r"toy\_50\%" in tex
    assert "Paired difference from CFT, first" in tex


def test_only_ranked_rows_compete_and_ties_share_the_bold():
    rows = [["", "10"], ["a", "0.5 ± 0.1"], ["b", "0.5 ± 0.2"], ["c", "0.4"], ["published", "0.9"]]
    bold = re.findall(r"(\w+) & \\textbf", latex.table("", rows, ranked=[1, 2, 3]))
    assert bold == ["a", "b"]
    assert "e5-2 & $-$0.5 ($-$1.0, +0.2)" in latex.table(
        "", [["", ""], ["e5-2", "-0.5 (-1.0, +0.2)"]]
    )
