"""Fill the computed parts of docs/measurements.md from the scores that run_experiments.py keeps.

    python benchmarks/results_page.py

Each part stands between a comment with its name and an empty comment.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from textwrap import fill

import numpy as np
from paper_findings import KEPT, Gap, findings, kept, paired, scores, studies

from boxwrench.study.crossover import estimate_crossover
from boxwrench.study.experiment import Outcome, against_published
from boxwrench.study.results import Crossover, Gain
from boxwrench.study.verdict import REFERENCE_NAMES, interval_of

PAGE = Path(__file__).parents[1] / "docs" / "measurements.md"
SHARES = ["1/16", "1/8", "1/4", "1/2", "all"]
TOLERANCE = 0.01

PART = re.compile(r"(?<=<!-- )(\w+) -->\n.*?(?=<!-- -->)", re.DOTALL)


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


def _whose(outcome: Outcome) -> str:
    return "ours" if _is_ours(outcome) else "published"


def worth_table() -> str:
    rows = []
    for o in _on_published_votes() + _on_own_rules():
        assert o.worth
        first, last = o.worth.points[0], o.worth.points[-1]
        saved = f"{first.low:,} or more"
        if first.saved is not None:
            bounds = f"{first.low:,} to {first.high:,}" if first.high else saved
            saved = f"{first.saved:,} ({bounds})"
        budgets = f"{first.labels:,}, {last.labels:,}"
        rows.append([f"`{o.panel}`", _whose(o), budgets, points(first), points(last), saved])
    return table(["task", "rules", "labels", "gain with few", "gain with all", "saved"], rows)


def points(gain: Gain) -> str:
    return f"{100 * gain.gain:+z.1f} ({100 * gain.gain_low:+z.1f}, {100 * gain.gain_high:+z.1f})"


def active_table() -> str:
    rows = []
    for task, found in json.loads((KEPT.parent / "active_rules.json").read_bytes()).items():
        cells = ((f"{each['without']:.3f}", points(Gain(**each["gain"]))) for each in found)
        rows.append([f"`{task}`", *chain.from_iterable(cells)])
    return table(["task", "random labels", "rules add", "chosen labels", "rules add"], rows)


def leaderboard() -> str:
    """The methods without a label model in words, and the others by label model."""
    ranked = kept("leaderboard").ranking
    assert ranked
    best, plain, grid = ranked.standings[0], [], defaultdict(dict)
    for each in ranked.standings:
        recipe, _, label_model = each.method.partition(", ")
        if label_model:
            gap = "{:+z.1f} ({:+z.1f}, {:+z.1f})".format(*100 * np.array(each.difference))
            grid[label_model.removeprefix("label_model ")][recipe] = gap
        else:
            plain.append(f"{recipe.lower()} scores {each.score[0]:.3f}")
    rows = [[f"`{name}`", cells["Weak"], cells["CFT"]] for name, cells in grid.items()]
    said = (
        f"The tasks are {', '.join(ranked.tasks)}. On average, {', '.join(plain)}. {best.method} "
        "ranks first, and the paper's recipes differ from it by these points:"
    )
    return f"{_wrapped(said)}\n\n{table(['label model', 'weak', 'CFT'], rows)}"


def noise_aware_table() -> str:
    plain, *others = studies("small-figure-12")

    def beside_plain(outcome: Outcome, curve: str) -> str:
        gap = paired("", (scores(outcome, curve) - scores(plain, curve))[0])
        return f"{gap.mean:+.3f} ({interval(gap)})"

    rows = [["plain", *(f"{scores(plain, curve).mean():.3f}" for curve in ("weak", "cft"))]]
    rows += [[o.name.upper(), beside_plain(o, "weak"), beside_plain(o, "cft")] for o in others]
    return table(["method", "weak", "CFT"], rows)


def chat_model() -> str:
    [o] = studies("small-figure-14")
    [alone] = [line for name, line in o.references.items() if name not in REFERENCE_NAMES]
    on_its, on_gold = (scores(o, curve)[-1].mean() for curve in ("llm_labels", "supervised"))
    return _wrapped(
        f"It scores {alone.score:.3f} on 250 test rows. An end model trained on {o.budgets[-1]} "
        f"of its labels scores {on_its:.3f}, and on as many gold labels {on_gold:.3f}."
    )


def wins(outcomes: list[Outcome]) -> str:
    def count(curve: str) -> str:
        pairs = against_published(outcomes, curve)
        return f"{sum(pair.is_ahead for pair in pairs)} of {len(pairs)}"

    ahead, unaided = count("auto"), count("semi_supervised")
    return f"`auto` is ahead at {ahead} points, and without rules at {unaided}."


def published_table() -> str:
    rows = []
    for o in _on_published_votes():
        rows.append([f"`{o.panel}`, the paper", *(f"{score:.3f}" for score in best_published(o))])
        for name, curve in (("`auto`", "auto"), ("without rules", "semi_supervised")):
            pairs = against_published([o], curve)
            rows.append(
                [name, *(f"**{p.ours:.3f}**" if p.is_ahead else f"{p.ours:.3f}" for p in pairs)]
            )
    said = (
        f"On published votes, {wins(_on_published_votes())} With our own rules, and counting the "
        f"labels read to write them, {wins(_on_own_rules())}"
    )
    return f"{table(['', *SHARES], rows)}\n\n{_wrapped(f'{said} {safety()}')}"


def comparisons(outcome: Outcome, where: str) -> Iterator[Gap]:
    """`auto` minus each of our other curves, and minus itself at each smaller budget."""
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
        f"In {len(losses)} of {len(gaps)} comparisons it is behind supervised, weak, CFT or itself "
        "with fewer labels, by over a point and two paired standard errors"
    )
    listed = "; ".join(f"{gap.where}, by {-gap.mean:.3f}" for gap in losses)
    return f"{said}: {listed}." if losses else f"{said}."


def interval(gap: Gap) -> str:
    return f"{gap.low:+.3f}, {gap.high:+.3f}" if np.isfinite(gap.high) else "no interval"


def findings_table() -> str:
    rows = []
    for finding in findings():
        least = min(finding.gaps, key=lambda gap: gap.mean, default=None)
        gap = f"{least.mean:+z.3f} ({interval(least)})" if least else ""
        rows.append([f"{finding.claim} ({finding.source})", finding.verdict, gap])
    return table(["the paper finds", "here", "smallest gap"], rows)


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
    rows = []
    for o in studies("figure-3", "trec") + _on_published_votes() + _on_own_rules():
        assert o.crossover
        theirs = "–"
        if best := best_published(o):
            leads = np.subtract(best, published(o, "supervised"))
            theirs = in_words(estimate_crossover(o.budgets, leads, TOLERANCE), o.budgets)
        rows.append([f"`{o.panel}`", _whose(o), in_words(o.crossover, o.budgets), theirs])
    return table(["task", "rules", "crossover", "the paper"], rows)


def languages_table() -> str:
    rows = []
    for o in studies("figure-6"):
        means = (scores(o, curve).mean(axis=1)[[0, -1]] for curve in ("supervised", "cft"))
        rows.append(
            [
                f"{o.panel.partition(':')[2]}, `{o.name}`",
                *map("{0[0]:.3f}, {0[1]:.3f}".format, means),
            ]
        )
    return table(["locale and route", "supervised", "CFT"], rows)


PARTS = {
    "worth": worth_table,
    "active": active_table,
    "leaderboard": leaderboard,
    "paper": published_table,
    "crossovers": crossover_table,
    "findings": findings_table,
    "languages": languages_table,
    "noise_aware": noise_aware_table,
    "chat_model": chat_model,
}


def page() -> str:
    text = PAGE.read_text(encoding="utf-8")
    if (found := sorted(PART.findall(text))) != sorted(PARTS):
        raise SystemExit(f"{PAGE.name} has the parts {found}, and should have {sorted(PARTS)}.")
    return PART.sub(lambda part: f"{part[1]} -->\n\n{PARTS[part[1]]()}\n\n", text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
