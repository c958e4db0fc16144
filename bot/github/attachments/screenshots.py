"""Reads a screenshot with tesseract, where that is installed."""

import os
import shutil
import subprocess
from itertools import groupby
from statistics import fmean

from rocm_triage.bot.github.attachments.download import Unread

SECONDS = 20
_LEAST_CONFIDENCE = 60  # tesseract's, out of 100, for a line's words on average
# A small file can unpack to a huge picture.
_COMMAND = "ulimit -v 1048576; exec tesseract stdin stdout --psm 6 -c tessedit_create_tsv=1"


def can_read() -> bool:
    return shutil.which("tesseract") is not None


def is_picture(data: bytes) -> bool:
    """PNG or JPEG. tesseract takes anything that it does not know for a list of files and addresses to open."""
    return data.startswith((b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"))


def read_picture(data: bytes, seconds_left: float) -> str:
    if not can_read():
        raise Unread("it holds no text")
    # It decodes a stranger's file, so it gets none of the bot's credentials.
    variables = {name: os.environ[name] for name in ("PATH", "TESSDATA_PREFIX") if name in os.environ}
    try:
        done = subprocess.run(
            ["sh", "-c", _COMMAND],
            input=data,
            capture_output=True,
            check=True,
            env=variables | {"OMP_THREAD_LIMIT": "1"},
            timeout=min(SECONDS, seconds_left),
        )
    except subprocess.TimeoutExpired:
        raise Unread("it took too long", may_pass=True) from None
    except (subprocess.CalledProcessError, OSError):
        raise Unread("tesseract could not read it") from None
    # A row for each word: its level, four numbers that name its line, and at the end its confidence and its text.
    rows = (row.split("\t") for row in done.stdout.decode(errors="replace").split("\n") if row.startswith("5\t"))
    lines = (list(words) for _, words in groupby(rows, key=lambda row: row[1:5]))
    sure = (words for words in lines if fmean(float(word[-2]) for word in words) >= _LEAST_CONFIDENCE)
    if not (text := "\n".join(" ".join(word[-1] for word in words) for words in sure).strip()):
        raise Unread("it holds no text")
    return text
