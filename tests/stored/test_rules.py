"""Rules files as `init`, `sample` and `suggest` left them, with their development rows."""

import shutil

import pytest

import boxwrench

pytestmark = [
    pytest.mark.filterwarnings("ignore:No rule votes for"),
    pytest.mark.parametrize("name", ["init.toml", "sample.toml", "sample.py", "suggest.toml"]),
]


def test_rules_vote_the_same(release, expected, name):
    rules = boxwrench.load_rules(release / "rules" / name)
    labels = boxwrench.label(release / "messages.csv", rules=rules)["weak_label"]
    assert labels[:30].to_list() == expected["rules"][name]["labels"]


def test_the_same_rows_are_set_aside(release, expected, name):
    task = boxwrench.load_task(release / "messages.csv", rules=release / "rules" / name)
    assert sorted(task.development.rows.texts) == sorted(expected["rules"][name]["development"])


def test_more_rows_can_be_recorded_and_the_rest_of_the_file_stays(release, name, tmp_path):
    file = tmp_path / name
    shutil.copy(release / "rules" / name, file)
    before, known = file.read_bytes(), boxwrench.load_rules(file).development
    table = tmp_path / "more.csv"
    table.write_text("text\na late parcel\nmy invoice\nlocked out\n")
    boxwrench.sample(table, rules=file, size=2)
    recorded = boxwrench.load_rules(file).development
    assert file.read_bytes().startswith(before)
    assert recorded[: len(known)] == known and len(recorded) == len(known) + 2
