"""The form in which rules compare text."""

import unicodedata

import polars as pl

# Soft hyphens, zero-width spaces, byte order marks and the like, which no reader sees.
_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"


def normalise(texts: pl.Series, case_sensitive: bool = False) -> pl.Series:
    """Texts in Unicode's NFKC form, case-folded, with plain apostrophes and nothing invisible."""
    result = texts.clone() if case_sensitive else texts.str.to_lowercase()
    beyond_ascii = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    if beyond_ascii.is_empty():
        return result
    visible = texts.gather(beyond_ascii).str.replace_all(_INVISIBLE, "")
    changed = [unicodedata.normalize("NFKC", text) for text in visible.str.replace_all("[‘’]", "'")]
    if not case_sensitive:
        # Polars has no case folding, and folding can undo the normal form.
        changed = [unicodedata.normalize("NFKC", text.casefold()) for text in changed]
    return result.scatter(beyond_ascii, pl.Series(changed, dtype=pl.String))


def single_spaced(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(r"\s{2,}|[\s--[ ]]", " ").str.strip_chars()


def has_content(texts: pl.Series) -> pl.Series:
    return texts.str.contains(r"\S")
