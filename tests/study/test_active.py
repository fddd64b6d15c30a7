from dataclasses import replace

import numpy as np
import pytest
from shop import RULES, messages

import boxwrench
from boxwrench.end_models.base import EndModelSettings
from boxwrench.fitting import Labels, Workspace
from boxwrench.study.active import label_actively
from boxwrench.task import Role

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")


@pytest.fixture(scope="module")
def task():
    return boxwrench.load_task(messages(240), rules=RULES)


def test_an_active_run_spends_its_budget_and_reads_no_other_label(task):
    workspace = Workspace.of(task, EndModelSettings(encoder="none"))
    answers, nothing = Labels.of(task, workspace.pool), Labels.of(task, [])
    small, large = label_actively(workspace, answers, nothing, [10, 40], 1)
    assert (len(small.labels), len(set(large.labels.rows)), len(large.labels.random)) == (10, 40, 8)
    is_spent = np.isin(answers.rows, large.labels.rows)
    wrong = replace(answers, values=np.where(is_spent, answers.values, (answers.values + 1) % 3))
    _, again = label_actively(workspace, wrong, nothing, [10, 40], 1)
    test = task.rows_with(Role.TEST)
    assert np.array_equal(again.predict_proba(test), large.predict_proba(test))


def test_a_study_says_what_rules_add_to_chosen_labels(task, tmp_path):
    options = {"encoder": "none", "budgets": [6], "seeds": 1, "active": True}
    results = boxwrench.crossover(task, out=tmp_path, **options)
    [ours], [theirs] = (results.curves[name] for name in ("auto_active", "semi_supervised_active"))
    assert results.active_worth.points[0].gain == pytest.approx(ours.mean - theirs.mean)
    assert "Where labels are chosen as in a project, at 6" in str(results)
    assert (tmp_path / "active.png").exists()
    with pytest.raises(boxwrench.BoxwrenchError, match="--active needs the auto recipe"):
        boxwrench.crossover(task, recipe="paper", **options)
