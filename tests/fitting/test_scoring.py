"""The scores without rules are cached, and must be those that a run without rules prints."""

import inspect

import numpy as np
import polars as pl
import pytest
from shop import CLASSES, RULES, messages

import boxwrench
from boxwrench.end_models.linear import LinearLearner
from boxwrench.fitting.training import train_model

ROW = pl.row_index()
ROTATED = pl.col("label").replace(CLASSES, [*CLASSES[1:], CLASSES[0]])
TABLE = messages(120, labelled=50).with_columns(
    label=pl.when(ROW % 4 == 0).then(ROTATED).otherwise("label"),
    split=pl.when(ROW < 15).then(pl.lit("test")),
)


def changed(rows, **columns):
    return TABLE.with_columns(
        **{name: pl.when(rows).then(new).otherwise(name) for name, new in columns.items()}
    )


def scores(table=TABLE, rules=RULES, **options):
    found = boxwrench.train(table, rules=rules, **{"encoder": "none"} | options).scores_
    return [(score.metric, score.value, score.low, score.rows) for score in found]


@pytest.fixture
def fits_without_rules(monkeypatch, tmp_path):
    monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path))
    scores()
    fits, fit = [], LinearLearner.fit_and_hold_out

    def counted(self, clean, start):
        fits.extend([] if start else [clean])
        return fit(self, clean, start)

    monkeypatch.setattr(LinearLearner, "fit_and_hold_out", counted)
    return fits


def test_every_option_of_a_fit_is_known_to_change_the_scores_or_not():
    """A new one must be added to the cache's key, or be shown not to matter without rules."""
    in_key = {"task", "settings", "end_model", "recipe", "seed"}
    others = {"label_model", "columns", "scored", "keep_texts"}
    assert set(inspect.signature(train_model).parameters) == in_key | others


def test_an_edited_rule_repeats_no_fit_without_rules(fits_without_rules):
    edited = scores(rules=RULES[1:])
    assert not fits_without_rules
    assert edited[2:] == scores(rules=None)


@pytest.mark.parametrize(
    "change",
    [
        {"table": changed(ROW == 20, label=ROTATED)},
        {"table": changed(ROW == 3, label=ROTATED)},
        {"table": changed(ROW == 20, split=pl.lit("test"))},
        {"table": changed(ROW == 100, text=pl.lit("an unlabelled text"))},
        {"classes": dict.fromkeys(CLASSES, "about an order")},
        {"metric": "macro_f1"},
        {"max_steps": 1},
        {"seed": np.int64(1)},
        {"recipe": "paper"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_other_change_scores_anew(fits_without_rules, change):
    with_rules = scores(**change)
    assert fits_without_rules
    assert with_rules[2:] == scores(rules=None, **change)
