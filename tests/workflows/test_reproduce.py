import json
import re
from types import SimpleNamespace
from urllib.parse import unquote

import polars as pl
import pytest
from toy_task import CLASSES, toy_files, write_files

import boxwrench
from boxwrench.benchmark import download
from boxwrench.benchmark.experiment_file import bundled, read_experiment
from boxwrench.end_models.linear import LinearLearner
from boxwrench.study import runner
from boxwrench.study.experiment import Curve, Outcome, against_published
from boxwrench.study.results import Worth
from boxwrench.workflows.experiments import needs, plan
from boxwrench.workflows.experiments.options import Options

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

NASTY = r"=<b>50% & $x_1$ \input{a}"
GRID = f"""
title = '{NASTY}'
metrics = ["accuracy", "macro_f1"]
challenger = "cft"

[[study]]
task = "toy"
panel = '{NASTY}'
label_model = ["majority", "dawid-skene"]
encoder = "none"
budgets = [12, 48]
seeds = 2

[[study]]
task = "amazon31"

[[published]]
panel = '{NASTY}'
name = "majority"
by = "Ada"
mean = [0.25, 1.0]
std = [0.01, 0.02]

[[published]]
panel = '{NASTY}'
name = "majority"
by = "Ada"
curve = "weak"
mean = [0.3, 0.2]
"""
SMALL = {"encoder": "none", "budgets": [12, 48], "seeds": 2, "recipe": "paper"}


@pytest.fixture(autouse=True)
def no_gpu_and_no_download(monkeypatch):
    monkeypatch.setattr(needs, "_has_gpu", lambda: False)
    monkeypatch.setattr(download, "_download", lambda *_: pytest.fail("it tried to download"))
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """A researcher's grid, run once, with a count of the fits that it made."""
    folder = tmp_path_factory.mktemp("grid")
    toy, grid = write_files(folder / "toy", toy_files()), folder / "my grid.toml"
    grid.write_text(GRID, encoding="utf-8")
    fits = []
    with pytest.MonkeyPatch.context() as patch:
        for name in ("fit_clean", "fit_weak"):
            real = getattr(LinearLearner, name)
            patch.setattr(
                LinearLearner, name, lambda *a, real=real, **k: fits.append(1) or real(*a, **k)
            )
        table = boxwrench.reproduce(grid, out=folder / "out")
    out = folder / "out"
    return SimpleNamespace(
        toy=toy, grid=grid, out=out, own=out / "my grid", table=table, fits=len(fits)
    )


def test_its_scores_are_those_of_the_same_crossover_study(ran):
    alone = boxwrench.crossover(ran.toy, label_model="dawid-skene", **SMALL)
    for metric in ("accuracy", "macro_f1"):
        for curve, points in alone.curves.items():
            rows = ran.table.filter(study="dawid-skene", curve=curve, metric=metric)
            assert rows["labels"].to_list() == [12, 48]
            for scores, point in zip(rows["scores"].to_list(), points, strict=True):
                assert scores == pytest.approx(point.metrics[metric], abs=1e-6)
            status = alone.crossover.status if metric == alone.metric else None
            assert set(rows["crossover_status"]) == {status}


def test_the_dry_run_counts_the_fits_that_are_then_made(ran):
    costs = boxwrench.reproduce(ran.grid, dry_run=True).filter(not_run="")
    assert costs["fits"].sum() == ran.fits
    assert costs["shared_fits"].to_list() == [0, 4]  # supervised: two budgets, two seeds


def test_published_values_stand_beside_their_own_study_and_metric(ran):
    rows = ran.table.drop_nulls("published_mean")
    assert rows.select("study", "metric", "published_by").unique().rows() == [
        ("majority", "accuracy", "Ada")
    ]
    assert rows.select("curve", "labels", "published_mean", "published_std").rows() == [
        ("weak", 12, 0.3, None),
        ("weak", 48, 0.2, None),
        ("cft", 12, 0.25, 0.01),
        ("cft", 48, 1.0, 0.02),
    ]
    page = (ran.own / "index.html").read_text(encoding="utf-8")
    assert "at 1 of 2 points" in page
    assert re.search(r"Miss: .* at 48 labels, 0\.\d+ against 1\.000", page)
    assert "CFT, majority (Ada)</td><td>0.250 ± 0.010</td>" in page
    assert "Rules: those that come with the data; 9," in page


def test_what_was_not_run_has_its_reason_everywhere(ran):
    [(mean, reason)] = ran.table.filter(task="amazon31").select("mean", "not_run").rows()
    assert mean is None
    for file in ("index.html", "table.csv", "table.tex", "../index.html"):
        assert "your own copy of the data" in (ran.own / file).read_text(encoding="utf-8")
    assert "your own copy of the data" in reason


def test_names_stay_text(ran):
    for file in ("index.html", "../index.html", "figure.svg"):
        assert "<b>50" not in (ran.own / file).read_text(encoding="utf-8")
    assert pl.read_csv(ran.own / "table.csv")["panel"][0] == "'" + NASTY
    tex = (ran.own / "table.tex").read_text(encoding="utf-8")
    assert r"50\% \& \$x\_1\$ \textbackslash{}input\{a\}" in tex
    assert r"\input" not in tex
    rows = [line for line in tex.splitlines() if line.endswith(r"\\")]
    assert {row.count(" & ") for row in rows} == {2}


def test_every_link_leads_to_a_file(ran):
    for page in (ran.out / "index.html", ran.own / "index.html"):
        links = re.findall(r'<a href="([^"]+)"', page.read_text(encoding="utf-8"))
        assert links
        assert all((page.parent / unquote(link)).is_file() for link in links)


def test_another_experiment_reuses_the_records_and_joins_the_index(ran, cli, monkeypatch):
    monkeypatch.setattr(runner, "run_job", lambda *_: pytest.fail("a job ran twice"))
    other = ran.grid.with_name("other.toml")
    other.write_text('figure = false\n[[study]]\ntask = "toy"\nbudgets = [12, 48]')
    done = cli("reproduce", other, "--out", ran.out, "--encoder", "none", "--seeds", 2)
    assert done.status == 0
    mean = ran.table.filter(study="majority", curve="cft", metric="accuracy")["mean"][0]
    assert re.search(rf"CFT +{mean:.3f} ±", done.out)
    index = (ran.out / "index.html").read_text(encoding="utf-8")
    assert "my%20grid/index.html" in index and "other/index.html" in index
    assert "figure-4" not in index
    studies = sorted((ran.out / "studies").iterdir())
    assert len(studies) == 2
    assert "minus" in cli("report", *studies).out  # each folder has the records to pair them


def test_the_suite_is_planned_without_its_data():
    costs = boxwrench.reproduce(dry_run=True, download=False)
    assert costs["experiment"].unique(maintain_order=True).to_list() == list(bundled())
    assert costs["not_run"].str.contains("copy|download").all()


@pytest.mark.parametrize(
    ("experiment", "task", "lacking", "remedy"),
    [
        ("figure-9", "massive18:nb-NO", "translator", {"translator": "deepl"}),
        ("figure-12", "claude9", "GPU", {"allow_cpu": True}),
        ("figure-12", "claude9", "GPU", {"cluster": "tcp://127.0.0.1:1"}),
        ("figure-14", "claude9", "chat model", {"llm": "any"}),
    ],
)
def test_services_and_fine_tuning_wait_to_be_asked_for(
    experiment, task, lacking, remedy, chat, monkeypatch
):
    monkeypatch.setenv("DEEPL_AUTH_KEY", "made-up")

    def reasons(**options):
        costs = boxwrench.reproduce(experiment, dry_run=True, **options)
        return set(costs.filter(pl.col("study").str.starts_with(task))["not_run"])

    [reason] = reasons()
    assert lacking in reason
    assert reasons(**remedy) == {""}
    assert not chat.requests


def test_the_papers_protocol_costs_its_steps_on_its_backbone():
    options = Options(protocol="paper", allow_cpu=True)
    experiments = [read_experiment(name) for name in ("figure-4", "figure-6", "auto-recipe")]
    new_tasks, languages, auto = plan.plan_experiments(experiments, options)
    # Five seeds: one weak run, then supervised and CFT at five budgets.
    assert new_tasks[2].steps == 5 * (10_000 + 2 * 5 * 6_000)
    assert new_tasks[2].spec.end_model_options == {"protocol": "paper"}
    assert languages[0].spec.encoder == "google-bert/bert-base-chinese"
    assert {planned.spec.end_model for planned in auto} == {"linear"}


def test_a_chat_model_is_scored_and_a_failure_spoils_only_its_study(ran, chat):
    chat.answer = lambda data: CLASSES[0]
    asked = {"task": str(ran.toy), "llm": "baseline", **SMALL}
    broken = {"task": str(ran.toy), "name": "broken", "transfer": "oracle"}
    table = boxwrench.reproduce({"figure": False, "study": [broken, asked]}, llm="parrot")
    labels = [row["label"] for row in toy_files()["test.json"].values()]
    [score] = table.filter(curve="parrot, zero-shot")["mean"]
    assert score == pytest.approx(labels.count(0) / len(labels))
    [reason] = table.filter(study="broken")["not_run"]
    assert "needs rows in the rules' own language" in reason


def test_facts_are_measured_on_the_data(data, monkeypatch, tmp_path):
    monkeypatch.setenv("BOXWRENCH_DATA", str(data))
    table = boxwrench.reproduce("table-1", "table-6", tasks="claude9", out=tmp_path)
    found = table.drop_nulls("published_mean")
    assert found["metric"].to_list() == [
        "classes",
        "train",
        "valid",
        "test",
        "coverage",
        "precision",
    ]
    assert found["mean"].to_list() == pytest.approx(found["published_mean"].to_list(), abs=0.005)
    assert "Left out by --task." in table["not_run"]
    assert (tmp_path / "index.html").read_text(encoding="utf-8").count("Not asked for") == len(
        bundled()
    ) - 2


def test_the_papers_curves_stand_beside_a_study_on_its_budgets(tmp_path):
    toy = write_files(tmp_path, toy_files(valid=1000))
    study = {"task": str(toy), "compare_with": "banking77", "encoder": "none", "seeds": 1}
    table = boxwrench.reproduce({"figure": False, "study": [study]})
    assert table.filter(curve="cft")["published_mean"][0] == 0.565


def test_saturation_gives_what_its_own_command_gives(ran, tmp_path):
    study = {"task": str(ran.toy), "encoder": "none", "seeds": 2, "margin": 0.2}
    experiment = {"name": "mine", "command": "saturation", "figure": False, "study": [study]}
    table = boxwrench.reproduce(experiment, out=tmp_path)
    [stored] = tmp_path.glob("studies/*/saturation.json")
    found = json.loads(stored.read_text())
    facts = dict(table.filter(pl.col("curve").is_null()).select("metric", "mean").rows())
    expected = {"oracle": found["oracle"]["mean"], "labels_to_match": found["labels"]}
    assert facts == {"gold_labels": 150, **expected}


@pytest.mark.parametrize(
    ("line", "arguments", "message"),
    [
        ('task = "exampel"', [], "Did you mean 'example'"),
        ('label_model = "snorkle"', [], "snorkel"),
        ('metric = "entity_f1"', [], "entity_f1"),
        ('end_model = "transfomer"', [], "Did you mean 'transformer'"),
        ("end_model_options = { batch_size = 8 }", [], "Only --end-model transformer"),
        ("budgets = [5000]", [], "5,000 is more than"),
        ('rules = "absent.toml"', [], "There is no file"),
        ('transfer = "orcale"', [], "Did you mean 'oracle'"),
        ('curves = ["auto"]', [], "no curve of this study called 'auto'"),
        ('llm = "rules"', [], "for analyze"),
        ('[[published]]\npanel = "example"\nmean = [0.5]', [], "one mean for each budget"),
        ("", ["--protocol", "papre"], "Did you mean 'paper'"),
        ("", ["--task", "trec"], "no task in these experiments"),
        ("", ["figure-15"], "neither an experiment's name"),
        ("", ["table-1", "table-1"], "Two experiments"),
    ],
)
def test_a_mistake_stops_everything_before_it_starts(line, arguments, message, cli, tmp_path):
    task = "" if line.startswith("task") else 'task = "example"\n'
    first = '[[study]]\ntask = "example"\nname = "first"\n'
    (tmp_path / "grid.toml").write_text(f"{first}[[study]]\n{task}{line}")
    done = cli("reproduce", tmp_path / "grid.toml", *arguments, "--out", tmp_path / "out")
    assert done.status == 2
    assert message in done.err
    assert not (tmp_path / "out").exists()


def test_no_input_is_replaced(tmp_path):
    table = tmp_path / "mine" / "table.csv"
    table.parent.mkdir()
    table.write_text(content := "text,label\n" + "".join(f"row {n},{n % 2}\n" for n in range(40)))
    experiment = {"name": "mine", "command": "tasks", "study": [{"task": str(table)}]}
    with pytest.raises(boxwrench.BoxwrenchError, match=r"table\.csv is not from boxwrench"):
        boxwrench.reproduce(experiment, out=tmp_path)
    assert table.read_text() == content


def test_a_challenger_meets_the_published_curves_that_are_not_drawn(ran, tmp_path):
    grid = {
        "challenger": "supervised",
        "study": [{"task": str(ran.toy), "panel": "p", "curves": ["supervised"], **SMALL}],
        "published": [{"panel": "p", "curve": "weak", "mean": [0.0, 1.0]}],
    }
    boxwrench.reproduce(grid, out=tmp_path)
    assert "at 1 of 2 points" in (tmp_path / "experiment" / "index.html").read_text("utf-8")


def test_one_task_leaves_the_pages_of_experiments_without_it(tmp_path):
    def sizes(name):
        toy = str(write_files(tmp_path / name, toy_files()))
        return {"name": name, "command": "tasks", "study": [{"task": toy, "panel": name}]}

    grids, page = (sizes("a"), sizes("b")), tmp_path / "out" / "b" / "table.csv"
    boxwrench.reproduce(*grids, out=tmp_path / "out")
    before = page.read_bytes()
    boxwrench.reproduce(*grids, out=tmp_path / "out", tasks="a")
    assert page.read_bytes() == before


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"command": "analyze", "study": [{"task": "trec", "recipe": "auto"}]}, "not analyze"),
        (
            {"study": [{"task": "trec"}], "published": [{"panel": "trec", "metric": "macro-f1"}]},
            "Did you mean 'macro_f1'",
        ),
    ],
)
def test_a_key_that_would_have_no_effect_is_refused(grid, message):
    with pytest.raises(boxwrench.BoxwrenchError, match=message):
        boxwrench.reproduce(grid, dry_run=True)


def test_published_curves_are_not_set_beside_other_budgets(ran):
    study = {"task": str(ran.toy), "compare_with": "banking77", "encoder": "none", "seeds": 1}
    with pytest.warns(boxwrench.BoxwrenchWarning, match="the paper's curves are left out"):
        assert not boxwrench.reproduce({"study": [study]})["published_mean"].count()


@pytest.mark.parametrize("curves", [["supervised", "weak"], ["supervised", "cft"], ["weak", "cft"]])
def test_a_verdict_reads_only_the_curves_that_are_shown(ran, tmp_path, curves):
    grid = tmp_path / "grid.toml"
    study = f"task = '{ran.toy}'\nencoder = 'none'\nbudgets = [12, 48]\nseeds = 1"
    grid.write_text(f"title = 'Two'\n[[study]]\n{study}\ncurves = {curves}")
    boxwrench.reproduce(grid, out=tmp_path)
    [outcome] = json.loads((tmp_path / "grid" / "experiment.json").read_bytes())["outcomes"]
    if "supervised" not in curves:
        assert "crossover" not in outcome and "verdict" not in outcome
        return
    supervised, rival = (curve["mean"] for curve in outcome["curves"])
    leads = [ours - theirs for ours, theirs in zip(rival, supervised, strict=True)]
    assert [lead["mean"] for lead in outcome["crossover"]["leads"]] == pytest.approx(
        leads, abs=1e-5
    )
    assert ("CFT" in outcome["verdict"]) == ("cft" in curves)


def test_development_rows_count_against_the_published_budget():
    curves = [
        Curve(name=name, metric="accuracy", mean=[0.6, 0.7, 0.8, 0.9]) for name in ("auto", "cft")
    ]
    curves.append(Curve(name="cft", metric="accuracy", mean=[0.5, 0.6, 0.65, 0.85], by="the paper"))
    worth = Worth(curve="auto", opponent="semi_supervised", development_labels=250, points=[])
    budgets = [125, 250, 500, 1000]
    outcome = Outcome(panel="p", name="", task="t", budgets=budgets, curves=curves, worth=worth)
    # 250 + 250 labels fit into 500, and 500 + 250 into 1,000.
    assert against_published([outcome], "auto") == [("p", 500, 0.7, 0.65), ("p", 1000, 0.8, 0.85)]
    assert [pair.labels for pair in against_published([outcome], "cft")] == budgets
