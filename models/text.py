"""Turns the bytes of a user's file into text."""

import logging
import re

from ftfy import guess_bytes

from errors import LeafscoutError

log = logging.getLogger(__name__)


def decode_text(content: bytes) -> str:
    """Decode UTF-8, UTF-16 or a Western Windows or Mac file, without its byte-order mark."""
    try:
        text, encoding = guess_bytes(content)
    except UnicodeDecodeError as error:
        raise LeafscoutError(f"its text is damaged ({error.reason}): save it as UTF-8") from None
    if "\0" in text:
        line = len(text[: text.index("\0") + 1].splitlines())
        raise LeafscoutError(
            f"line {line} has a NUL character, which is not text: save the file as UTF-8 without it"
        )
    # An old code page's bytes do not say which one they are in, so the user must see the guess.
    if not encoding.startswith("utf") and (
        word := re.search(r"\w{0,20}[^\0-\x7f][^\s,;]{0,20}", text)
    ):
        log.warning(
            "A file is not in UTF-8, so it was read as Western European text, such as %r."
            " If that is not what it says, save it as UTF-8 and read it again.",
            word[0],
        )
    return text.removeprefix("\N{BYTE ORDER MARK}")
