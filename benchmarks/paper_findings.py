"""The paper's findings, each as a test on the kept results.

    python benchmarks/paper_findings.py

This prints every gap, and docs/measurements.md has the smallest of each finding.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from boxwrench.io.stored import read_stored
from boxwrench.study.experiment import ExperimentResults, Outcome
from boxwrench.study.results import FORMAT

KEPT = Path(__file__).parent / "results" / "experiments"


class Gap(NamedTuple):
    """A difference that the paper says is positive, with an interval."""

    where: str
    mean: float
    low: float
    high: float

    def __neg__(self) -> "Gap":
        return Gap(self.where, -self.mean, -self.high, -self.low)


class Finding(NamedTuple):
    """It holds if every gap is positive. Without gaps, it was not tested."""

    source: str
    claim: str
    measure: str
    gaps: list[Gap]

    @property
    def verdict(self) -> str:
        if not self.gaps:
            return "not tested"
        positive = [gap.mean > 0 for gap in self.gaps]
        if all(positive):
            return "holds" if all(gap.low > 0 for gap in self.gaps) else "holds, within noise"
        if any(positive):
            return "holds in part"
        return "fails" if all(gap.high < 0 for gap in self.gaps) else "fails, within noise"


def kept(name: str) -> ExperimentResults:
    return read_stored(KEPT / f"{name}.json", ExperimentResults, FORMAT)


def studies(name: str, *panels: str) -> list[Outcome]:
    return [o for o in kept(name).finished if not panels or o.panel in panels]


def scores(outcome: Outcome, curve: str, metric: str | None = None) -> np.ndarray:
    """Budgets × seeds."""
    wanted = (curve, metric or outcome.metric, "")
    [found] = [c for c in outcome.curves if (c.name, c.metric, c.by) == wanted]
    return np.array(found.scores)


def paired(where: str, differences: np.ndarray) -> Gap:
    """One difference for each seed; the interval is two standard errors."""
    mean, error = differences.mean(), differences.std(ddof=1) / np.sqrt(len(differences))
    if error < 1e-9:  # at the top budget all seeds share their rows, so they show no doubt
        error = np.inf
    return Gap(where, mean, mean - 2 * error, mean + 2 * error)


def lead_at(outcome: Outcome, labels: int, where: str = "") -> Gap:
    """The rules' lead over supervised learning at the budget nearest to `labels`."""
    assert outcome.crossover
    lead = min(outcome.crossover.leads, key=lambda lead: abs(np.log(lead.labels / labels)))
    assert lead.low is not None and lead.high is not None
    return Gap(f"{where or outcome.title} at {lead.labels:,}", lead.mean, lead.low, lead.high)


def _ahead(name: str, labels: int, *panels: str, route: str | None = None) -> list[Gap]:
    return [lead_at(o, labels) for o in studies(name, *panels) if route in (None, o.name)]


def _cft_lead(outcome: Outcome, at: int, metric: str | None = None, where: str = "") -> Gap:
    lead = scores(outcome, "cft", metric) - scores(outcome, "supervised", metric)
    where = where or outcome.panel
    # Where this is a study's own lead, it keeps the interval of the study that has every curve.
    for study in (*studies("auto-recipe", outcome.panel), outcome):
        own = lead_at(study, outcome.budgets[at], where)
        if (metric or outcome.metric) == study.metric and abs(own.mean - lead[at].mean()) < 1e-5:
            return own
    return paired(f"{where} at {outcome.budgets[at]:,}", lead[at])


def _on_two(experiment: str) -> str:
    """A finding is judged only on what ran."""
    if studies(experiment, "amazon31"):
        return "On Banking77 and Amazon31"
    return "On Banking77 (Amazon31 was not run)"


def _weakest(gaps: Iterator[Gap]) -> Gap:
    return min(gaps, key=lambda gap: gap.mean)


def _improved_rules(metric: str) -> list[Gap]:
    pair = [o for o in studies("figure-7") if o.metric == metric]
    if len(pair) < 2:
        return []
    gains = scores(pair[1], "cft") - scores(pair[0], "cft")
    return [_weakest(paired(f"at {n:,}", g) for n, g in zip(pair[0].budgets, gains, strict=True))]


def _best_label_models() -> Iterator[Gap]:
    for panel in dict.fromkeys(o.panel for o in studies("table-2")):
        by_seed = {o.name: scores(o, "cft").mean(axis=0) for o in studies("table-2", panel)}
        simple, other = (
            max(names, key=lambda name: by_seed[name].mean())
            for names in (("majority", "dawid-skene"), ("snorkel", "flyingsquid"))
        )
        yield paired(f"{panel}, {simple} over {other}", by_seed[simple] - by_seed[other])


def findings() -> list[Finding]:
    lead, cft = "the rules' lead", "CFT minus supervised"
    votes = studies("published-votes", "banking77")
    banking = studies("figure-4", "banking77")
    metrics = ("macro_f1", "weighted_f1")
    return [
        Finding(
            "Figure 3",
            "On WRENCH's tasks with few classes, supervised learning catches up by 200 labels",
            "supervised minus the rules",
            [-gap for gap in _ahead("figure-3", 200, "agnews", "yelp", "imdb", "trec")],
        ),
        Finding(
            "Figure 4",
            f"{_on_two('figure-4')}, the rules still lead at 1,000 labels",
            lead,
            _ahead("figure-4", 1000, "banking77", "amazon31")
            + [lead_at(o, 1000, "on the published votes") for o in votes],
        ),
        Finding(
            "Figure 4",
            "On Claude9, the rules still lead with all 200 labels",
            lead,
            _ahead("figure-4", 200, "claude9"),
        ),
        Finding(
            "Figure 4",
            "On Banking77, CFT on 62 labels makes the weak model worse",
            "weak minus CFT",
            [
                paired(where, (scores(o, "weak") - scores(o, "cft"))[0])
                for where, found in (("our rules", banking), ("the published votes", votes))
                for o in found
            ],
        ),
        Finding(
            "Figure 5",
            "With improved rules, ChemProt's crossover in macro-F1 is beyond 800 labels",
            lead,
            _ahead("figure-5", 800),
        ),
        *(
            Finding(
                "Figure 6",
                f"In Chinese and Japanese, English rules lead at 1,000 labels by the {route} route",
                lead,
                _ahead("figure-6", 1000, "massive18:zh-CN", "massive18:ja-JP", route=route),
            )
            for route in ("oracle", "translate")
        ),
        Finding(
            "Figure 7",
            "Improved rules raise CFT's accuracy on ChemProt at every budget",
            "the least gain",
            _improved_rules("accuracy"),
        ),
        Finding(
            "Figure 8",
            "On MASSIVE60, coarse rules with random intents lead at 500 labels",
            lead,
            _ahead("figure-8", 500, "massive60-coarse-random"),
        ),
        Finding(
            "Figure 9",
            "In Norwegian, rules with translated English rows lead at 1,500 labels",
            lead,
            _ahead("figure-9", 1500),
        ),
        Finding(
            "Figures 10, 11",
            "In tagging, crossovers are small; taken here as by 200 documents, or all there are",
            "supervised minus the rules",
            [-gap for name in ("figure-10", "figure-11") for gap in _ahead(name, 200)],
        ),
        Finding(
            "Table 2",
            "Majority vote or Dawid-Skene is the best label model",
            "the gap in CFT, as a mean over budgets",
            list(_best_label_models()),
        ),
        Finding(
            "Table 2",
            "At the smallest budget, CFT is ahead of supervised learning",
            cft,
            [_cft_lead(o, 0) for o in studies("table-2") if o.name == "majority"],
        ),
        Finding(
            "Table 4",
            f"{_on_two('table-4')}, CFT is ahead at every budget",
            f"the least of {cft}",
            [
                _weakest(_cft_lead(o, at) for at in range(len(o.budgets)))
                for o in studies("table-4")
            ],
        ),
        Finding(
            "Table 5",
            "CFT is ahead in macro-F1 and weighted F1 too",
            f"the least of {cft}",
            [
                _weakest(
                    _cft_lead(o, at, metric, f"{o.panel}, {metric}")
                    for metric in metrics
                    for at in range(len(o.budgets))
                )
                for o in studies("table-5")
            ],
        ),
        Finding(
            "Appendix E",
            "With 50 labels a class, supervised learning beats the weak model",
            "supervised minus weak",
            [
                paired(o.panel, (scores(o, "supervised") - scores(o, "weak"))[-1])
                for o in studies("appendix-e")
            ],
        ),
    ]


if __name__ == "__main__":
    for finding in findings():
        print(f"{finding.source}: {finding.claim}: {finding.verdict}, by {finding.measure}")
        for gap in finding.gaps:
            print(f"    {gap.where}: {gap.mean:+.3f} ({gap.low:+.3f}, {gap.high:+.3f})")
