"""Users' regexes, checked, and rewritten to match the normalised text that rules see."""

import re
import unicodedata

import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.text import normalise

MAX_LENGTH = 10_000
MAX_REPEATS = 1_000
_WIDEST_FOLDED_RANGE = 256

_ESCAPE = r"\\[pPxuUb]\{[^}]*\}|\\."
_TOKEN = re.compile(
    rf"{_ESCAPE}|\[\^?\]?(?:\[[^\[\]]*\]|\\.|[^\]])*+\]|\(\?P?<\w+>|\{{[\d,\s]+\}}"
    r"|\w[\u0300-\u036fﾞﾟ]+|.",
    re.DOTALL,
)
_CLASS_MEMBER = re.compile(rf"{_ESCAPE}|([^\\])-([^\\\]])|(.)", re.DOTALL)


def compile_regex(regex: str, case_sensitive: bool = False) -> str:
    """What `rewrite_regex` gives, once Polars has accepted it."""
    pattern = rewrite_regex(regex, case_sensitive)
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.ComputeError as error:
        raise BoxwrenchError(f"the regex '{regex}' is not valid: {_cause(str(error))}") from error
    return pattern


def rewrite_regex(regex: str, case_sensitive: bool) -> str:
    """The pattern to give Polars for texts that `normalise` has changed."""
    if len(regex) > MAX_LENGTH:
        raise BoxwrenchError(
            f"a regex may have {MAX_LENGTH:,} characters at most. Use `words` for a long list."
        )
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", regex))
    if problem := _limit_broken(tokens, case_sensitive):
        raise BoxwrenchError(f"the regex '{regex}' {problem}")
    pattern = "".join(_rewrite(token, case_sensitive) for token in tokens)
    return pattern if case_sensitive else f"(?i){pattern}"


def _limit_broken(tokens: list[str], case_sensitive: bool) -> str | None:
    if "\b" in tokens:
        return "holds a backspace, which is what \\b means in double quotes. Use single quotes."
    if not case_sensitive and "(?-i" in "".join(tokens):
        return "cannot turn case back on with (?-i). Set case_sensitive = true."
    if _most_repeats(tokens) > MAX_REPEATS:
        return f"repeats something over {MAX_REPEATS:,} times. Use + or * instead."
    return None


def _most_repeats(tokens: list[str]) -> int:
    """The largest product of nested counts, to which the time for each character can grow."""
    open_groups, last = [1], 1
    for token in tokens:
        if token.startswith("("):
            open_groups.append(1)
        if token == ")" and len(open_groups) > 1:
            last = open_groups.pop()
        elif token.startswith("{"):
            last *= max([1, *(int(count[:9]) for count in re.findall(r"\d+", token))])
        elif token not in "?*+":
            last = 1
        open_groups[-1] = max(open_groups[-1], last)
    return max(open_groups)


def _rewrite(token: str, case_sensitive: bool) -> str:
    # ASCII is left to the (?i) flag, so that \S and \W keep their meaning.
    if token == r"\Z":
        return r"\z"
    if token.startswith("{,"):
        return "{0" + token[1:]
    if token.isascii() or token.startswith("("):
        return token
    if token.startswith("["):
        return _rewrite_class(token, case_sensitive)
    literal = normalise(pl.Series([token.removeprefix("\\")]), case_sensitive).item()
    return pl.escape_regex(literal) if len(literal) == 1 else f"(?:{pl.escape_regex(literal)})"


def _rewrite_class(token: str, case_sensitive: bool) -> str:
    """Let a class also match what its members become: [ß，] matches "ss" and a comma."""
    members = []
    for first, last, single in _CLASS_MEMBER.findall(token[1:-1]):
        if single:
            members.append(single)
        elif first and ord(last) - ord(first) < _WIDEST_FOLDED_RANGE:
            members += map(chr, range(ord(first), ord(last) + 1))
    before = [member for member in members if not member.isascii()]
    after = sorted(set(normalise(pl.Series(before, dtype=pl.String), case_sensitive)) - {*before})
    negation = "^" if token.startswith("[^") else ""
    added = "".join(pl.escape_regex(form) for form in after if len(form) == 1)
    widened = f"[{negation}{added}[{token[1 + len(negation) :]}]" if added else token
    longer = [pl.escape_regex(form) for form in after if len(form) > 1 and not negation]
    return f"(?:{'|'.join([widened, *longer])})"


def _cause(message: str) -> str:
    if "look-around" in message:
        return "lookahead and lookbehind are not supported. Exclude text with `unless`."
    if "exceeds size limit" in message:
        return "it is too large. A class as wide as \\w can repeat about 200 times: use + or *."
    causes = re.findall(r"^(?:regex )?error: (.*?)\.?$", message, re.MULTILINE)
    return f"{causes[-1] if causes else message}."
