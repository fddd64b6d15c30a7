"""What a study must notice about a researcher's own model."""

import sys

import numpy as np
import pytest

from boxwrench import BoxwrenchError
from boxwrench.label_models import make_label_model
from boxwrench.study.kinds import kind_named
from boxwrench.study.runner import _hash_label_model


class Holder:
    def __init__(self, **settings):
        vars(self).update(settings)

    def fit(self, votes):
        pass

    def predict_proba(self, votes):
        return np.full((len(votes), 2), 0.5)


def key(model):
    return _hash_label_model(make_label_model(model, 2))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"weights": np.zeros(5000)}, {"weights": np.eye(1, 5000, 2500).ravel()}),
        ({"model": "a"}, {"model": "b"}),
        ({"model": Holder(rate=1)}, {"model": Holder(rate=2)}),
    ],
)
def test_records_follow_every_setting(one, other):
    assert key(Holder(**one)) == key(Holder(**one)) != key(Holder(**other))


def test_records_are_not_reused_where_a_setting_cannot_be_compared():
    assert key(Holder(scale=lambda x: x)) != key(Holder(scale=lambda x: 2 * x))


@pytest.mark.parametrize("kind", ["classification", "tagging"])
def test_records_follow_the_source_of_a_base_class(tmp_path, monkeypatch, kind):
    def key(reference):
        return _hash_label_model(kind_named(kind).make_label_model(reference, 3, 0))

    for name in ("their_base", "their_model"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    source = "class Base:\n    fit = predict_proba = lambda self, votes: 1\n"
    (tmp_path / "their_base.py").write_text(source)
    (tmp_path / "their_model.py").write_text("from their_base import Base\nclass M(Base): pass\n")
    before = key("their_model:M")
    assert key("their_model:M") == before
    (tmp_path / "their_base.py").write_text(source.replace("1", "2"))
    assert key("their_model:M") != before


@pytest.mark.parametrize(
    ("fit", "gets_labels"),
    [
        (lambda self, votes, gold: None, True),
        (lambda self, votes, y=None: None, True),
        (lambda self, votes, epochs=100: None, False),
        (lambda self, votes, **options: None, False),
    ],
)
def test_labels_are_not_passed_as_an_option(fit, gets_labels):
    assert make_label_model(type("Mine", (Holder,), {"fit": fit}), 2).uses_labels == gets_labels


def test_a_failing_constructor_is_named():
    with pytest.raises(BoxwrenchError, match="Cannot make a Mine: KeyError"):
        make_label_model(type("Mine", (Holder,), {"__init__": lambda self: {}["x"]}), 2)
