import io
import json

import pytest

from boxwrench import BoxwrenchError
from boxwrench.services.translation import load_translator, translate

transformers = pytest.importorskip("transformers")
sentencepiece = pytest.importorskip("sentencepiece")


@pytest.fixture(scope="module")
def tiny_m2m(tmp_path_factory):
    """The default model's architecture and tokenizer class, with random weights."""
    folder, pieces = tmp_path_factory.mktemp("m2m"), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["hei du. god dag!"]),
        model_writer=pieces,
        model_type="char",
        minloglevel=2,
    )
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *"▁heidu.goa!"]
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "pieces.model").write_bytes(pieces.getvalue())
    files = [str(folder / name) for name in ("vocab.json", "pieces.model")]
    transformers.M2M100Tokenizer(*files).save_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    parts = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()}
    config = transformers.M2M100Config(vocab_size=128, d_model=8, **parts)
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
