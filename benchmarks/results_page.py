"""Write docs/results.md from the scores that run_experiments.py keeps.

python benchmarks/results_page.py
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from paper_findings import Gap, findings, kept, paired, scores, studies

from boxwrench.benchmark.experiment_file import bundled
from boxwrench.metrics import METRIC_NAMES
from boxwrench.report.experiment_tables import challenge, facts_table
from boxwrench.study.crossover import estimate_crossover
from boxwrench.study.experiment import Outcome, against_published
from boxwrench.study.results import Crossover
from boxwrench.study.verdict import interval_of

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
SHARES = ["1/16", "1/8", "1/4", "1/2", "all"]
TOLERANCE = 0.01

TEXT = """\
<!-- Written by benchmarks/results_page.py. Edit that, not this. -->
# Results

What [`boxwrench reproduce`](reproduce.md) gives with the linear end model: test scores, as means of
five seeds, on two cores of an AMD EPYC (Zen 4), no GPU. "The paper" is Zhang et al. 2024, *Stronger
Than You Think*. **This is not a replication**, for two reasons:

- The paper fine-tunes RoBERTa-base. We fit a linear model on a frozen MiniLM and n-grams. From a
  few labels it learns more on Banking77, and less on TREC; from many, it learns less on ChemProt.
- Our rules for Banking77, MASSIVE and `chemprot-improved` are model-written, and
  [much stronger than the paper's](writing-rules.md#the-bundled-rules). Each set was written
  on labelled training rows that no budget counts. On MASSIVE60, the paper had only coarse rules.
  Claude9, `chemprot` and the other tasks have the published votes.

## The auto recipe

{auto}

Each cell has [`auto`](recipe.md), then the better of the paper's weak and CFT scores, at a share of
the validation split. Misses are in bold.

{auto_table}

To tell a better recipe from better rules, here it is on published votes. Banking77's are those of
the paper's rules that could be inferred, so they are fewer than it had.
{votes}

{votes_table}

{safety}

## The paper's findings

{tally}
Each is a gap that the paper says is positive. "The rules' lead" is the better of weak
and CFT less supervised, with its 95% interval over seeds and test rows. Other gaps have two paired
standard errors over seeds. "Within noise" means that an interval includes zero.

{findings}

Figures 12 to 14 and the chat model's rules in Table 6 need [what was not at hand](#not-run).
Smaller measurements of those parts are in [Transformers](transformers.md#measured),
[Chat models](chat-models.md#real-runs) and [Suggested rules](suggest.md#measured). For the
crossovers of Figures 6 and 10, see [Languages](languages.md) and [Tagging](tagging.md#measured).

## Crossovers

The budget from which supervised learning stays within 0.01 of the better of weak and CFT. The last
column is the same estimate from the paper's means. The paper itself reads where the curves meet,
which is later.

{crossovers}

## Label models

Table 2: CFT, as a mean over the five budgets; ours, then the paper's.
[Label models](label-models.md#accuracy) scores them without an end model.

{label_models}

## Five and fifty labels a class

Appendix E, in accuracy; ours, then the paper's. A rare class gives the rows that it has.

{per_class}

## The oracle

Trained on every gold training label, with the fewest of those labels that
[match it](saturation.md) within 0.01. A dash means that no share was shown to.

{oracle}

## Not run

{not_run}

Figure 13's error was that its encoder, SciBERT, could not be downloaded.

## Making this page

`benchmarks/results/experiments/` has every score of every seed, and the page is computed from it.

```console
python benchmarks/run_experiments.py runs/fast --jobs 2
python benchmarks/results_page.py
```
"""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def published_table(name: str) -> str:
    rows = []
    for outcome in studies(name):
        cells = [
            f"{(mark := '' if pair.is_ahead else '**')}{pair.ours:.3f}{mark} / {pair.published:.3f}"
            for pair in against_published([outcome], "auto")
        ]
        sizes = f"{outcome.budgets[0]:,} to {outcome.budgets[-1]:,}"
        rows.append([f"`{outcome.panel}`", METRIC_NAMES[outcome.metric], sizes, *cells])
    return table(["task", "metric", "labels", *SHARES], rows)


def comparisons(outcome: Outcome, where: str) -> Iterator[Gap]:
    """`auto` less each of our other curves, and less itself at each smaller budget."""
    auto = scores(outcome, "auto")
    for at, labels in enumerate(outcome.budgets):
        place = f"{where} at {labels:,}, against"
        for rival in ("supervised", "weak", "cft"):
            yield paired(f"{place} {rival}", auto[at] - scores(outcome, rival)[at])
        for before in range(at):
            yield paired(f"{place} itself at {outcome.budgets[before]:,}", auto[at] - auto[before])


def safety() -> str:
    gaps = [gap for o in studies("auto-recipe") for gap in comparisons(o, f"`{o.panel}`")]
    for outcome in studies("published-votes"):
        gaps += comparisons(outcome, f"`{outcome.panel}` on published votes")
    losses = [gap for gap in gaps if gap.mean < -TOLERANCE and gap.high < 0]
    said = (
        "`auto` should fall below none of our own supervised, weak and CFT curves, nor below\n"
        f"itself with fewer labels, by more than both {TOLERANCE} and two paired standard errors.\n"
        f"In the two tables, it does so in {len(losses)} of {len(gaps)} comparisons"
    )
    listed = "".join(f"\n- {gap.where}: {gap.mean:+.3f}" for gap in losses)
    return f"{said}:\n{listed}" if losses else f"{said}."


def findings_table() -> str:
    rows = []
    for finding in findings():
        gaps = [f"{g.where}: {g.mean:+.3f} ({g.low:+.3f}, {g.high:+.3f})" for g in finding.gaps]
        evidence = "<br>".join([f"*{finding.measure}*", *gaps]) if gaps else ""
        rows.append([finding.source, finding.claim, f"**{finding.verdict}**", evidence])
    return table(["source", "the paper finds", "here", "evidence"], rows)


def tally() -> str:
    verdicts = [finding.verdict.partition(",")[0] for finding in findings()]
    holds, partly, fails, untested = map(
        verdicts.count, ("holds", "holds in part", "fails", "not tested")
    )
    return (
        f"Of {len(verdicts)} findings: {holds} hold with our models, {partly} in part, "
        f"{fails} fail, and {untested} were not tested."
    )


def in_words(found: Crossover, budgets: list[int]) -> str:
    if found.labels is None:
        beyond, never = f"beyond {budgets[-1]:,}", f"under {budgets[0]:,}"
        return {"beyond": beyond, "never_ahead": never}.get(found.status, found.status)
    has_interval = found.leads[0].low is not None
    return f"{found.labels:,}" + (f" ({interval_of(found, budgets)})" if has_interval else "")


def published(outcome: Outcome, curve: str) -> list[float] | None:
    means = (c.mean for c in outcome.curves if (c.name, c.by) == (curve, "the paper"))
    return next(means, None)


def crossover_table() -> str:
    rows = {}
    for name in ("figure-3", "figure-4", "figure-5", "figure-8", "auto-recipe", "published-votes"):
        for o in studies(name):
            assert o.crossover
            theirs = "–"
            if rivals := [mean for curve in ("weak", "cft") if (mean := published(o, curve))]:
                leads = np.max(rivals, axis=0) - published(o, "supervised")
                theirs = in_words(estimate_crossover(o.budgets, leads, TOLERANCE), o.budgets)
            whose = "ours" if "model-written" in o.rules else "published"
            key = (f"`{o.panel}`", whose, METRIC_NAMES[o.metric])
            rows[key] = [*key, in_words(o.crossover, o.budgets), theirs]
    header = ["task", "rules", "metric", "crossover (95% interval)", "the paper's curves"]
    return table(header, sorted(rows.values()))


def beside(ours: float, theirs: float) -> str:
    return f"{ours:.3f} / {theirs:.3f}"


def label_model_table() -> str:
    rows: dict[str, list[str]] = {}
    for o in studies("table-2"):
        for label, curve in ((o.name, "cft"), ("supervised only", "supervised")):
            if curve == "cft" or o.name == "majority":
                cell = beside(scores(o, curve).mean(), np.mean(published(o, curve) or []))
                rows.setdefault(label, []).append(cell)
    rows["supervised only"] = rows.pop("supervised only")
    panels = dict.fromkeys(f"`{o.panel}`" for o in studies("table-2"))
    return table(["label model", *panels], [[name, *cells] for name, cells in rows.items()])


def per_class_table() -> str:
    curves = ("supervised", "weak", "cft")
    rows = [
        [f"`{o.panel}`", f"{count} ({o.budgets[at]} in all)"]
        + [beside(scores(o, c)[at].mean(), (published(o, c) or [])[at]) for c in curves]
        for o in studies("appendix-e")
        for at, count in enumerate((5, 50))
    ]
    return table(["task", "labels a class", "supervised", "weak", "CFT"], rows)


def oracle_table() -> str:
    _, *rows = facts_table(kept("saturation"))
    metrics = [METRIC_NAMES[o.curves[0].metric] for o in studies("saturation")]
    rows = [
        [f"`{task}`", metric, *rest] for (task, *rest), metric in zip(rows, metrics, strict=True)
    ]
    return table(["task", "metric", "gold labels", "oracle", "labels that match it"], rows)


def not_run_table() -> str:
    by_reason: dict[str, dict[str, dict[str, None]]] = {}
    for name in bundled():
        for o in kept(name).outcomes:
            if o.not_run:
                by_reason.setdefault(o.not_run, {}).setdefault(name, {})[o.panel] = None
    rows = [
        [reason, "; ".join(f"`{name}` ({', '.join(panels)})" for name, panels in found.items())]
        for reason, found in by_reason.items()
    ]
    return table(["reason", "studies"], rows)


def page() -> str:
    return TEXT.format(
        auto=f"**{challenge(kept('auto-recipe'))[0]}**",
        auto_table=published_table("auto-recipe"),
        votes=challenge(kept("published-votes"))[0],
        votes_table=published_table("published-votes"),
        safety=safety(),
        tally=tally(),
        findings=findings_table(),
        crossovers=crossover_table(),
        label_models=label_model_table(),
        per_class=per_class_table(),
        oracle=oracle_table(),
        not_run=not_run_table(),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
