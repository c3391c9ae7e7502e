"""The bytes of a user's file become the text that was typed."""

import pytest

from errors import LeafscoutError
from models.text import decode_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Поле", "utf-8"),
        ("\N{MINUS SIGN}33.9", "utf-8"),
        ("토마토", "utf-8-sig"),
        ("Поле", "utf-16"),
        ("Serre Été\r\nMartí", "cp1252"),
        ("Serre Été\rMartí", "macroman"),
    ],
)
def test_text_is_read_as_it_was_typed(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"field\r\nNor\0th", "line 2 has a NUL"), ("field".encode("utf-16")[:-1], "damaged")],
)
def test_bytes_that_are_no_text_are_refused(content, cause):
    with pytest.raises(LeafscoutError, match=cause):
        decode_text(content)


@pytest.mark.parametrize(
    ("name", "encoding", "shown"),
    [("Поле", "cp1251", "Ïîëå"), ("Działka", "cp1250", "Dzia³ka"), ("Поле", "utf-8", None)],
)
def test_a_guess_at_an_old_code_page_is_shown_to_the_user(caplog, name, encoding, shown):
    decode_text(f"field,variety\r\n{name},Roma".encode(encoding))
    assert [record.args for record in caplog.records] == ([(shown,)] if shown else [])
