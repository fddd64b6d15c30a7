from dataclasses import replace

import numpy as np
import pytest

from boxwrench import BoxwrenchError, Votes, load_rules
from boxwrench.rules import parse_rules
from boxwrench.task import Role, Rows, Split, Task

COARSE = [{"label": "music", "words": "song"}, {"label": "alarm", "words": "wake"}]
GROUPS = {"music": ["play", "like", "skip"], "alarm": ["set"]}
FINE = ["set", "skip", "like", "play"]


def test_a_group_shares_one_vote():
    votes = load_rules(COARSE).refined(GROUPS).apply(Rows.from_texts(["wake song"]), FINE)
    np.testing.assert_allclose(votes.tally(4).toarray(), [[1, 1 / 3, 1 / 3, 1 / 3]])


def test_a_list_of_labels_and_a_default_may_be_groups():
    rules = parse_rules(
        'default = "rest"\n[groups]\nrest = ["c", "d"]\n[[rule]]\nlabel = ["a", "b"]\nwords = "x"'
    )
    votes = rules.apply(Rows.from_texts(["x", "y"]), rules.class_names)
    assert votes.tally(4).toarray().tolist() == [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]]
    assert votes.without_default().covered.tolist() == [True, False]


def test_a_random_subclass_is_uniform_and_follows_the_seed_and_the_row_alone():
    texts = [f"song {number}" for number in range(3000)]

    def drawn(rules=COARSE, texts=texts, classes=FINE, seed=0):
        fine = load_rules(rules).refined(GROUPS, "random", seed)
        return np.array(classes)[fine.apply(Rows.from_texts(texts), classes).labels]

    names, counts = np.unique(drawn(), return_counts=True)
    assert names.tolist() == ["like", "play", "skip"]
    assert np.abs(counts - 1000).max() < 80
    assert (drawn(COARSE[::-1], texts[::-1], FINE[::-1])[::-1] == drawn()).all()
    assert (drawn(seed=1) == drawn()).mean() == pytest.approx(1 / 3, abs=0.04)


def test_a_class_that_the_task_lacks_is_an_error():
    with pytest.raises(BoxwrenchError, match=r"'music: song'.*Did you mean 'Musik'"):
        load_rules(COARSE).apply(Rows.from_texts(["x"]), ["Musik", "alarm"])


def split(texts, labels):
    no_votes = Votes.from_entries([], [], [], len(texts), [])
    return Split(Rows.from_texts(texts), np.array(labels), no_votes, texts)


@pytest.fixture
def task():
    held = split(["a song", "wake", "WAKE ", "b"], [1, 0, 0, 1])
    pool = split(["song", "c"], [1, -1])
    roles = np.repeat([Role.POOL, Role.VALID | Role.TEST], [2, 4])
    return Task("t", ("alarm", "music"), Split.concat([pool, held]), roles, np.arange(-2, 4))


def test_development_rows_leave_validation_and_test(task):
    read = Rows.from_texts(["song", "wake", "c", "absent"]).fingerprints()
    applied = replace(load_rules(COARSE), development=tuple(read)).apply_to(task)
    assert applied.development.ids == ["song", "WAKE "]
    assert applied.development.votes.to_dense().tolist() == [[1, -1], [-1, 0]]
    assert applied.valid.ids == applied.test.ids == ["a song", "b"]
    assert (applied.folds.tolist(), len(applied.train)) == ([0, 3], 2)


def test_a_benchmarks_classes_count_as_declared(task):
    rules = load_rules([lambda row: 1])
    assert rules.apply_to(task, fixed_classes=True).train.votes.labels.tolist() == [1, 1]
    with pytest.raises(BoxwrenchError, match="nothing says which class"):
        rules.apply_to(task)
