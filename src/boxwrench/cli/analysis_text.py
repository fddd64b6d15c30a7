"""An analysis for the terminal. What matters most comes last, where the eye lands."""

from boxwrench.cli.terminal import print_table, say
from boxwrench.kinds.tagging.analysis import EntityAnalysis, sections
from boxwrench.rules.analysis.records import Analysis, Example, RuleDetail, RuleStatistics

_MOST_ADVICE_OF_A_KIND = 8
_NAME_WIDTH = 44
_TEXT_WIDTH = 300


def print_analysis(analysis: Analysis | EntityAnalysis, overall: bool = False) -> None:
    if isinstance(analysis, EntityAnalysis):
        _print_sections(analysis, overall)
    elif overall:
        _print_overall(analysis)
    elif analysis.detail:
        _print_detail(analysis, analysis.detail)
    else:
        _print_rules(analysis, analysis.rules)
        _print_classes(analysis)
        _print_examples("Some rows that no rule covers", analysis.uncovered)
        _print_examples("Some rows that majority vote gets wrong or ties", analysis.errors, True)
        _print_advice(analysis)
        say()
        _print_overall(analysis)


def _print_sections(analysis: EntityAnalysis, overall: bool) -> None:
    for index, (title, table, lines) in enumerate(sections(analysis, overall)):
        say("\n" * bool(index) + title)
        if table:
            print_table(table[0], table[1:])
        for line in lines:
            say(f"  {line}")


def _percent(share: float | None) -> str:
    if share is None:
        return "-"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _range(interval: tuple[float, float] | None) -> str:
    return f"{interval[0] * 100:.0f}-{interval[1]:.0%}" if interval else "-"


def _cut(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 3] + "..."


def _rule_title(rule: RuleStatistics) -> str:
    """Names that the user chose do not say the class, so it is added."""
    unsaid = len(rule.classes) == 1 and not rule.name.startswith(rule.classes[0])
    label, separator, rest = rule.name.partition(": ")
    title = f"{rule.classes[0]}: {rule.name}" if unsaid and not separator else rule.name
    if separator and len(title) > _NAME_WIDTH:
        title = f"{_cut(label, max(_NAME_WIDTH - len(rest) - 2, 20))}: {rest}"
    return _cut(title, _NAME_WIDTH)


def _print_rules(analysis: Analysis, rules: list[RuleStatistics]) -> None:
    numbers = {rule.name: number for number, rule in enumerate(analysis.rules, 1)}
    header = ["#", "rule", "coverage", "overlaps", "conflicts", "ratio"]
    header += ["right", "accuracy", "95% range", "gain"] if analysis.labelled else []
    lines = [
        [
            str(numbers[rule.name]),
            _rule_title(rule),
            *map(_percent, (rule.coverage, rule.overlaps, rule.conflicts, rule.conflict_ratio)),
            f"{rule.correct}/{rule.correct + rule.incorrect}",
            _percent(rule.accuracy),
            _range(rule.accuracy_interval),
            f"{rule.gain:+.1f}",
        ][: len(header)]
        for rule in rules
    ]
    print_table(header, lines, text_columns=2)


def _print_classes(analysis: Analysis) -> None:
    header = ["class", "rules", "pool share"]
    header += ["labelled", "covered", "precision", "recall"] if analysis.labelled else []
    lines = [
        [
            _cut(entry.name, _NAME_WIDTH),
            str(entry.rules),
            _percent(entry.pool_coverage),
            f"{entry.labelled:,}",
            *map(_percent, (entry.coverage, entry.precision, entry.recall)),
        ][: len(header)]
        for entry in analysis.classes
    ]
    say()
    print_table(header, lines)


def _print_examples(title: str, examples: list[Example], with_rules: bool = False) -> None:
    if examples:
        say(f"\n{title}")
    for example in examples:
        label = f" [{_cut(example.label, _NAME_WIDTH)}]" if example.label is not None else ""
        say(f"  {example.id}{label}  {_cut(example.text, _TEXT_WIDTH)}")
        if with_rules:
            say(f"      fired: {_cut('; '.join(example.rules), _TEXT_WIDTH)}")


def _print_advice(analysis: Analysis) -> None:
    if analysis.advice:
        say("\nWhat to do next")
    for kind in dict.fromkeys(advice.kind for advice in analysis.advice):
        messages = [advice.message for advice in analysis.advice if advice.kind == kind]
        for message in messages[:_MOST_ADVICE_OF_A_KIND]:
            say(f"  - {message}")
        if (more := len(messages) - _MOST_ADVICE_OF_A_KIND) > 0:
            say(f"    ({more:,} more like this; --json and --html list them all.)")
    if any(rule.incorrect for rule in analysis.rules):
        say("\n--rule NUMBER shows the rows that a rule gets wrong.")


def _print_detail(analysis: Analysis, detail: RuleDetail) -> None:
    _print_rules(analysis, [detail.rule])
    _print_examples("Some rows that it covers", detail.matches)
    wrong = f"{detail.rule.incorrect:,} of the {analysis.labelled:,} labelled {analysis.split} rows"
    _print_examples(f"It is wrong on {wrong}", detail.wrong)
    if not detail.wrong:
        say(f"\nIt is wrong on {wrong}.")
    elif analysis.split in ("valid", "test"):
        say(f"\nA rule fitted to these rows will flatter the {analysis.split} scores.")
        say("`boxwrench sample` draws rows that are meant to be read.")


def _print_overall(analysis: Analysis) -> None:
    say(f"Majority vote on {analysis.rows:,} {analysis.split} rows, {analysis.labelled:,} labelled")
    pool = f"{_percent(analysis.pool_coverage)} of the pool's {analysis.pool_rows:,} rows"
    lines: list[tuple[str, float | None, str]] = [
        ("coverage", analysis.coverage, pool if analysis.pool_rows != analysis.rows else ""),
        ("tied", analysis.tied, ""),
    ]
    if analysis.labelled:
        guess = "get the default class" if analysis.default else "are guessed"
        lines += [
            ("precision, ties dropped", analysis.precision, _range(analysis.precision_interval)),
            ("precision with ties", analysis.precision_with_ties, ""),
            ("accuracy, all rows", analysis.accuracy, f"uncovered rows {guess}"),
        ]
        if analysis.default:
            lines.append(("default class", analysis.default.accuracy, "right on uncovered rows"))
    for name, share, remark in lines:
        say(f"  {name:<24}{_percent(share):>7}" + (f"  ({remark})" if remark.strip("-") else ""))
