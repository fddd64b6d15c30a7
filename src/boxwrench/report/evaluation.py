"""A model's evaluation as sections, which the terminal and the page both show."""

from boxwrench.errors import counted
from boxwrench.metrics import METRIC_NAMES, Score
from boxwrench.model.evaluation import Comparison, Estimate, Evaluation
from boxwrench.rules.analysis.sections import Item, Section, percent

_SHARES_SHOWN = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)


def summary(found: Evaluation) -> str:
    text = f"Scored {counted(found.rows, 'labelled row')} of {found.table}."
    if found.trained_on is not None:
        who = "either model" if found.against else "the model"
        text += f" Left out {found.trained_on:,} that {who} was trained on"
        text += f", and {found.unlabelled:,} with no label." if found.unlabelled else "."
    elif found.unlabelled:
        text += f" Left out {found.unlabelled:,} with no label."
    return text


def overall_sections(found: Evaluation) -> list[Section]:
    scores = [[_named(score), _estimate(score), f"{score.rows:,}"] for score in found.scores]
    sections = [Section("Scores", [["", "Value (95% interval)", "Rows"], *scores])]
    if found.against:
        sections.append(_comparison(found, found.against))
    return sections


def confidence_sections(found: Evaluation) -> list[Section]:
    reliability = [
        [f"{level.confidence:.3f}", f"{level.rows:,}", _estimate(level.right)]
        for level in found.reliability
    ]
    nearest = {
        min(found.acceptance, key=lambda level: abs(level.rows / found.rows - share))
        for share in (_SHARES_SHOWN if found.acceptance else ())
    }
    acceptance = [
        [f"{level.confidence:.3f}", percent(level.rows / found.rows), _estimate(level.right)]
        for level in found.acceptance
        if level in nearest
    ]
    return [
        Section(
            "Does confidence hold?",
            [["Mean confidence", "Rows", "Right (95% interval)"], *reliability],
            0,
            note=f"Expected calibration error: {found.calibration_error:.3f}. On so many rows, a "
            f"calibrated model would show about {found.calibration_noise:.3f}.",
        ),
        Section(
            "Precision against the share accepted",
            [["Least confidence", "Accepted", "Right (95% interval)"], *acceptance],
            0,
        ),
    ]


def class_sections(found: Evaluation, most_classes: int | None = None) -> list[Section]:
    classes = [
        [c.name, f"{c.labelled:,}", *map(_rough, (c.precision, c.recall, c.f1))]
        for c in found.classes[:most_classes]
    ]
    rest = len(found.classes) - len(classes)
    pairs = [[pair.label, pair.prediction, f"{pair.count:,}"] for pair in found.confused]
    errors = [
        Item(
            f"Row {e.row}:",
            e.text,
            f"labelled {e.label}; predicted {e.prediction} at {e.confidence:.3f}",
        )
        for e in found.errors
    ]
    sections = [
        Section(
            "Classes, the weakest first",
            [["Class", "Labelled", "Precision", "Recall", "F1"], *classes],
            note=f"--json and --html have the other {rest:,}." if rest else "",
        )
    ]
    if pairs:
        sections.append(Section("Most confused", [["Label", "Prediction", "Times"], *pairs], 2))
    if errors:
        sections.append(Section("The most confident errors", items=errors))
    return sections


def _comparison(found: Evaluation, against: Comparison) -> Section:
    value, low, high = against.difference.value, against.difference.low, against.difference.high
    # Where few rows differ, the exact test of accuracy is stricter than resampling.
    if low <= 0 <= high or (against.other.metric == "accuracy" and against.p_value > 0.05):
        verdict = "These rows cannot tell the two apart."
    else:
        verdict = f"The better one is {found.model if value > 0 else against.model}."
    table = [
        ["", METRIC_NAMES[against.other.metric], "Rows that only it gets right"],
        [found.model, _estimate(found.scores[0]), f"{against.only_this_right:,}"],
        [against.model, _estimate(against.other), f"{against.only_other_right:,}"],
        ["Difference", f"{value:+.3f} ({low:+.3f} to {high:+.3f})", f"p = {against.p_value:.2g}"],
    ]
    return Section("Compared on the same rows", table, note=verdict)


def _named(score: Score) -> str:
    name = METRIC_NAMES[score.metric]
    return name if score.method == "all rows" else f"{name}, {score.method}"


def _rough(found: Estimate | None) -> str:
    return "-" if found is None else f"{found.value:.2f} ({found.low:.2f}-{found.high:.2f})"


def _estimate(found: Estimate | Score | None) -> str:
    return "-" if found is None else f"{found.value:.3f} ({found.low:.3f} to {found.high:.3f})"
