"""A prompted chat model as a rule."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.rules.patterns import Vote, as_tuple
from boxwrench.task import Rows
from boxwrench.text import has_content


class PromptRule(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Asks `model` about each row. It may vote for any class in `label`, by default for any."""

    prompt: str
    model: str
    label: str | tuple[str, ...] = ()
    name: str = "prompt"

    @property
    def labels(self) -> Sequence[str]:
        return as_tuple(self.label)

    def vote(self, rows: Rows, classes: Sequence[str]) -> Mapping[Vote, Sequence[int]]:
        # Imported here, so that a saved model runs its patterns without any service.
        from boxwrench.services.chat import ChatModel
        from boxwrench.services.chat_classifier import classify

        names = self.labels or classes
        asked = has_content(rows.frame["text"]).arg_true().to_numpy()
        try:
            if not names:
                raise BoxwrenchError("no class is known. Give it a `label`, or list `classes`.")
            model = ChatModel(self.model, needs_cap=True)
            answers = classify(
                model, rows.take(asked), names, guidance=self.prompt, may_abstain=True
            )
        except BoxwrenchError as error:
            raise BoxwrenchError(f"Rule {self.name!r} asks a chat model: {error}") from None
        if answers.unusable:
            counts = answers.describe_unusable()
            warn(f"Rule {self.name!r} abstains on unusable answers: {counts}. {answers.advice}")
        voted = np.unique(answers.labels[answers.labels >= 0])
        return {names[label]: asked[answers.labels == label].tolist() for label in voted}
