"""A researcher's own label model, held to the contract."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, Self

from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.files import PathLike
from boxwrench.label_models import checks
from boxwrench.label_models.base import LabelModel
from boxwrench.own_code import require_methods, running
from boxwrench.votes import Floats, Ints, Votes

# What a parameter after the votes is given, by its name in lower case.
_GIVEN = {"y": "labels", "labels": "labels", "x": "features"}
_GIVEN |= {name: name for name in ("features", "embeddings", "texts")}

Reader = Callable[[str], Any]  # gives the "features", "embeddings" or "texts" of the rows at hand


def follows_contract(model: Any) -> bool:
    """Whether the model's input and output already pass through the base class's checks."""
    return all(
        getattr(type(model), method, None) is getattr(LabelModel, method)
        for method in ("fit", "predict_proba")
    )


class OwnModel(LabelModel):
    """Wraps any object with `fit` and `predict_proba`, which gets dense votes as in Snorkel."""

    def __init__(self, n_classes: int, *, model: Any) -> None:
        super().__init__(n_classes)
        self.model, self._name = model, type(model).__name__
        require_methods(model, f"Label model {self._name}", "fit", "predict_proba")
        self._asked = {method: self._parameters(method) for method in ("fit", "predict_proba")}
        wanted = {what for asked in self._asked.values() for what in asked.values()}
        self.uses_labels = "labels" in wanted and getattr(model, "uses_labels", True)
        self.reads = sorted(wanted - {"labels"})

    def _parameters(self, method: str) -> dict[str, str]:
        """What each parameter after the votes asks for. One with a default may be an option."""
        given = {k: what for k, what in _GIVEN.items() if method == "fit" or what != "labels"}
        asked = {}
        for each in list(inspect.signature(getattr(self.model, method)).parameters.values())[1:]:
            is_variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            if each.name.lower() in given:
                asked[each.name] = given[each.name.lower()]
            elif each.default is each.empty and not is_variadic:
                raise BoxwrenchError(
                    f"{self._name}.{method} asks for {each.name!r}. After the votes, a parameter "
                    f"is known by its name: {listed(dict.fromkeys(given.values()))}."
                )
        return asked

    @property
    def labels_uncovered(self) -> bool:
        return True

    def save(self, path: PathLike) -> None:
        raise BoxwrenchError(f"{self._name} can be saved only if it implements _fit, not fit.")

    def _fit(self, votes: Votes, y: Ints, read: Reader | None = None) -> None:
        self._call("fit", votes, read, y)

    def _checked_proba(self, votes: Votes, read: Reader | None = None) -> Floats:
        returned = self._call("predict_proba", votes, read)
        return checks.as_probabilities(returned, (votes.n_rows, self.n_classes), self._name)

    def _call(self, method: str, votes: Votes, read: Reader | None, y: Ints | None = None) -> Any:
        if self.reads and read is None:
            raise BoxwrenchError(
                f"{self._name} asks for {self.reads[0]}, which a label model gets only in a study "
                "or in `train`, and only for classification."
            )
        given = {
            name: read(what) if read and what != "labels" else copy.copy(y)
            for name, what in self._asked[method].items()
        }
        with running(f"{self._name}.{method} failed"):
            return getattr(self.model, method)(votes.to_dense(), **given)


class ReadingModel:
    """An `OwnModel` for some rows, of which it may read more than their votes."""

    labels_uncovered = True

    def __init__(self, model: OwnModel, read: Reader) -> None:
        self._model, self._read = model, read

    def fit(self, votes: Votes, y: Ints) -> Self:
        self._model._fit(votes, y, self._read)
        return self

    def predict_proba(self, votes: Votes) -> Floats:
        return self._model._checked_proba(votes, self._read)
