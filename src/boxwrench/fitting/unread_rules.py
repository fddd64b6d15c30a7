"""What a saved model loses by the rules that it cannot hold."""

from dataclasses import replace

from boxwrench import progress
from boxwrench.errors import listed
from boxwrench.fitting.base import Fitted, OutOfFold
from boxwrench.fitting.labels import Labels
from boxwrench.metrics import METRIC_NAMES, Score
from boxwrench.model.saved import WITHOUT_RULES


def cost_of_unread_rules(fitted: Fitted, test: Labels, scores: list[Score]) -> str:
    """Measured on the test rows if there are any, and else on the same folds as `scores`."""
    message = (
        f"The model cannot read the votes of {listed(fitted.unread_rules)} on new text. It holds "
        "only the keywords, dictionaries and regexes of a rules file that read no other column."
    )
    if not scores:
        return f"{message} With more labels, `train` would measure what that costs."
    own = [score for score in scores if not score.method.endswith(WITHOUT_RULES)][-1]
    with progress.step("Scoring with every rule"):
        workspace, held = replace(fitted.workspace, kept_rules=None), None
        if len(test):
            reading = fitted.recipe.fit(workspace, fitted.labels, fitted.seed)
            held = OutOfFold(test, reading.predict_proba(test.rows))
        held = held or replace(fitted, workspace=workspace).out_of_fold()
    assert held is not None
    full = fitted.outcomes(*held).score(own.metric)
    return (
        f"{message} With those votes its {METRIC_NAMES[own.metric]} would be {full:.3f}; it is "
        f"{own.value:.3f} ({own.method})."
    )
