"""A tiny encoder, trained for real. A row's class is the one of w0, w1 and w2 that it holds."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.neural import TransformerLearner
from boxwrench.end_models.neural.loop import Loop
from boxwrench.end_models.schedule import METHODS
from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import cache_folder
from boxwrench.task import Rows
from boxwrench.votes import Votes

QUICK = {
    "learning_rate": 0.01,
    "head_learning_rate": 0.01,
    "batch_size": 16,
    "weak_steps": 30,
    "clean_steps": 30,
    "refine_steps": 20,
    "score_every": 5,
    "teacher_every": 8,
    "rank_every": 10,
    "precision": "float32",
    "device": "cpu",
}


@pytest.fixture(scope="module")
def make(encoder):
    def learner(form="text", **options):
        settings = EndModelSettings(name="transformer", encoder=encoder, options=QUICK | options)
        return TransformerLearner(settings, 3, form)

    return learner


@pytest.fixture(scope="module")
def featurizer(make):
    return make().fit_featurizer(Rows.from_texts([]))


@pytest.fixture(scope="module")
def draw(featurizer):
    def examples(n, seed):
        random = np.random.default_rng(seed)
        labels = random.integers(3, size=n)
        words = [
            random.permutation([k, *random.integers(3, 12, random.integers(4))]) for k in labels
        ]
        rows = Rows.from_texts([" ".join(f"w{i}" for i in row) for row in words])
        return Examples(featurizer.transform(rows), np.eye(3)[labels])

    return examples


@pytest.fixture(scope="module")
def pool(draw):
    """Two rules that each vote on half the rows, and are sometimes wrong."""
    gold, random = draw(300, seed=0), np.random.default_rng(0)
    guesses = random.integers(3, size=(300, 2))
    dense = np.where(random.random((300, 2)) < 0.1, guesses, gold.targets.argmax(1)[:, None])
    votes = Votes.from_dense(np.where(random.random((300, 2)) < 0.5, dense, -1))
    tally = votes.tally(3).toarray()
    return Examples(gold.inputs, tally / np.maximum(tally.sum(1, keepdims=True), 1), votes)


def accuracy(classifier, examples):
    return np.mean(
        classifier.predict_proba(examples.inputs).argmax(1) == examples.targets.argmax(1)
    )


def first_rows(examples, n):
    return Examples(examples.inputs.take(np.arange(n)), examples.targets[:n])


def mislabelled(examples):
    return replace(examples, targets=np.roll(examples.targets, 1, axis=1))


@pytest.mark.parametrize("options", [{}, {"protocol": "paper"}, {"precision": "bfloat16"}])
def test_it_learns_from_clean_labels(make, draw, options):
    assert accuracy(make(**options, clean_steps=1).fit_clean(draw(60, 1), 0), draw(100, 2)) < 0.8
    assert accuracy(make(**options).fit_clean(draw(60, 1), 0), draw(100, 2)) > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_it_learns_from_weak_labels_without_any_clean_one(make, draw, pool, method):
    [model] = make(method=method).fit_weak(pool, [first_rows(pool, 0)], seed=0)
    assert model.steps == ((30,) if method == "plain" else (30, 20))
    assert accuracy(model, draw(100, 2)) > 0.95


def test_continued_training_starts_from_the_weak_model_and_leaves_it_alone(make, draw, pool):
    test = draw(100, 2)
    [weak] = make().fit_weak(pool, [draw(20, 1)], seed=0)
    before = weak.predict_proba(test.inputs)
    assert (
        accuracy(make(clean_steps=1, learning_rate=1e-4).fit_clean(draw(4, 1), 0, weak), test) > 0.9
    )
    assert np.array_equal(weak.predict_proba(test.inputs), before)


@pytest.mark.parametrize("method", METHODS)
def test_a_budget_gets_the_model_that_a_run_of_its_own_would(make, draw, pool, method):
    learner, small = make(method=method, patience=2), draw(10, 1)
    budgets = [small, mislabelled(draw(40, 3)), first_rows(pool, 0)]
    together = list(learner.fit_weak(pool, budgets, seed=0))
    assert together[0].steps != together[2].steps
    for budget, shared in list(zip(budgets, together, strict=True))[:2]:
        [alone] = learner.fit_weak(pool, [budget], seed=0)
        assert np.array_equal(alone.predict_proba(small.inputs), shared.predict_proba(small.inputs))


def test_it_stops_after_its_patience_and_restores_the_best(make, draw, pool, monkeypatch):
    learner, seen = make(patience=2), []

    def score(budget, probabilities):
        seen.append(probabilities)
        return [0.1, 0.5, 0.5, 0.4, 0.9][len(seen) - 1]

    monkeypatch.setattr(learner, "score", score)
    [model] = learner.fit_weak(pool, [draw(5, 1)], seed=0)
    assert (len(seen), model.steps) == (4, (10,))
    assert model.predict_proba(draw(5, 1).inputs) == pytest.approx(seen[1], abs=1e-6)


@pytest.mark.parametrize(("method", "stop_at"), [("plain", 7), ("cosine", 13), ("ars2", 17)])
def test_an_interrupted_run_resumes_to_the_same_model(
    make, draw, pool, monkeypatch, method, stop_at
):
    options = {"method": method, "weak_steps": 10, "refine_steps": 12}
    budgets = [first_rows(pool, 0)] if method != "plain" else [draw(20, 1), first_rows(pool, 0)]
    expected = list(make(**options).fit_weak(pool, budgets, seed=0))
    train_step, calls = Loop.train_step, []

    def interrupted_once(loop):
        calls.append(loop.step)
        if len(calls) == stop_at + 1:
            raise KeyboardInterrupt
        train_step(loop)

    monkeypatch.setattr(Loop, "train_step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        list(make(**options, checkpoint_seconds=0).fit_weak(pool, budgets, seed=0))
    resumed = list(make(**options).fit_weak(pool, budgets, seed=0))
    assert len(calls) == sum(expected[-1].steps) + 1
    for ours, theirs in zip(resumed, expected, strict=True):
        assert np.array_equal(ours.predict_proba(pool.inputs), theirs.predict_proba(pool.inputs))
    assert not list(cache_folder("checkpoints").iterdir())


def test_the_seed_decides_the_model_and_the_callers_random_state_is_kept(make, draw):
    clean, state = draw(20, 1), torch.get_rng_state()
    a, b, c = (
        make(clean_steps=3).fit_clean(clean, s).predict_proba(clean.inputs) for s in (1, 1, 2)
    )
    assert np.array_equal(a, b) and not np.allclose(a, c)
    assert torch.equal(torch.get_rng_state(), state)


def test_relations_are_told_apart_by_their_entities_and_the_model_reloads(
    make, featurizer, tmp_path
):
    spans = [[0, 2], [3, 5], [6, 8]]
    frame = pl.DataFrame({"text": ["w5 w6 w7 w8"] * 3, "span1": spans, "span2": [[9, 11]] * 3})
    rows = Rows(frame, "relation")
    learner, clean = make("relation"), Examples(featurizer.transform(rows), np.eye(3))
    model = learner.fit_clean(clean, seed=0)
    assert accuracy(model, clean) == 1

    model.save(tmp_path)
    featurizer.save(tmp_path)
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {".json", ".safetensors"}
    loaded = learner.load(tmp_path)
    for reader, classifier in (loaded, pickle.loads(pickle.dumps(loaded))):
        again = classifier.predict_proba(reader.transform(rows))
        assert np.array_equal(again, model.predict_proba(clean.inputs))
    (tmp_path / "head.safetensors").write_bytes(b"")
    with pytest.raises(BoxwrenchError, match="safetensors is missing or damaged"):
        learner.load(tmp_path)


def test_a_lack_of_memory_gets_advice(make, draw, monkeypatch):
    monkeypatch.setattr(Loop, "train_step", lambda loop: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(BoxwrenchError, match=r"out of memory.*batch_size=8"):
        make().fit_clean(draw(5, 1), seed=0)


def test_a_pool_without_votes_is_refused(make, pool):
    with pytest.raises(BoxwrenchError, match="nothing to train on"):
        list(make().fit_weak(replace(pool, targets=pool.targets * 0), [pool], seed=0))
