"""Results that boxwrench 0.1.0 wrote. Users have such folders, so never write them again."""

import json
import re
import shutil
from pathlib import Path

import pytest

import boxwrench
from boxwrench.study import results as fields_module
from boxwrench.study.results import Gain, Worth

RELEASE = Path(__file__).with_name("0.1.0")
STORED = RELEASE / "study"
STUDIES = [STORED, RELEASE / "tagging-study", *RELEASE.glob("experiments/studies/*")]


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(STORED, tmp_path / "study")


def stored_results(study):
    return json.loads((study / "results.json").read_text())


def holds(now, stored):
    """Whether everything that was stored is still there. New fields may join it."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == pytest.approx(stored)


@pytest.mark.parametrize("stored", STUDIES, ids=lambda path: path.name)
def test_a_study_opens_whole_and_redraws(cli, stored, tmp_path):
    study, expected = shutil.copytree(stored, tmp_path / "study"), stored_results(stored)
    assert holds(boxwrench.load_results(study).to_dict(), expected)
    done = cli("report", study)
    mean = f"{expected['curves']['cft'][0]['mean']:.3f}"
    assert done.status == 0 and mean in done.out and mean in (study / "report.html").read_text()
    for shown in (done.out, (study / "report.html").read_text()):
        assert "lacks the fair opponent" in shown
    assert (study / "curves.svg").exists() and (study / "curves.png").exists()
    assert (study / "results.json").read_bytes() == (stored / "results.json").read_bytes()


@pytest.mark.parametrize("stored", STUDIES, ids=lambda path: path.name)
def test_a_study_is_scored_again_from_its_records_alone(stored, tmp_path):
    study, expected = shutil.copytree(stored, tmp_path / "study"), stored_results(stored)
    (study / "results.json").unlink()
    results = boxwrench.load_results(study).to_dict()
    assert holds(results["curves"], expected["curves"]) and results["worth"] is None
    assert results["crossover"]["status"] == expected["crossover"]["status"]


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
def test_an_experiment_stays_in_the_index_when_another_joins_it(tmp_path):
    out = shutil.copytree(RELEASE / "experiments", tmp_path / "experiments")
    grid = tmp_path / "sizes.toml"
    grid.write_text('title = "Sizes"\ncommand = "tasks"\n[[study]]\ntask = "example"')
    boxwrench.reproduce(grid, out=out)
    index = (out / "index.html").read_text()
    assert "Sizes" in index and "A stored grid" in index


def test_a_saturation_study_runs_again_in_its_folder_with_the_same_fields(tmp_path):
    out = shutil.copytree(RELEASE / "saturation", tmp_path / "saturation")
    stored = json.loads((out / "saturation.json").read_text())
    boxwrench.saturation(RELEASE / "messages.csv", out=out, encoder="none", seeds=2, margin=0.05)
    now = json.loads((out / "saturation.json").read_text())
    assert now.keys() >= stored.keys() and holds(now["oracle"], stored["oracle"])
    assert holds(now["trials"][0], stored["trials"][0])


def test_the_docstrings_name_every_field():
    results = boxwrench.load_results(STORED).to_dict()
    parts = [results[name] for name in ("crossover", "auto", "task", "settings", "references")]
    fields = {key for part in (results, results["curves"]["cft"][0], *parts) for key in part}
    fields |= {*Worth.__struct_fields__, *Gain.__struct_fields__}
    records = (each for each in vars(fields_module).values() if isinstance(each, type))
    text = "\n".join(each.__doc__ for each in records if each.__module__ == fields_module.__name__)
    assert fields <= {"".join(pair) for pair in re.findall(r"`(\w+)`|(?m:^ +(\w+):)", text)}


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format": 2}', "from a later boxwrench"), ('{"format": 1}', "damaged"), ("{", "damaged")],
)
def test_results_that_cannot_be_read(cli, study, content, message):
    (study / "results.json").write_text(content)
    done = cli("report", study)
    assert done.status == 2 and "results.json" in done.err and message in done.err


def test_studies_on_other_test_rows_are_overlaid_but_not_paired(cli, study, tmp_path):
    other = shutil.copytree(STORED, tmp_path / "other")
    manifest = other / "records" / "study.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"test_hash": "other"}))
    done = cli("report", study, other)
    assert "scored on different test rows" in done.out and "95% intervals" not in done.out
    assert (study / "comparison.html").exists()
