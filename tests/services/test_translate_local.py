import io
import json
from pathlib import Path

import pytest

from boxwrench import BoxwrenchError
from boxwrench.services.translation import load_translator, translate

transformers = pytest.importorskip("transformers")
sentencepiece = pytest.importorskip("sentencepiece")


def write_vocabulary(folder):
    """The files of a tokenizer that knows a few letters: its vocabulary, and its pieces."""
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["hei du. god dag!"]),
        model_writer=pieces,
        model_type="char",
        minloglevel=2,
    )
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *"▁heidu.goa!"]
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "pieces.model").write_bytes(pieces.getvalue())
    return [str(folder / name) for name in ("vocab.json", "pieces.model")]


SIZES = {"vocab_size": 128, "d_model": 8} | {
    f"{side}_{key}": size
    for side in ("encoder", "decoder")
    for key, size in {"layers": 1, "attention_heads": 1, "ffn_dim": 8}.items()
}


@pytest.fixture(scope="module")
def tiny_m2m(tmp_path_factory):
    """The default model's architecture and tokenizer class, with random weights."""
    folder = tmp_path_factory.mktemp("m2m")
    transformers.M2M100Tokenizer(*write_vocabulary(folder)).save_pretrained(folder)
    config = transformers.M2M100Config(**SIZES)
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)
    return f"local:{folder}"


def test_m2m_is_told_both_languages_and_gets_one_sentence_at_a_time(tiny_m2m, monkeypatch):
    model_class = transformers.M2M100ForConditionalGeneration
    generate, starts = model_class.generate, []

    def echo(model, **arguments):
        generated, given = generate(model, **arguments), arguments["input_ids"]
        starts.extend(zip(given[:, 0].tolist(), generated[:, 1].tolist(), strict=True))
        return given[:, 1:]

    monkeypatch.setattr(model_class, "generate", echo)
    texts = ["hei du. god dag!\ndu", "hei"]
    assert translate(load_translator(tiny_m2m), texts, "nb-NO", "en") == [
        "hei du. god dag! du",
        "hei",
    ]
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_m2m.removeprefix("local:"))
    assert starts == [(tokenizer.get_lang_id("no"), tokenizer.get_lang_id("en"))] * 4


@pytest.mark.parametrize(("source", "message"), [(None, "--language de"), ("tlh", "not know")])
def test_the_language_must_be_one_that_the_model_knows(tiny_m2m, source, message):
    with pytest.raises(BoxwrenchError, match=message):
        translate(load_translator(tiny_m2m), ["hei"], source, "en")


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(BoxwrenchError, match="Cannot load the translator"):
        translate(load_translator(f"local:{tmp_path}"), ["hei"], "de", "en")


@pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
def test_a_marian_model_is_not_run_backwards(tmp_path):
    vocabulary, pieces = write_vocabulary(tmp_path)
    transformers.MarianTokenizer(
        pieces, pieces, vocabulary, source_lang="da", target_lang="en"
    ).save_pretrained(tmp_path)
    sizes = SIZES | {"vocab_size": len(json.loads(Path(vocabulary).read_text()))}
    config = transformers.MarianConfig(**sizes, pad_token_id=1, decoder_start_token_id=1)
    transformers.MarianMTModel(config).save_pretrained(tmp_path)
    translator = load_translator(f"local:{tmp_path}")
    assert len(translate(translator, ["god dag"], None, "en")) == 1
    with pytest.raises(BoxwrenchError, match="from 'da' to 'en', not into 'da'"):
        translate(translator, ["good day"], "en", "da-DK")
