"""Write what the installed release stores, with the values that it gives: `write.py NEW_FOLDER`.

Users keep such files, so a release's folder is written once and never again. All texts are
model-written, and the transformers start from random weights.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
from shop import messages
from tiny_encoder import build_tiny_encoder

import boxwrench
from boxwrench.label_models import LABEL_MODELS, WeightedVote

SHOP_RULES = """# Model-written rules.
[[rule]]
label = "billing"
words = ["invoice", "fee"]  # not "charge"

[[rule]]
label = "delivery"
regex = '\\bparcel|courier'
unless = ["refund"]

[[rule]]
label = "login"
contains = "passw"
"""
PYTHON_RULES = """import boxwrench


@boxwrench.rule
def invoice(row):
    return "billing" if "invoice" in row.text else None
"""
SPAN_RULES = """kind = "tagging"

[[rule]]
label = "Drug"
words = ["aspirin", "lithium", "sodium valproate"]

[[rule]]
label = "Disease"
regex = '\\w+itis\\b'
"""
KEYWORDS = "keyword,label\nreceipt,billing\nlate,delivery\nlocked,login\n"
NEW_MESSAGES = [
    "invoice fee refund",
    "Where's my PARCEL?",
    "ｐａｓｓｗｏｒｄ größer 雨 🙂",
    "late account charge",
    "",
]
NEW_NOTES = [
    "Then patient 7 took aspirin and developed colitis.",
    "🙂 Digoxin, GOUT (X-linked)",
    "",
]
TRANSFORMER = {
    "end_model": "transformer",
    "encoder": "tiny-encoder",
    "max_steps": 60,
    "end_model_options": {"learning_rate": 5e-3, "device": "cpu", "precision": "float32"},
}


def notes():
    drugs = ["aspirin", "lithium", "sodium valproate", "digoxin"]
    diseases = ["hepatitis", "colitis", "renal failure", "gout", "nephritis"]
    for number in range(60):
        drug, disease = drugs[number % 4], diseases[number % 5]
        text = f"Then patient {number} took {drug} and developed {disease}."
        spans = [
            {"start": text.index(name), "end": text.index(name) + len(name), "label": label}
            for name, label in [(drug, "Drug"), (disease, "Disease")]
        ]
        yield {"text": text, "spans": spans, "split": ["train", "valid", "test"][number // 20]}


def relations():
    for number in range(40):
        one, other = [("Ada", "Ben"), ("Cleo", "Dev"), ("Ben", "Cleo")][number % 3]
        verb = ["married", "hired"][number % 2]
        text = f"In year {number}, {one} {verb} {other}."
        yield {"text": text, "entity1": one, "entity2": other, "label": verb}


def write_inputs():
    splits = pl.Series("split", ["train"] * 90 + ["valid"] * 30 + ["test"] * 30)
    messages(150).with_columns(splits).write_csv("messages.csv")
    messages(90, labelled=30).write_csv("partly-labelled.csv")
    Path("shop.toml").write_text(SHOP_RULES)
    Path("spans.toml").write_text(SPAN_RULES)
    words = " ".join([*messages(9)["text"], *(row["text"] for row in notes())])
    build_tiny_encoder("tiny-encoder", re.findall(r"[a-z]+|\.", words.lower()), positions=24)


def write_models():
    shop, tagged = "partly-labelled.csv", pl.DataFrame(notes())
    texts, sentences = {"text": NEW_MESSAGES}, {"text": NEW_NOTES}
    pairs = {
        "text": ["Dev married Ada.", "Dev married Ada.", "Eve hired, then met, Ben"],
        "entity1": ["Dev", "Ada", "Eve"],
        "entity2": ["Ada", "Dev", "Ben"],
    }
    models = {
        "default-encoder": (shop, texts, {"rules": "shop.toml"}),
        "auto-recipe": (shop, texts, {"rules": "shop.toml", "encoder": "none"}),
        "relations": (pl.DataFrame(relations()), pairs, {"encoder": "none"}),
        "tagger": (tagged, sentences, {"rules": "spans.toml"}),
        "transformer": (shop, texts, {"rules": "shop.toml", **TRANSFORMER}),
        "transformer-tagger": (tagged, sentences, {"rules": "spans.toml", **TRANSFORMER}),
    }
    expected = {}
    for name, (task, rows, options) in models.items():
        model = boxwrench.train(task, out=name, **options)
        predicted = boxwrench.predict(name, pl.DataFrame(rows))
        expected[name] = {
            "rows": rows,
            "classes": model.classes_.tolist(),
            "predicted": predicted.select("prediction", "confidence").to_dicts(),
        }
        if "tagger" not in name:
            expected[name]["probabilities"] = model.predict_proba(pl.DataFrame(rows)).tolist()
    return expected


def write_label_models():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=400)
    right = random.random((400, 6)) < [0.95, 0.9, 0.8, 0.7, 0.6, 0.2]
    votes = np.where(right, truth[:, None], random.integers(3, size=(400, 6)))
    votes = np.where(random.random((400, 6)) < 0.5, votes, -1)
    labels = np.where(np.arange(400) < 150, truth, -1)
    new = [*votes[:7].tolist(), [-1] * 6, [0, 1, 2, 0, 1, 2]]
    fitted = {name: model(3).fit(votes) for name, model in LABEL_MODELS.items()}
    for name, model in LABEL_MODELS.items():
        fitted[f"{name}-labels"] = model(3).fit(votes, labels)
    fitted["weighted-classes"] = WeightedVote(3, weigh="classes", class_balance=[0.5, 0.3, 0.2])
    fitted["weighted-classes"].fit(votes)
    # With a rule that always misses by one class, `auto` keeps what it learns from the labels.
    votes[:, 0] = (truth + 1) % 3
    fitted["auto-corrected"] = LABEL_MODELS["auto"](3).fit(votes, labels)
    Path("label-models").mkdir()
    expected = {}
    for name, model in fitted.items():
        model.save(f"label-models/{name}.npz")
        expected[name] = {
            "probabilities": model.predict_proba(new).round(12).tolist(),
            "accuracies": [rule.accuracy for rule in model.rule_summary()],
        }
    return {"votes": new, "models": expected}


def write_studies():
    boxwrench.crossover(
        pl.DataFrame(notes()), rules="spans.toml", out="tagging-study", budgets=[5, 20], seeds=1
    )
    study = {"task": "messages.csv", "rules": "shop.toml", "encoder": "none"}
    grid = {"title": "A stored grid", "study": [study | {"budgets": [6, 30], "seeds": 1}]}
    boxwrench.reproduce(grid, out="experiments")
    boxwrench.saturation("messages.csv", out="saturation", encoder="none", seeds=2, margin=0.05)
    for pattern in ("*.html", "*.svg", "*.png", "*.tex"):
        for drawn in Path().rglob(pattern):
            drawn.unlink()


def write_rules():
    Path("rules").mkdir()
    Path("keywords.csv").write_text(KEYWORDS)
    boxwrench.init("messages.csv", out="started", rules="keywords.csv")
    shutil.move("started/rules.toml", "rules/init.toml")
    Path("rules/sample.toml").write_text(SHOP_RULES)
    Path("rules/sample.py").write_text(PYTHON_RULES)
    for name in ("init.toml", "sample.toml", "sample.py"):
        for seed in (0, 1):
            boxwrench.sample("messages.csv", rules=f"rules/{name}", size=10, seed=seed)
    boxwrench.suggest("messages.csv", out="rules/suggest.toml", encoder="none", max_rules=8)
    expected = {}
    for file in sorted(Path("rules").glob("*.*")):
        task = boxwrench.load_task("messages.csv", rules=file)
        expected[file.name] = {
            "development": task.development.rows.texts,
            "labels": boxwrench.label("messages.csv", rules=file)["weak_label"][:30].to_list(),
        }
    return expected


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    write_inputs()
    values = {"models": write_models(), "label_models": write_label_models()}
    write_studies()
    values["rules"] = write_rules()
    Path("expected.json").write_text(json.dumps(values, ensure_ascii=False) + "\n")
    for scratch in ("tiny-encoder", "started"):
        shutil.rmtree(scratch)
    for scratch in ("keywords.csv", "partly-labelled.csv", "shop.toml", "spans.toml"):
        Path(scratch).unlink()
