import numpy as np
import pytest

from boxwrench.end_models.encoders import load_encoder
from boxwrench.errors import BoxwrenchError, BoxwrenchWarning

TEXTS = ["Where is my card?", "My card has not arrived.", "The soup needs more salt. " * 9, ""]


@pytest.fixture(scope="module")
def encoder():
    return load_encoder()


def test_a_vector_is_the_same_alone_as_among_others(encoder):
    alone = np.vstack([encoder.compute([text]).vectors for text in TEXTS])
    assert np.array_equal(encoder.compute(TEXTS).vectors, alone)
    assert np.linalg.norm(alone, axis=1) == pytest.approx(1)
    assert alone[0] @ alone[1] > 0.5 > 0.2 > alone[0] @ alone[2]


def test_the_limit_is_256_tokens_and_not_the_tokenizer_files_128(encoder):
    texts = ["the " * words + end for words in (253, 254) for end in ("cat", "law")]
    vectors, cut = encoder.compute(texts)  # two more tokens mark a text's ends
    assert cut.tolist() == [False, False, True, True]
    assert not np.array_equal(vectors[0], vectors[1])
    assert np.array_equal(vectors[2], vectors[3])


def test_a_long_text_is_the_mean_of_its_pieces_by_length(encoder):
    pieces = ["cat " * 254, "law " * 254, "sea " * 127]
    mean = [1, 1, 0.5] @ encoder.compute(pieces).vectors
    vectors, cut = encoder.encode(["".join(pieces), TEXTS[0]], most_pieces=3)
    assert vectors[0] == pytest.approx(mean / np.linalg.norm(mean), abs=1e-6)
    assert np.array_equal(vectors[1], encoder.compute(TEXTS[:1]).vectors[0])
    assert not cut.any()


def test_of_too_many_pieces_the_first_and_last_are_read(encoder):
    texts = ["cat " * 254 + middle * 254 + "sea " * 254 for middle in ("law ", "tax ", "")]
    vectors, cut = encoder.encode(texts, most_pieces=2)
    assert cut.tolist() == [True, True, False]
    assert np.array_equal(vectors[0], vectors[1])
    assert np.array_equal(vectors[0], vectors[2])


def test_each_text_is_encoded_once(encoder, monkeypatch, tmp_path):
    monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path))
    compute, asked = encoder.compute, []
    monkeypatch.setattr(encoder, "compute", lambda texts: asked.extend(texts) or compute(texts))
    encoder.encode(TEXTS[:2] * 2)
    assert np.array_equal(encoder.encode(TEXTS[::-1]).vectors, compute(TEXTS[::-1]).vectors)
    assert sorted(asked) == sorted(TEXTS)


def test_texts_in_another_language_are_warned_of(encoder):
    with pytest.warns(BoxwrenchWarning, match="knows only English"):
        encoder.encode([f"明天{hour}点会下雨吗" for hour in range(60)])


def test_without_the_model_the_message_says_how_to_work_offline(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(BoxwrenchError, match="--encoder none"):
        load_encoder("someone/unreachable")
