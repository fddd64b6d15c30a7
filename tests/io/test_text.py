import pytest

from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.io import text
from boxwrench.io.text import open_text


def read(tmp_path, content, encoding=None):
    (tmp_path / "a.txt").write_bytes(content)
    with open_text(tmp_path / "a.txt", encoding) as stream:
        return stream.read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "content",
    [
        "Boë Tövä-Daçsägö\r\nOù est mon café préféré ?",
        "Fine 👩‍💻 ✅ café",
        "charset=koi8-r é",
        "~{ab~}",
    ],
)
def test_unicode_is_never_taken_for_a_code_page(tmp_path, content, encoding):
    assert read(tmp_path, content.encode(encoding)) == content


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("text\nGrüße aus München, es ist schön hier\nit’s “fine” – £5\n", "cp1252"),
        ("text\nI can’t log in, and the parcel hasn’t come – why?\n", "cp1252"),
        ("text\nI can’t log in\n" + "where is my parcel\n" * 39, "cp1252"),
        ("text\nIt is 30°C\n", "cp1252"),
        ("text\nMoja płatność kartą została odrzucona\n", "cp1250"),
        ("text\nGrüße aus München, es ist schön hier\n", "mac-roman"),
        ("text\n明日の天気を教えてください\n朝七時に起こして\n", "cp932"),
        ("text\n明天北京会下雨吗\n请帮我设置一个早上七点的闹钟\n", "gb18030"),
    ],
)
def test_a_code_page_is_detected_and_named(tmp_path, content, encoding):
    with pytest.warns(BoxwrenchWarning, match=encoding):
        assert read(tmp_path, content.encode(encoding)) == content


def test_a_named_encoding_overrides(tmp_path):
    assert read(tmp_path, "Łódź".encode("cp1250"), "cp1250") == "Łódź"
    with pytest.raises(BoxwrenchError, match="not an encoding"):
        read(tmp_path, b"a", "klingon")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("size", [64, 68, 72])
def test_the_sample_does_not_end_inside_a_character(tmp_path, monkeypatch, encoding, size):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", size)
    content = "明天会下雨吗 🌧\n" * 30
    assert read(tmp_path, content.encode(encoding)) == content


def test_bad_bytes_past_the_sample_are_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", 16)
    with pytest.raises(BoxwrenchError, match=r"line 10: .*--encoding"):
        read(tmp_path, b"plain words\n" * 9 + b"caf\xe9")


@pytest.mark.parametrize("encoding", [None, "utf-8"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("line", [1, 700, 2001])
def test_one_bad_byte_garbles_nothing_and_names_its_line(tmp_path, encoding, ending, line):
    lines = [f"Grüße \ufffd aus München{ending}".encode()] * 2000
    lines.insert(line - 1, b"sch\xf6n")
    with pytest.raises(BoxwrenchError, match=f"line {line}: this is not utf-8"):
        read(tmp_path, b"".join(lines), encoding)
