import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import boxwrench

FOLDER = Path(__file__).with_name("format-2")
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


@pytest.mark.parametrize("name", EXPECTED["answers"])
def test_a_model_gives_the_same_in_every_column(name):
    then = pl.DataFrame(EXPECTED["answers"][name])
    now = boxwrench.predict(FOLDER / name, then.select("text"), **EXPECTED["options"])
    assert_frame_equal(now, then, check_dtypes=False, abs_tol=1e-3)


def test_a_model_without_the_optional_parts_says_what_it_cannot_do(tmp_path):
    folder = shutil.copytree(FOLDER / "one-class", tmp_path / "model")
    card = json.loads((folder / "model.json").read_bytes())
    for field in ("label_counts", "data_hash", "packages"):
        del card[field]
    card["files"] = ["encoder", "features.json", "linear.npz"]
    (folder / "model.json").write_text(json.dumps(card))
    table = pl.DataFrame({"text": ["my parcel is late"], "label": ["delivery"]})
    with pytest.warns(boxwrench.BoxwrenchWarning, match="none are left out"):
        found = boxwrench.evaluate(folder, table)
    assert (found.scores[0].value, found.trained_on) == (1, None)
    for options, cause in (({"novelty": True}, "too old"), ({"precision": 0.8}, "--calibration")):
        with pytest.raises(boxwrench.BoxwrenchError, match=cause):
            boxwrench.predict(folder, table, **options)
