"""The auto recipe, on points whose classes are known by construction."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from toy_task import toy_files, write_files

import boxwrench
from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.features import Features
from boxwrench.end_models.linear import LinearLearner
from boxwrench.end_models.ngrams import FactoredMatrix
from boxwrench.end_models.selection import class_balance_given_votes
from boxwrench.fitting import Labels, Origin, Workspace, encoded
from boxwrench.fitting.auto import Auto, BaseLogits, stacking_weights
from boxwrench.fitting.graph import NEIGHBOURS, Graph, nearest_neighbours
from boxwrench.fitting.partial import chosen_if_partial
from boxwrench.kinds import kind_named
from boxwrench.task import Rows
from boxwrench.votes import Votes

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")

CLASSES = 4
POOL, CLEAN, TEST = slice(0, 600), slice(600, 680), slice(680, None)
LEARNER = LinearLearner(EndModelSettings(), CLASSES)


def features(points):
    def empty(*shape):
        return sparse.csr_array(shape, dtype=np.float32)

    unit = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    characters = FactoredMatrix(empty(len(unit), 1), empty(1, 1))
    return Features(unit, empty(len(unit), 1), characters, np.zeros(len(unit), dtype=bool))


class Clouds:
    """One noisy cloud for each class: a single row says little of where its centre is."""

    def __init__(self):
        random = np.random.default_rng(0)
        self.centres = 3.2 * np.eye(CLASSES, 40)
        self.labels = np.arange(1_200) % CLASSES
        self.rows = features(self.centres[self.labels] + random.normal(size=(1_200, 40)))
        self.silence = np.full(1_200, -1)

    def take(self, part):
        return self.rows.take(np.arange(1_200)[part])

    def workspace(self, votes=None, names=None, pool=600):
        every = np.arange(1_200)
        rows = encoded.EncodedRows(
            self.rows, every, every, every, every[:pool], None, names, CLASSES
        )
        cast = Votes.from_dense((self.silence if votes is None else votes)[:, None])
        parts = (LEARNER.settings, LEARNER, None, rows, Rows.from_texts([""] * 1_200), cast)
        return Workspace(kind_named("classification"), tuple("abcd"), *parts)

    def auto(self, n_clean, votes=None, origin=Origin.RANDOM, **options):
        rows = np.arange(600, 600 + n_clean)
        labels = Labels.of_classes(rows, self.labels[rows], origin)
        return Auto().fit(self.workspace(votes, **options), labels, 0).classifier

    def accuracy(self, classifier):
        return (classifier.logits(self.take(TEST)).argmax(axis=1) == self.labels[TEST]).mean()


@pytest.fixture(scope="module")
def clouds():
    return Clouds()


def test_unlabelled_rows_improve_on_a_few_labels(clouds):
    few = slice(600, 608)
    alone = LogisticRegression().fit(clouds.take(few).dense, clouds.labels[few])
    supervised = alone.score(clouds.take(TEST).dense, clouds.labels[TEST])
    assert clouds.accuracy(clouds.auto(8)) > supervised + 0.08


def test_a_few_right_votes_are_enough_without_labels(clouds):
    votes = np.where(np.arange(1_200) < 40, clouds.labels, -1)
    assert clouds.accuracy(clouds.auto(0, votes)) > 0.9


def test_clean_labels_overrule_rules_that_are_always_wrong(clouds):
    wrong = np.where(np.arange(1_200) % 3 == 0, (clouds.labels + 1) % CLASSES, -1)
    assert clouds.accuracy(clouds.auto(0, wrong)) < 0.1
    assert clouds.accuracy(clouds.auto(80, wrong)) > 0.8


def test_a_name_teaches_a_class_that_has_no_label(clouds):
    without, named = (clouds.auto(3, names=names) for names in (None, features(clouds.centres)))
    assert clouds.accuracy(without) <= 0.75
    assert clouds.accuracy(named) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_labels_of_only_some_classes_are_known_from_a_random_sample(clouds, seed):
    workspace = clouds.workspace(names=features(clouds.centres))
    rows = np.random.default_rng(seed).permutation(np.arange(600, 680))
    some, few = rows[clouds.labels[rows] < 2][:30], rows[:3]
    partial, random = (Labels.of_classes(part, clouds.labels[part]) for part in (some, few))
    assert chosen_if_partial(workspace, random, None) is random
    assert not len(chosen_if_partial(workspace, partial, None).random)
    assert clouds.accuracy(Auto().fit(workspace, partial, 0).classifier) > 0.8


def test_names_alone_are_enough(clouds):
    assert clouds.accuracy(clouds.auto(0, names=features(clouds.centres))) > 0.9


@pytest.mark.parametrize("origin", list(Origin))
def test_only_random_labels_set_the_temperature(clouds, origin):
    # With no graph, the first classifier is the answer, and its temperature is the labels' alone.
    fitted = clouds.auto(80, clouds.labels, origin, pool=NEIGHBOURS)
    assert (fitted.inverse_temperature == pytest.approx(1, abs=0.03)) == (origin != Origin.RANDOM)


def test_chosen_labels_set_no_prior(clouds):
    rows = np.array([*range(600, 760, CLASSES), 601, 602, 603])
    biases = {
        origin: Auto()
        .fit(clouds.workspace(), Labels.of_classes(rows, clouds.labels[rows], origin), 0)
        .classifier.bias
        for origin in (Origin.RANDOM, Origin.CHOSEN)
    }
    assert np.ptp(biases[Origin.RANDOM]) > 1
    assert np.ptp(biases[Origin.CHOSEN]) < 0.15


def test_beside_chosen_labels_the_prior_follows_the_pool(clouds):
    space, rows = clouds.workspace(), np.arange(600, 680)
    pool = np.flatnonzero((clouds.labels[:600] == 2) | (np.arange(600) < 100))
    space = replace(space, encoded=replace(space.encoded, pool=pool))
    labels = Labels.of_classes(rows, clouds.labels[rows], Origin.CHOSEN)
    bias = Auto().fit(space, labels, 0).classifier.bias
    assert bias[2] > np.delete(bias, 2).max() + 0.3


def test_confidence_is_near_accuracy(clouds):
    classifier = clouds.auto(80)
    confidence = classifier.predict_proba(clouds.take(TEST)).max(axis=1).mean()
    assert confidence == pytest.approx(clouds.accuracy(classifier), abs=0.05)


@pytest.mark.parametrize("size", [0, 1, NEIGHBOURS, NEIGHBOURS + 1])
def test_a_tiny_pool_still_gives_a_classifier(clouds, size):
    assert clouds.accuracy(clouds.auto(80, pool=size)) > 0.85


def test_a_large_pool_is_sampled_with_its_own_votes(clouds, monkeypatch):
    monkeypatch.setattr(encoded, "_FEWEST_ROWS", 100)
    monkeypatch.setattr(encoded, "_MOST_ROWS", 200)
    assert len(clouds.workspace().encoded.pool_sample.inputs) == 200
    assert clouds.accuracy(clouds.auto(0, clouds.labels)) > 0.9


def test_neighbours_are_scikit_learns(clouds):
    pool, other = clouds.take(POOL), clouds.take(CLEAN)
    search = NearestNeighbors(n_neighbors=NEIGHBOURS, metric="cosine").fit(pool.dense)
    graph = Graph.of(pool)
    # Points are rounded, so near ties may fall either way.
    found = graph.links(other).indices.reshape(-1, NEIGHBOURS)
    distances = 1 - np.take_along_axis(other.dense @ pool.dense.T, found, axis=1)
    np.testing.assert_allclose(np.sort(distances), search.kneighbors(other.dense)[0], atol=1e-3)
    within = search.kneighbors_graph()
    differing = (graph.edges.toarray() > 0) != ((within + within.T).toarray() > 0)
    assert differing.sum() < 0.01 * graph.edges.nnz


@pytest.mark.parametrize("width", [NEIGHBOURS, 207, 208, 5_003])
def test_the_search_finds_what_sorting_does(width):
    pool = np.random.default_rng(0).random((width, 30), dtype=np.float32)
    found = nearest_neighbours(np.eye(30, dtype=np.float32), pool).data.reshape(30, -1)
    np.testing.assert_array_equal(np.sort(found), np.sort(pool.T)[:, -NEIGHBOURS:] ** 3)


def test_propagation_approaches_the_closed_form(clouds):
    graph = Graph.of(clouds.take(POOL))
    seeds = np.eye(600, CLASSES)
    exact = 0.15 * np.linalg.solve(np.eye(600) - 0.85 * graph.edges.toarray(), seeds)
    np.testing.assert_allclose(graph.propagate(seeds), exact, atol=5e-3)


def test_stacking_recovers_the_weights_that_labels_were_drawn_with():
    random = np.random.default_rng(0)
    logits, weights = random.normal(size=(5, 2_900, CLASSES)), np.array([2, 0, 0.5, 1, 0])
    labels = (np.tensordot(weights, logits, 1) + random.gumbel(size=(2_900, CLASSES))).argmax(1)
    found = stacking_weights(BaseLogits(*logits), np.eye(CLASSES)[labels])
    np.testing.assert_allclose(found, weights, atol=0.15)


def test_the_balance_follows_the_votes_until_labels_contradict_them():
    votes = np.array([900.0, 50, 50])
    assert class_balance_given_votes(np.zeros(3), votes)[0] > 0.7
    even = class_balance_given_votes(np.full(3, 30.0), votes)
    np.testing.assert_allclose(even, 1 / 3, atol=0.03)


@pytest.mark.parametrize("text", ["", "same text"])
def test_a_pool_of_equal_texts_gives_probabilities(text):
    texts, labels = [text] * 30 + ["red one", "blue one"], [None] * 30 + ["red", "blue"]
    model = boxwrench.WeakClassifier(encoder="none").fit(texts, labels)
    assert np.isfinite(model.predict_proba([text, "red"])).all()
    assert model.predict(["red one", "blue one"]).tolist() == ["red", "blue"]


def test_semi_supervised_ignores_the_rules_and_the_gains_add_up(tmp_path):
    def study(name, files):
        task = write_files(tmp_path / name, files)
        return boxwrench.crossover(task, encoder="none", budgets=[6, 24], seeds=2, recipe="auto")

    files = toy_files()
    first = study("first", files)
    for row in files["train.json"].values():
        row["weak_labels"] = [vote if vote < 0 else (vote + 1) % 3 for vote in row["weak_labels"]]
    second = study("second", files)
    assert second.curves["semi_supervised"] == first.curves["semi_supervised"]
    assert second.curves["auto"][0].mean < first.curves["auto"][0].mean
    auto, supervised = (first.curves[name][0].mean for name in ("auto", "supervised"))
    parts = first.auto.crossover_semi_supervised.leads[0].mean + first.auto.text_gains[0].mean
    assert parts == pytest.approx(auto - supervised, abs=1e-4)


def test_an_unknown_recipe_is_refused(cli, tmp_path):
    done = cli("crossover", "example", "--out", tmp_path, "--recipe", "atuo")
    assert done.status == 2
    assert "Did you mean 'auto'" in done.err
