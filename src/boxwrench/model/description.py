"""The model card that a person reads: what the model is, how good it is, and its limits."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from boxwrench.errors import counted
from boxwrench.metrics import METRIC_NAMES
from boxwrench.model.precision import threshold

if TYPE_CHECKING:
    from boxwrench.model.saved import SavedModel

_PRECISIONS = (0.8, 0.9, 0.95, 0.99)
_FEW_LABELS = 5


def describe(model: "SavedModel") -> str:
    """As Markdown."""
    sections = {
        "Training": _block(_training(model)),
        "Classes": _block(_classes(model)),
        "Rules": _rules(model),
        "Scores": _scores(model),
        "Limits": "\n".join(_paragraph(f"- {limit}", "  ") for limit in _limits(model)),
    }
    parts = (f"## {title}\n\n{text}\n" for title, text in sections.items() if text)
    return "\n".join(
        ["# Model card\n\n`boxwrench predict` and `serve` take this folder.\n", *parts]
    )


def _block(pairs: Iterable[tuple[str, object]]) -> str:
    """Indented as code, where no name of a user's can become a link or a tag."""
    lines = [[_one_line(str(cell)) for cell in pair] for pair in pairs]
    width = max((len(name) for name, _ in lines), default=0)
    return "\n".join(f"    {name:<{width}}  {value}".rstrip() for name, value in lines)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 100, subsequent_indent=indent, break_on_hyphens=False)


def _training(model: "SavedModel") -> Iterator[tuple[str, object]]:
    card, facts = model.card, model.card.facts
    yield "kind", card.kind
    entities = " and two entities" if card.form == "relation" else ""
    yield "reads", ", ".join(card.columns.text) + entities
    yield "recipe", f"{facts['recipe']}, {card.end_model.name} end model, seed {card.seed}"
    yield "encoder", facts.get("encoder", "none")
    yield f"{model.predictor.unit}s", f"{facts['clean_labels']:,}"
    yield "rows in the pool", f"{facts['pool_rows']:,}"
    if card.data_hash:
        yield "hash of the data", card.data_hash
    versions = card.packages or {"boxwrench": card.version}
    yield "versions", ", ".join(f"{name} {number}" for name, number in versions.items())


def _classes(model: "SavedModel") -> Iterator[tuple[str, object]]:
    counts = model.card.label_counts
    for name in model.named_classes:
        yield name, f"{counts[name]:>7,} labelled" if counts else ""


def _rules(model: "SavedModel") -> str:
    if not (count := model.card.facts["rules"]):
        return "None."
    text = _paragraph(f"It learned from {counted(count, 'rule')}.")
    if model.rules is None or not model.rules.deciding:
        return text
    deciding = _block((rule.name, "") for rule in model.rules.deciding)
    return f"{text} These overrule it where they fire:\n\n{deciding}"


def _scores(model: "SavedModel") -> str:
    if not model.card.scores:
        return "None were measured. `boxwrench evaluate` does so on a labelled table."
    scores = _block(
        (
            f"{METRIC_NAMES[s.metric]}, {s.method}",
            f"{s.value:.3f} (95% interval: {s.low:.3f} to {s.high:.3f}) on {s.rows:,} rows",
        )
        for s in model.card.scores
    )
    if model.evidence is None or (judged := model.evidence.out_of_fold) is None:
        return scores
    cuts = {f"--precision {p}": threshold(judged, p) for p in _PRECISIONS}
    promises = _block(
        (name, "cannot be promised" if cut is None else f"accepts a confidence from {cut:.3f} up")
        for name, cut in cuts.items()
    )
    return f"{scores}\n\n{promises}"


def _limits(model: "SavedModel") -> Iterator[str]:
    card, facts = model.card, model.card.facts
    yield "Scores and confidence hold only for texts like the labelled ones, drawn at random."
    yield "It answers for every text, even one that is off its topic, and can be confident there."
    if not facts["clean_labels"]:
        yield "With no clean label, confidence is not calibrated. It only ranks the rows."
    elif few := sum(count < _FEW_LABELS for count in card.label_counts.values()):
        yield f"Classes with under {_FEW_LABELS} labels: {few:,} of {len(card.label_counts):,}."
    if limit := facts.get("token_limit"):
        share = facts.get("share_cut", 0)
        yield f"The encoder reads {limit} tokens, which cut {share:.1%} of the training texts."
    if model.evidence is not None and model.evidence.examples:
        yield "The folder holds the labelled texts in full. Share it only as you would share them."
    else:
        yield "The folder holds no whole text, but it may hold words of them, and of the rules."
