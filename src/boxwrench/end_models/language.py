"""A rough test of whether texts are English, which is all that choosing an encoder needs."""

import re
from collections.abc import Callable, Sequence, Sized

_SAMPLE = 500
_FEWEST_WORDS = 200
# Frequent in English of every genre, and not words of the other large European languages.
_ENGLISH_WORDS = frozenset(
    {"the", "and", "to", "of", "my", "you", "it", "that", "this", "with", "what", "how", "not"}
    | {"be", "from", "can", "have", "by", "please", "your", "why", "when", "which", "were"}
)
_LEAST_SHARE = 0.04
# Of words with four letters or more, an English tokenizer keeps 60% to 95% whole in English, and
# under 20% in German or Norwegian.
_LEAST_SHARE_WHOLE = 0.4
_SHORTEST_WORD = 4


def in_another_script(texts: Sequence[str]) -> bool:
    letters = "".join(filter(str.isalpha, _sample(texts)))
    return len(letters) - len(letters.encode("ascii", "ignore")) > len(letters) / 3


def looks_english(texts: Sequence[str], tokenize: Callable[[str], Sized]) -> bool:
    """False only on evidence: another script, or many words and few English ones.

    Titles and keywords lack the small words, and are known by an English model's `tokenize`.
    """
    if in_another_script(texts):
        return False
    words = re.findall(r"[^\W\d]+", _sample(texts))
    small = sum(word in _ENGLISH_WORDS for word in words)
    if len(words) < _FEWEST_WORDS or small >= _LEAST_SHARE * len(words):
        return True
    long = [word for word in words if len(word) >= _SHORTEST_WORD]
    long = long[:: 1 + len(long) // _SAMPLE]
    return sum(len(tokenize(word)) == 1 for word in long) >= _LEAST_SHARE_WHOLE * len(long)


def _sample(texts: Sequence[str]) -> str:
    return " ".join(text[:500] for text in texts[:: max(1, len(texts) // _SAMPLE)]).lower()
