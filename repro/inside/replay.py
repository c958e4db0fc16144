"""The record that a replayed install leaves in its image. The install has the network, so it is a set-up command."""

from __future__ import annotations

import re
from pathlib import Path

FRESH = ": replay;"  # starts a set-up command whose image is never used again: an index changes from day to day
VENV = "/opt/replay"
RECORD = "/var/log/replay"  # log, status, pip (its own log), and silent (the indexes that did not answer)
OUTAGE = "outage"  # among the errors of the evidence

# The installer then goes on, with whatever its other indexes have under the same name.
_PASSED_OVER = re.compile(
    r"Could not fetch URL (?!.*: 40[34] Client Error)|Some index files failed|[Ss]kipping repository|Ignoring repos"
)
_UNREACHED = re.compile(
    r"Retrying \(Retry|HTTP error (?:5..|429)|Read timed out"
    r"|(?:Connection|Protocol|SSL|Proxy)Error|IncompleteRead|[Ii]ncomplete.download"
    r"|Connection (?:reset|refused|timed out)"
    r"|Failed to fetch|error sending request|Request failed after|HTTP status server error"
    r"|^Err:[0-9]|Temporary failure|Could not resolve '"
    r"|Curl error|Failed to download metadata|Cannot download|Download \(curl\) error"
    r"|Valid metadata not found|No space left on device",
    re.MULTILINE,
)


def read_record(name: str) -> str:
    path = Path(RECORD, name)
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def met_an_outage(*, installed: bool) -> bool:
    """An install that went through has got over a slow download, but may have done without a whole index."""
    log = read_record("log") + read_record("pip")
    return bool(read_record("silent") or _PASSED_OVER.search(log) or (not installed and _UNREACHED.search(log)))
