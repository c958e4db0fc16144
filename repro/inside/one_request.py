"""Start a model server, and send it one request: `one_request.py PORT COMMAND...`. The caller stops the server."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import time
from http.client import HTTPConnection, HTTPException
from typing import Any

_PROMPT = "Count from one to a hundred, and then back again. " * 8
_LAST_WORDS_SECONDS = 10  # for a server whose engine has died to say why
# The Python witness would slow the server's start several times over, and finds none of the reporter's code in it.
_NOTES = os.environ.pop("ROCM_TRIAGE_WITNESS", "")


def _note(kind: str, text: str) -> None:
    with open(os.path.join(_NOTES, kind), "a") as notes:
        notes.write(f"1\t{text}\n")


def _call(port: int, path: str, body: object = None) -> tuple[int, Any]:
    """The status is 0 where no answer came."""
    try:
        with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
            sent = json.dumps(body) if body else None
            connection.request("POST" if body else "GET", path, sent, {"Content-Type": "application/json"})
            response = connection.getresponse()
            text = response.read(2**20).decode("utf-8", "replace")
            return response.status, json.loads(text) if response.status == 200 else text
    except (OSError, HTTPException, ValueError) as error:
        return 0, str(error)


def main(port: int, command: list[str]) -> int:
    server = subprocess.Popen(command)
    while (listed := _call(port, "/v1/models"))[0] != 200:
        if server.poll() is not None:
            return server.returncode
        time.sleep(0.2)
    _note("reached", "ready")
    _note("asked", f"{time.time():.3f}")
    # Dummy weights may choose the end of the text at once.
    request = {"model": listed[1]["data"][0]["id"], "prompt": _PROMPT, "max_tokens": 16, "ignore_eos": True}
    status, answer = _call(port, "/v1/completions", request)
    tokens = (answer.get("usage") or {}).get("completion_tokens") if status == 200 else 0
    if tokens:
        _note("reached", "answered")
        print(f"[the server answered one request with {tokens} tokens]")
        return 0
    with contextlib.suppress(subprocess.TimeoutExpired):
        server.wait(0 if 200 <= status < 500 else _LAST_WORDS_SECONDS)
    print(f"[the request got status {status}] {str(answer)[:2000]}")
    if 400 <= status < 500:
        _note("refused", str(status))
    return server.returncode or int(status != 200)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
