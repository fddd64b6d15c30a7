import csv

import pytest

import boxwrench
from boxwrench.benchmark.catalog import look_up
from boxwrench.benchmark.published import PublishedPoint, published_curves


def test_every_published_point_is_restated_exactly(data):
    with (data.parent / "published.csv").open() as file:
        for row in csv.DictReader(file):
            name = row["task"] + "-improved" * (row["lfs"] == "improved")
            point = PublishedPoint(int(row["labels"]), float(row["mean"]), float(row["std"]))
            assert point in published_curves(name, row["metric"]).curves[row["method"]]


def test_curves_belong_to_one_language_and_metric():
    assert published_curves("chemprot").metric == "accuracy"
    assert published_curves("banking77", "macro_f1") is None
    assert published_curves("massive18:zh-CN") is None


@pytest.mark.parametrize("name", ["AGNEWS", "Yelp", "IMDb", "TREC", "SemEval"])
def test_wrenchs_tasks_have_the_figures_of_appendix_e(data, name):
    table = (data.parent / "paper.txt").read_text().partition(f"\n{name}\t50\tZhu")[2]
    curves, n_classes = published_curves(name.lower()).curves, look_up(name.lower())[0].classes
    for line in table.splitlines()[2:4]:
        _, per_class, _, *cells = line.split("\t")
        for scenario, cell in zip(("supervised", "weak", "cft"), cells, strict=True):
            mean, std = map(float, cell.split("$\\pm$"))
            assert PublishedPoint(int(per_class) * n_classes, mean, std) in curves[scenario]


def test_a_report_draws_the_papers_curves_beside_its_own(data, tmp_path, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_DATA", str(data))
    with pytest.warns(boxwrench.BoxwrenchWarning):
        boxwrench.crossover(
            "trec", encoder="none", seeds=1, budgets=[60], recipe="paper", out=tmp_path
        )
    section = (tmp_path / "report.html").read_text().partition("The paper's curves")[2]
    assert ">The paper</text>" in section and ">This study</text>" in section
    assert "0.911 ± 0.014" in section
