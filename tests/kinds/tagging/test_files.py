import json
import re

import polars as pl
import pytest

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning

TOKENS = ["Ann", "Lée", "saw", "Rome", "."]
TAGS = ["B-PER", "I-PER", "O", "B-LOC", "O"]
TEXT = "Ann Lée saw Rome."
SPANS = [[0, 7, "PER"], [12, 16, "LOC"]]
STUDIO = [{"start": a, "end": b, "text": TEXT[a:b], "labels": [name]} for a, b, name in SPANS]
META = {"entity_types": ["PER", "LOC"], "lf": ["unused", "towns"], "lf_rec": ["towns"]}
BY_TAGS = {
    "label": TAGS,
    "weak_labels": [["B-PER", "B-LOC" if t == "Rome" else "O"] for t in TOKENS],
}
BY_SPANS = {"label": [[0, 2, "PER"], [3, 4, "LOC"]], "weak_labels": [[], [[3, 4, "LOC"]]]}


def columns(tags=TAGS, line="{token} {tag}\n"):
    pairs = enumerate(zip(TOKENS, tags, strict=True), 1)
    return "".join(line.format(n=n, token=token, tag=tag) for n, (token, tag) in pairs)


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def read(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return boxwrench.load_task(path, hold_out=False, **options)


def tagged(task):
    return task.valid.rows.frame["tokens"].to_list(), [task.classes[t] for t in task.valid.labels]


def wrench_folder(folder, row):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "meta.json").write_text(json.dumps(META))
    for split in ("train", "valid", "test"):
        (folder / f"{split}.json").write_text(json.dumps({"7": {"data": {"text": TOKENS}, **row}}))
    return folder


FILES = {
    "plain.conll": columns(),
    "iob1.conll": columns(["I-PER", "I-PER", "O", "I-LOC", "O"]),
    "bioes.conll": columns(["B-PER", "E-PER", "O", "S-LOC", "O"]),
    "2003.txt": "-DOCSTART- -X- -X- O\n\n" + columns(line="{token} NN I-NP {tag}\n") + "\n\n",
    "from-zero.conll": columns(line="0{n}\t{token}\t{tag}\n"),
    "two-counters.tsv": columns(line="7\t{n}\t{token}\tX\t{tag}\n"),
    "comment.txt": "# text = Send an e-mail\n# about vitamin E\n" + columns(),
    "counted.conll": "# sent_id = 1\n" + columns(line="{n}\t{token}\t{tag}\n"),
    "header.tsv": "token\ttag\n" + columns(line="{token}\t{tag}\n"),
    "windows.conll": columns(line="{token} {tag} \r\n").encode("utf-16"),
    "lists.jsonl": lines({"text": TEXT, "label": SPANS}),
    "objects.jsonl": lines(
        {"text": TEXT, "spans": [{"start": a, "end": b, "label": name} for a, b, name in SPANS]}
    ),
    "label-studio.json": json.dumps([{"id": 1, "text": TEXT, "label": STUDIO}], indent=2),
    "label-studio.csv": pl.DataFrame({"text": TEXT, "label": json.dumps(STUDIO)}).write_csv(),
    "results.jsonl": lines(
        {"text": TEXT, "spans": [{"type": "labels", "value": s} for s in STUDIO]}
    ),
    "label-studio.conll": "-DOCSTART- -X- O\n" + columns(line="{token} -X- _ {tag}\n"),
    "same-twice.conll": columns(line="{token} {tag} {tag}\n"),
    "tags.jsonl": lines({"tokens": TOKENS, "ner_tags": TAGS}),
    "both.jsonl": lines({"text": TEXT, "tokens": TOKENS, "entities": SPANS}),
    "sheet.csv": f'text,spans\n{TEXT},"[[0,7,""PER""],[12,16,""LOC""]]"\n',
}


@pytest.mark.parametrize("name", FILES)
def test_every_layout_reads_the_same(tmp_path, name):
    assert tagged(read(tmp_path / name, FILES[name])) == ([TOKENS], TAGS)


def test_an_empty_list_is_a_label_and_a_missing_one_is_not(tmp_path):
    rows = [{"text": TEXT, "spans": SPANS}, {"text": "none", "spans": []}, {"text": "unread"}]
    task = read(tmp_path / "a.jsonl", lines(*rows))
    assert (task.valid.rows.texts, task.train.rows.texts) == ([TEXT, "none"], ["unread"])


def test_rules_cannot_read_the_spans(tmp_path):
    with pytest.raises(BoxwrenchError, match="Rules can read"):
        read(tmp_path / "a.jsonl", FILES["objects.jsonl"], rules=[lambda row: row.spans])


def test_a_span_that_cuts_a_word_is_widened_with_a_warning(tmp_path):
    row = {"text": TEXT, "spans": [[1, 7, "PER"], SPANS[1]]}
    with pytest.warns(boxwrench.BoxwrenchWarning, match="inside a word"):
        assert tagged(read(tmp_path / "a.jsonl", lines(row))) == ([TOKENS], TAGS)


def test_file_names_in_a_folder_give_the_splits(tmp_path):
    for copies, name in enumerate(["eng.train", "eng.testa", "eng.testb"], 1):
        (tmp_path / name).write_text(
            "\n".join([f"{name} O\n{columns()}"] * copies), encoding="utf-8"
        )
    task = boxwrench.load_task(tmp_path)
    assert [len(split) for split in (task.train, task.valid, task.test)] == [1, 2, 3]


@pytest.mark.parametrize("row", [BY_TAGS, BY_SPANS])
def test_wrench_with_tags_or_spans_keeps_the_recommended_rules(tmp_path, row):
    task = boxwrench.load_task(wrench_folder(tmp_path, row))
    assert tagged(task) == ([TOKENS], TAGS)
    assert task.test.votes.to_dense().ravel().tolist() == [-1, -1, -1, 3, -1]


@pytest.mark.parametrize("name", ["conll", "ontonotes"])
def test_a_licensed_task_takes_the_users_own_folder(cli, tmp_path, monkeypatch, name):
    monkeypatch.setenv("BOXWRENCH_DATA", str(tmp_path))
    refused = cli("analyze", name)
    assert refused.status == 2
    assert "licence" in refused.err
    wrench_folder(tmp_path / "tagging" / name, BY_TAGS)
    assert tagged(boxwrench.load_task(name)) == ([TOKENS], TAGS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": TAGS[:4]}, "4 tags for 5 tokens"),
        ({"label": [[3, 6, "LOC"]]}, "out of range"),
        ({"label": [[3, 4, "ORG"]]}, "'ORG' is not an entity type"),
        ({"weak_labels": BY_TAGS["weak_labels"][:4]}, "rule 'towns': 4 tags for 5 tokens"),
        ({"weak_labels": [[], [[-1, 2, "LOC"]]]}, "rule 'towns': the span [-1, 2, 'LOC'] is"),
        ({"weak_labels": [[], [[3, 4, "ORG"]]]}, "rule 'towns': 'ORG' is not an entity type"),
        ({"weak_labels": [[]]}, "the votes of 1 rules"),
    ],
)
def test_a_bad_wrench_row_is_named(tmp_path, change, message):
    with pytest.raises(BoxwrenchError, match=rf"train\.json, row '?7.*{re.escape(message)}"):
        boxwrench.load_task(wrench_folder(tmp_path, BY_SPANS | change))


GOOD_SPANS, GOOD_TAGS = {"text": TEXT, "spans": SPANS}, {"tokens": TOKENS, "tags": TAGS}


@pytest.mark.parametrize(
    ("good", "change", "message"),
    [
        (GOOD_SPANS, {"spans": [[12, 18, "LOC"]]}, "out of range"),
        (GOOD_SPANS, {"spans": [[12, 16, "ORG"]]}, "'ORG' is not an entity type"),
        (GOOD_SPANS, {"spans": [[0, 7, "PER"], [4, 7, "PER"]]}, "overlap"),
        (GOOD_SPANS, {"spans": [[0, 1, "PER"], [1, 3, "PER"]]}, "shares a word"),
        (GOOD_SPANS, {"spans": [[3, 4, "PER"]]}, "holds no token"),
        (GOOD_SPANS, {"spans": [[0, 7]]}, "is not a span"),
        (GOOD_SPANS, {"spans": [STUDIO[0] | {"labels": ["PER", "LOC"]}]}, "several types"),
        (GOOD_SPANS, {"spans": [STUDIO[0] | {"labels": []}]}, "is not a span"),
        (GOOD_SPANS, {"text": "Oh, " + TEXT, "spans": STUDIO}, "'Ann Lée', but the text there"),
        (GOOD_SPANS, {"spans": [STUDIO[1] | {"end": 15}]}, "'Rome', but the text there is 'Rom'"),
        (GOOD_SPANS, {"spans": "PER"}, "not a list"),
        (GOOD_TAGS, {"tags": TAGS[:4]}, "4 tags for 5 tokens"),
        (GOOD_TAGS, {"tags": [1, 2, 0, 3, 0]}, "Tags are names"),
        (GOOD_TAGS, {"tags": 5}, "expected a list"),
        (GOOD_TAGS, {"tags": [*TAGS[:4], "B-ORG"]}, "'ORG' is not an entity type"),
    ],
)
def test_a_bad_table_row_is_named(tmp_path, good, change, message):
    rules = tmp_path / "rules.toml"
    rules.write_text('classes = ["PER", "LOC"]\n[[rule]]\nlabel = "LOC"\nwords = "rome"')
    with pytest.raises(BoxwrenchError, match=rf"a\.jsonl, (row|line) 2: .*{message}"):
        read(tmp_path / "a.jsonl", lines(good, good | change), rules=rules)


@pytest.mark.parametrize(("tag", "message"), [("", "unequal length"), ("PER", "not a tag")])
def test_a_bad_conll_line_is_named(cli, tmp_path, tag, message):
    path = tmp_path / "a.conll"
    path.write_text(columns() + "\n" + columns([*TAGS[:2], tag, *TAGS[3:]]), encoding="utf-8")
    finished = cli("train", path, "--out", tmp_path / "model")
    assert finished.status == 2
    assert re.search(rf"a\.conll, line 9: .*{message}", finished.err)


@pytest.mark.parametrize(
    ("untagged", "tokens"),
    [
        ("#metoo\nnow\n", ["#metoo", "now"]),
        ("# a note\n7\n", ["7"]),
        ("6 Hi\n7 Bo\n", ["Hi", "Bo"]),
    ],
)
def test_an_untagged_document_among_counted_ones(tmp_path, untagged, tokens):
    task = read(tmp_path / "a.conll", columns(line="{n} {token} {tag}\n") + "\n" + untagged)
    assert tagged(task) == ([TOKENS], TAGS)
    assert task.train.rows.frame["tokens"].to_list() == [tokens]


def test_a_folders_untagged_file_is_its_pool_or_is_named(tmp_path):
    (tmp_path / "dev.txt").write_text(columns(), encoding="utf-8")
    (tmp_path / "train.txt").write_text("Bo\nleft\n\nOslo\n")
    assert boxwrench.load_task(tmp_path, hold_out=False).train.rows.texts == ["Bo left", "Oslo"]
    (tmp_path / "train.txt").write_text("Bo left\nfor Oslo\n")
    with pytest.raises(BoxwrenchError, match=r"train\.txt is named for the train split"):
        boxwrench.load_task(tmp_path, hold_out=False)
    (tmp_path / "train.txt").rename(tmp_path / "train.log")
    with pytest.warns(BoxwrenchWarning, match="train.log is left out"):
        boxwrench.load_task(tmp_path, hold_out=False)


@pytest.mark.parametrize(
    "labels", [{"ner_tags": TAGS}, {"tags": " ".join(TAGS)}, {"entities": [["PER", 0, 7]]}]
)
def test_labels_in_another_form_are_not_passed_over_in_silence(tmp_path, labels):
    (tmp_path / "r.toml").write_text('kind = "tagging"\n[[rule]]\nlabel = "LOC"\nwords = "rome"')
    with pytest.warns(BoxwrenchWarning, match=f"column '{next(iter(labels))}' holds"):
        read(tmp_path / "a.jsonl", lines({"text": TEXT} | labels), rules=tmp_path / "r.toml")


def test_a_sheet_is_not_merged_over_spans(tmp_path):
    table = tmp_path / "a.jsonl"
    table.write_text(lines({"text": TEXT, "spans": SPANS}, {"text": "Bo left."}))
    sheet = boxwrench.sample(table, size=1).fill_null("PER")
    with pytest.raises(BoxwrenchError, match="merges only classes"):
        boxwrench.merge(table, sheet)


def entities(task):
    rows, tags = task.valid.rows, task.valid.labels
    return rows.frame["tokens"].explode().filter(tags > 0).to_list()


def oslo(text, unit, /, **more):
    """A row whose span counts in the units of this encoding."""
    start = len(text[: text.index("Oslo")].encode(unit)) // len("a".encode(unit))
    return {"text": text, "spans": [{"start": start, "end": start + 4, "label": "LOC", **more}]}


EMOJI = [
    "😀😀😀😀😀 Oslo city is nice",
    "Går 😀 til Oslo i dag",
    "Oslo 😀",
    "To Oslo",
    "𠮷田在Oslo",
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", ["utf-32-le", "utf-16-le", "utf-8"])
@pytest.mark.parametrize("text", EMOJI)
def test_a_spans_own_text_shows_how_offsets_count(tmp_path, unit, text):
    assert entities(read(tmp_path / "a.jsonl", lines(oslo(text, unit, text="Oslo")))) == ["Oslo"]


@pytest.mark.parametrize(("unit", "name"), [("utf-16-le", "UTF-16"), ("utf-8", "UTF-8")])
def test_without_it_the_edges_of_words_in_any_row_do(tmp_path, unit, name):
    with pytest.warns(BoxwrenchWarning, match=f"read as {name}"):
        task = read(tmp_path / "a.jsonl", lines(*(oslo(text, unit) for text in EMOJI)))
    assert entities(task) == ["Oslo"] * len(EMOJI)


@pytest.mark.filterwarnings("error")
def test_characters_stay_the_unit_where_they_fit(tmp_path):
    row = {"text": "😀😀😀😀😀 Oslo city is nice", "spans": [[11, 15, "LOC"]]}
    assert entities(read(tmp_path / "a.jsonl", lines(row))) == ["city"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("To O\nNew York B-LOC\nnow O\n", "line 2: 'New York B-LOC' has 3 columns"),
        ("To TO O\nit PRP O\n\nNew York NNP B-LOC\n", "line 4: .* has 4 columns"),
        ("1 To O\n2 10 000 O\n3 now O\n", "line 2: "),
        ("To\tTO\tO\n \tSPACE\tO\nit\tPRP\tO\n", "line 2: "),
        (
            "#\turl\t[2009]\n1\tDer\tO\tO\n2\tFC\tB-ORG\tO\n3\tUlm\tI-ORG\tB-LOC\n",
            "line 3: .*two tags",
        ),
        ("Ulm B-LOC O\nist O O\n", "line 1: 'Ulm' has two tags"),
        ("Ulm B-LOC NE B-city\nist O V O\n", "line 1: 'Ulm' has two tags"),
    ],
)
@pytest.mark.parametrize("name", ["a.conll", "a.tsv"])
def test_no_token_or_entity_is_lost_in_a_middle_column(tmp_path, name, content, message):
    with pytest.raises(BoxwrenchError, match=message):
        read(tmp_path / name, content)


def test_between_tabs_a_token_may_hold_a_space(tmp_path):
    assert entities(read(tmp_path / "a.conll", "To\tO\nNew York\tB-LOC\nnow\tO\n")) == ["New York"]


def test_one_careless_span_does_not_hide_the_unit(tmp_path):
    rows = [oslo(f"😀😀 Oslo at {hour}", "utf-16-le") for hour in range(4)]
    rows[0]["spans"][0]["end"] += 1
    with pytest.warns(BoxwrenchWarning, match="read as UTF-16"):
        assert entities(read(tmp_path / "a.jsonl", lines(*rows))) == ["Oslo"] * 4


def test_offsets_that_are_all_shifted_are_refused(tmp_path):
    rows = [{"text": f"In Oslo city at {hour}", "spans": [[5, 9, "LOC"]]} for hour in range(6)]
    with pytest.raises(BoxwrenchError, match=r"row 1: .*'lo c'.* 6 of 6 spans"):
        read(tmp_path / "a.jsonl", lines(*rows))


def test_columns_are_read_up_to_their_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("boxwrench.io.conll.MAX_TOKENS", len(TOKENS))
    assert tagged(read(tmp_path / "a.conll", columns() + "\n\n")) == ([TOKENS], TAGS)
    with pytest.raises(BoxwrenchError, match="over 5 tokens"):
        read(tmp_path / "a.conll", columns() + "more O\n")
