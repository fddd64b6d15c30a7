"""`boxwrench status`."""

from typing import TYPE_CHECKING

from boxwrench.cli.options import AsJson, ProjectArgument

if TYPE_CHECKING:
    from boxwrench.project.records import Status

_CLASSES_SHOWN, _PAIRS_SHOWN = 12, 3


def status(
    project: ProjectArgument,
    as_json: AsJson = False,
) -> None:
    """Show a project's score, its forecast, and what to do next.

    The score is cross-validated on the labels that were drawn at random. --json lists every class.
    """

    import msgspec

    from boxwrench.cli.terminal import print_json, say
    from boxwrench.workflows.project import Project

    found = Project(project).status()
    if as_json:
        print_json(msgspec.to_builtins(found))
        return
    _print_classes(found)
    for line in _lines(found):
        say(line)
    say(f"\n{found.advice}")


def _print_classes(found: "Status") -> None:
    from boxwrench.cli.terminal import print_table, say

    if not found.labels:
        return
    weakest = sorted(
        found.classes, key=lambda c: (c.labels > 0, 1 if c.f1 is None else c.f1, c.labels)
    )
    lines = [
        [c.name, f"{c.labels:,}", f"{c.scored:,}"]
        + ["-" if share is None else f"{share:.2f}" for share in (c.precision, c.recall)]
        for c in weakest[:_CLASSES_SHOWN]
    ]
    print_table(["class", "labels", "scored", "precision", "recall"], lines)
    if len(weakest) > _CLASSES_SHOWN:
        say(f"These are the weakest of {len(weakest):,} classes. --json has them all.")
    for pair in found.confused[:_PAIRS_SHOWN]:
        if len(pair.ids) > 1:
            rows = f"{len(pair.ids):,} rows labelled {pair.label!r}"
            say(f"{rows} are predicted as {pair.prediction!r}.")
    say()


def _lines(found: "Status") -> list[str]:
    from boxwrench.metrics import METRIC_NAMES

    counts = f"Labels: {found.labels:,} of {found.rows:,} texts, {found.random_labels:,} at random."
    if found.waiting or found.skipped:
        counts += f" {found.waiting:,} rows are out on sheets, and {found.skipped:,} were skipped."
    lines = [counts]
    if score := found.score:
        lines.append(
            f"Score: {METRIC_NAMES[found.metric]} {score.value:.3f} (95% interval: "
            f"{score.low:.3f} to {score.high:.3f}) on {score.rows:,} random rows."
        )
    if rules := found.rules:
        span = f"95% interval: {100 * rules.low:+z.1f} to {100 * rules.high:+z.1f}"
        lines.append(f"The rules add {100 * rules.value:+z.1f} points ({span}).")
    lines += [
        f"{each.more} more labels: {100 * each.gain:+z.1f} points (likely "
        f"{100 * each.gain_low:+z.1f} to {100 * each.gain_high:+z.1f}), for a score of "
        f"{each.low:.3f} to {each.high:.3f}."
        for each in found.forecast
    ]
    if shared := found.agreement:
        lines.append(
            f"People agree on {shared.value:.0%} ({shared.low:.0%} to {shared.high:.0%}) of the "
            f"{shared.rows:,} rows that two or more labelled."
        )
    return lines
