"""Write docs/results.md from the scores that run_experiments.py keeps.

python benchmarks/results_page.py
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
from paper_findings import Gap, findings, kept, paired, scores, studies

from boxwrench.benchmark.experiment_file import bundled
from boxwrench.metrics import METRIC_NAMES
from boxwrench.report import ranking
from boxwrench.report.experiment_tables import facts_table
from boxwrench.study.crossover import estimate_crossover
from boxwrench.study.experiment import Outcome, against_published
from boxwrench.study.results import Crossover, Gain
from boxwrench.study.verdict import CURVE_NAMES, REFERENCE_NAMES, interval_of

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
SHARES = ["1/16", "1/8", "1/4", "1/2", "all"]
TOLERANCE = 0.01

TEXT = """\
<!-- Written by benchmarks/results_page.py. Edit that, not this. -->
# Results

What [`boxwrench reproduce`](benchmark.md) gives with the linear end model: test scores, as means of
five seeds unless a section says otherwise. "The paper" is Zhang et al. 2024, *Stronger Than You
Think*. **This is not a replication**, for two reasons:

- The paper fine-tunes RoBERTa-base. We fit a linear model on a frozen MiniLM and n-grams. From a
  few labels it learns more on Banking77, and less on TREC; from many, it learns less on ChemProt.
- Our rules for Banking77, MASSIVE and `chemprot-improved` are model-written, and
  [much stronger than the paper's](rules.md#development-rows). Each set was written
  on labelled training rows, which the paper's three curves do not count. On MASSIVE60, the paper
  had only coarse rules. Claude9, `chemprot` and the other tasks have the published votes.

The published votes on `banking77` are those of 114 of the paper's 209 rules, model-inferred from
their votes, as its keywords are unavailable. In ChemProt, 83% of the test rows share their sentence
with a training row. **Claude9 informed the defaults**: the two rules by which labels select a model
under macro-F1 were added after its test scores were seen, so its figures may flatter us.

The leaderboard, the scaled-down figures and `auto` on published votes are from this version. The
other runs have an earlier solver and fewer features for relations, so a rerun will differ, most on
ChemProt.

## What rules add

Points gained by [`auto`](training.md#the-recipes) over the same recipe without rules,
with a 95% interval, at the
smallest budget and the largest. Both also train on the labels that were read to write the rules.
"Saved" is how many more labels it takes, at the smallest budget, to do as well without rules.

{worth}

## Leaderboard

`boxwrench reproduce leaderboard` on the tasks named below, with three seeds and few labels: 1/16
and 1/4 of each validation split. "Weak" and "CFT" are the paper's recipes, under the label model
that is named. The slow `tuned` recipe is left out.
[Enter it, or your own](benchmark.md#the-leaderboard).

{leaderboard}

Where a task's rules are ours, as MASSIVE18's are, they were written from 250 further labels. Our
defaults were developed on the training splits of these tasks, so other tasks may rank them lower.

## Against the paper

Each column is one of the paper's budgets, as a share of the validation split. Its score is the
better of its weak and CFT scores. Ours are in bold where they are higher.

**On published votes.** {votes}

{votes_table}

**On our own rules.** {own} The labels that were read to write the rules are counted: a cell has our
largest budget that, with them, is no larger than the paper's. A dash means that none is.

{own_table}

{safety}

## The paper's findings

{tally}
Each is a gap that the paper says is positive. "The rules' lead" is the better of weak
and CFT less supervised, with the study's 95% interval. Other gaps have two paired
standard errors over seeds, which leave out the luck of the test rows. "Within noise" means that an
interval includes zero, or that there is none, as where all seeds share their rows.

{findings}

Figures 12 to 14 and the chat model's rules in Table 6 need [what was not at hand](#not-run).
Smaller measurements of those parts are in the next two sections and
[Suggested rules](rules.md#suggested-rules). For the crossovers of Figures 6 and 10, see
[Languages](languages.md) and [Tagging](tagging.md).

## COSINE and ARS2

Figure 12, scaled down to a CPU: MiniLM on MASSIVE18 with the paper's rules, 508 clean labels and
three seeds. It has 400 steps on the weak labels, 250 more for COSINE or ARS2, and 100 on the clean
ones. A difference is from plain training, with two paired standard errors.

{noise_aware}

## A chat model

Figure 14, scaled down: `HuggingFaceTB/SmolLM2-1.7B-Instruct` in bfloat16 and with no examples, on
Banking77 with the published votes, and three seeds. It often lists several classes, so a reply
stops at its first comma. So small a model says little about a hosted one.

{chat_model}

## Crossovers

The budget from which supervised learning stays within 0.01 of the better of weak and CFT. The last
column is the same estimate from the paper's means. The paper itself reads where the curves meet,
which is later.

{crossovers}

## Label models

Table 2: CFT, as a mean over the five budgets; ours, then the paper's.
[Label models](methods.md#label-models) scores them without an end model.

{label_models}

## Five and fifty labels a class

Appendix E, in accuracy; ours, then the paper's. A rare class gives the rows that it has.

{per_class}

## The oracle

Trained on every gold training label, with the fewest of those labels that
[match it](studies.md#saturation) within 0.01. A dash means that no share was shown to.

{oracle}

## Not run

These have no scores. A test runs each from its file to its page **on stand-ins**: generated rows,
a tiny untrained transformer, and a script for the chat model and the translator. It has one seed,
mostly one budget, no figure, and for the leaderboard one study a task.

{not_run}

Figure 13 needs SciBERT, which was not at hand.

## Making this page

`benchmarks/results/experiments/` has every score of every seed, and the page is computed from it.

```console
python benchmarks/run_experiments.py runs/fast --jobs 2
export BOXWRENCH_LLM_OPTIONS='{{"stop": [","], "max_tokens": 24}}'
python benchmarks/run_experiments.py runs/fast small-figure-14 --llm MODEL
python benchmarks/results_page.py
```
"""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _wrapped(text: str) -> str:
    return fill(text, 100, break_on_hyphens=False)


def _on_published_votes() -> list[Outcome]:
    return studies("published-votes") + [o for o in studies("auto-recipe") if not _is_ours(o)]


def _on_own_rules() -> list[Outcome]:
    return [o for o in studies("auto-recipe") if _is_ours(o)]


def _is_ours(outcome: Outcome) -> bool:
    return "model-written" in outcome.rules


def worth_table() -> str:
    def gain(point: Gain) -> str:
        low, high = 100 * point.gain_low, 100 * point.gain_high
        return f"at {point.labels:,}: {100 * point.gain:+.1f} ({low:+.1f}, {high:+.1f})"

    rows = []
    for o in _on_published_votes() + _on_own_rules():
        assert o.worth
        first, last = o.worth.points[0], o.worth.points[-1]
        whose = f"ours, from {o.worth.development_labels:,} labels" if _is_ours(o) else "published"
        saved = f"at least {first.low:,}"
        if first.saved is not None:
            bounds = f"{first.low:,} to {first.high:,}" if first.high else f"at least {first.low:,}"
            saved = f"{first.saved:,} ({bounds})"
        rows.append([f"`{o.panel}`", whose, METRIC_NAMES[o.metric], gain(first), gain(last), saved])
    return table(["task", "rules", "metric", "few labels", "all labels", "saved"], rows)


def leaderboard() -> str:
    ranked = kept("leaderboard").ranking
    assert ranked
    header, *rows = ranking.rows(ranked)
    return "\n\n".join([table(header, rows), _wrapped(" ".join(ranking.notes(ranked)))])


def noise_aware_table() -> str:
    plain, *others = studies("small-figure-12")

    def beside_plain(outcome: Outcome, curve: str) -> str:
        gap = paired("", (scores(outcome, curve) - scores(plain, curve))[0])
        return f"{scores(outcome, curve).mean():.3f}: {gap.mean:+.3f} ({interval(gap)})"

    rows = [["plain", *(f"{scores(plain, c).mean():.3f}" for c in ("weak", "cft", "supervised"))]]
    rows += [[o.name.upper(), beside_plain(o, "weak"), beside_plain(o, "cft"), ""] for o in others]
    return table(["method", "weak", "CFT", "supervised"], rows)


def chat_model() -> str:
    [o] = studies("small-figure-14")
    rows = [
        [CURVE_NAMES[curve], *(f"{mean:.3f}" for mean in scores(o, curve).mean(axis=1))]
        for curve in ("llm_labels", "supervised", "weak", "cft")
    ]
    [line] = [line for name, line in o.references.items() if name not in REFERENCE_NAMES]
    alone = f"{line.score:.3f} (95% interval {line.low:.3f} to {line.high:.3f})"
    header = ["accuracy", *(f"{labels:,} labels" for labels in o.budgets)]
    return f"{table(header, rows)}\n\n" + _wrapped(f"Alone, it scores {alone} on {line.note}.")


def wins(outcomes: list[Outcome]) -> str:
    def count(curve: str, among: list[Outcome]) -> str:
        pairs = against_published(among, curve)
        return f"{sum(pair.is_ahead for pair in pairs)} of {len(pairs)}"

    unbiased = [o for o in outcomes if o.panel != "claude9"]
    aside = "Claude9 aside, " if len(unbiased) < len(outcomes) else ""
    return (
        f"{aside}`auto` is ahead at {count('auto', unbiased)} points, and without rules at "
        f"{count('semi_supervised', unbiased)}."
    )


def published_table(outcomes: list[Outcome]) -> str:
    rows = []
    for o in outcomes:
        papers = best_published(o)
        task = (
            f"`{o.panel}`, {METRIC_NAMES[o.metric]}, {o.budgets[0]:,} to {o.budgets[-1]:,} labels"
        )
        rows.append([task, "the paper", *(f"{score:.3f}" for score in papers)])
        for name, curve in (("`auto`", "auto"), ("without rules", "semi_supervised")):
            cells = {
                pair.labels: f"**{pair.ours:.3f}**" if pair.is_ahead else f"{pair.ours:.3f}"
                for pair in against_published([o], curve)
            }
            rows.append(["", name, *(cells.get(labels, "–") for labels in o.budgets)])
    return table(["task", "model", *SHARES], rows)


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
    losses = [gap for gap in gaps if gap.mean < -TOLERANCE and not 0 <= gap.high < np.inf]
    said = (
        "`auto` should fall below none of our own supervised, weak and CFT curves, nor below\n"
        f"itself with fewer labels, by more than both {TOLERANCE} and two paired standard errors.\n"
        f"On these tasks, it does so in {len(losses)} of {len(gaps)} comparisons"
    )
    listed = "".join(f"\n- {gap.where}: {gap.mean:+.3f}" for gap in losses)
    return f"{said}:\n{listed}" if losses else f"{said}."


def interval(gap: Gap) -> str:
    return f"{gap.low:+.3f}, {gap.high:+.3f}" if np.isfinite(gap.high) else "no interval"


def findings_table() -> str:
    rows = []
    for finding in findings():
        gaps = [f"{gap.where}: {gap.mean:+.3f} ({interval(gap)})" for gap in finding.gaps]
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


def best_published(outcome: Outcome) -> list[float]:
    rivals = [mean for curve in ("weak", "cft") if (mean := published(outcome, curve))]
    return [max(scores) for scores in zip(*rivals, strict=True)]


def crossover_table() -> str:
    rows = {}
    for name in ("figure-3", "figure-4", "figure-5", "figure-8", "auto-recipe", "published-votes"):
        for o in studies(name):
            assert o.crossover
            theirs = "–"
            if best := best_published(o):
                leads = np.subtract(best, published(o, "supervised"))
                theirs = in_words(estimate_crossover(o.budgets, leads, TOLERANCE), o.budgets)
            whose = "ours" if _is_ours(o) else "published"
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
        worth=worth_table(),
        leaderboard=leaderboard(),
        noise_aware=noise_aware_table(),
        chat_model=chat_model(),
        votes=wins(_on_published_votes()),
        votes_table=published_table(_on_published_votes()),
        own=wins(_on_own_rules()),
        own_table=published_table(_on_own_rules()),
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
