"""Text as it is pasted from terminals, made uniform."""

import re

# Browsers turn the escape byte of a pasted colour code into U+FFFD or U+241B, and `cat -v` into ^[.
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]|(?:\ufffd|\u241b|\^\[)\[[0-9;]{0,32}[mK]")
_ODD_SPACE = re.compile("[\u00a0\u2007\u202f]")
_INVISIBLE = re.compile("[\x00\u200b\ufeff]")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def clean_text(text: str) -> str:
    """Unix line ends, no colour codes, plain spaces, and nothing that UTF-8 or SQLite cannot hold."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii() and not any(mark in text for mark in ("\x1b", "^[", "\0")):
        return text  # most texts, and the patterns are most of the time that reading a file takes
    text = _INVISIBLE.sub("", _ODD_SPACE.sub(" ", _COLOUR_CODE.sub("", text)))
    return _LONE_SURROGATE.sub("\ufffd", text)
