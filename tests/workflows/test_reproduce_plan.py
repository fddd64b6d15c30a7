"""Whose votes the paper's protocol takes, and what a dry run vouches for."""

import pytest
from toy_task import toy_files, write_files

import boxwrench
from boxwrench.benchmark import download
from boxwrench.benchmark.experiment_file import read_experiment
from boxwrench.workflows.experiments import needs, plan
from boxwrench.workflows.experiments.options import Options

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")


@pytest.fixture(autouse=True)
def own(monkeypatch, tmp_path):
    monkeypatch.setattr(needs, "_has_gpu", lambda: False)
    monkeypatch.setattr(download, "_download", lambda *_: pytest.fail("it tried to download"))
    monkeypatch.delenv("DEEPL_AUTH_KEY", raising=False)
    monkeypatch.setenv("BOXWRENCH_DATA", str(tmp_path / "own"))
    return tmp_path / "own"


def analysis(*tasks, **options):
    grid = {"command": "analyze", "study": [{"task": list(tasks)}]}
    return boxwrench.reproduce(grid, **options)


def cost(study, **options):
    grid = {"study": [{"task": "example", **study}]}
    return boxwrench.reproduce(grid, dry_run=True, **options).row(0, named=True)


def test_published_keywords_reach_the_locales_and_the_coarse_task(data, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_DATA", str(data))
    tasks = ("massive18", "massive18:de-DE", "massive60-coarse-random", "banking77")
    found = analysis(*tasks, protocol="paper").filter(metric="coverage")
    assert found["mean"].to_list() == pytest.approx([0.611, 0.611, 0.611, 0.490], abs=1e-3)
    assert ["inferred" in whose for whose in found["rules"]] == [False, False, False, True]
    assert found["rules"].str.contains("the paper's").all()


def test_a_copy_of_the_votes_is_used_only_under_the_papers_protocol(own):
    write_files(own / "published-votes" / "example", toy_files())
    study = {"task": "example", "end_model": "linear", "encoder": "none", "budgets": 12, "seeds": 1}
    experiment = read_experiment({"study": [study]})
    [[fast]] = plan.plan_experiments([experiment], Options())
    assert fast.spec == experiment.studies[0]
    found = analysis("example", protocol="paper", tasks="example").filter(metric="rules")
    assert found["mean"][0] == len(toy_files()["test.json"]["0"]["weak_labels"])
    assert found["rules"][0] == "the votes in published-votes/example"


def test_the_output_says_where_the_rules_are_ours(cli):
    assert "no published votes" in analysis("example", protocol="paper")["rules"][0]
    assert "published" not in analysis("example")["rules"][0]
    costs = boxwrench.reproduce("figure-4", protocol="paper", dry_run=True)
    assert ["no published votes" in whose for whose in costs["rules"]] == [False, True, False]
    printed = cli("reproduce", "figure-4", "--protocol", "paper", "--dry-run").out
    assert "no published votes" in " ".join(printed.split())


@pytest.mark.parametrize("content", ["[{", '{"alarm": ["wake"]}', "[]", '[{"al": 1}]'])
def test_damaged_keywords_stop_the_plan(own, content):
    (own / "published-lfs").mkdir(parents=True)
    (own / "published-lfs" / "massive18.json").write_text(content, encoding="utf-8")
    with pytest.raises(boxwrench.BoxwrenchError, match=r"massive18\.json( is not|: rule 1)"):
        cost({"task": "massive18"}, protocol="paper")


def test_only_what_was_checked_is_called_ready(cli, tmp_path):
    grid = tmp_path / "grid.toml"
    grid.write_text(
        '[[study]]\ntask = ["example", "trec"]\nencoder = ["none", "nobody/nothing"]',
        encoding="utf-8",
    )
    assert boxwrench.reproduce(grid, dry_run=True)["unchecked"].to_list() == [
        "",
        "the encoder nobody/nothing",
        "the data's download",
        "the data's download, the encoder nobody/nothing",
    ]
    printed = " ".join(cli("reproduce", grid, "--dry-run").out.split())
    assert "Of 4 studies, 1 ready" in printed and "3 unchecked" in printed


def test_an_encoder_is_at_hand_once_it_has_weights(tmp_path):
    assert "encoder" in cost({"encoder": str(tmp_path)})["unchecked"]
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx" / "model.onnx").touch()
    assert cost({"encoder": str(tmp_path)})["unchecked"] == ""


def test_a_chat_model_is_not_asked_so_it_is_unchecked(chat):
    found = cost({"llm": "baseline", "encoder": "none"}, llm="any")
    assert (found["not_run"], found["unchecked"], len(chat.requests)) == ("", "the chat model", 0)


@pytest.mark.parametrize(
    ("translator", "lacking"), [("deepl", "DEEPL_AUTH_KEY"), ("deep", "Did you mean 'deepl'")]
)
def test_naming_a_translator_is_not_enough(translator, lacking):
    study = {"task": "massive18:de-DE", "transfer": "translate"}
    assert lacking in cost(study, translator=translator)["not_run"]


def test_allowing_the_cpu_does_not_install_pytorch(monkeypatch):
    monkeypatch.setattr(needs, "find_spec", lambda name: None)
    assert "[torch]" in cost({}, protocol="paper", allow_cpu=True)["not_run"]


def test_the_device_goes_to_transformers_alone_and_must_be_there():
    experiment = read_experiment(
        {"study": [{"task": "example", "end_model": ["linear", "transformer"]}]}
    )
    [[linear, tuned]] = plan.plan_experiments([experiment], Options(device="cpu"))
    assert (linear.spec.end_model_options, tuned.spec.end_model_options) == ({}, {"device": "cpu"})
    assert not tuned.lacks
    assert "no device 'cuda:99'" in cost({}, protocol="paper", device="cuda:99")["not_run"]


def test_a_ranking_takes_a_task_that_it_does_not_list_and_other_experiments_do_not():
    costs = boxwrench.reproduce("leaderboard", tasks="example", label_model="auto", dry_run=True)
    own, listed = (costs.filter(costs["study"].str.starts_with(t)) for t in ("example", "trec"))
    assert own["study"].str.replace("example", "trec").to_list() == listed["study"].to_list()
    assert costs.filter(not_run="").equals(own)
    for experiment, task in (("figure-4", "example"), ("leaderboard", "trek")):
        with pytest.raises(boxwrench.BoxwrenchError, match="There is no task"):
            boxwrench.reproduce(experiment, tasks=task, dry_run=True)
