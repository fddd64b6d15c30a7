"""What a word is, in any script."""

import unicodedata
from itertools import pairwise

_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")

# Parts of regexes for Polars. Unicode gives ー and 〆 to no one script.
UNSPACED = "".join(rf"\p{{{script}}}" for script in _UNSPACED_SCRIPTS) + "ー〆"
"""The members of a character class: the scripts that are written without spaces."""

WORD_CHARACTER = rf"[\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED}]]"


def name_as_words(name: str) -> str:
    """A class's name as a text: `card_arrival` and `CardArrival` both read "card arrival".

    A name with no letter or digit, such as "+", stays as it is.
    """
    spaced = ""
    for before, character in pairwise(" " + name):
        if before.islower() and character.isupper():
            spaced += " "
        # Not \w, which would cut Hindi and Thai at each vowel mark.
        spaced += character if unicodedata.category(character)[0] in "LNM" else " "
    return " ".join(spaced.lower().split()) or name.strip()
