from hypothesis import given
from hypothesis import strategies as st

from boxwrench.services.translation import split_to_fit


@given(st.text("abZ3 .,!。深\n\xa0", min_size=1).filter(str.strip), st.integers(1, 20))
def test_pieces_fit_and_lose_only_spaces(text, limit):
    pieces = split_to_fit(text, lambda piece: len(piece) <= limit)
    assert all(0 < len(piece) <= limit for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert (len(pieces) == 1) == (len(text.strip()) <= limit)


def test_an_abbreviation_is_not_taken_for_the_end_of_a_sentence():
    sentences = ["Am 3. Mai kam z. B. Paket Nr. 5 nicht an.", "Wo ist es?"]
    assert split_to_fit(" ".join(sentences), lambda piece: len(piece) < 45) == sentences
