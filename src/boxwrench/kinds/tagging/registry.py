"""Label models for tokens, by name."""

from typing import Any

from boxwrench.kinds.tagging.hmm import HMM
from boxwrench.kinds.tagging.label_models import SpanBySpan, TagModel, TokenByToken
from boxwrench.label_models import make_label_model


def make_tag_model(choice: Any, n_tags: int, seed: int) -> TagModel:
    """A label model that keeps the rules' spans or, with `token-` before its name, does not."""
    if isinstance(choice, str) and choice.strip().lower() == "hmm":
        return HMM(n_tags)
    by_token = isinstance(choice, str) and choice.strip().lower().startswith("token-")
    choice = choice.strip()[len("token-") :] if by_token else choice
    model = make_label_model(choice, n_tags // 2 + 1, seed)
    return (TokenByToken if by_token else SpanBySpan)(n_tags, model)
