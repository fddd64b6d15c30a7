import pytest

from boxwrench.benchmark.catalog import own_rules, read_catalog_task
from boxwrench.rules import load_rules

TASKS = ["banking77", "chemprot-improved", "massive18", "massive60"]


@pytest.mark.parametrize("name", TASKS)
def test_the_rules_load_and_declare_their_development_rows(name):
    rules = load_rules(own_rules(name))
    assert len(rules) > 1
    assert len(set(rules.development)) == 250


@pytest.mark.parametrize("name", TASKS)
def test_the_rules_come_from_training_rows_and_name_the_tasks_classes(name, data, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_DATA", str(data))
    rules, task = load_rules(own_rules(name)), read_catalog_task(name)
    assert set(rules.development) <= set(task.train.rows.fingerprints())
    assert set(rules.class_names) <= set(task.classes)
    if name == "banking77":
        assert len(rules.class_names) == len(task.classes)
