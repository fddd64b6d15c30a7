"""Rules that fire on no row or on all, and the slip of the pen that is likely behind it."""

import re
from collections.abc import Iterator, Mapping

import polars as pl

from boxwrench.errors import listed
from boxwrench.rules.patterns import Clause, Pattern
from boxwrench.rules.regexes import compile_regex
from boxwrench.rules.ruleset import Rule, RuleSet

# On fewer rows, a sound rule often fires on none or on all.
_ROWS_THAT_TELL = 20
_MOST_SLIPS = 5
_KEYWORDS_READ = 100

_REGEX_SIGNS = r"\\[bdswBDSW]|\.[*+]|^\^|\w\$$|\(.*\|.*\)|\w\[\w+\]"
_SEPARATORS = r"\S\s*\|\s*\S|\D[,;]\s*\S|[，、；\n]\s*\S| OR "
_IN_KEYWORDS = {
    _REGEX_SIGNS: "is taken as it is. For a pattern, use `regex`",
    r"\w\*|\*\w|^%.+%$": "is taken as it is, not as a wildcard. For part of a word, use `contains`",
    _SEPARATORS: 'is one phrase. For any of several, write a list: ["a", "b"]',
    r" AND | [&+] ": 'is one phrase. To need several words, write all = ["a", "b"]',
    r"""^(["'“‘]).+["'”’]$""": "has quotes inside its quotes. Remove them",
    r"\w\.(txt|csv|tsv)$": "is taken as a keyword. For a word list in a file, use `dictionary`",
}
_IN_REGEXES = {
    r"\\\\[bdswBDSW]": "looks for a backslash. In single quotes, write each backslash once",
    r"^/.+/[a-z]*$": "looks for its slashes too. Remove them",
    r"\w(, | OR )\w": "is one phrase. For any of several, put | between them",
}


def idle_rule_notices(
    rules: RuleSet, fires: Mapping[str, int], n_rows: int, may_fire_on_all: bool = False
) -> Iterator[str]:
    """What to tell of these rules, given the number of rows on which each fired."""
    for count, where in [(0, "no row"), *([] if may_fire_on_all else [(n_rows, "every row")])]:
        idle = [rule for rule in rules.rules if n_rows and fires.get(rule.name, 0) == count]
        slips = {rule.name: slip for rule in idle if (slip := likely_slip(rule, count > 0))}
        explained = list(slips)[:_MOST_SLIPS]
        yield from (slips[name] for name in explained)
        named = [rule.name for rule in idle if rule.name in slips or n_rows >= _ROWS_THAT_TELL]
        if others := [name for name in named if name not in explained]:
            yield f"These rules fire on {where}: {listed(others, 10)}."


def likely_slip(rule: Rule, always: bool) -> str | None:
    """Why the rule might never fire or, with `always`, might do so on every row."""
    for clause in rule.clauses() if isinstance(rule, Pattern) else ():
        for value in clause.values[:_KEYWORDS_READ]:
            too_wide = always != clause.negated
            if slip := (_why_too_wide if too_wide else _why_too_narrow)(clause, value):
                where = "every row" if always else "no row"
                return f"Rule {rule.name!r} fires on {where}: '{value:.60}' {slip}."
    return None


def _why_too_wide(clause: Clause, value: str) -> str | None:
    if clause.test == "substring" and len(value.strip()) <= 1:
        return "is in almost any text. For a whole word, use `words`"
    if clause.test != "regex":
        return None
    if pl.Series([""]).str.contains(compile_regex(value, clause.view.case_sensitive)).item():
        return "can match nothing at all, so any text has it. Look for a stray |, * or ?"
    if re.fullmatch(r"\[\w[\w |,]+\]", value):
        return "matches any one of those letters. For words, use (a|b), or \\[ for a bracket"
    return None


def _why_too_narrow(clause: Clause, value: str) -> str | None:
    known = {"word": _IN_KEYWORDS, "substring": _IN_KEYWORDS, "regex": _IN_REGEXES}
    signs = known.get(clause.test, {})
    return next((slip for sign, slip in signs.items() if re.search(sign, value)), None)
