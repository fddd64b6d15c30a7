"""Weak supervision: build a text classifier from rules and a few labels, and test the rules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from boxwrench.errors import BoxwrenchError as BoxwrenchError
    from boxwrench.errors import BoxwrenchWarning as BoxwrenchWarning
    from boxwrench.loading.transfer import Transfer as Transfer
    from boxwrench.rules import Against as Against
    from boxwrench.rules import load_rules as load_rules
    from boxwrench.rules import rule as rule
    from boxwrench.votes import Votes as Votes
    from boxwrench.web.service import serve as serve
    from boxwrench.workflows.analysis import analyze as analyze
    from boxwrench.workflows.catalog import tasks as tasks
    from boxwrench.workflows.crossover import crossover as crossover
    from boxwrench.workflows.estimator import WeakClassifier as WeakClassifier
    from boxwrench.workflows.estimator import load_model as load_model
    from boxwrench.workflows.evaluation import evaluate as evaluate
    from boxwrench.workflows.experiments.suite import reproduce as reproduce
    from boxwrench.workflows.export import export as export
    from boxwrench.workflows.labelling import label as label
    from boxwrench.workflows.prediction import predict as predict
    from boxwrench.workflows.project import Project as Project
    from boxwrench.workflows.reporting import draw_report as draw_report
    from boxwrench.workflows.reporting import load_results as load_results
    from boxwrench.workflows.sampling import merge as merge
    from boxwrench.workflows.sampling import sample as sample
    from boxwrench.workflows.saturation import saturation as saturation
    from boxwrench.workflows.starter import init as init
    from boxwrench.workflows.suggesting import suggest as suggest
    from boxwrench.workflows.tasks import load_task as load_task
    from boxwrench.workflows.training import train as train

__version__ = "0.2.0.dev0"

# Names load on first use, so that `import boxwrench` does not wait for NumPy and Polars.
_MODULE_OF = {
    "Against": "rules",
    "BoxwrenchError": "errors",
    "BoxwrenchWarning": "errors",
    "Transfer": "loading.transfer",
    "Votes": "votes",
    "analyze": "workflows.analysis",
    "init": "workflows.starter",
    "Project": "workflows.project",
    "load_rules": "rules",
    "merge": "workflows.sampling",
    "rule": "rules",
    "sample": "workflows.sampling",
    "suggest": "workflows.suggesting",
    "crossover": "workflows.crossover",
    "load_results": "workflows.reporting",
    "draw_report": "workflows.reporting",
    "WeakClassifier": "workflows.estimator",
    "load_model": "workflows.estimator",
    "train": "workflows.training",
    "predict": "workflows.prediction",
    "evaluate": "workflows.evaluation",
    "serve": "web.service",
    "export": "workflows.export",
    "label": "workflows.labelling",
    "load_task": "workflows.tasks",
    "reproduce": "workflows.experiments.suite",
    "saturation": "workflows.saturation",
    "tasks": "workflows.catalog",
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'boxwrench' has no attribute {name!r}")
    return getattr(import_module(f"boxwrench.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
