"""What a study must notice about a researcher's own model."""

import numpy as np
import pytest
from toy_task import toy_files, write_files

from boxwrench import BoxwrenchError, crossover
from boxwrench.label_models import make_label_model


class Holder:
    def __init__(self, **settings):
        vars(self).update(settings)

    def fit(self, votes):
        pass

    def predict_proba(self, votes):
        return np.full((len(votes), 2), 0.5)


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
def test_a_study_never_reuses_the_records_of_a_researchers_model(tmp_path):
    class Mine(Holder):
        favourite = 0

        def predict_proba(self, votes):
            return np.eye(3)[np.full(len(votes), self.favourite)]

    task = write_files(tmp_path / "task", toy_files(shares=[0.6, 0.3, 0.1]))
    options = {"out": tmp_path / "study", "budgets": [6], "seeds": 1, "encoder": "none"}
    scores = []
    for Mine.favourite in (0, 2):
        results = crossover(task, label_model=Mine, recipe="paper", **options)
        scores.append(results.references["label_model"].score)
    assert scores[0] > 0.5 > 0.2 > scores[1]


@pytest.mark.parametrize(
    ("fit", "gets_labels"),
    [
        (lambda self, votes, labels: None, True),
        (lambda self, votes, X: None, False),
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
