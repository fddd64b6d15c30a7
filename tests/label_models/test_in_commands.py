"""Every label model, and a researcher's own, through `label`, `train` and a study."""

import pytest
from shop import messages

import boxwrench
from boxwrench.label_models import LABEL_MODELS, MajorityVote
from boxwrench.report.study_tables import label_model_table

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

# Three rules a class, since FlyingSquid needs rules that overlap in threes.
RULES = [
    {"label": label, "words": word}
    for label, words in {
        "billing": ["invoice", "charge", "fee"],
        "delivery": ["parcel", "courier", "late"],
        "login": ["password", "locked", "username"],
    }.items()
    for word in words
]


class Contrary:
    """Gives each class the votes of the one before it."""

    def __init__(self, n_classes):
        self.n_classes = n_classes

    def fit(self, votes):
        pass

    def predict_proba(self, votes):
        shifted = (votes + (votes >= 0)) % self.n_classes
        shifted[votes < 0] = -1
        return MajorityVote(self.n_classes).predict_proba(shifted)


@pytest.mark.parametrize("name", [*LABEL_MODELS, f"{__name__}:Contrary"])
def test_label_and_train_use_the_model(name):
    rows, pool = messages(90, seed=1), messages(150, labelled=0)
    labelled = boxwrench.label(rows.drop("label"), rules=RULES, label_model=name)
    model = boxwrench.train(pool, rules=RULES, label_model=name, encoder="none")
    for predicted in (labelled["weak_label"], boxwrench.predict(model, rows)["prediction"]):
        accuracy = predicted.eq_missing(rows["label"]).mean()
        assert accuracy > 0.6 if name in LABEL_MODELS else accuracy < 0.2


def test_a_study_gives_each_model_the_scores_that_it_gets_alone(data):
    def study(label_model):
        task = data / "wrench" / "youtube"
        return boxwrench.crossover(
            task, label_model=label_model, encoder="none", seeds=1, budgets=[40], recipe="paper"
        )

    together, alone = study(["majority", "snorkel-search", Contrary]), study("snorkel-search")
    assert together.variants["snorkel-search"].curves["cft"] == alone.curves["cft"]
    _, majority, searched, contrary, supervised = label_model_table(together)
    assert (searched[0], supervised[0]) == ("snorkel-search", "supervised only")
    assert float(majority[-2]) + float(contrary[-2]) == pytest.approx(1)
