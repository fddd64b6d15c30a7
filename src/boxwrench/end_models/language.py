"""A rough test of whether texts are English, which is all that a warning needs."""

import re
from collections.abc import Sequence

_SAMPLE = 500
_FEWEST_WORDS = 200
# Frequent in English of every genre, and not words of the other large European languages.
_ENGLISH_WORDS = frozenset(
    {"the", "and", "to", "of", "my", "you", "it", "that", "this", "with", "what", "how", "not"}
    | {"be", "from", "can", "have", "by", "please", "your", "why", "when", "which", "were"}
)
_LEAST_SHARE = 0.04


def looks_english(texts: Sequence[str]) -> bool:
    """False only on evidence: mostly another alphabet, or many words and hardly an English one."""
    sample = " ".join(text[:500] for text in texts[:: max(1, len(texts) // _SAMPLE)]).lower()
    letters = [character for character in sample if character.isalpha()]
    if sum(not letter.isascii() for letter in letters) > len(letters) / 3:
        return False
    words = re.findall(r"[^\W\d]+", sample)
    english = sum(word in _ENGLISH_WORDS for word in words)
    return len(words) < _FEWEST_WORDS or english >= _LEAST_SHARE * len(words)
