import json
import random

import pytest

DRUGS = ["aspirin", "lithium", "warfarin", "sodium valproate", "cisplatin", "digoxin"]
DISEASES = ["hepatitis", "nephritis", "colitis", "renal failure", "gout", "anaemia"]
FILLERS = ["Then", "Later,", "In Zürich", "🙂", "At night", "Twice", "Sadly", "Last May"]
RULES = """
kind = "tagging"

[[rule]]
name = "drugs"
label = "Drug"
words = ["aspirin", "lithium", "warfarin", "sodium valproate"]

[[rule]]
name = "endings"
label = "Disease"
regex = '\\w+itis\\b|renal failure'
"""


@pytest.fixture(scope="session")
def notes():
    """Sentences with one drug and one disease each. The rules miss a third of both."""
    draw, rows = random.Random(0), []
    for number in range(160):
        drug, disease = draw.choice(DRUGS), draw.choice(DISEASES)
        text = f"{draw.choice(FILLERS)} patient {number} took {drug} and  developed {disease}."
        spans = [
            {"start": text.index(name), "end": text.index(name) + len(name), "label": label}
            for name, label in [(drug, "Drug"), (disease, "Disease")]
        ]
        split = "train" if number < 80 else "valid" if number < 120 else "test"
        rows.append({"text": text, "spans": spans, "split": split})
    return rows


@pytest.fixture
def project(notes, tmp_path, monkeypatch):
    """A working folder with notes.jsonl and rules.toml."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, notes)))
    (tmp_path / "rules.toml").write_text(RULES)
    return tmp_path
