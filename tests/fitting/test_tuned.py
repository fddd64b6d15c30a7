"""The `tuned` recipe, on a tiny untrained encoder, which has everything to learn."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.metrics import silhouette_score
from tiny_encoder import build_tiny_encoder

import boxwrench
from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.neural import tuning
from boxwrench.end_models.schedule import Schedule
from boxwrench.fitting import Labels, Workspace
from boxwrench.fitting.registry import make_recipe
from boxwrench.rules import Pattern
from boxwrench.task import Role

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")

WORDS = [f"w{i}" for i in range(30)]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    torch.set_num_threads(1)
    return build_tiny_encoder(tmp_path_factory.mktemp("encoder"), WORDS)


@pytest.fixture(autouse=True)
def fast_learning(monkeypatch):
    monkeypatch.setattr(tuning, "_SCHEDULE", Schedule(learning_rate=3e-3))


@pytest.fixture(scope="module")
def table():
    """Three of a text's seven words are among its class's own five."""
    random, rows = np.random.default_rng(0), []
    for split in ["train"] * 120 + ["valid"] * 120 + ["test"] * 60:
        label = random.integers(3)
        words = [*random.choice(WORDS[5 * label :][:5], 3), *random.choice(WORDS[15:], 4)]
        name = None if split == "train" else "abc"[label]
        rows.append({"text": " ".join(random.permutation(words)), "label": name, "split": split})
    return pl.DataFrame(rows, infer_schema_length=None)


@pytest.fixture(scope="module")
def ready(table, encoder):
    task = boxwrench.load_task(table, hold_out=False)
    workspace = Workspace.of(task, EndModelSettings(encoder=encoder))
    return workspace, *(Labels.of(task, task.rows_with(role)) for role in (Role.VALID, Role.TEST))


def test_tuning_gathers_unseen_texts_by_class(ready):
    workspace, labels, test = ready

    def silhouette(workspace):
        return silhouette_score(workspace.embeddings(test.rows), test.values)

    fitted = make_recipe("tuned").fit(workspace, labels, 0)
    assert silhouette(fitted.workspace) > 1.5 * silhouette(workspace) > 0
    assert np.mean(fitted.predict_proba(test.rows).argmax(axis=1) == test.values) > 0.9


def test_the_labels_that_judge_it_never_reach_the_encoder(ready, monkeypatch):
    workspace, labels, _ = ready
    lessons, tune = [], tuning.tune

    def spy(name, texts, targets, steps, seed):
        lessons.append((texts, targets))
        return tune(name, texts, targets, 1, seed)

    monkeypatch.setattr(tuning, "tune", spy)
    held = make_recipe("tuned").fit(workspace, labels, 0).out_of_fold().labels.rows
    assert len(held) == len(labels) // 5
    assert not {text for texts, _ in lessons for text in texts} & set(workspace.texts(held))
    changed = np.where(np.isin(labels.rows, held), (labels.values + 1) % 3, labels.values)
    make_recipe("tuned").fit(workspace, replace(labels, values=changed), 0)
    assert lessons[1][0] == lessons[0][0]
    assert np.array_equal(lessons[1][1], lessons[0][1])


def test_it_falls_back_to_auto_when_held_out_labels_say_that_it_is_worse(ready, monkeypatch):
    workspace, labels, test = ready
    tune = tuning.tune

    def spoiled(name, texts, targets, steps, seed):
        """Vectors that tell the learned texts' classes, and nothing of any other text."""
        encoder, known = tune(name, texts, targets, 1, seed), dict(zip(texts, targets, strict=True))
        compute = encoder.compute

        def by_heart(some):
            guesses = [known.get(text, np.eye(3)[len(text) % 3]) for text in some]
            return compute(some)._replace(vectors=np.array(guesses, dtype=np.float32))

        encoder.compute = by_heart
        return encoder

    monkeypatch.setattr(tuning, "tune", spoiled)
    fitted, auto = (make_recipe(name).fit(workspace, labels, 0) for name in ("tuned", "auto"))
    assert "so auto is used" in fitted.warnings[-1]
    assert np.array_equal(fitted.predict_proba(test.rows), auto.predict_proba(test.rows))


def test_the_saved_model_predicts_the_same_without_pytorch(table, encoder, tmp_path):
    options = {"recipe": "tuned", "encoder": encoder, "max_steps": 30}
    model = boxwrench.train(table, out=tmp_path / "model", **options)
    assert [score.method for score in model.scores_] == ["held out", "test"]
    files = [path.read_bytes() for path in (tmp_path / "model").rglob("*") if path.is_file()]
    for place in (b"site-packages", str(encoder).encode()):
        assert not any(place in content for content in files)
    texts = [*table["text"][-5:], "", " ".join(WORDS * 5)]
    script = (
        "import sys, boxwrench; "
        f"print(boxwrench.load_model(sys.argv[1]).predict_proba({texts}).tolist()); "
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"])
    assert np.allclose(json.loads(printed), model.predict_proba(texts), atol=1e-4)


def test_it_takes_several_classes_a_row(table, encoder):
    both = pl.col("label") + pl.when(pl.col("text").str.contains("w29")).then(
        pl.lit("|d")
    ).otherwise(pl.lit(""))
    options = {"recipe": "tuned", "encoder": encoder, "max_steps": 30, "multi_label": True}
    model = boxwrench.train(table.with_columns(label=both), **options)
    assert model.scores_[-1].value > 0.85


def test_a_relations_ngrams_keep_most_of_the_say(table, encoder):
    pairs = table.with_columns(
        text=pl.format("x {} y", "text"), entity1=pl.lit("x"), entity2=pl.lit("y")
    )
    task = boxwrench.load_task(pairs, hold_out=False)
    workspace = Workspace.of(task, EndModelSettings(encoder=encoder, max_steps=2))
    labels = Labels.of(task, task.rows_with(Role.VALID)[:9])  # too few to fall back on
    tuned = make_recipe("tuned").fit(workspace, labels, 0).workspace
    assert tuned is not workspace
    assert np.square(tuned.embeddings(labels.rows)).sum(axis=1).mean() < 0.2


def test_a_study_draws_its_curve_beside_auto(table, encoder, tmp_path):
    rules = [
        Pattern(label=label, words=(word,)) for label, word in zip("abc", WORDS[:15:5], strict=True)
    ]
    options = {"recipe": "tuned", "encoder": encoder, "max_steps": 5, "seeds": 1}
    results = boxwrench.crossover(table, rules=rules, budgets=[30], **options)
    assert [method.curve for method in results.methods[:2]] == ["auto", "tuned"]
    assert results.worth.curve == "auto"


@pytest.mark.parametrize("options", [{"encoder": "none"}, {"end_model": "transformer"}])
def test_it_needs_the_linear_model_and_an_encoder(table, options):
    with pytest.raises(boxwrench.BoxwrenchError, match="--recipe tuned fine-tunes"):
        boxwrench.train(table, recipe="tuned", **options)
