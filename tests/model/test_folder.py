"""A model's folder is all that it needs, and predicting leaves no trace."""

import shutil
import socket

import numpy as np
import pytest
from encoder_folders import WORDS, lookup_encoder
from tiny_encoder import build_tiny_encoder

import boxwrench

TEXTS = ["my card", "lost card", "my parcel", "late late parcel"]
LABELS = ["bank", "bank", "post", "post"]
NEW = ["a secret card", "my late parcel"]

ENCODERS = {
    "default": lambda folder: None,
    "external weights": lambda folder: lookup_encoder(folder, external=True),
    "run by PyTorch": lambda folder: str(build_tiny_encoder(folder, WORDS)),
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("encoder", ENCODERS.values(), ids=ENCODERS)
def test_a_moved_folder_predicts_with_no_network_and_writes_nothing(
    encoder, tmp_path, monkeypatch, recwarn
):
    model = boxwrench.WeakClassifier(encoder=encoder(tmp_path / "source")).fit(TEXTS, LABELS)
    expected = model.predict_proba(NEW)
    model.save(tmp_path / "first")
    boxwrench.load_model(tmp_path / "first").save(tmp_path / "second")
    (tmp_path / "second").rename(tmp_path / "moved")
    files = (content for content in contents(tmp_path / "moved").values() if content)
    assert not any(tmp_path.name.encode() in content for content in files)
    for gone in ("source", "first"):
        shutil.rmtree(tmp_path / gone, ignore_errors=True)
    monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    before = contents(tmp_path)
    found = boxwrench.load_model(tmp_path / "moved").predict_proba(NEW)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert contents(tmp_path) == before
    assert not [each for each in recwarn if each.category is boxwrench.BoxwrenchWarning]


def test_predicting_reads_the_cache_and_adds_nothing_to_it(tmp_path, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path / "cache"))
    model = boxwrench.WeakClassifier(encoder=lookup_encoder(tmp_path / "e")).fit(TEXTS, LABELS)
    encoder, asked, before = model.model_.featurizer.encoder, [], contents(tmp_path)
    compute = encoder.compute
    monkeypatch.setattr(encoder, "compute", lambda texts: asked.extend(texts) or compute(texts))
    model.predict(TEXTS + NEW)
    assert asked == NEW and contents(tmp_path) == before
