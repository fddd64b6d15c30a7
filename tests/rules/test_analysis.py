import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import binomtest

from boxwrench import BoxwrenchError, Votes
from boxwrench.io.wrench import read_wrench
from boxwrench.metrics import wilson_interval
from boxwrench.rules.analysis import analyze_votes
from boxwrench.task import Rows, Split


def analysis_of(votes, labels, **options):
    """Votes are an array, or rows typed like "0.1" with a dot for abstain."""
    if isinstance(votes, list):
        votes = np.array([[-1 if cell == "." else int(cell) for cell in row] for row in votes])
    votes = votes if isinstance(votes, Votes) else Votes.from_dense(votes)
    ids = [str(row) for row in range(len(labels))]
    split = Split(Rows.from_texts(ids), np.array(labels), votes, ids)
    return analyze_votes(split, ["a", "b", "c"], **options)


def subjects(analysis, kind):
    return [advice.subjects for advice in analysis.advice if advice.kind == kind]


@pytest.mark.parametrize("name", ["youtube", "trec", "chemprot"])
def test_statistics_equal_snorkels(data, name):
    from snorkel.labeling import LFAnalysis

    task = read_wrench(data / "wrench" / name)
    rules = analyze_votes(task.test, task.classes).rules
    peer = LFAnalysis(task.test.votes.to_dense())
    summary = peer.lf_summary(task.test.labels)
    for ours, theirs in [
        *[(field, field.title()) for field in ("coverage", "overlaps", "conflicts")],
        *[("correct", "Correct"), ("incorrect", "Incorrect"), ("accuracy", "Emp. Acc.")],
    ]:
        np.testing.assert_allclose([getattr(r, ours) or 0 for r in rules], summary[theirs])
    with np.errstate(invalid="ignore"):
        ratios = peer.lf_conflicts() / peer.lf_coverages()
    np.testing.assert_allclose(np.array([r.conflict_ratio for r in rules], dtype=float), ratios)


@pytest.mark.parametrize(("right", "total"), [(0, 1), (5, 5), (3, 10), (870, 1000)])
def test_the_interval_is_wilsons(right, total):
    expected = binomtest(right, total).proportion_ci(method="wilson")
    assert wilson_interval(right, total) == pytest.approx(tuple(expected), abs=1e-6)


def test_a_case_worked_by_hand():
    analysis = analysis_of(["00", "01", ".1", "..", "0."], [0, 0, 0, 2, -1], rule=2)
    assert (analysis.rows, analysis.labelled, analysis.coverage) == (5, 4, 0.8)
    assert (analysis.precision, analysis.precision_with_ties, analysis.tied) == (0.5, 0.5, 0.2)
    assert analysis.accuracy == pytest.approx((1 + 0.5 + 0 + 1 / 3) / 4)
    first = analysis.classes[0]
    assert (first.rules, first.pool_coverage, first.precision, first.recall) == (2, 0.6, 1, 0.5)
    assert [example.id for example in analysis.detail.wrong] == ["1", "2"]
    assert [example.id for example in analysis.uncovered] == ["3"]


def test_coverage_and_precision_leave_out_the_default_class():
    votes = Votes.from_dense([[0]] + [[-1]] * 9).with_default(1)
    analysis = analysis_of(votes, [0] + [1] * 6 + [2] * 3)
    assert (analysis.coverage, analysis.precision, analysis.accuracy) == (0.1, 1, 0.7)
    assert (len(analysis.rules), analysis.default.accuracy) == (1, pytest.approx(6 / 9))
    assert subjects(analysis, "no_rule") == [["c"]]


def test_a_group_vote_is_right_if_it_holds_the_label_and_conflicts_if_no_class_is_shared():
    votes = Votes.from_entries([0, 0, 0, 1, 1, 1], [0, 0, 1] * 2, [0, 1, 1, 0, 1, 2], 2, "xy")
    group = analysis_of(votes, [1, 2]).rules[0]
    assert (group.fires, group.correct, group.incorrect, group.conflicts) == (2, 1, 1, 0.5)


@given(arrays(int, (6, 4), elements=st.integers(-1, 2)), arrays(int, 6, elements=st.integers(0, 2)))
def test_gain_is_what_removing_the_rule_loses(votes, labels):
    def right(matrix):
        counts = (matrix[:, :, None] == np.arange(3)).sum(axis=1)
        top = counts == counts.max(axis=1, keepdims=True)
        return (top[np.arange(6), labels] / top.sum(axis=1)).sum()

    expected = [right(votes) - right(np.delete(votes, rule, axis=1)) for rule in range(4)]
    gains = [rule.gain for rule in analysis_of(votes, labels).rules]
    assert gains == pytest.approx(expected, abs=1e-5)


def test_advice():
    analysis = analysis_of(["000.1."] * 6 + ["....10"] * 4, [0] * 10)
    assert subjects(analysis, "duplicate") == [["rule 0", "rule 1", "rule 2"]]
    assert subjects(analysis, "silent") == [["rule 3"]]
    assert subjects(analysis, "harmful") == [["rule 4"]]
    assert subjects(analysis, "no_rule") == [["c"]]
    assert subjects(analysis_of(["001"] * 9, [0] * 9), "inaccurate") == [["rule 2"]]


def test_no_labels_and_no_votes():
    analysis = analysis_of([".", "."], [-1, -1])
    assert (analysis.coverage, analysis.precision, analysis.rules[0].accuracy) == (0, None, None)
    assert subjects(analysis, "no_labels") == [[]]


def test_an_unclear_rule_name_lists_the_candidates():
    with pytest.raises(BoxwrenchError, match="could be 'rule 0', 'rule 1'"):
        analysis_of(["01"], [0], rule="rule")
