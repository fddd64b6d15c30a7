import sys

import numpy as np
import pytest
from label_models.simulation import parse

from boxwrench import BoxwrenchError
from boxwrench.label_models import DawidSkene, LabelModel, load_label_model, make_label_model

VOTES = parse("00.", ".11", "...")

PLAIN = """
import numpy as np

class Plain:
    def __init__(self, n_classes, seed):
        self.n_classes, self.seed = n_classes, seed

    def fit(self, votes):
        self.shape = votes.shape

    def predict_proba(self, votes):
        counts = 1 + (votes[:, :, None] == np.arange(self.n_classes)).sum(axis=1)
        return counts / counts.sum(axis=1, keepdims=True)
"""


class Constant(LabelModel):
    def _fit(self, votes, y):
        self.shares_ = np.bincount(votes.labels) / len(votes.labels)

    def _predict_proba(self, votes):
        return np.tile(self.shares_, (len(votes), 1))


class Returns:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, votes, y=None):
        self.y = y

    def predict_proba(self, votes):
        return self.answer(len(votes))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_plain.py").write_text(PLAIN)
    (tmp_path / "my_broken.py").write_text("1 / 0")
    yield tmp_path
    sys.modules.pop("my_plain", None)


def test_a_plain_class_in_the_current_folder_runs(folder):
    model = make_label_model("my_plain:Plain", 2, seed=3).fit(VOTES, [0, 1, -1])
    np.testing.assert_allclose(model.predict_proba(VOTES)[:, 0], [0.75, 0.25, 0.5])
    assert (model.model.seed, model.model.shape, model.uses_labels) == (3, (3, 3), False)
    with pytest.raises(BoxwrenchError, match="can be saved only"):
        model.save(folder / "model")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("dawid_skene", "Did you mean 'dawid-skene'"),
        ("my_plain:Plane", "no class 'Plane'. Did you mean 'Plain'"),
        ("my_plain.py:Plain", "that is my_model:Class"),
        ("my_absent:Plain", "No module named 'my_absent'"),
        ("my_broken:Plain", "ZeroDivisionError"),
        ("fractions:Fraction", "no method fit"),
    ],
)
def test_a_model_that_cannot_be_found_is_explained(folder, name, message):
    with pytest.raises(BoxwrenchError, match=message):
        make_label_model(name, 2)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda n: None, "must return numbers of shape"),
        (lambda n: np.full((n, 3), 1 / 3), r"shape \(3, 2\).*returned shape \(3, 3\)"),
        (lambda n: np.full((n, 2), np.nan), "sum to 1"),
        (lambda n: np.tile([2, -1], (n, 1)), "sum to 1"),
        (lambda n: n / 0, r"Returns.predict_proba failed: Zero.*\n.*test_registry.py., line \d+"),
    ],
)
def test_what_an_own_model_returns_is_checked(answer, message):
    with pytest.raises(BoxwrenchError, match=message):
        make_label_model(Returns(answer), 2).fit(VOTES).predict_proba(VOTES)


def test_an_instance_is_copied_and_receives_the_labels():
    original = Returns(lambda n: np.full((n, 2), 0.5))
    model = make_label_model(original, 2).fit(VOTES, [1, -1, -1])
    assert model.uses_labels
    assert model.model.y.tolist() == [1, -1, -1]
    assert not hasattr(original, "y")
    with pytest.raises(BoxwrenchError, match="n_classes=3, but the task has 2"):
        make_label_model(DawidSkene(3), 2)


def test_a_subclass_saves_and_loads_only_when_its_class_is_passed(tmp_path):
    make_label_model(Constant, 2).fit(VOTES).save(tmp_path / "model")
    with pytest.raises(BoxwrenchError, match="class 'Constant': pass that class"):
        load_label_model(tmp_path / "model")
    loaded = load_label_model(tmp_path / "model", Constant)
    np.testing.assert_allclose(loaded.predict_proba(VOTES), 0.5)


def test_files_that_cannot_be_loaded_are_explained(tmp_path):
    DawidSkene(2).fit(VOTES).save(tmp_path / "good")
    (tmp_path / "cut").write_bytes((tmp_path / "good").read_bytes()[:200])
    np.savez(tmp_path / "newer.npz", header='{"format": 2}')
    np.savez(tmp_path / "pickled.npz", header='{"format": 1}', weights_=np.array([{}]))
    for name, message in {
        "absent": "Cannot read",
        "cut": "damaged",
        "newer.npz": "format 2.*Upgrade",
        "pickled.npz": "not a saved label model",
    }.items():
        with pytest.raises(BoxwrenchError, match=message):
            load_label_model(tmp_path / name)
