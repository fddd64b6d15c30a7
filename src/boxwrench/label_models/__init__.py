"""Label models: from the votes of rules to a probability for each class.

To add one, subclass `LabelModel` in a file of its own, write `_fit(votes, y)` and
`_predict_proba(votes)`, and name it in `registry.py`. The contract tests then run on it.
"""

from boxwrench.label_models.auto import AutoLabelModel
from boxwrench.label_models.base import LabelModel
from boxwrench.label_models.checks import ClassWithoutRuleWarning
from boxwrench.label_models.dawid_skene import DawidSkene
from boxwrench.label_models.ebcc import EBCC
from boxwrench.label_models.flyingsquid import FlyingSquid
from boxwrench.label_models.ibcc import IBCC
from boxwrench.label_models.majority import MajorityVote
from boxwrench.label_models.registry import LABEL_MODELS, load_label_model, make_label_model
from boxwrench.label_models.snorkel import Snorkel, SnorkelSearch
from boxwrench.label_models.weighted import WeightedVote

__all__ = [
    "EBCC",
    "IBCC",
    "LABEL_MODELS",
    "AutoLabelModel",
    "ClassWithoutRuleWarning",
    "DawidSkene",
    "FlyingSquid",
    "LabelModel",
    "MajorityVote",
    "Snorkel",
    "SnorkelSearch",
    "WeightedVote",
    "load_label_model",
    "make_label_model",
]
