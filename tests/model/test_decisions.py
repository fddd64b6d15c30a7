"""--novelty, --top, --explain and rules that decide."""

import numpy as np
import polars as pl
import pytest
from encoder_folders import lookup_encoder
from shop import RULES, messages

import boxwrench
from boxwrench import BoxwrenchError

ALL = {"precision": 0.8, "novelty": True, "top": 2, "explain": True}


def predicted(model, *texts, **options):
    return boxwrench.predict(model, pl.DataFrame({"text": texts}), **options)


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_options_change_no_answer_and_a_row_depends_on_no_other(folder, traffic):
    table = pl.concat([traffic(12, 1)["text"], pl.Series(["", None, "?!", "雨 🙂"])]).to_frame()
    whole = boxwrench.predict(folder, table, **ALL)
    assert whole[:, :3].equals(boxwrench.predict(folder, table))
    model = boxwrench.load_model(folder)
    assert pl.concat(boxwrench.predict(model, row, **ALL) for row in table.iter_slices(1)).equals(
        whole
    )


def test_top_follows_predict_proba_and_the_labels_type():
    table = messages(30).with_columns(label=pl.col("label").rank("dense").cast(int) * 10)
    model = boxwrench.WeakClassifier(encoder="none").fit(table["text"], table["label"])
    found = boxwrench.predict(model, table, top=5)
    chances = model.predict_proba(table["text"])
    assert "top_4" not in found.columns
    for rank, classes in enumerate(np.argsort(-chances).T, 1):
        assert found[f"top_{rank}"].to_list() == model.classes_[classes].tolist()
        np.testing.assert_allclose(
            found[f"top_{rank}_probability"], chances[range(30), classes], atol=1e-6
        )


@pytest.mark.parametrize("taught_by", ["labels", "rules", "several classes"])
def test_novelty_is_higher_off_topic(taught_by, folder, several):
    model = {"labels": folder, "several classes": several}.get(taught_by) or boxwrench.train(
        messages(90, labelled=0), rules=RULES, encoder="none"
    )
    usual = predicted(model, *messages(30, seed=5)["text"], novelty=True)["novelty"]
    strange = predicted(model, "price of tesla stock", "wet dog", "", novelty=True)["novelty"]
    assert 0 <= usual.min() <= usual.max() < strange.min() <= strange.max() <= 1


def test_a_text_of_the_class_none_is_novel_though_it_was_labelled():
    table = messages(60).with_columns(pl.col("label").replace("login", "(none)"))
    found = boxwrench.predict(boxwrench.train(table, encoder="none"), table, novelty=True)
    off_topic = found["label"] == "(none)"
    assert (
        found.filter(off_topic)["novelty"].min() > 0.7 > found.filter(~off_topic)["novelty"].max()
    )


@pytest.mark.parametrize("length", [12, 60])
def test_deleting_the_top_words_lowers_the_class_more_than_deleting_random_ones(length, folder):
    model, random = boxwrench.load_model(folder), np.random.default_rng(0)
    fillers = [f"w{number}x" for number in range(length)]
    texts = [random.permutation([*t.split(), *fillers]) for t in messages(12, seed=3)["text"]]
    found = predicted(model, *map(" ".join, texts), explain=True)
    classes = np.searchsorted(model.classes_, found["prediction"].to_list())

    def after_deleting(deleted):
        left = [" ".join(own[~np.isin(own, out)]) for own, out in zip(texts, deleted, strict=True)]
        return model.predict_proba(left)[range(len(texts)), classes].mean()

    top = found["top_words"].to_list()
    by_chance = [
        random.choice(t, len(own), replace=False) for t, own in zip(texts, top, strict=True)
    ]
    assert after_deleting(top) < after_deleting(by_chance) - 0.3


def test_a_word_that_only_the_embedding_knows_is_found(tmp_path):
    """This encoder gives all unknown words one vector. The new one shares no n-gram with these."""
    model = boxwrench.WeakClassifier(encoder=lookup_encoder(tmp_path))
    model.fit(["my zzz", "my qqq xxx", "my", "my my"], ["odd", "odd", "plain", "plain"])
    found = predicted(model, "my Über", explain=True)
    assert found.select("prediction", "top_words").row(0) == ("odd", ["Über"])


def test_explain_names_the_rules_that_fire_and_keeps_no_text_unasked(folder, traffic):
    found = predicted(folder, "Parcel with an invoice", "hello", explain=True)
    assert found["rules_fired"].to_list() == [["billing: invoice", "delivery: parcel"], []]
    assert "nearest" not in found.columns
    stored = everything_in(folder)
    assert not any(text.encode() in stored for text in traffic(300, 0)["text"])


def test_kept_texts_are_shown_the_nearest_first(cli, tmp_path):
    table = messages(30)
    table.write_csv(tmp_path / "t.csv")
    cli("train", tmp_path / "t.csv", "--out", tmp_path / "m", "--encoder", "none", "--keep-texts")
    found = boxwrench.predict(tmp_path / "m", table, explain=True)
    assert [own[0] for own in found["nearest"].to_list()] == table.to_dicts()
    assert "in full" in (tmp_path / "m" / "README.md").read_text()


def test_the_words_of_a_relation_are_explained():
    rows = pl.DataFrame({"text": ["Ann loves Bob", "Ann hates Bob"] * 3})
    rows = rows.with_columns(entity1=pl.lit("Ann"), entity2=pl.lit("Bob"))
    model = boxwrench.WeakClassifier(encoder="none").fit(rows, ["love", "hate"] * 3)
    long = rows.with_columns(pl.col("text") + " " + " ".join(f"w{n}" for n in range(30)))
    found = boxwrench.predict(model, pl.concat([rows[:2], long[:2]]), explain=True, novelty=True)
    assert found["top_words"].list[0].to_list() == ["loves", "hates"] * 2


def test_rules_that_decide_overrule_the_saved_model(tmp_path):
    rules = [
        {"label": "urgent", "words": "lawyer", "decides": True},
        {"label": "urgent_or_login", "words": "hacked", "decides": True},
        {"against": "billing", "words": "gift", "decides": True},
        {"label": "login", "column": "to", "equals": "it", "decides": True},
        {"label": "delivery", "column": "via", "equals": "post"},
        {"label": "delivery", "words": "zebra"},
    ]
    rules[1]["label"] = ["urgent", "login"]
    table = messages(90, labelled=60).with_columns(to=pl.lit("shop"), via=pl.lit("mail"))
    boxwrench.train(table, rules=rules, encoder="none", out=tmp_path)
    texts = [
        "invoice fee LAWYER",
        "fee password hacked",
        "invoice fee late gift",
        "fee",
        "fee zebra",
    ]
    new = pl.DataFrame({"text": texts, "to": ["", "", "", "IT", ""]})
    found = boxwrench.predict(tmp_path, new)
    assert found["prediction"].to_list() == ["urgent", "login", "delivery", "login", "billing"]
    assert found["confidence"][[0, 3]].to_list() == [1, 1]
    assert boxwrench.load_model(tmp_path).predict(new).tolist() == found["prediction"].to_list()
    assert "urgent: lawyer" in (tmp_path / "README.md").read_text()
    with pytest.raises(BoxwrenchError, match="there is no column 'to'"):
        boxwrench.predict(tmp_path, new.drop("to"))


def test_the_errors_of_a_rule_that_decides_count_in_the_score_and_the_promise():
    table, rules = messages(120), [{"label": "login", "words": "parcel", "decides": True}]
    model = boxwrench.train(table, rules=rules, encoder="none")
    assert model.scores_[0].value == pytest.approx(1 - table["text"].str.contains("parcel").mean())
    with pytest.raises(BoxwrenchError, match="Cannot promise"):
        boxwrench.predict(model, table, precision=0.9)


def test_with_several_classes_a_rule_decides_only_its_own(several):
    texts = ["invoice fee refund zebra", "invoice fee refund parcel late courier gift"]
    found = predicted(several, *texts, explain=True, top=1)
    assert found["prediction"].to_list() == ["billing|login", "delivery"]
    assert found["rules_fired"].to_list() == [["vip"], ["gift"]]
    assert found["top_words"][0][0] == "zebra"
    assert set(found["top_words"][1]) & {"parcel", "late", "courier"}


def test_a_tagger_refuses_a_rule_that_decides():
    rules = boxwrench.rules.parse_rules(
        'kind = "tagging"\n[[rule]]\nlabel = "X"\nwords = "fee"\ndecides = true'
    )
    with pytest.raises(BoxwrenchError, match="`decides` needs classes for whole rows"):
        boxwrench.train(messages(30).select("text"), rules=rules)


def test_the_card_has_the_counts_and_a_hash_that_follows_the_data_but_not_its_order(tmp_path):
    table = messages(45, labelled=20).with_columns(pl.col("label").replace("login", "<b>\n# x"))
    relabelled = table.with_columns(table["label"].clone().scatter(0, "delivery"))
    hashes = [
        boxwrench.train(rows, encoder="none", out=tmp_path).model_.card.data_hash
        for rows in (relabelled, table.head(44), table.reverse(), table)
    ]
    assert len(set(hashes)) == 3 and hashes[2] == hashes[3]
    lines = [" ".join(line.split()) for line in (tmp_path / "README.md").read_text().splitlines()]
    assert {"billing 7 labelled", "<b> # x 6 labelled", f"hash of the data {hashes[3]}"} <= {*lines}
    assert any(f"numpy {np.__version__}" in line for line in lines)


@pytest.mark.parametrize("second", ["label", "Label", "channel"])
def test_no_half_of_an_unquoted_text_is_predicted(folder, tmp_path, second):
    table = tmp_path / "new.csv"
    table.write_text(f"text,{second}\nlate,\nHello, my parcel is lost\n")
    with pytest.raises(boxwrench.BoxwrenchError, match=r"row 3: .* the end of the text"):
        boxwrench.predict(folder, table)
    table.write_text(f'text,{second}\nlate, login\n"Hello, my parcel is lost",\nfee,billing\n')
    assert boxwrench.predict(folder, table)["text"][1] == "Hello, my parcel is lost"
