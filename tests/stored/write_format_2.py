"""Write models of format 2, with the answers that they give: `write_format_2.py NEW_FOLDER`.

Users keep such folders, so they are written once and never again. All texts are model-written.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import polars as pl
from encoder_folders import lookup_encoder
from shop import RULES, messages

import boxwrench

NEW = pl.DataFrame({"text": ["my parcel is late", "invoice fee zebra", "password reset", "hello"]})
OPTIONS = {"precision": 0.8, "novelty": True, "top": 2, "explain": True}

if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    table = messages(45, labelled=24).with_columns(pl.col("text").str.replace(r" order \d+", ""))
    rules = [*RULES, {"label": "login", "words": "zebra", "decides": True}]
    encoder = lookup_encoder(Path("lookup"))
    boxwrench.train(table, rules=rules, encoder=encoder, keep_texts=True, out="one-class")
    boxwrench.train(table, rules=rules, encoder="none", multi_label=True, out="several-classes")
    shutil.rmtree(encoder)
    answers = {
        name: boxwrench.predict(name, NEW, **OPTIONS).to_dicts()
        for name in ("one-class", "several-classes")
    }
    Path("expected.json").write_text(json.dumps({"options": OPTIONS, "answers": answers}) + "\n")
