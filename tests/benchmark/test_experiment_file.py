import re

import pytest

from boxwrench import BoxwrenchError
from boxwrench.benchmark.experiment_file import bundled, read_experiment
from boxwrench.benchmark.published import published_curves


def read(tmp_path, text):
    (tmp_path / "grid.toml").write_text(text, encoding="utf-8")
    return read_experiment(tmp_path / "grid.toml")


def test_every_figure_and_table_of_the_paper_has_a_name():
    papers = [f"figure-{n}" for n in range(3, 15)] + [f"table-{n}" for n in range(1, 7)]
    assert list(bundled())[:19] == [*papers, "appendix-e"]
    assert read_experiment("Figure 4").name == "figure-4"


def test_lists_make_a_grid_whose_studies_are_named_after_what_varies(tmp_path):
    experiment = read(
        tmp_path,
        """
        [[study]]
        task = ["trec", "youtube"]
        label_model = ["majority", "snorkel"]
        end_model = ["transformer"]
        end_model_options = { batch_size = [16, 32], search = { dropout = [0.1, 0.2] } }
        budgets = [20, "1/2"]
        """,
    )
    assert len(experiment.studies) == 8
    last = experiment.studies[-1]
    assert (last.panel, last.name) == ("youtube", "snorkel, batch_size 32")
    assert last.end_model_options == {"batch_size": 32, "search": {"dropout": [0.1, 0.2]}}
    assert {study.budgets for study in experiment.studies} == {(20, "1/2")}


def test_paths_count_from_the_file_and_names_stay_names(tmp_path, monkeypatch):
    (tmp_path / "bert").mkdir()
    text = """
        [[study]]
        task = ["trec", "./trec", 'data\\a.csv']
        rules = "r.toml"
        encoder = ["bert", "org/bert"]
        """
    studies = read(tmp_path, text).studies
    paths = ["trec", str(tmp_path / "trec"), str(tmp_path / "data" / "a.csv")]
    assert [study.task for study in studies[::2]] == paths
    assert [study.encoder for study in studies[:2]] == [str(tmp_path / "bert"), "org/bert"]
    assert studies[0].rules == str(tmp_path / "r.toml")
    monkeypatch.chdir(tmp_path)
    assert read_experiment("grid.toml").studies[2].task == "./trec"


STUDY = '[[study]]\ntask = "trec"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('title = "x"', "it has no study"),
        ('task = "trec"', r"`task` belongs under a \[\[study]] line"),
        ('[study]\ntask = "trec"', "double brackets"),
        (STUDY + 'title = "x"', "study 1: `title` belongs at the top"),
        (STUDY + STUDY + "seed = 3", "study 2: unknown key 'seed'. Did you mean 'seeds'"),
        (STUDY + 'seeds = "3"', "Leave out the quotes"),
        (STUDY + "label_model = []", "`label_model` lists no value"),
        (STUDY + "end_model_options = 3", "is a table"),
        (STUDY + STUDY + "seeds = 3", "2 studies are called 'trec'"),
        (STUDY + f"max_steps = {list(range(1, 1002))}", "more than 1,000 studies"),
        (STUDY + '[[published]]\npanel = "trek"', "published 1: no study has"),
        (STUDY + '[[published]]\npanel = "trec"\nmean = [0.1]\nstd = [0.1, 0.2]', "differ"),
        ("format = 2\nnovelty = 1", "format 2. Upgrade"),
        ("[[study]]\ntask = “trec”", "straight quotes"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_names_the_file_and_its_place(tmp_path, text, message):
    with pytest.raises(BoxwrenchError, match=f"(?s)grid.toml: .*{message}"):
        read(tmp_path, text)


def papers_rows(data, start, end):
    text = (data.parent / "paper.txt").read_text(encoding="utf-8").replace("$\\pm$", "±")
    return [line.split("\t") for line in text[text.index(start) : text.index(end)].splitlines()]


def numbers(cells):
    return [float(number) for cell in cells for number in re.findall(r"[\d.]+", cell)]


def flat(entry):
    pairs = zip(entry.mean, entry.std, strict=True) if entry.std else zip(entry.mean)
    return [number for pair in pairs for number in pair]


def test_table_2_is_restated_exactly(data):
    rows = papers_rows(data, "Table 2: Test", "In real-world applications")
    experiment = read_experiment("table-2")
    panels = ["claude9", "chemprot-improved", "massive18"]
    assert len(experiment.published) == 9
    for entry in experiment.published:
        column = 1 + panels.index(entry.panel)
        own = [row for row in rows if row[0].lower() == "+" + entry.name.replace("-", "")]
        assert flat(entry) == numbers(row[column] for row in own)
    for column, panel in enumerate(panels, 1):
        own = numbers(row[column] for row in rows if row[0] == "+Majority vote")
        assert [point.mean for point in published_curves(panel).curves["cft"]] == own[::2]


def test_table_5_is_restated_exactly(data):
    rows = [row for row in papers_rows(data, "\t6.25% VS", "Appendix K Sci")[1:] if row[0]]
    expected = {}
    for label, *cells in rows:
        if not label.startswith("+"):
            task = label.lower()
            continue
        metric = "_".join(reversed(re.search(r"\((.*)\)", label)[1].lower().split("_")))
        expected[task, "cft" if "CFT" in label else "supervised", metric] = numbers(cells)
    published = read_experiment("table-5").published
    found = {(e.panel.removesuffix("-improved"), e.curve, e.metric): flat(e) for e in published}
    assert found == {k: v for k, v in expected.items() if k[:2] != ("chemprot", "supervised")}


def test_appendix_e_is_restated_exactly(data):
    rows = [row for row in papers_rows(data, "AGNEWS\t50", "Appendix F Ext") if len(row) > 1]
    starts = {row[0].lower(): index for index, row in enumerate(rows) if row[0]}
    published = read_experiment("appendix-e").published
    assert len(published) == 21
    for entry in published:
        fifty = starts[entry.panel] + 2 * (entry.by == "the paper")
        column = 3 + ["supervised", "weak", "cft"].index(entry.curve)
        assert flat(entry) == numbers([rows[fifty + 1][column], rows[fifty][column]])
