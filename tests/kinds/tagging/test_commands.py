import json
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

import boxwrench
from boxwrench.task import Rows

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

TASK = ("notes.jsonl", "--rules", "rules.toml")
NEW_TEXT = "🙂 Éva took  cisplatin and developed renal failure."


def found(spans):
    return [(span["label"], NEW_TEXT[span["start"] : span["end"]]) for span in spans]


def test_a_study_states_budgets_in_three_units_and_is_redrawn(cli, project):
    options = ("--seeds", 1, "--budgets", "1,40", "--label-model", "majority,hmm")
    finished = cli("crossover", *TASK, *options, "--out", "study")
    assert finished.status == 0, finished.err
    results = json.loads((project / "study" / "results.json").read_text())
    assert results["metric"] == "entity_f1"
    valid = boxwrench.load_task("notes.jsonl").valid
    assert results["budget_units"]["40"] == {"tokens": len(valid.labels), "entities": 80}
    last = {name: curve[-1]["mean"] for name, curve in results["curves"].items()}
    assert 0.6 < last["weak"] <= last["cft"] == last["supervised"] == 1
    assert (results["worth"]["curve"], results["worth"]["opponent"]) == ("auto", "semi_supervised")
    (project / "study" / "report.html").unlink()
    assert cli("report", "study").status == 0
    page = (project / "study" / "report.html").read_text(encoding="utf-8")
    for unit in ("Documents", "Tokens", "Entities"):
        assert unit in finished.out
        assert unit in page


def test_hidden_gold_tags_do_not_reach_a_study(notes, project):
    blanked = [row | {"spans": []} if row["split"] == "train" else row for row in notes]
    first, second = (
        boxwrench.crossover(pl.DataFrame(rows), rules="rules.toml", seeds=1, budgets=[1]).curves
        for rows in (notes, blanked)
    )
    assert first == second


def test_train_and_predict_give_character_offsets(cli, project):
    assert cli("train", *TASK, "--out", "model").status == 0
    pl.DataFrame({"id": [1, 2], "text": [NEW_TEXT, ""]}).write_csv("new.csv")
    assert cli("predict", "model", "new.csv", "--out", "tagged.jsonl").status == 0
    tagged, empty = map(json.loads, (project / "tagged.jsonl").read_bytes().splitlines())
    assert found(tagged["prediction"]) == [("Drug", "cisplatin"), ("Disease", "renal failure")]
    assert empty["prediction"] == []
    (project / "model" / "tagger.npz").write_bytes(b"cut")
    assert "damaged" in cli("predict", "model", "new.csv", "--out", "again.jsonl").err


def test_the_estimator_learns_from_rules_alone_or_from_spans_alone(notes, project):
    texts, spans = ([row[key] for row in notes[:80]] for key in ("text", "spans"))
    [weak] = boxwrench.WeakClassifier("rules.toml").fit(texts).predict([NEW_TEXT])
    assert ("Disease", "renal failure") in found(weak)
    model = boxwrench.WeakClassifier().fit(texts, spans)
    assert found(model.predict([NEW_TEXT])[0])[0] == ("Drug", "cisplatin")
    assert model.score([NEW_TEXT], [[[12, 21, "Drug"]]]) == pytest.approx(2 / 3)


def test_new_text_is_split_like_the_training_tokens(project):
    row = {"tokens": ["an", "X-linked", "trait", "."], "tags": ["O", "B-Gene", "O", "O"]}
    model = boxwrench.train(pl.DataFrame([row] * 5))
    [[span]] = model.predict(["an X-linked trait."])
    assert span["text"] == "X-linked"


def test_analysis_is_the_same_after_export(cli, project):
    assert cli("export", *TASK, "--out", "wrench").status == 0
    before, after = (
        json.loads(cli("analyze", *task, "--split", "test", "--json").out)
        for task in (TASK, ["wrench"])
    )
    assert before == after
    assert before["precision"] == 1 > before["recall"]


def test_analysis_needs_no_labels_and_escapes_its_page(cli, project):
    pl.DataFrame({"text": ["<script> aspirin", "none"]}).write_csv("new.csv")
    finished = cli("analyze", "new.csv", *TASK[1:], "--rule", "drugs", "--html", "page.html")
    assert "[[aspirin]]" in finished.out
    assert "&lt;script&gt; [[aspirin]]" in (project / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("label_model", ["majority", "hmm", "weighted"])
def test_labels_are_spans_that_the_gold_has(notes, project, label_model):
    frame = boxwrench.label("notes.jsonl", rules="rules.toml", label_model=label_model)
    assert frame["weak_label"].list.len().sum() > len(notes)
    for row, spans in zip(notes, frame["weak_label"].to_list(), strict=True):
        assert all({k: s[k] for k in ("start", "end", "label")} in row["spans"] for s in spans)


def test_init_starts_rules_that_mark_spans(cli, project):
    assert cli("init", "notes.jsonl", "--out", "new").status == 0
    rules = project / "new" / "rules.toml"
    rules.write_text(rules.read_text() + '\n[[rule]]\nlabel = "Drug"\nwords = "cisplatin"')
    [spans] = boxwrench.label(pl.DataFrame({"text": [NEW_TEXT]}), rules=rules)["weak_label"]
    assert found(spans) == [("Drug", "cisplatin")]
    assert "sample" not in (project / "new" / "NEXT.md").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metric", "accuracy"], "entity_f1"),
        (["--per-class", 5], "per-class"),
        (["--llm-baseline", "some-model"], "needs one class a row"),
        (["--encoder", "some/model"], "--end-model transformer"),
    ],
)
def test_options_for_classification_are_refused(cli, chat, project, options, message):
    finished = cli("crossover", *TASK, *options, "--out", "study")
    assert finished.status == 2
    assert message in finished.err


def test_saturation_scores_entities(cli, project):
    finished = cli("saturation", "notes.jsonl", "--seeds", 2, "--out", "saturation")
    assert finished.status == 0, finished.err
    assert "entity_f1" in finished.out


def test_the_default_tagger_runs_without_torch(project):
    code = (
        "import sys, boxwrench; boxwrench.WeakClassifier('rules.toml').fit(['took aspirin']);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_study_measures_the_tagger_that_train_saves_in_any_order_of_rows(notes, project):
    read = Rows.from_texts([row["text"] for row in notes[80:82]]).fingerprints()
    rules = replace(boxwrench.load_rules("rules.toml"), development=tuple(read))
    pool = [row | {"spans": None} for row in notes[:80]]
    few = pl.DataFrame([*notes[80:83], *pool, *notes[120:]])
    results = boxwrench.crossover(few, rules=rules, budgets="all", seeds=1)
    worth = results.worth
    assert (worth.curve, worth.opponent) == ("auto", "semi_supervised")
    scores = boxwrench.train(few.reverse(), rules=rules, seed=1).scores_
    studied = [results.curves[name][0].mean for name in (worth.curve, worth.opponent)]
    assert [score.value for score in scores] == pytest.approx(studied)
    assert results.curves["supervised"][0].mean < studied[1] < 1
