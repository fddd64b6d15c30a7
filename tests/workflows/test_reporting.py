"""`format-1/` was written by boxwrench 0.1.0. Users have such folders, so never regenerate it."""

import json
import re
import shutil
from pathlib import Path

import pytest

import boxwrench

STORED = Path(__file__).with_name("format-1")
MANUAL = Path(__file__).parents[2] / "docs" / "results-format.md"


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(STORED, tmp_path / "study")


def stored_results():
    return json.loads((STORED / "results.json").read_text())


def test_format_1_opens_and_redraws(cli, study):
    done = cli("report", study)
    mean = f"{stored_results()['curves']['semi_supervised'][0]['mean']:.3f} ±"
    assert done.status == 0 and mean in done.out and mean in (study / "report.html").read_text()
    assert (study / "curves.svg").exists() and (study / "curves.png").exists()
    assert (study / "results.json").read_bytes() == (STORED / "results.json").read_bytes()


def test_format_1_is_scored_again_from_its_records_alone(study):
    (study / "results.json").unlink()
    results, stored = boxwrench.load_results(study), stored_results()
    for name, curve in stored["curves"].items():
        for point, expected in zip(results.curves[name], curve, strict=True):
            assert point.scores == pytest.approx(expected["scores"])
    assert results.crossover.status == stored["crossover"]["status"]


def test_the_manual_names_every_field():
    results = boxwrench.load_results(STORED).to_dict()
    parts = [results[name] for name in ("crossover", "auto", "task", "settings", "references")]
    fields = {key for part in (results, results["curves"]["cft"][0], *parts) for key in part}
    assert fields <= set(re.findall(r"`(\w+)`", MANUAL.read_text()))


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
