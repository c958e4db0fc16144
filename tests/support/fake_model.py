"""An OpenAI-compatible endpoint on loopback that says whatever the test scripts, and keeps what it was sent."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rocm_triage.bot.reader import reader_for
from support.bot_setup import make_bot

CRASH = "PyTorch 2.6.0 crashes every time"  # words of `crash_issue`


def reply(quote=CRASH, kind="bug", area="framework", symptom="crash", **more):
    """A reading that asks for no other change."""
    labels = {"kind": kind, "area": area, "symptom": symptom}
    return {head: {"quote": quote, "value": value} for head, value in labels.items()} | {
        "facts": [],
        "strike": [],
        "answer": {"quote": "", "id": ""},
        "draft": draft("", kind="none", quote=""),
        "reproducer": {"language": "none", "code": ""},
        **more,
    }


def draft(text, kind="diagnosis", quote=CRASH, sources=()):
    return {"quote": quote, "kind": kind, "text": text, "sources": list(sources)}


def fact(field, value, quote, role="fails"):
    return {"quote": quote, "field": field, "value": value, "role": role}


def completion(content, finish_reason="stop", **message):
    text = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": 2900, "total_tokens": 3000}}


def item_ids(prompt, letters="KQARS"):
    return re.findall(rf"(?m)^([{letters}][0-9]*): ", prompt.partition("<items-")[2])


class FakeModel:
    """`says` is a reading, a function from the prompt to one, or a tuple of a status, a body and headers."""

    def __init__(self):
        self.says, self.requests, self.headers = reply(), [], []
        self.may_answer = threading.Event()
        self.may_answer.set()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                model.requests.append(body)
                model.headers.append({name.lower(): value for name, value in self.headers.items()})
                says = model.says(body["messages"][1]["content"]) if callable(model.says) else model.says
                status, answer, headers = says if isinstance(says, tuple) else (200, completion(says), {})
                data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
                model.may_answer.wait(30)
                with suppress(OSError):
                    self.send_response(status)
                    for name, value in {
                        "Content-Type": "application/json",
                        "Content-Length": len(data),
                        **headers,
                    }.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/v1"

    @property
    def prompts(self):
        return [each["messages"][1]["content"] for each in self.requests]

    def settings(self, **more):
        return {"url": self.url, "model": "scripted", **more}

    def configure(self, folder):
        (folder / "rocm-triage.toml").write_text(f'[reader]\nurl = "{self.url}"\nmodel = "scripted"\n')


def reading_bot(hub, db, settings, runner=None, *, in_background=False, **more):
    bot = make_bot(hub, db, runner, reader=settings, **more)
    return replace(bot, reader=reader_for(bot.config, db, in_background=in_background))


@pytest.fixture
def model():
    fake = FakeModel()
    threading.Thread(target=fake.server.serve_forever, args=[0.01], daemon=True).start()
    yield fake
    fake.may_answer.set()
    fake.server.shutdown()
    fake.server.server_close()
