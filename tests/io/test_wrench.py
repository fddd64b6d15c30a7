import json
import struct
import zipfile

import pytest
from toy_task import write_files

from boxwrench.errors import BoxwrenchError
from boxwrench.io import wrench
from boxwrench.io.wrench import read_wrench


def row(text, label, votes, **fields):
    return {"data": {"text": text, **fields}, "label": label, "weak_labels": votes}


@pytest.fixture
def files():
    return {
        "label.json": {"1": "spam", "0": "ham"},
        "train.json": {"7": row("café ☕", 0, [0, -1]), "3": row("win\nnow", 1, [1, 1])},
        "valid.json": {"0": row("hello", 0, [-1, -1])},
        "test.json": {"0": row("prize", 1, [-1, 1]), "5": row("", 0, [0, 1])},
    }


def contents(task):
    return task.classes, [
        (split.ids, split.rows.texts, split.labels.tolist(), split.votes.to_dense().tolist())
        for split in (task.train, task.valid, task.test)
    ]


EXPECTED = (
    ("ham", "spam"),
    [
        (["7", "3"], ["café ☕", "win\nnow"], [0, 1], [[0, -1], [1, 1]]),
        (["0"], ["hello"], [0], [[-1, -1]]),
        (["0", "5"], ["prize", ""], [1, 0], [[-1, 1], [0, 1]]),
    ],
)


def write_zip(path, files, prefix="", compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, json.dumps(content))
    return path


def refusal(cli, path):
    """The one message, and no traceback, with which the command stops."""
    done = cli("crossover", path, "--encoder", "none", "--out", path.parent / "out")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert not (path.parent / "out").exists()
    return done.err


def test_a_folder_and_its_name(files, tmp_path):
    task = read_wrench(write_files(tmp_path / "mail2.1", files))
    assert contents(task) == EXPECTED and task.name == "mail2.1"


@pytest.mark.parametrize("prefix", ["", "./", "inner/", "deep/inner/", "inner\\"])
def test_a_zip_as_systems_make_them(files, tmp_path, prefix):
    path = write_zip(tmp_path / "mail.zip", files, prefix)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/inner/._train.json", b"\0\5")
        archive.writestr(".DS_Store", b"\0")
    task = read_wrench(path)
    assert contents(task) == EXPECTED and task.name == "mail"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_as_editors_save_it(files, tmp_path, encoding):
    for name, content in files.items():
        text = json.dumps(content, ensure_ascii=False, indent="\t")
        (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    assert contents(read_wrench(tmp_path)) == EXPECTED


def test_labels_is_another_name_for_label_and_whole_floats_count(files, tmp_path):
    for entry in files["test.json"].values():
        entry["labels"] = float(entry.pop("label"))
        entry["weak_labels"] = list(map(float, entry["weak_labels"]))
    assert contents(read_wrench(write_files(tmp_path, files))) == EXPECTED


def test_gold_training_labels_may_be_absent_or_null(files, tmp_path):
    del files["train.json"]["7"]["label"]
    files["train.json"]["3"]["label"] = None
    assert read_wrench(write_files(tmp_path, files)).train.labels.tolist() == [-1, -1]


def test_a_label_among_the_fields_is_kept_from_rules_and_models(files, tmp_path):
    files["train.json"]["7"]["data"] |= {"Label": "ham", "author": "ann"}
    assert read_wrench(write_files(tmp_path, files)).train.rows.frame.columns == ["text", "author"]


def test_half_an_emoji_is_replaced_wherever_it_is(files, tmp_path):
    files["valid.json"] = {"a\ud83d": row("b\ud83d", 0, [0, 0], **{"c\ud83d": 1})}
    files["label.json"]["0"] = "d\ud83d"
    task = read_wrench(write_files(tmp_path, files))
    assert task.valid.rows.frame.to_dicts() == [{"text": "b?", "c?": 1}]
    assert (task.valid.ids, task.classes[0]) == (["a?"], "d?")


def test_relations_keep_their_spans_and_entities(files, tmp_path):
    spans = {"span1": [0, 7], "span2": [15, 18]}
    for split in wrench.SPLITS:
        files[f"{split}.json"] = {"0": row("aspirin blocks COX", 1, [1], entity1="ASA", **spans)}
    rows = read_wrench(write_files(tmp_path, files)).test.rows
    assert rows.form == "relation"
    assert rows.frame.row(0, named=True) == spans | {
        "text": "aspirin blocks COX",
        "entity1": "ASA",
        "entity2": "COX",
    }
    files["test.json"]["0"]["data"]["span2"] = [15, 19]
    with pytest.raises(BoxwrenchError, match=r"row '0': \"span2\" is \[15, 19\].* 18 characters"):
        read_wrench(write_files(tmp_path, files))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weak_labels": [0]}, '1 votes in "weak_labels", but the first row of train.json has 2'),
        ({"weak_labels": "0,1"}, "must be a list"),
        ({"weak_labels": [0, 2]}, "the vote of rule 1 is 2, but label.json numbers its classes"),
        ({"weak_labels": [-2, 0]}, "the vote of rule 0 is -2"),
        ({"weak_labels": [None, 0]}, "the vote of rule 0 is null"),
        ({"weak_labels": [0.5, 0]}, "the vote of rule 0 is 0.5"),
        ({"weak_labels": [float("nan"), 0]}, "the vote of rule 0 is NaN"),
        ({"label": 2}, "the label is 2"),
        ({"label": "ham"}, 'the label is "ham"'),
        ({"label": True}, "the label is true"),
        ({"label": None}, "no label"),
        ({"labels": 1}, "disagree"),
        ({"data": "text"}, '"data" object'),
        ({"data": {"sentence": "a"}}, "needs a \"text\" string; it has 'sentence'"),
        ({"data": {"text": ["a"]}}, 'needs a "text" string'),
        ({"data": {"text": "a", "span1": [0, 1]}}, "either every row"),
    ],
)
def test_a_wrong_row_is_named(cli, files, tmp_path, change, message):
    files["test.json"]["5"] |= change
    said = refusal(cli, write_files(tmp_path / "task", files))
    assert "test.json, row '5': " in said and message in said


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("valid.json", None, "valid.json is missing"),
        ("label.json", None, "label.json is missing"),
        ("valid.json", b'{\n"0": {,}}', "valid.json, line 2, column 7: broken JSON"),
        ("valid.json", b"", "valid.json, line 1, column 1: broken JSON"),
        ("valid.json", b'{\n"0": "caf\xe9"}', "valid.json, line 2: not UTF-8"),
        ("valid.json", b"[" * 100_000, "valid.json: the JSON is nested too deeply"),
        ("valid.json", b"[]", "valid.json: expected a JSON object"),
        ("valid.json", b'{"4": {}, "4": {}}', "valid.json: the key '4' occurs twice"),
        ("valid.json", b"{}", "has no labelled validation rows"),
        ("train.json", b"{}", "train.json has no rows"),
        ("label.json", b'{"1": "a", "2": "b"}', "label.json: expected two or more classes"),
        ("label.json", b'{"0": "a", "1": null}', "label.json: class 1 is null"),
        ("label.json", b'{"0": "a", "1": " "}', 'label.json: class 1 is " "'),
        ("label.json", b'{"0": "a", "1": "A "}', "label.json: 2 classes have the name 'a'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named(cli, files, tmp_path, name, content, message):
    folder = write_files(tmp_path / "task", files)
    (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
    assert message in refusal(cli, folder)


def test_a_folder_with_no_task_or_with_several(cli, files, tmp_path):
    (tmp_path / "all").mkdir()
    assert "is not a WRENCH task" in refusal(cli, tmp_path / "all")
    write_files(tmp_path / "all" / "a", files)
    assert contents(read_wrench(tmp_path / "all")) == EXPECTED
    write_files(tmp_path / "all" / "b", files)
    assert "several tasks: 'a', 'b'" in refusal(cli, tmp_path / "all")


def test_a_zip_past_the_limit_is_refused_unread(cli, files, tmp_path):
    path = write_zip(tmp_path / "task.zip", files)
    declare_size(path, "train.json", 3 * 2**30)
    said = refusal(cli, path)
    assert "train.json: the task's files unpack to 3.0 GiB, past the limit of 1 GiB" in said


def test_a_zip_that_understates_its_size_is_not_read_past_it(cli, files, tmp_path):
    path = write_zip(tmp_path / "task.zip", files)
    declare_size(path, "train.json", 10)
    assert "train.json cannot be unpacked" in refusal(cli, path)
    assert "Deflate" in refusal(cli, write_zip(path, files, compression=zipfile.ZIP_BZIP2))


def declare_size(path, name, size):
    content = bytearray(path.read_bytes())
    # In the zip's directory, the unpacked size lies 22 bytes before the name.
    struct.pack_into("<I", content, content.rindex(name.encode()) - 22, size)
    path.write_bytes(content)


def test_a_zip_that_was_cut_short(cli, files, tmp_path):
    path = write_zip(tmp_path / "task.zip", files)
    path.write_bytes(path.read_bytes()[:-40])
    assert "task.zip is not a zip file, or is cut short" in refusal(cli, path)


@pytest.mark.parametrize(
    ("source", "rules", "test_rows", "coverage"),
    [("claude9.zip", 41, 2057, 1.0), ("wrench/chemprot", 26, 1607, 0.864)],
)
def test_published_tasks(data, source, rules, test_rows, coverage):
    votes = read_wrench(data / source).test.votes
    assert votes.shape == (test_rows, rules)
    assert votes.covered.mean() == pytest.approx(coverage, abs=5e-4)
