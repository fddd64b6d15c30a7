"""A researcher's own end model, recipe and label model, through the public functions."""

import itertools
import json
import sys
import threading
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from toy_task import toy_files, write_files

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.end_models.base import EndModelSettings
from boxwrench.fitting.paper import Supervised
from boxwrench.label_models import LABEL_MODELS, LabelModel, MajorityVote, make_label_model
from boxwrench.own_code import by_name, split_settings
from boxwrench.plugins import Labels, Workspace, check_end_model, check_label_model, check_recipe
from boxwrench.task import Role

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

SMALL = {"encoder": "none", "budgets": [6, 24], "seeds": 1}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return boxwrench.load_task(write_files(tmp_path_factory.mktemp("toy"), toy_files()))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("mine", None)


def scores(results, curve):
    return [point.scores for point in results.curves[curve]]


class LikeCft:
    def fit(self, workspace, labels, seed):
        return workspace.train(workspace.pool, workspace.soft_labels(labels, seed), labels, seed)


class OnTexts:
    def fit(self, workspace, labels, seed):
        model = make_pipeline(TfidfVectorizer(), LogisticRegression())
        return model.fit(workspace.texts(labels.rows), labels.values)


class OnRows:
    def fit(self, workspace, labels, seed):
        model = OnTexts().fit(workspace, labels, seed)
        return lambda rows: model.predict(workspace.texts(rows))


class Neighbours:
    """A row without votes gets the votes of the nearest row that had some."""

    def __init__(self, n_classes):
        self.vote = MajorityVote(n_classes)

    def fit(self, votes, X):
        covered = (votes >= 0).any(axis=1)
        self.votes = votes[covered]
        self.nearest = KNeighborsClassifier(1).fit(X[covered], np.zeros(covered.sum()))

    def predict_proba(self, votes, features):
        borrowed = self.votes[self.nearest.kneighbors(features, return_distance=False)[:, 0]]
        return self.vote.predict_proba(np.where((votes >= 0).any(1)[:, None], votes, borrowed))


class TestEndModels:
    def test_it_scores_as_scikit_learn_does_alone(self, task):
        options = SMALL | {"budgets": "all"}
        results = boxwrench.crossover(task, end_model=LogisticRegression(C=9), **options)
        features = Workspace.of(task, EndModelSettings(encoder="none")).features
        alone = LogisticRegression(C=9).fit(features(task.rows_with(Role.VALID)), task.valid.labels)
        expected = alone.score(features(task.rows_with(Role.TEST)), task.test.labels)
        assert results.curves["supervised"][0].mean == pytest.approx(expected)
        assert results.settings.end_model.name == "LogisticRegression(C=9)"

    def test_the_features_are_the_linear_models(self, task):
        workspace = Workspace.of(task, EndModelSettings(encoder="none"))
        matrix, ours = workspace.features([3, 1]), workspace.encoded.take(np.array([3, 1]))
        weights = np.random.default_rng(0).random((ours.width, 2))
        np.testing.assert_allclose(matrix @ weights, ours.times(weights), rtol=1e-5)

    def test_soft_labels_are_weighted_rows_or_else_hard_labels(self, task):
        seen = {}

        class Weighted(MultinomialNB):
            def fit(self, X, y, sample_weight=None):
                seen["weighted"] = sorted(zip(y, sample_weight, strict=True))
                return super().fit(X, y)

        class Hard(MultinomialNB):
            def fit(self, X, y):
                seen["hard"] = y.tolist()
                return super().fit(X, y)

        soft = [[0.25, 0, 0.75], [1, 0, 0], [0, 0, 0]]
        for model in (Weighted, Hard):
            workspace = Workspace.of(task, EndModelSettings(encoder="none"), end_model=model)
            answers = workspace.train([0, 1, 2], soft, Labels.of(task, []), 0)([0, 1])
            assert answers.argmax(axis=1)[1] == 0 and not answers[:, 1].any() and answers[0, 2]
        assert seen == {"weighted": [(0, 0.25), (0, 1), (1, 0.75)], "hard": [1, 0]}

    def test_settings_come_in_brackets_as_options_or_in_an_object(self, task):
        name = "sklearn.neighbors:KNeighborsClassifier"
        ways = [
            {"end_model": f"{name}(n_neighbors=1)"},
            {"end_model": name, "end_model_options": {"n_neighbors": 1}},
            {"end_model": KNeighborsClassifier(1)},
            {"end_model": name},
        ]
        *alike, default = (scores(boxwrench.crossover(task, **w, **SMALL), "cft") for w in ways)
        assert alike[0] == alike[1] == alike[2] != default

    def test_a_budget_of_one_class_is_no_error(self, task):
        results = boxwrench.crossover(task, end_model=LinearSVC, **SMALL | {"budgets": [1]})
        assert results.curves["supervised"][0].mean in np.bincount(task.test.labels) / 120

    def test_one_that_takes_no_sparse_input_gets_the_embedding(self):
        with pytest.warns(BoxwrenchWarning, match="gets the embedding without n-grams"):
            results = boxwrench.crossover("example", end_model=GaussianNB, budgets=[30], seeds=1)
        assert results.curves["weak"][0].mean > 0.4

    def test_it_trains_and_predicts_but_is_never_saved(self, task, cli, tmp_path):
        model = boxwrench.train(task, end_model=LinearSVC(), encoder="none")
        truth = [task.classes[label] for label in task.test.labels]
        assert model.score(task.test.rows.texts, truth) > 0.6
        with pytest.raises(BoxwrenchError, match=r"LinearSVC\(\) cannot be saved.*pickle"):
            model.save(tmp_path / "model")
        done = cli(
            "train", "example", "--end-model", "sklearn.svm:SVC", "--out", tmp_path / "model"
        )
        assert "cannot be saved" in done.err and "Training" not in done.err
        assert not list(tmp_path.iterdir())

    def test_a_saved_model_cannot_name_code_to_import(self, task, folder):
        boxwrench.train(task, encoder="none", out="model")
        card = json.loads((folder / "model/model.json").read_text())
        card["end_model"]["name"] = "mine:Model"
        (folder / "model/model.json").write_text(json.dumps(card))
        (folder / "mine.py").write_text("class Model: pass")
        with pytest.raises(BoxwrenchError, match="no end model 'mine:Model'"):
            boxwrench.load_model("model")
        assert "mine" not in sys.modules


class TestRecipes:
    def test_each_way_to_answer_gets_its_curve(self, task, tmp_path):
        recipes = ["auto", LikeCft, OnTexts(), OnRows, Supervised]
        results = boxwrench.crossover(task, recipe=recipes, out=tmp_path, **SMALL)
        assert scores(results, "LikeCft") == scores(results, "cft") != scores(results, "auto")
        assert scores(results, "Supervised") == scores(results, "supervised")
        assert scores(results, "OnTexts") == scores(results, "OnRows")
        assert results.curves["OnRows"][1].mean > results.references["largest_class"].score
        assert "OnRows" in (tmp_path / "report.html").read_text()
        assert "OnRows" in (tmp_path / "curves.svg").read_text()
        assert boxwrench.load_results(tmp_path).curves == results.curves

    def test_it_gets_its_budget_alone_and_cannot_disturb_other_runs(self, task):
        sizes = []

        class Careless:
            def fit(self, workspace, labels, seed):
                assert not vars(self)
                self.fitted = True
                sizes.append(len(labels.values))
                for array in (workspace.pool, labels.values, workspace.features([0]).data):
                    array[:] = 0
                return np.zeros_like

        options = SMALL | {"seeds": 2}
        results = boxwrench.crossover(task, recipe=Careless(), **options)
        assert sizes == [6, 24, 6, 24]
        assert scores(results, "cft") == scores(boxwrench.crossover(task, **options), "cft")

    def test_train_saves_only_what_needs_no_pickle(self, task, tmp_path):
        boxwrench.train(task, recipe=LikeCft, encoder="none", out=tmp_path / "model")
        ours, texts = boxwrench.train(task, recipe="paper", encoder="none"), task.test.rows.texts
        loaded = boxwrench.load_model(tmp_path / "model")
        np.testing.assert_allclose(loaded.predict_proba(texts), ours.predict_proba(texts))
        with pytest.raises(BoxwrenchError, match="OnTexts cannot be saved without pickle"):
            boxwrench.train(task, recipe=OnTexts, encoder="none", out=tmp_path / "other")

    @pytest.mark.parametrize(
        ("fit", "message"),
        [
            (lambda w: None, "returned None"),
            (lambda w: lambda rows: np.full(len(rows), 3), "a class from 0 to 2"),
            (lambda w: lambda rows: ["billing"] * len(rows), "a class from 0 to 2"),
            (lambda w: lambda rows: np.ones((len(rows), 2)), r"of shape \(120, 3\)"),
            (lambda w: lambda rows: np.full((len(rows), 3), np.nan), "probabilities"),
            (lambda w: w.texts(w.pool > 3), r"as in workspace.pool\[mask\]"),
            (lambda w: w.embeddings(w.pool), "no embeddings with --encoder none"),
        ],
    )
    def test_a_slip_is_explained(self, task, fit, message):
        recipe = type("Mine", (), {"fit": lambda self, workspace, labels, seed: fit(workspace)})
        with pytest.raises(BoxwrenchError, match=f"Mine.*{message}"):
            boxwrench.crossover(task, recipe=recipe, **SMALL)

    def test_it_cannot_take_the_name_of_one_of_our_curves(self, task):
        with pytest.raises(BoxwrenchError, match="Another curve is called 'cft'"):
            boxwrench.crossover(task, recipe={"cft": OnRows}, **SMALL)


class TestLabelModels:
    def test_it_reads_features_and_answers_for_uncovered_rows(self, task):
        results = boxwrench.crossover(task, label_model=[Neighbours, "majority"], **SMALL)
        alone = results.variants["majority"].label_model.score
        assert results.references["label_model"].score > alone + 0.03
        workspace = Workspace.of(task, EndModelSettings(encoder="none"), Neighbours)
        assert not workspace.pool_votes.covered.all()
        assert workspace.soft_labels(Labels.of(task, []), 0).any(axis=1).all()

    def test_labels_and_texts_are_of_the_same_rows(self, task):
        truth = dict(zip(task.valid.rows.texts, task.valid.labels, strict=True))
        counts = []

        class Reads(Neighbours):
            def fit(self, votes, texts, y):
                assert all(truth[text] == c for text, c in zip(texts, y, strict=True) if c >= 0)
                counts.append((y >= 0).sum())

            def predict_proba(self, votes):
                return self.vote.predict_proba(votes)

        boxwrench.crossover(task, label_model=Reads, recipe="paper", **SMALL)
        assert counts == [6, 24]

    @pytest.mark.parametrize(("silent", "label"), [([0.2, 0.8], "b"), ([0.5, 0.5], None)])
    def test_an_answer_on_an_uncovered_row_counts_unless_it_is_uniform(self, silent, label):
        class Mine(LabelModel):
            def _fit(self, votes, y):
                pass

            def _predict_proba(self, votes):
                return np.where(
                    votes.covered[:, None], MajorityVote(2).predict_proba(votes), silent
                )

        rules = [{"label": "a", "words": "ant"}, {"label": "b", "words": "bee"}]
        texts = ["an ant", "a bee", "zzz"]
        found = boxwrench.label(pl.DataFrame({"text": texts}), rules=rules, label_model=Mine)
        assert found["weak_label"].to_list() == ["a", "b", label] and not found["tied"].count()
        model = boxwrench.WeakClassifier(rules, label_model=Mine, recipe="paper", encoder="none")
        assert (model.fit(texts).predict_proba(["zzz"])[0, 1] > 0.53) == bool(label)

    def test_what_it_cannot_be_given_is_refused(self):
        guess = type("Mine", (Neighbours,), {"fit": lambda self, votes, vectors: None})
        with pytest.raises(BoxwrenchError, match=r"asks for 'vectors'.*'labels', 'features'"):
            make_label_model(guess, 2)
        with pytest.raises(BoxwrenchError, match=r"asks for features.*only in a study"):
            make_label_model(Neighbours, 2).fit([[0, 1]])


MINE = """
import numpy as np

def favourite():
    return {answer}

class Mine:  # serves as any of the three
    def fit(self, first, y, seed=0):
        return lambda rows: self.predict(rows)

    def predict(self, rows):
        return np.full(np.shape(rows)[0], favourite())

    def predict_proba(self, rows):
        return np.eye(3)[self.predict(rows)]
"""


@pytest.mark.parametrize("option", ["label_model", "end_model", "recipe"])
class TestAllThree:
    def test_runs_are_never_stale(self, task, folder, option):
        for answer in ("0", "1 + 1"):
            (folder / "mine.py").write_text(MINE.format(answer=answer))
            sys.modules.pop("mine", None)
            options = SMALL | {option: "mine:Mine", "budgets": [24]}
            results = boxwrench.crossover(task, out="study", **options)
            curve = "mine:Mine" if option == "recipe" else "weak"
            assert results.curves[curve][0].mean == np.mean(task.test.labels == eval(answer))

    def test_an_error_names_it_and_shows_its_own_frames(self, folder, cli, option):
        (folder / "mine.py").write_text(MINE.format(answer="{}['lost']"))
        flag = f"--{option.replace('_', '-')}"
        small = ["--encoder", "none", "--seeds", 1, "--budgets", "all"]
        done = cli("crossover", "example", flag, "mine:Mine", *small)
        error = done.err.partition("Error: ")[2]
        assert done.status == 2 and "Mine" in error.splitlines()[0] and "KeyError: 'lost'" in error
        assert 'mine.py", line 5, in favourite' in error and "boxwrench/" not in error


@pytest.mark.parametrize("text", ["a(1)", "a(b=c)", "a(b=open('x'))", "a(b=1", "a(b=1)(c=2)"])
def test_settings_are_data(text):
    with pytest.raises(BoxwrenchError, match="Cannot read the settings"):
        split_settings(text)


def test_commas_inside_settings_do_not_part_names():
    names = ["auto", "m:A(b=(1, 2), c='),')", "snorkel(n_steps=7)"]
    assert list(by_name(", ".join(names), "model")) == names
    assert split_settings(names[1]) == ("m:A", {"b": (1, 2), "c": "),"})
    assert make_label_model(names[2], 2).n_steps == 7


@pytest.mark.parametrize(
    ("check", "choice"),
    [(check_label_model, name) for name in [*LABEL_MODELS, Neighbours]]
    + [(check_end_model, each) for each in ("linear", SGDClassifier, KNeighborsClassifier(1))]
    + [(check_recipe, each) for each in ("paper", "auto", OnTexts)],
)
def test_sound_methods_pass_the_check(check, choice):
    check(choice, encoder="none")


class Changeable:
    calls = itertools.count(6)

    def fit(self, workspace, labels, seed):
        return LikeCft().fit(workspace, labels.take(range(next(self.calls))), seed)


class Hoarding:
    largest: ClassVar = []

    def fit(self, workspace, labels, seed):
        self.largest.append(labels)
        return OnTexts().fit(workspace, max(self.largest, key=len), seed)


def altering(change):
    def fit(self, workspace, labels, seed):
        model = LikeCft().fit(workspace, labels, seed)
        return lambda rows: change(model, rows)

    return type("Altering", (), {"fit": fit})


@pytest.mark.parametrize(
    ("recipe", "fault"),
    [
        (Changeable, "same labels and seed"),
        (Hoarding, "keep nothing between fits"),
        (altering(lambda model, rows: model(np.sort(rows))), "order of the rows"),
        (altering(lambda model, rows: model(rows) / model(rows).sum(0)), "the other rows"),
        (altering(lambda model, rows: np.roll(model(rows), 1, axis=1)), "commonest class"),
        (type("Open", (OnTexts,), {"lock": threading.Lock()}), "another process"),
    ],
)
def test_the_check_finds_each_fault(recipe, fault):
    with pytest.raises(BoxwrenchError, match=fault):
        check_recipe(recipe, encoder="none")
