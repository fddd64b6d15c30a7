import pytest

from boxwrench.text import name_as_words


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("card_arrival", "card arrival"),
        ("CardArrival", "card arrival"),
        (" Sci/Tech ", "sci tech"),
        ("top-up__failed?", "top up failed"),
        ("ВозвратДенег", "возврат денег"),
        ("पैसे_वापसी", "पैसे वापसी"),
        ("คืนเงิน", "คืนเงิน"),
        ("ATM", "atm"),
        ("+", "+"),
    ],
)
def test_a_name_reads_as_its_words(name, words):
    assert name_as_words(name) == words
