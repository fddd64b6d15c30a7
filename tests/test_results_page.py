"""The measurements are computed from the kept scores, and their verdicts follow from the gaps."""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest

from boxwrench.benchmark.experiment_file import bundled, read_experiment

BENCHMARKS = Path(__file__).resolve().parents[1] / "benchmarks"
KEPT = BENCHMARKS / "results" / "experiments"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


def test_the_page_is_current(script):
    module = script("results_page")
    assert module.PAGE.read_text(encoding="utf-8") == module.page(), (
        "run benchmarks/results_page.py"
    )


@pytest.mark.parametrize("name", sorted(set(bundled()) & {f.stem for f in KEPT.iterdir()}))
def test_the_kept_results_are_of_todays_experiments_and_add_up(name):
    kept = json.loads((KEPT / f"{name}.json").read_bytes())
    for study, outcome in zip(read_experiment(name).studies, kept["outcomes"], strict=True):
        assert (outcome["panel"], outcome["name"]) == (study.panel, study.name)
        for curve in (curve for curve in outcome.get("curves", []) if "by" not in curve):
            assert np.shape(curve["scores"]) == (len(curve["mean"]), study.seeds)
            assert np.mean(curve["scores"], axis=1) == pytest.approx(curve["mean"], abs=2e-5)


@pytest.mark.parametrize(
    ("differences", "verdict"),
    [
        ([], "not tested"),
        ([[0.2, 0.3, 0.4]], "holds"),
        ([[0.2, 0.2, 0.2]], "holds, within noise"),
        ([[0.2, 0.3, 0.4], [-0.2, 0.1, 0.4]], "holds, within noise"),
        ([[0.2, 0.3, 0.4], [-0.2, -0.3, -0.4]], "holds in part"),
        ([[0.2, -0.1, -0.4]], "fails, within noise"),
        ([[-0.2, -0.3, -0.4]], "fails"),
    ],
)
def test_verdicts(script, differences, verdict):
    module = script("paper_findings")
    gaps = [module.paired("", np.array(by_seed)) for by_seed in differences]
    assert module.Finding("", "", "", gaps).verdict == verdict


def test_a_lead_has_one_interval_wherever_it_is_evidence(script):
    findings = script("paper_findings").findings()
    leads = [f for f in findings if "supervised" in f.measure or f.measure == "the rules' lead"]
    gaps = {gap for finding in leads for gap in finding.gaps}
    assert len({(gap.where, round(gap.mean, 4)) for gap in gaps}) == len(gaps)
