"""What a word is in any script, and the one form in which keywords and texts are compared.

In that form, Turkish İ, I, ı and i are one letter, as are ș and ş, and the Persian and Arabic yeh
and kaf. Arabic's tatweel and vowel marks and Hebrew's points are ignored, and so are Greek accents,
which capitals drop. A regex's own characters are normalised to suit, but for those given by number.
"""

import unicodedata
from functools import cache
from itertools import pairwise

import polars as pl

_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")

# Parts of regexes for Polars. Unicode gives ー and 〆 to no one script.
UNSPACED = "".join(rf"\p{{{script}}}" for script in _UNSPACED_SCRIPTS) + "ー〆"
"""The members of a character class: the scripts that are written without spaces."""

WORD_CHARACTER = rf"[\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED}]]"

# What no reader sees, such as soft hyphens; Arabic's tatweel, which only stretches a word; and the
# vowel marks that Arabic and Hebrew mostly leave out.
_IGNORED = r"[\p{Default_Ignorable_Code_Point}\u0640\u064b-\u0652\u0670[\p{Hebrew}&&\p{Mn}]]"
_LOOK_ALIKES = {
    **dict.fromkeys([*"‘’‛ʼʻ′׳", unicodedata.normalize("NFKD", "´")], "'"),
    **dict.fromkeys("“”„‟״", '"'),
    **dict.fromkeys("‐‒–−־", "-"),
}
_SAME_LETTERS = {
    "ß": "ss",
    "ς": "σ",
    "\u06cc": "\u064a",  # Persian yeh and kaf, which Arabic keyboards lack
    "\u06a9": "\u0643",
    "\u0326": "\u0327",  # Romanian ș is often typed ş
}
# Marks that come and go with case: the dot of Turkish İ, and Greek accents, which capitals lack.
_DOT_ON_I = r"(i[\p{M}--\u0307]*)\u0307+"
_GREEK_ACCENTS = r"(\p{Greek})[\u0300-\u036f]+"
_LAST_COMPATIBILITY_SIGN = 0x1FBFF
# Only for speed: a text of these common characters needs nothing but lower case.
_PLAIN = r"\x00-\x7f¡£¿€À-Þà-įĴ-ľŁ-ňŊ-žЀ-џ、。ぁ-ゖァ-ー一-鿿가-힣🌀-🙏"


def normalise(texts: pl.Series, case_sensitive: bool = False) -> pl.Series:
    """Texts in Unicode's NFKC form, with plain punctuation, nothing invisible, and one case."""
    result = texts.clone() if case_sensitive else texts.str.to_lowercase()
    if (rows := _rows_with(texts, f"[^{_PLAIN}]")).is_empty():
        return result
    changed = texts.gather(rows).str.normalize("NFKD").str.replace_all(_IGNORED, "")
    changed = changed.str.replace_many(_LOOK_ALIKES)
    changed = changed if case_sensitive else _fold(changed)
    return result.scatter(rows, changed.str.normalize("NFC"))


def _fold(decomposed: pl.Series) -> pl.Series:
    # By way of upper case, where ı meets i.
    lower = decomposed.str.to_uppercase().str.to_lowercase().str.replace_many(_SAME_LETTERS)
    return lower.str.replace_all(f"{_DOT_ON_I}|{_GREEK_ACCENTS}", "${1}${2}")


def _rows_with(texts: pl.Series, beyond_ascii: str) -> pl.Series:
    rows = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    return rows.filter(texts.gather(rows).str.contains(beyond_ascii)) if len(rows) else rows


def without_signs(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The rows with a sign such as ™ or ², and their texts with a space in its place.

    The normal form spells these out, which finds m2 in m² but hides the word in Acme™. So a rule
    is tried on both readings.
    """
    if (rows := _rows_with(texts, _signs())).is_empty():
        return rows, texts.clear()
    return rows, texts.gather(rows).str.replace_all(f" ?{_signs()}+ ?", " ").str.strip_chars(" ")


@cache
def _signs() -> str:
    def is_spelled_out(character: str) -> bool:
        is_raised = "<super>" in unicodedata.decomposition(character)
        if not (is_raised or unicodedata.category(character)[0] in "SP"):
            return False
        parts = unicodedata.normalize("NFKC", character)
        return any(unicodedata.category(part)[0] in "LNM" for part in parts)

    composite = filter(unicodedata.decomposition, map(chr, range(_LAST_COMPATIBILITY_SIGN + 1)))
    signs = "".join(filter(is_spelled_out, composite))
    # Numbers such as ½ and ❶ are signs too, but the ₂ of CO₂ is part of its word.
    return rf"[{signs}®©ℹ\p{{Me}}\u200b[\p{{No}}--[₀-₉]]]"


def single_spaced(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(r"\s{2,}|[\s--[ ]]", " ").str.strip_chars()


def has_content(texts: pl.Series) -> pl.Series:
    return texts.str.contains(r"\S")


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
