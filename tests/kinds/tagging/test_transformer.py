import re
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_encoder import build_tiny_encoder

import boxwrench
from boxwrench.kinds.tagging.tokens import rows_of_tokens
from boxwrench.kinds.tagging.transformer import WindowFeaturizer
from boxwrench.task import Rows

LIMIT = 24


@pytest.fixture(scope="module")
def encoder(notes, tmp_path_factory):
    words = re.findall(r"[a-z]+|[.,]", " ".join(row["text"] for row in notes).lower())
    return build_tiny_encoder(tmp_path_factory.mktemp("encoder"), words, positions=LIMIT)


@pytest.fixture(scope="module")
def featurizer(encoder):
    return WindowFeaturizer(encoder, 256)


@given(st.lists(st.sampled_from(["took", "gout", "and,took", "\u200b", "." * 40]), max_size=70))
def test_every_token_is_read_once_in_a_window_that_fits(featurizer, tokens):
    windows = featurizer.transform(rows_of_tokens([tokens])).windows
    assert all(len(window.ids) <= LIMIT for window in windows)
    read = [
        featurizer.tokenizer.convert_ids_to_tokens(window.ids[start:stop].tolist())
        for window in windows
        for [(start, stop)] in window.spans
    ]
    assert read == [featurizer.tokenizer.tokenize(token)[:5] or ["[UNK]"] for token in tokens]


def test_a_saved_tagger_tags_a_long_document_to_its_end(notes, project, encoder):
    long = [" ".join(row["text"] for row in notes[start : start + 8]) for start in range(0, 160, 4)]
    options = {"learning_rate": 5e-3, "batch_size": 16, "device": "cpu", "precision": "float32"}
    model = boxwrench.WeakClassifier(
        "rules.toml",
        end_model="transformer",
        encoder=encoder,
        max_steps=80,
        end_model_options=options,
    )
    model.fit(long).save("model")
    text = "Then patient 3 took aspirin and developed colitis. " * 30
    [spans] = boxwrench.predict("model", pl.DataFrame({"text": [text]}))["prediction"]
    expected = [match.span() for match in re.finditer("aspirin|colitis", text)]
    assert [(span["start"], span["end"]) for span in spans] == expected


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
@pytest.mark.parametrize("method", ["plain", "cosine", "ars2"])
def test_a_study_runs_with_each_method(notes, project, encoder, method):
    read = Rows.from_texts([notes[80]["text"]]).fingerprints() if method == "plain" else []
    results = boxwrench.crossover(
        "notes.jsonl",
        rules=replace(boxwrench.load_rules("rules.toml"), development=tuple(read)),
        seeds=1,
        budgets="all",
        end_model="transformer",
        encoder=encoder,
        max_steps=25,
        end_model_options={"method": method, "learning_rate": 1e-2, "precision": "float32"},
    )
    assert results.curves["cft"][0].mean > 0.6
    suffix = "_equal_cost" if read else ""
    assert (results.worth.curve, results.worth.opponent) == (f"cft{suffix}", f"supervised{suffix}")
