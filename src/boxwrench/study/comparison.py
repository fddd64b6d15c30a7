"""Paired differences between two studies that were scored on the same test rows."""

from pathlib import Path

from boxwrench.bootstrap import lead_over, resample
from boxwrench.errors import BoxwrenchError
from boxwrench.study.crossover import paired_leads
from boxwrench.study.records import RecordFolder
from boxwrench.study.results import Lead
from boxwrench.study.scoring import Scoreboard


def paired_differences(base: Path, other: Path, curves: list[str]) -> dict[str, list[Lead]]:
    """`other` minus `base` for each curve, at the budgets and seeds that both have."""
    studies = [RecordFolder(folder).read_all() for folder in (base, other)]
    if len({manifest.test_hash for manifest, _ in studies}) > 1:
        raise BoxwrenchError(f"{other} and {base} were scored on different test rows.")
    boards = [Scoreboard(*study) for study in studies]
    keys = [board.keys_of(board.context.settings.label_models[0]) for board in boards]
    n_seeds = min(board.context.settings.seeds for board in boards)
    ours, theirs = (board.budgets(("supervised", None)) for board in boards)
    if not (budgets := sorted(set(ours) & set(theirs))):
        raise BoxwrenchError(f"{other} and {base} have no budget in common.")
    differences = {}
    for name in curves:
        outcomes = [
            [board.outcomes(key[name], budget)[:n_seeds] for budget in budgets]
            for board, key in zip(boards, keys, strict=True)
        ]
        samplings = [board.sampling(name, budgets) for board in boards]
        lead = lead_over(*resample(outcomes, samplings, boards[0].context.settings.metric))
        differences[name] = paired_leads(budgets, *lead)
    return differences
