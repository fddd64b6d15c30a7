"""What to do next about a set of rules.

An `Advice` has one of these kinds:

- `harmful`: majority vote gets at least one more row right without the rule.
- `inaccurate`: the rule's whole accuracy interval is below 50%.
- `duplicate`: two rules share at least 95% of their votes.
- `slip`: a rule fires on no row or on all, and the likely cause shows, as in `words = "a, b"`.
- `silent`: a rule never fires.
- `no_rule`: no rule votes for a class.
- `no_labels`: no row is labelled.
"""

from collections.abc import Iterator, Mapping, Sequence

from boxwrench.errors import listed
from boxwrench.rules.analysis.base import Advice, BaseRule
from boxwrench.rules.analysis.records import Analysis
from boxwrench.rules.patterns import Pattern
from boxwrench.rules.slips import likely_slip

_HARMFUL_LOSS = 1.0  # rows; less than that is one tie going the other way


def advise(
    analysis: Analysis, copies: dict[int, list[int]], default: list[str]
) -> Iterator[Advice]:
    """The most pressing advice comes first."""
    yield from _on_accuracy(analysis)
    yield from on_idle_rules(analysis.rules, copies)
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


def on_idle_rules(rules: Sequence[BaseRule], copies: dict[int, list[int]]) -> Iterator[Advice]:
    """Rules that repeat another, and rules that never fire, in a task of any kind."""
    for original, others in copies.items():
        name, *names = (rules[index].name for index in (original, *others))
        yield Advice(
            "duplicate",
            f"The votes of {name!r} are repeated by {listed(names)}, and so count "
            f"{len(names) + 1} times. Keep one of these rules.",
            [name, *names],
        )
    if silent := [rule.name for rule in rules if not rule.classes]:
        yield Advice(
            "silent",
            f"{_counted(silent, 'rule never fires', 'rules never fire')}: {listed(silent, 5)}. "
            "Check the spelling, or loosen the conditions.",
            silent,
        )


def on_slips(rules: Sequence[BaseRule], patterns: Mapping[str, Pattern]) -> Iterator[Advice]:
    for rule in rules:
        if rule.name in patterns and (not rule.classes or rule.coverage == 1):
            always = bool(rule.classes)
            if slip := likely_slip(patterns[rule.name], always):
                yield Advice("slip", slip, [rule.name])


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
