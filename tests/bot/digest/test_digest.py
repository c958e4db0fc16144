"""The daily digest, against a webhook on loopback."""

import json
import logging
import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rocm_triage.bot.config import Config
from rocm_triage.bot.digest import sending, webhook
from rocm_triage.bot.digest.sending import is_due, send_digest
from rocm_triage.bot.server.logs import without_secrets
from rocm_triage.data import times
from rocm_triage.data.store import open_store, store_path
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.types.issues import Author, Issue
from support.bot_setup import LABELS, REPO, make_bot
from support.serving import Service
from support.weekly import HANG, form

PATH = "/services/T0/B0/marmalade"
PUBLIC, PRIVATE = "ROCm/TheRock", "acme/zeppelin"
NASTY = "<!channel> <https://evil.example|fix> [fix](https://evil.example) <at>Ada</at> @here {{DATE(x)}} hangs"


def live(form="slack", **more):
    return Config(mode="live", digest={"format": form, **more}, repositories=[{"name": PRIVATE, "rocm_only": True}])


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        chat = self.server
        chat.got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        answer = chat.answers.pop(0) if chat.answers else 200
        if answer == "late":
            time.sleep(0.6)
        if isinstance(answer, int):
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def chat(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.got, server.answers = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(webhook.VARIABLE, f"http://127.0.0.1:{server.server_port}{PATH}")
        yield server
        server.shutdown()


def file(db, ref, title="Training hangs", hours_ago=1):
    at = times.now() - timedelta(hours=hours_ago)
    save_issue(db, Issue(ref, title, form(HANG), Author("ada"), created_at=at, updated_at=at))


@pytest.fixture(autouse=True)
def stored(db):
    file(db, f"{PUBLIC}#1")


def move_clock(monkeypatch, **by):
    later = times.now() + timedelta(**by)
    monkeypatch.setattr(times, "now", lambda: later)


def texts(node):
    """Each piece of text, with the type of its field."""
    if isinstance(node, dict) and isinstance(node.get("text"), str):
        yield node.get("type"), node["text"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from texts(child)


def test_one_a_day(db, chat, monkeypatch):
    assert [send_digest(live(), db).status for _ in range(2)] == ["sent", "already-sent"]
    assert chat.got[0]["text"].startswith("1 issue needs a person, 1 with news")
    assert ("mrkdwn", f"<https://github.com/{PUBLIC}/issues/1|{PUBLIC}#1>") in texts(chat.got[0])
    move_clock(monkeypatch, days=1)
    assert list(send_digest(live(), db).digest.sections) == ["Still waiting"] and len(chat.got) == 2


@pytest.mark.parametrize("mode", ["draft", "review"])
def test_nothing_leaves_unless_live(db, chat, mode):
    config = Config(mode=mode, digest={"format": "slack", "hour": 0})
    assert not is_due(config, db, times.now())
    assert (send_digest(config, db).status, send_digest(live(), db, dry_run=True).status) == ("not-live", "dry-run")
    assert chat.got == [] and send_digest(live(), db).status == "sent"


@pytest.mark.parametrize(("form", "plain"), [("slack", "plain_text"), ("teams", "TextRun")])
def test_a_title_stays_text(db, chat, form, plain):
    file(db, f"{PUBLIC}#2", NASTY)
    send_digest(live(form), db)
    [(kind, title)] = [each for each in texts(chat.got[0]) if "evil" in each[1]]
    assert kind == plain and not [each for each in ("<!", "<h", "<at", "@here", "://", "{{") if each in title]
    assert title.replace("\u2060", "").replace("&lt;", "<").replace("&gt;", ">").strip() == NASTY


def test_a_full_digest_fits_both_chats_and_keeps_room_for_older_issues(db, chat, monkeypatch):
    for number in range(2, 18):
        file(db, f"{PUBLIC}#{number}", "崩溃<&>" * 100, hours_ago=1 if number > 5 else 100)
    assert list(map(len, send_digest(live(), db).digest.sections.values())) == [7, 3]
    assert len(chat.got[0]["blocks"]) <= 50 and all(0 < len(text) <= 3000 for _, text in texts(chat.got[0]))
    card = sending.FORMATS["teams"](send_digest(live(), db, dry_run=True).digest)
    assert card["attachments"][0]["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert len(json.dumps(card, ensure_ascii=False).encode()) < 28_000


@pytest.mark.parametrize("included", [False, True])
def test_a_private_repository_is_left_out_unless_asked_for(db, chat, included):
    file(db, f"{PRIVATE}#1", "Zeppelin hangs")
    send_digest(live(include_private=included), db)
    assert ("zeppelin" in json.dumps(chat.got).lower()) == included
    assert chat.got[0]["text"].startswith("2 issues" if included else "1 issue")


def test_nothing_is_sent_when_nobody_is_needed(chat):
    assert (send_digest(live(), open_store(None)).status, chat.got) == ("empty", [])


@pytest.mark.parametrize(
    ("answer", "is_retried"), [(429, True), (404, True), (302, True), (502, False), ("drop", False), ("late", False)]
)
def test_only_a_sure_failure_is_retried_and_no_error_holds_the_address(
    db, chat, monkeypatch, caplog, answer, is_retried
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(webhook, "TIMEOUT_S", 0.3 if answer == "late" else 15)
    chat.answers.append(answer)
    with pytest.raises(webhook.NotSent if is_retried else webhook.MaybeSent) as failure:
        send_digest(live(), db)
    assert send_digest(live(), db).status == ("sent" if is_retried else "unconfirmed")
    assert "marmalade" not in "".join([*traceback.format_exception(failure.value), caplog.text, *db.conn.iterdump()])


def test_a_webhook_that_is_down_is_tried_again(db, chat, monkeypatch):
    with socket.socket() as unheard, monkeypatch.context() as patch:
        unheard.bind(("127.0.0.1", 0))
        patch.setenv(webhook.VARIABLE, f"http://127.0.0.1:{unheard.getsockname()[1]}{PATH}")
        with pytest.raises(webhook.NotSent, match="not reached"):
            send_digest(live(), db)
    assert send_digest(live(), db).status == "sent"


def test_a_crash_after_the_request_does_not_send_it_twice(db, chat, monkeypatch):
    def crash(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(sending, "log_action", crash)
        send_digest(live(), db)
    assert (send_digest(live(), open_store(store_path(db))).status, len(chat.got)) == ("unconfirmed", 1)


def test_two_instances_that_are_ready_together_send_one(db, chat, monkeypatch):
    digest, together, path = send_digest(live(), db, dry_run=True).digest, threading.Barrier(2), store_path(db)
    monkeypatch.setattr(sending, "write_digest", lambda *_: (together.wait(30), digest)[1])
    with ThreadPoolExecutor(2) as pool:
        statuses = list(pool.map(lambda _: send_digest(live(), open_store(path)).status, range(2)))
    assert (statuses.count("sent"), len(chat.got)) == (1, 1)


def test_the_command_shows_sends_and_names_what_is_lacking(db, chat, cli, tmp_path, monkeypatch):
    def run(*more):
        return cli("digest", "--db", store_path(db), *more)

    code, out, err = run()
    assert code == 0 and "Training hangs" in out and "Not sent" in err
    (tmp_path / "rocm-triage.toml").write_text('mode = "live"\n')
    assert "no [digest] table" in run()[2]
    (tmp_path / "rocm-triage.toml").write_text('mode = "live"\n[digest]\nformat = "teams"\n')
    for address in ("", f"ftp:/{PATH}", f"127.0.0.1{PATH}"):
        with monkeypatch.context() as patch:
            patch.setenv(webhook.VARIABLE, address)
            code, _, err = run()
            assert code and webhook.VARIABLE in err and "marmalade" not in err
    assert [json.loads(run("--json")[1])["status"] for _ in range(2)] == ["sent", "already-sent"]
    assert [each["type"] for each in chat.got] == ["message"]


def test_the_server_sends_it_from_its_hour_on(hub, db, chat):
    midnight = times.now().replace(hour=0)
    assert [is_due(live(), db, midnight + timedelta(hours=hours)) for hours in (7, 8)] == [False, True]
    hub.add_repo(REPO, labels=LABELS)
    service = Service(make_bot(hub, db, digest={"format": "slack", "hour": 0}))
    chat.answers.append(429)
    assert [service.step(minutes=10) for _ in range(3)] == [["digest"], [], []]
    assert len(chat.got) == 2
    assert without_secrets(f"to {webhook.webhook_address()}") == "to [secret]"
