"""A user's choice of how rules reach another language."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.io.files import PathLike
from boxwrench.services.translation import Translator

TRANSLATING = ("translate", "translate-test", "augment", "borrow")
ROUTES = ("oracle", *TRANSLATING, "encoder")


@dataclass(frozen=True)
class Transfer:
    """How rules that were written for one language reach another.

    Args:
        route: oracle, translate, translate-test, augment, borrow or encoder.
        translator: "deepl", "local", "local:MODEL", "chat:MODEL", a table of ready translations,
            or a `Translator`.
        other: A task or table in the other language; for `borrow`, also a list of them. For a
            catalog task in a locale, it defaults to the same task in the rules' language.
        language: The language that the rules cannot read, such as "de". A locale implies it.
        rules_language: The language that they can.
        encoder: The multilingual encoder of the encoder route.
        coverage: The share of the pool that the encoder route labels. By default, the share that
            the rules label in their own language.
    """

    route: str
    _: KW_ONLY
    translator: PathLike | Translator | None = None
    other: Any = None
    language: str | None = None
    rules_language: str = "en"
    encoder: str | None = None
    coverage: float | None = None

    def __post_init__(self) -> None:
        if self.route not in ROUTES:
            raise BoxwrenchError(
                f"There is no route {self.route!r}.{did_you_mean(self.route, ROUTES)} "
                f"The routes are {listed(ROUTES)}."
            )
        if self.route in TRANSLATING and self.translator is None:
            raise BoxwrenchError(
                f"The route {self.route} needs --translator: deepl, local, chat:MODEL, or a table "
                "of ready translations."
            )
        if self.route not in TRANSLATING and self.translator is not None:
            raise BoxwrenchError(f"The route {self.route} uses no translator.")
        if self.route == "translate" and self.others:
            raise BoxwrenchError("The route translate reads only the task: leave out --other.")
        if self.route != "borrow" and len(self.others) > 1:
            raise BoxwrenchError(f"The route {self.route} takes one --other task.")
        if self.route != "encoder" and (self.encoder or self.coverage):
            raise BoxwrenchError(f"The route {self.route} takes no encoder and no coverage.")
        if self.coverage is not None and not 0 < self.coverage <= 1:
            raise BoxwrenchError(f"A coverage is above 0 and at most 1; got {self.coverage}.")

    @property
    def others(self) -> Sequence[Any]:
        if self.other is None:
            return []
        return self.other if isinstance(self.other, list | tuple) else [self.other]
