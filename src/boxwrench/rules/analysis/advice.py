"""What to do next about a set of rules."""

from collections.abc import Iterator, Sequence

from boxwrench.errors import listed
from boxwrench.rules.analysis.records import Advice, Analysis

_HARMFUL_LOSS = 1.0  # rows; less than that is one tie going the other way


def advise(analysis: Analysis, copies: dict[int, list[int]]) -> Iterator[Advice]:
    """The most pressing advice comes first."""
    yield from _on_accuracy(analysis)
    yield from on_copies([rule.name for rule in analysis.rules], copies)
    rules = analysis.rules
    if silent := [r.name for r in rules if not r.fires and not r.correct + r.incorrect]:
        yield Advice(
            "silent",
            f"{_counted(silent, 'rule never fires', 'rules never fire')}: {listed(silent, 5)}. "
            "Check the spelling, or loosen the conditions.",
            silent,
        )
    default = analysis.default.classes if analysis.default else []
    if missing := [c.name for c in analysis.classes if not c.rules and c.name not in default]:
        yield Advice(
            "no_rule",
            f"{_counted(missing, 'class has', 'classes have')} no rule that fires: "
            f"{listed(missing)}. Add rules"
            + ("." if default else ', or give uncovered rows a class with default = "CLASS".'),
            missing,
        )
    if not analysis.labelled:
        message = "No row is labelled, so accuracy is unknown. Draw some with `boxwrench sample`."
        yield Advice("no_labels", message, [])


def on_copies(rule_names: Sequence[str], copies: dict[int, list[int]]) -> Iterator[Advice]:
    for original, others in copies.items():
        name, *names = (rule_names[index] for index in (original, *others))
        yield Advice(
            "duplicate",
            f"The votes of {name!r} are repeated by {listed(names)}, and so count "
            f"{len(names) + 1} times. Keep one of these rules.",
            [name, *names],
        )


def _on_accuracy(analysis: Analysis) -> Iterator[Advice]:
    for rule in sorted(analysis.rules, key=lambda rule: (rule.gain, -rule.incorrect)):
        record = f"{rule.name!r} is right on {rule.correct} of {rule.correct + rule.incorrect} rows"
        if rule.gain <= -_HARMFUL_LOSS:
            yield Advice(
                "harmful",
                f"{record}, and majority vote gets {-rule.gain:.1f} more right without it. "
                "Narrow it or remove it.",
                [rule.name],
            )
        elif rule.accuracy_interval and rule.accuracy_interval[1] < 0.5:
            yield Advice("inaccurate", f"{record}. Narrow it, as with `unless`.", [rule.name])


def _counted(items: list[str], one: str, many: str) -> str:
    return f"{len(items):,} {one if len(items) == 1 else many}"
