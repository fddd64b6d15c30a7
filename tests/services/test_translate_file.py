import pytest

from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.services.translation import load_translator, translate


@pytest.fixture
def from_file(tmp_path):
    def run(content, texts, encoding="utf-8"):
        (tmp_path / "ready.csv").write_text(content, encoding=encoding)
        return translate(load_translator(tmp_path / "ready.csv"), texts, "de", "en")

    return run


def test_texts_match_whatever_a_spreadsheet_did_to_them(from_file):
    content = 'Text;Translation\r\n"zwei\r\nZeilen";two lines\r\nschön ;nice\r\n'
    texts = ["scho\u0308n", "zwei\nZeilen"]
    assert from_file(content, texts, "utf-16") == ["nice", "two lines"]


def test_an_edit_of_the_file_is_not_hidden_by_the_cache(from_file):
    assert from_file("text,translation\nja,no\n", ["ja"]) == ["no"]
    assert from_file("text,translation\nja,yes\n", ["ja"]) == ["yes"]


def test_missing_and_empty_translations_are_named(from_file):
    with pytest.raises(BoxwrenchError, match="no translation of 'nein', 'doch'"):
        from_file("text,translation\nja,yes\nnein,\n", ["ja", "nein", "doch"])


def test_two_translations_of_one_text_warn(from_file):
    with pytest.warns(BoxwrenchWarning, match="row 3 translates a text differently"):
        assert from_file("text,translation\nja,yes\nja,yeah\n", ["ja"]) == ["yes"]


def test_the_columns_are_named(from_file):
    with pytest.raises(BoxwrenchError, match="needs the columns 'text' and 'translation'"):
        from_file("text,english\nja,yes\n", ["ja"])


def test_a_misspelt_translator_gets_a_hint():
    with pytest.raises(BoxwrenchError, match="Did you mean 'deepl'"):
        load_translator("deeple")
