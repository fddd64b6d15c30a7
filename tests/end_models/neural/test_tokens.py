import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxwrench.end_models.neural.batches import Batches
from boxwrench.end_models.neural.tokens import TokenFeaturizer
from boxwrench.errors import BoxwrenchError
from boxwrench.task import Rows


@pytest.fixture(scope="module")
def featurizer(encoder):
    return TokenFeaturizer(encoder, token_limit=16)


def read(featurizer, ids):
    return " ".join(featurizer.tokenizer.convert_ids_to_tokens(ids.tolist()))


def mark(featurizer, text, span1, span2):
    """The window's text, and that of each entity."""
    frame = pl.DataFrame({"text": [text], "span1": [span1], "span2": [span2]})
    [window] = featurizer.transform(Rows(frame, "relation")).windows
    entities = [read(featurizer, window.ids[start:end]) for start, end in window.spans[0]]
    return read(featurizer, window.ids), *entities


def test_texts_are_tokenized_as_transformers_does(featurizer):
    texts = ["w1 w2", "", "w3 " * 30]
    inputs = featurizer.transform(Rows.from_texts(texts))
    expected = featurizer.tokenizer(texts, truncation=True, max_length=16)["input_ids"]
    assert [window.ids.tolist() for window in inputs.windows] == expected
    assert featurizer.describe(inputs)["share_cut"] == pytest.approx(1 / 3)


def test_a_special_token_in_a_text_stays_text(featurizer):
    [window] = featurizer.transform(Rows.from_texts(["w1 [SEP]"])).windows
    assert read(featurizer, window.ids) == "[CLS] w1 [ sep ] [SEP]"


def test_the_limit_is_never_above_the_encoders(encoder):
    assert TokenFeaturizer(encoder, token_limit=512).token_limit == 64


@pytest.mark.parametrize(
    ("span1", "span2", "expected"),
    [
        ([0, 2], [6, 11], ("[CLS] $ w1 $ w2 # w3 w4 # [SEP]", "$ w1 $", "# w3 w4 #")),
        ([3, 5], [0, 3], ("[CLS] # w1 # $ w2 $ w3 w4 [SEP]", "$ w2 $", "# w1 #")),
        ([0, 8], [3, 5], ("[CLS] $ w1 # w2 # w3 $ w4 [SEP]", "$ w1 # w2 # w3 $", "# w2 #")),
    ],
)
def test_entities_are_marked_in_any_order_adjacent_or_nested(featurizer, span1, span2, expected):
    assert mark(featurizer, "w1 w2 w3 w4", span1, span2) == expected


def test_truncation_keeps_both_entities_and_their_nearest_words(featurizer):
    text = "w0 " * 50 + "w1 w2 w3 w4 w5 " + "w0 " * 50 + "w6 w7 w8 w9 w1 " + "w0 " * 50
    whole, *_ = mark(featurizer, text, [156, 158], [321, 323])
    assert whole == "[CLS] w1 w2 $ w3 $ w4 w5 w6 w7 # w8 # w9 w1 [SEP]"


spans = st.lists(st.integers(0, 120), min_size=2, max_size=2).map(sorted)


@given(spans, spans)
def test_markers_survive_any_spans(featurizer, span1, span2):
    whole, first, second = mark(featurizer, "w1 " * 40, span1, span2)
    assert len(whole.split()) == 16
    assert first[0] + first[-1] + second[0] + second[-1] == "$$##"


def test_an_epoch_holds_each_window_once_in_batches_of_like_length():
    lengths = np.random.default_rng(0).integers(5, 100, 2000)
    batches = Batches(np.arange(0, 2000, 2), lengths, size=20, seed=[1])
    first, second = ([batches[step] for step in range(at, at + 50)] for at in (0, 50))
    assert sorted(np.concatenate(first)) == list(range(0, 2000, 2))
    assert sum(lengths[batch].max() * 20 for batch in first) < 1.15 * lengths[::2].sum()
    assert {frozenset(batch) for batch in first} != {frozenset(batch) for batch in second}


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(BoxwrenchError, match=f"Cannot load the encoder .*{tmp_path.name}"):
        TokenFeaturizer(str(tmp_path), 16)
