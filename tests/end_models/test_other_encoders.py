"""Encoders other than the default, against sentence-transformers and worked cases."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from encoder_folders import TABLE, WORDS, lookup_encoder, mean_of, word_tokenizer, write_json
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, StaticEmbedding, Transformer
from tiny_encoder import build_tiny_encoder

import boxwrench
from boxwrench.end_models.encoders import base, load_encoder, restore_encoder
from boxwrench.errors import BoxwrenchError

TEXTS = ["my card", "lost card", "my parcel", "late late parcel"]
LABELS = ["bank", "bank", "post", "post"]
ODD_TEXTS = ["", " My CARD ", "Größe 明天", "late parcel " * 40]


def set_prompt(folder, prompt):
    config = {"prompts": {"mine": prompt}, "default_prompt_name": "mine"}
    write_json(Path(folder, "config_sentence_transformers.json"), config)


def vector(folder, text="my card"):
    return load_encoder(str(folder)).encode([text]).vectors[0]


class States(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, ids):
        return self.network(input_ids=ids).last_hidden_state


def export(model, folder):
    (folder / "onnx").mkdir()
    network, names = States(model[0].auto_model).eval(), {"input_names": ["input_ids"]}
    axes = {"dynamic_axes": {"input_ids": {1: "tokens"}}, "dynamo": False}
    torch.onnx.export(
        network, torch.tensor([[2, 7, 3]]), folder / "onnx/model.onnx", **names, **axes
    )


def test_e5_gets_the_prefix_that_its_card_asks_for():
    name, texts = "intfloat/e5-small-v2", TEXTS + ODD_TEXTS
    expected = SentenceTransformer(name).encode([f"query: {text}" for text in texts])
    assert load_encoder(name).compute(texts).vectors == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("pooling", "include_prompt", "runner"),
    [
        ("mean", True, "OnnxEncoder"),
        ("cls", True, "OnnxEncoder"),
        ("mean", False, "TorchEncoder"),
        ("lasttoken", True, "TorchEncoder"),
        (("cls", "max"), True, "TorchEncoder"),
    ],
)
def test_vectors_are_those_of_sentence_transformers(tmp_path, pooling, include_prompt, runner):
    network = Transformer(build_tiny_encoder(tmp_path / "bert", WORDS), max_seq_length=16)
    modules = [network, Pooling(32, pooling, include_prompt=include_prompt)]
    folder = tmp_path / "encoder"
    model = SentenceTransformer(modules=modules, prompts={"t": "topic: "}, default_prompt_name="t")
    model.save(str(folder), create_model_card=False)
    expected = model.encode(TEXTS + ODD_TEXTS, normalize_embeddings=True)
    export(model, folder)
    encoder = load_encoder(str(folder))
    vectors, cut = encoder.compute(TEXTS + ODD_TEXTS)
    assert type(encoder).__name__ == runner
    assert vectors == pytest.approx(expected, abs=1e-5)
    assert np.flatnonzero(cut).tolist() == [7]


def test_a_static_folder(tmp_path):
    module = StaticEmbedding(word_tokenizer(), TABLE)
    SentenceTransformer(modules=[module]).save(str(tmp_path), create_model_card=False)
    assert vector(tmp_path) == pytest.approx(mean_of("my", "card"), abs=1e-6)
    assert not vector(tmp_path, "").any()


def test_position_ids(tmp_path):
    lookup_encoder(tmp_path, inputs=["position_ids"])
    assert vector(tmp_path) == pytest.approx(mean_of("[CLS]", "my", "card", *WORDS[:3]), abs=1e-6)


def test_an_input_that_cannot_be_supplied_is_named(tmp_path):
    with pytest.raises(BoxwrenchError, match="asks for 'pixel_values'"):
        load_encoder(lookup_encoder(tmp_path, inputs=["pixel_values"]))


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("{")])
@pytest.mark.parametrize("file", ["onnx/model.onnx", "onnx/model.onnx_data", "tokenizer.json"])
def test_a_damaged_folder_is_named(tmp_path, file, harm):
    lookup_encoder(tmp_path, external=True)
    harm(tmp_path / file)
    with pytest.raises(BoxwrenchError, match=tmp_path.name):
        vector(tmp_path)


def test_pooling_is_not_guessed_for_a_folder_that_lost_it(tmp_path):
    write_json(tmp_path / "modules.json", [{"type": "models.Pooling", "path": "1_Pooling"}])
    with pytest.raises(BoxwrenchError, match="has no 1_Pooling"):
        load_encoder(lookup_encoder(tmp_path))


def test_a_change_to_the_folder_never_gives_stale_vectors(tmp_path):
    lookup_encoder(tmp_path, external=True)
    assert vector(tmp_path) == pytest.approx(mean_of("[CLS]", "my", "card"), abs=1e-6)
    set_prompt(tmp_path, "topic: ")
    prompted = mean_of("[CLS]", "topic", ":", "my", "card")
    assert vector(tmp_path) == pytest.approx(prompted, abs=1e-6)
    (tmp_path / "onnx" / "model.onnx_data").write_bytes((-TABLE).tobytes())
    assert vector(tmp_path) == pytest.approx(-prompted, abs=1e-6)
    write_json(tmp_path / "1_Pooling" / "config.json", {"pooling_mode": "cls"})
    assert vector(tmp_path) == pytest.approx(-mean_of("[CLS]"), abs=1e-6)


def test_library_versions_enter_the_caches_key_and_not_a_models(tmp_path, monkeypatch):
    encoder = load_encoder(lookup_encoder(tmp_path))
    encoder.encode(TEXTS)
    monkeypatch.setattr(base, "_version", lambda library: "0.0.1")
    upgraded, asked = load_encoder(str(tmp_path)), []
    upgraded.compute = lambda texts: asked.extend(texts) or encoder.compute(texts)
    upgraded.encode(TEXTS)
    assert asked == TEXTS and upgraded.identity == encoder.identity


def test_a_saved_model_keeps_its_pooling_and_prompt(tmp_path, recwarn):
    folder = tmp_path / "encoder"
    set_prompt(lookup_encoder(folder, "mean_tokens"), "topic: ")
    model = boxwrench.WeakClassifier(encoder=str(folder)).fit(TEXTS, LABELS)
    model.save(tmp_path / "model")
    set_prompt(lookup_encoder(folder, "cls_token"), "query: ")
    loaded = boxwrench.load_model(tmp_path / "model")
    assert loaded.predict_proba(TEXTS) == pytest.approx(model.predict_proba(TEXTS))
    assert not [warning for warning in recwarn if "has changed" in str(warning.message)]

    words = tmp_path / "model" / "encoder" / "tokenizer.json"
    words.write_text(words.read_text().replace('"card"', '"cart"'))
    with pytest.raises(BoxwrenchError, match="damaged: its encoder is not the one"):
        boxwrench.load_model(tmp_path / "model")

    shutil.rmtree(words.parent)
    with pytest.raises(BoxwrenchError, match="damaged: it has no folder 'encoder'"):
        boxwrench.load_model(tmp_path / "model")


def test_a_model_of_the_first_release_gets_no_prompt(tmp_path):
    name = lookup_encoder(tmp_path / "e5-small-v2")
    identity = load_encoder(name).format_1_identity
    assert vector(name) == pytest.approx(mean_of("[CLS]", "query", ":", "my", "card"), abs=1e-6)
    write_json(Path(name, "1_Pooling", "config.json"), {"pooling_mode": "cls"})
    vectors = restore_encoder(name, identity, 256).encode(["my card"]).vectors
    assert vectors[0] == pytest.approx(mean_of("[CLS]", "my", "card"), abs=1e-6)
