"""Label models: from the votes of rules to a probability for each class."""

from boxwrench.label_models.base import LabelModel
from boxwrench.label_models.checks import ClassWithoutRuleWarning
from boxwrench.label_models.majority import MajorityVote
from boxwrench.label_models.registry import LABEL_MODELS, load_label_model, make_label_model

__all__ = [
    "LABEL_MODELS",
    "ClassWithoutRuleWarning",
    "LabelModel",
    "MajorityVote",
    "load_label_model",
    "make_label_model",
]
