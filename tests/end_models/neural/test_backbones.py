"""Encoders of other families and layouts, and folders that hold no usable one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel

from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.neural import TransformerLearner
from boxwrench.end_models.neural.pretrained import EncoderSource
from boxwrench.errors import BoxwrenchError
from boxwrench.task import Rows

ROWS = Rows.from_texts(["w1 w2", "w3 " * 100])


@pytest.fixture
def folder(encoder, tmp_path):
    return Path(shutil.copytree(encoder, tmp_path / "encoder"))


def fit(folder, steps=1):
    options = {"protocol": "paper", "learning_rate": 0.01, "precision": "float32"}
    learner = TransformerLearner(
        EndModelSettings(encoder=str(folder), max_steps=steps, options=options), 2
    )
    inputs = learner.fit_featurizer(ROWS).transform(ROWS)
    return learner.fit_clean(Examples(inputs, np.eye(2)), seed=0).predict_proba(inputs)


@pytest.mark.parametrize("family", ["roberta", "mpnet", "distilbert"])
def test_other_families_learn_from_texts_longer_than_their_positions(folder, family):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = AutoConfig.for_model(family, vocab_size=60, max_position_embeddings=34, **sizes)
    config.intermediate_size = config.hidden_dim = 16
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    assert fit(folder, steps=40).diagonal().min() > 0.8


def test_an_old_layout_like_sciberts_gives_the_same_model(folder):
    expected = fit(folder)
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    weights = load_file(folder / "model.safetensors")
    torch.save({f"bert.{name}": w for name, w in weights.items()}, folder / "pytorch_model.bin")
    for name in ("model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        (folder / name).unlink()
    assert np.array_equal(fit(folder), expected)


@pytest.mark.parametrize("name", ["unrelated", "embeddings.word_embeddings.weight"])
def test_weights_that_do_not_fit_are_never_replaced_by_random_ones(folder, name):
    save_file({name: torch.zeros(2, 2)}, folder / "model.safetensors")
    with pytest.raises(BoxwrenchError, match="weights do not fit"):
        fit(folder)


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
@pytest.mark.parametrize("content", ["", "version of a large file that was never pulled"])
def test_a_damaged_weights_file_is_named(folder, name, content):
    (folder / "model.safetensors").unlink()
    (folder / name).write_text(content)
    with pytest.raises(BoxwrenchError, match=r"Cannot load the encoder .*: \w"):
        fit(folder)


def test_an_encoders_version_follows_its_files_or_its_commit(folder, tmp_path, monkeypatch):
    before = EncoderSource(str(folder)).version()
    save_file({"other": torch.zeros(1)}, folder / "model.safetensors")
    assert EncoderSource(str(folder)).version() != before

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository, commit = tmp_path / "models--some--encoder", "ab" * 20
    shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    assert EncoderSource("some/encoder").version() == commit
