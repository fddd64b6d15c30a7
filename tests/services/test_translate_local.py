import io
import json

import pytest

from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.services.translate_directions import direction
from boxwrench.services.translation import load_translator, translate

transformers = pytest.importorskip("transformers")
sentencepiece = pytest.importorskip("sentencepiece")
pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


def write_vocabulary(folder, more=()):
    """The files of a tokenizer that knows a few letters: its vocabulary, and its pieces."""
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["hei du. god dag!"]),
        model_writer=pieces,
        model_type="char",
        minloglevel=2,
    )
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *"▁heidu.goa!", *more]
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


def test_m2m_is_told_both_languages_and_only_a_long_passage_is_split(tiny_m2m, monkeypatch):
    model_class = transformers.M2M100ForConditionalGeneration
    generate, starts = model_class.generate, []
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_m2m.removeprefix("local:"))
    h, g = tokenizer.convert_tokens_to_ids(["h", "g"])

    def h_to_g(model, **arguments):
        generated, given = generate(model, **arguments), arguments["input_ids"]
        starts.extend(zip(given[:, 0].tolist(), generated[:, 1].tolist(), strict=True))
        return given.masked_fill(given == h, g)[:, 1:]

    monkeypatch.setattr(model_class, "generate", h_to_g)
    texts = ["hei! du! dag!", "hei du god dag du hei du! hei god dag du!", "hei du " * 20 + "dag"]
    done = translate(load_translator(tiny_m2m), texts, "nb-NO", "en")
    assert done == [text.replace("h", "g") for text in texts]
    assert starts == [(tokenizer.get_lang_id("no"), tokenizer.get_lang_id("en"))] * 4


@pytest.mark.parametrize("fault", ["repeats the text", "never ends"])
def test_a_failure_is_not_cached(tiny_m2m, monkeypatch, fault):
    calls = []

    def generate(model, input_ids, max_length, **arguments):
        calls.append(fault)
        return input_ids[:, 1:] if "repeats" in fault else input_ids.new_full((1, max_length), 5)

    monkeypatch.setattr(transformers.M2M100ForConditionalGeneration, "generate", generate)
    for _ in range(2):
        with pytest.warns(BoxwrenchWarning, match="no whole translation of 1 of 1"):
            assert translate(load_translator(tiny_m2m), ["god dag"], "da", "en") == ["god dag"]
    assert len(calls) == 2


@pytest.mark.parametrize(("source", "message"), [(None, "--language de"), ("tlh", "not know")])
def test_the_language_must_be_one_that_the_model_knows(tiny_m2m, source, message):
    with pytest.raises(BoxwrenchError, match=message):
        translate(load_translator(tiny_m2m), ["hei"], source, "en")


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(BoxwrenchError, match="Cannot load the translator"):
        translate(load_translator(f"local:{tmp_path}"), ["hei"], "de", "en")


def marian_prefix(folder, reads, writes, source, target):
    """`writes` is as the model declares it, then the codes that it has tokens for."""
    writes, *codes = writes.split()
    vocabulary, pieces = write_vocabulary(folder, [f">>{code}<<" for code in codes])
    tokenizer = transformers.MarianTokenizer(
        pieces, pieces, vocabulary, source_lang=reads, target_lang=writes
    )
    prefix = direction("m", tokenizer, transformers.MarianConfig(), source, target).prefix
    assert tokenizer.unk_token_id not in tokenizer(prefix + "hei").input_ids
    return prefix


@pytest.mark.parametrize(
    ("reads", "writes", "source", "target", "prefix"),
    [
        ("de", "en", None, "en", ""),
        ("deu", "eng", "de-AT", "en-GB", ""),
        ("zho", "eng", "zh-TW", "en", ""),
        ("fr+fr_BE+es", "en", "es", "en", ""),
        ("en", "fr+fr_BE+es fr_BE fr es", "en", "fr", ">>fr<< "),
        ("eng", "roa spa fra", "en", "fr-CA", ">>fra<< "),
        ("eng", "zho cmn_Hans cmn_Hant yue", "en", "zh-HK", ">>cmn_Hant<< "),
        ("eng", "gmq dan nno nob", "en", "no", ">>nob<< "),
    ],
)
def test_a_marian_model_is_told_its_target(tmp_path, reads, writes, source, target, prefix):
    assert marian_prefix(tmp_path, reads, writes, source, target) == prefix


@pytest.mark.parametrize(
    ("reads", "writes", "source", "target", "message"),
    [
        ("de", "en", "fr", "en", "reads 'de', not 'fr'"),
        ("de", "en", "en", "de", "reads 'de', not 'en'"),
        ("de", "en", None, "fr", "writes 'en', not 'fr'"),
        ("est", "eng", "es", "en", "reads 'est', not 'es'"),
        ("ceb", "en", "fr", "en", "reads 'ceb', not 'fr'"),
        ("fr+es", "en", "de", "en", "reads 'fr', 'es', not 'de'"),
        ("eng", "roa spa fra", "en", "de", "not know the language 'de'"),
    ],
)
def test_a_direction_that_marian_lacks_is_refused(tmp_path, reads, writes, source, target, message):
    with pytest.raises(BoxwrenchError, match=message):
        marian_prefix(tmp_path, reads, writes, source, target)


@pytest.mark.parametrize("reads", ["roa", "mul", None])
def test_a_family_of_languages_cannot_be_checked(tmp_path, reads):
    with pytest.warns(BoxwrenchWarning, match="Check that 'fr' is among them"):
        marian_prefix(tmp_path, reads, "eng", "fr", "en")


def test_the_first_t5_has_only_the_directions_that_it_lists():
    tasks = {"summarization": {}, "translation_en_to_de": {}}
    first = transformers.T5Config(task_specific_params=tasks)
    flan = transformers.T5Config(task_specific_params=tasks, feed_forward_proj="gated-gelu")
    assert direction("m", None, first, "en", "de-DE").prefix == "translate English to German: "
    assert direction("m", None, flan, "de", "en").prefix == "translate German to English: "
    with pytest.raises(BoxwrenchError, match="only en to de"):
        direction("m", None, first, "de", "en")
