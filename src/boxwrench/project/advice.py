"""One line on what to do next: label more, write rules, check labels, or stop."""

from collections.abc import Collection

from boxwrench.errors import listed
from boxwrench.fitting.base import FEWEST_TO_SCORE
from boxwrench.project.records import Action, Status

_FEWEST_SUSPECTS, _SHARE_OF_SUSPECTS = 5, 0.02
_LABELS_TO_MEET_A_CLASS = 5  # times the number of classes
_ROWS_TO_JUDGE_A_CLASS = 5
_WEAK_RECALL = 0.5
_GAIN_WORTH_100_LABELS = 0.005
_WIDEST_TO_STOP = 0.15  # of the score's interval


def advise(status: Status, left: int, without_votes: Collection[str]) -> tuple[Action, str]:
    """`left` counts the rows that can still be labelled."""
    if not left and not status.suspects:
        return "stop", "Stop: every row is labelled or skipped. Train the model."
    if not status.labels:
        naming = "" if status.classes else ", naming the classes as you go"
        return "label", f"Label a first sheet{naming}."
    if not left or status.suspects >= max(_FEWEST_SUSPECTS, _SHARE_OF_SUSPECTS * status.labels):
        return "check", f"Check the labels that look wrong: {status.suspects:,} stand out."
    if status.score is None:
        return "label", (
            f"Label more: a score needs {FEWEST_TO_SCORE} rows that were drawn at random, and "
            f"there are {status.random_labels}."
        )
    if needy := _needing_rules(status, without_votes):
        return "rules", f"Write rules for {listed(needy, 5)}: labels alone are not finding them."
    if not status.forecast:
        return "label", "Label more: it is too early, or too few rows are left, for a forecast."
    gain = status.forecast[0].gain
    brings = f"{status.forecast[0].more} more labels would add about {100 * gain:.1f} points"
    if gain >= _GAIN_WORTH_100_LABELS:
        return "label", f"Label more: {brings}."
    if status.score.high - status.score.low > _WIDEST_TO_STOP:
        return "label", (
            f"Label more, at random (--random-share 1): {brings}, but the score is still unsure."
        )
    return "stop", f"Stop: {brings}. Train the model."


def _needing_rules(status: Status, without_votes: Collection[str]) -> list[str]:
    """Classes with no rule, which many labels have not met or have taught badly."""
    if status.labels < max(100, _LABELS_TO_MEET_A_CLASS * len(status.classes)):
        return []
    rules_help = status.rules is not None and status.rules.low > 0
    return [
        each.name
        for each in status.classes
        if each.name in without_votes
        and (
            not each.labels
            or (
                rules_help
                and each.scored >= _ROWS_TO_JUDGE_A_CLASS
                and (each.recall or 0) < _WEAK_RECALL
            )
        )
    ]
