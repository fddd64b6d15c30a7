from itertools import combinations

import numpy as np
import pytest
from label_models.simulation import keyword_votes, parse, voter_votes

from boxwrench import BoxwrenchError, BoxwrenchWarning, Votes
from boxwrench.io.wrench import read_wrench
from boxwrench.label_models import (
    EBCC,
    IBCC,
    LABEL_MODELS,
    DawidSkene,
    FlyingSquid,
    MajorityVote,
    Snorkel,
    SnorkelSearch,
    WeightedVote,
    make_label_model,
)
from boxwrench.label_models.ebcc import _Mixture
from boxwrench.label_models.patterns import Patterns
from boxwrench.metrics import score

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")


@pytest.fixture(scope="module")
def tasks(data):
    return {name: read_wrench(data / "wrench" / name) for name in ("youtube", "trec", "chemprot")}


@pytest.mark.parametrize("name", LABEL_MODELS)
def test_accuracies_of_independent_voters_are_recovered(name):
    # The votes that only count assume that the winner is nearly certain, and so many voters.
    counting = name in ("majority", "auto", "weighted")
    accuracies = np.linspace(0.65, 0.9, 30 if counting else 6)
    votes, _ = voter_votes(3000, 2, accuracies, coverage=0.8)
    settings = {"n_starts": 1} if name == "ebcc" else {}
    model = make_label_model(name, 2, **settings).fit(votes)
    learned = [rule.accuracy for rule in model.rule_summary()]
    if name == "majority":  # its shares are not beliefs: a voter agrees with a random other one
        mean = accuracies.mean()
        accuracies = accuracies * mean + (1 - accuracies) * (1 - mean)
    np.testing.assert_allclose(learned, accuracies, atol=0.04)


@pytest.mark.parametrize("model", [DawidSkene(3), IBCC(3), Snorkel(3, n_steps=3000)], ids=repr)
def test_precisions_of_one_class_rules_are_recovered(model):
    precisions = np.linspace(0.6, 0.9, 12)
    votes, _ = keyword_votes(8000, 3, precisions, coverage=0.2)
    np.testing.assert_allclose(model.fit(votes).accuracies_, precisions, atol=0.04)


def test_majority_vote_gives_shares_and_a_balance_decides_only_ties():
    votes = parse("001", "12.", "...")
    np.testing.assert_allclose(
        MajorityVote(3).predict_proba(votes), [[2 / 3, 1 / 3, 0], [0, 0.5, 0.5], [1 / 3] * 3]
    )
    np.testing.assert_allclose(
        MajorityVote(3, class_balance=[0.2, 0.6, 0.2]).predict_proba(votes),
        [[2 / 3, 1 / 3, 0], [0, 0.75, 0.25], [0.2, 0.6, 0.2]],
    )


def test_wrenchs_weighted_vote_uses_a_prior_with_one_added_to_each_class():
    votes = parse("011", "...", "0..")
    model = WeightedVote(2, weigh="classes").fit(votes, [-1, 0, 0])
    np.testing.assert_allclose(model.prior_, [3 / 4, 1 / 4])
    np.testing.assert_allclose(model.predict_proba(votes), [[0.6, 0.4], [0.5, 0.5], [1, 0]])


def test_one_round_of_dawid_skene_worked_on_paper():
    # The start is (1, 0), (½, ½), (0, 1), (½, ½). Rule 0 fires on ¾ of class 0 and ¼ of class 1,
    # and rule 1 the other way round. So "0." has odds (¾ × ¾) : (¼ × ¼).
    votes = parse("0.", "01", ".1", "..")
    model = DawidSkene(2, max_rounds=1, smoothing=1e-12).fit(votes)
    np.testing.assert_allclose(model.predict_proba(votes)[:, 0], [0.9, 0.5, 0.1, 0.5])
    assert not model.converged_


@pytest.mark.parametrize(("name", "published"), [("youtube", 0.832), ("trec", 0.500)])
def test_dawid_skene_scores_as_wrenchs_does(tasks, name, published):
    task = tasks[name]
    model = DawidSkene(len(task.classes)).fit(task.train.votes)
    accuracy = score("accuracy", task.test.labels, model.predict_proba(task.test.votes))
    assert accuracy == pytest.approx(published, abs=0.015)


def assert_matches_snorkel(votes, n_classes, balance=None, rate=0.01, l2=0.0):
    peer = pytest.importorskip("snorkel.labeling.model").LabelModel(n_classes, verbose=False)
    peer.fit(votes, class_balance=balance, lr=rate, l2=l2, seed=7, progress_bar=False)
    ours = Snorkel(n_classes, class_balance=balance, learning_rate=rate, l2=l2, seed=7).fit(votes)
    np.testing.assert_allclose(ours.predict_proba(votes), peer.predict_proba(votes), atol=1e-4)


@pytest.mark.parametrize("name", ["youtube", "trec", "chemprot"])
def test_snorkel_matches_the_snorkel_package(tasks, name):
    assert_matches_snorkel(tasks[name].train.votes.to_dense(), len(tasks[name].classes))


def test_snorkel_matches_with_rules_of_several_classes_a_balance_and_a_penalty():
    votes, _ = voter_votes(500, 3, [0.5, 0.6, 0.7, 0.8, 0.9], coverage=0.6, prior=[0.5, 0.25, 0.25])
    votes[:, 1][votes[:, 1] == 2] = -1
    votes[:, 3][votes[:, 3] != 1] = -1
    assert_matches_snorkel(votes, 3, [0.5, 0.25, 0.25], rate=0.05, l2=0.1)


def test_snorkel_matches_when_overlaps_outnumber_votes():
    votes, _ = voter_votes(20, 12, [0.3] * 60, coverage=0.5)
    assert_matches_snorkel(votes, 12, np.arange(10, 22) / 186)


def test_a_diverging_descent_is_explained():
    votes, _ = voter_votes(100, 2, [0.8] * 5, coverage=1)
    with pytest.raises(BoxwrenchError, match="diverged at learning_rate=50"):
        Snorkel(2, learning_rate=50).fit(votes)


def test_the_search_keeps_settings_that_beat_the_default_on_its_labels(tasks):
    valid = tasks["trec"].valid
    searched = SnorkelSearch(6).fit(valid.votes, valid.labels)
    settings = {name: getattr(searched, f"{name}_") for name in ("learning_rate", "l2", "n_steps")}
    found, repeated, default = (
        model.fit(valid.votes, valid.labels).predict_proba(valid.votes)
        for model in (SnorkelSearch(6), Snorkel(6, **settings), Snorkel(6))
    )
    np.testing.assert_allclose(found, repeated)
    assert score("accuracy", valid.labels, found) > score("accuracy", valid.labels, default)


def one_against_the_rest(signs, prior):
    """FlyingSquid's P(y = +1) for votes of +1, −1 and 0, written densely from its definition."""
    moments, n_rules = signs.T @ signs / len(signs), signs.shape[1]
    joint = np.tile(np.array([prior, 1 - prior]) ** (1 - n_rules), (len(signs), 1))
    for j in range(n_rules):
        triplets = [
            np.sqrt(abs(moments[j, r] * moments[j, s] / moments[r, s])) if moments[r, s] else 0
            for r, s in combinations(set(range(n_rules)) - {j}, 2)
        ]
        up, down = (signs[:, j] == 1).mean(), (signs[:, j] == -1).mean()
        both = up + down
        x = (np.mean(triplets) + up - down + 2 * prior * both) / 4
        table = [
            [prior * (1 - both), (1 - prior) * (1 - both)],
            [x, up - x],
            [prior * both - x, down - prior * both + x],
        ]
        joint *= np.abs(table)[signs[:, j]]
    return joint[:, 0] / joint.sum(axis=1)


def test_flyingsquid_says_when_rules_overlap_too_little_to_learn_from():
    with pytest.warns(BoxwrenchWarning, match="no three rules all overlap"):
        FlyingSquid(2).fit(parse("00.", ".01", "..1"))


def test_flyingsquid_matches_its_dense_definition():
    keywords, gold = keyword_votes(300, 4, [0.7, 0.8, 0.9, 0.6], coverage=0.1)
    voters, _ = voter_votes(300, 4, [0.6, 0.8], coverage=0.5, gold=gold)
    votes, prior = np.hstack([keywords, np.where(voters == 3, -1, voters)]), [0.4, 0.3, 0.2, 0.1]
    each = [one_against_the_rest((votes >= 0) * (2 * (votes == k) - 1), prior[k]) for k in range(4)]
    ours = FlyingSquid(4, class_balance=prior).fit(votes).predict_proba(votes)
    np.testing.assert_allclose(ours, (each / np.sum(each, axis=0)).T, atol=1e-9)


@pytest.mark.parametrize("prior", [None, np.array([0.5, 0.3, 0.2])])
def test_ebccs_sparse_rounds_raise_its_bound_and_equal_the_dense_ones(prior):
    votes, _ = keyword_votes(200, 3, np.linspace(0.6, 0.9, 7), coverage=0.15)
    patterns = Patterns.of(Votes.from_dense(votes))
    candidates = np.random.default_rng(0).random((len(patterns.y), 3)) < 0.2
    candidates[:, 0] = True
    mixture = _Mixture(patterns, candidates, prior)
    start = mixture.start(seed=0, n_subtypes=2)
    fits = [mixture.fit(start, rounds, tolerance=0) for rounds in range(1, 8)]
    assert (np.diff([fit.bound for fit in fits]) > 0).all()

    weights, bias = mixture.full_tables(start)
    dense = (
        np.exp(mixture.columns.matrix @ weights + bias).reshape(-1, 3, 2) * candidates[..., None]
    )
    dense /= dense.sum(axis=(1, 2), keepdims=True)
    np.testing.assert_allclose(fits[0].posterior, dense[candidates])


def test_ebcc_recovers_voters_that_err_together_where_ibcc_cannot():
    hard = np.random.default_rng(5).random((3000, 1)) < 0.3  # a subtype that misleads four voters
    accuracies = np.where(np.arange(9) < 4, np.where(hard, 0.3, 0.9), 0.8)
    votes, gold = voter_votes(3000, 2, accuracies, coverage=1)
    independent, mixed = IBCC(2).fit(votes), EBCC(2).fit(votes)
    np.testing.assert_allclose(mixed.accuracies_, accuracies.mean(axis=0), atol=0.03)
    assert (mixed.predict(votes) == gold).mean() > (
        independent.predict(votes) == gold
    ).mean() + 0.02


@pytest.mark.parametrize(
    "model",
    [
        DawidSkene(2, smoothing=0),
        IBCC(2, max_rounds=0),
        EBCC(2, n_subtypes=1.5),
        Snorkel(2, l2=-1),
        Snorkel(2, seed=None),
        WeightedVote(2, weigh="rows"),
        MajorityVote(1),
    ],
    ids=repr,
)
def test_a_bad_setting_is_named(model):
    with pytest.raises(BoxwrenchError, match=r"^\w+ must be"):
        model.fit(parse("000"))
