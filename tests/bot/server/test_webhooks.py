"""The real server process, over HTTP."""

import json
import signal
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlencode

import pytest

from rocm_triage.bot.config import Config
from rocm_triage.bot.github.payloads import check_payload
from rocm_triage.bot.server.app import MAX_BODY_BYTES
from rocm_triage.bot.server.inbox import accept_event
from rocm_triage.data.files.records import is_pull_request, parse_comment, parse_issue
from rocm_triage.data.store import open_store
from rocm_triage.data.store.pending import all_pending
from support import github_schema
from support.bot_setup import LABELS, REPO, crash_issue
from support.fake_github import APP_BOT, FakeGitHub
from support.serving import SECRET, Server, signed_headers, write_config


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """One server for the module. It polls once, at its start, so only webhooks make it act."""
    folder = tmp_path_factory.mktemp("serve")
    write_config(folder, app_id=FakeGitHub.APP_ID, poll_seconds=3600)
    with FakeGitHub() as hub:
        hub.add_repo(REPO, labels=LABELS)
        with Server(folder, hub.environment(app=True)) as server:
            server.wait_for(lambda: "last_poll_timestamp_seconds{" in server.get("/metrics").text, "the first poll")
            yield hub, server


def dump(server):
    with closing(sqlite3.connect(server.db_path)) as connection:
        return list(connection.iterdump())


def test_signed_events_are_queued_and_handled_once(running):
    hub, server = running
    ref = hub.open_issue(REPO, *crash_issue())
    answers = [server.deliver(webhook) for webhook in [hub.webhooks[-1]] * 3]
    assert {(answer.status_code, answer.text) for answer in answers} == {(202, f"queued {ref}\n")}
    server.wait_until_idle()
    assert "gfx90a" in hub.labels(ref) and len(hub.comments(ref, by=APP_BOT)) == 1
    assert server.deliver(hub.webhooks[-1]).text == "nothing to do\n"  # its own comment
    assert 'rocm_triage_actions_total{kind="create-comment"}' in server.get("/metrics").text
    assert any(entry["message"] == "add-labels" and entry["ref"] == ref and entry["reason"] for entry in server.log)
    assert not any(secret in server.log_text for secret in (SECRET, "ghs_", "PRIVATE KEY"))


def test_a_form_encoded_event_is_read(running):
    hub, server = running
    ref = hub.open_issue(REPO, "Is it supported? 100% & more")
    body = urlencode({"payload": json.dumps(hub.webhooks[-1].payload)}).encode()
    assert server.post(body, signed_headers("issues", body)).text == f"queued {ref}\n"


def test_forged_oversized_malformed_and_foreign_events_change_nothing(running):
    hub, server = running
    server.wait_until_idle()
    hub.open_issue("acme/unwatched", "Elsewhere")
    hub.comment(hub.open_issue(REPO, "A patch", pull_request=True), "/repro", by="maintainer")
    hub.open_issue(REPO, *crash_issue())
    foreign, _, on_pull_request, opened = (json.dumps(each.payload).encode() for each in hub.webhooks[-4:])
    huge = opened + b" " * MAX_BODY_BYTES
    before, requests = dump(server), len(hub.requests)
    for status, body, headers in [
        (401, opened, signed_headers("issues", opened, "another secret")),
        (401, opened + b" ", signed_headers("issues", opened)),
        (401, opened, {"X-GitHub-Event": "issues"}),
        (401, opened, {"X-GitHub-Event": "issues", "X-Hub-Signature-256": "sha256=é"}),
        (413, huge, signed_headers("issues", huge)),
        (413, iter([huge]), signed_headers("issues", huge)),  # in chunks, with no length to go by
        *((400, bad, signed_headers("issues", bad)) for bad in (b"", b"[]", b"{}", b"\xff", b"[" * 10**5, b"payload=")),
        (202, foreign, signed_headers("issues", foreign)),
        (202, on_pull_request, signed_headers("issue_comment", on_pull_request)),
        (202, b"{}", signed_headers("ping", b"{}")),
    ]:
        assert server.post(body, headers).status_code == status
    assert (dump(server), len(hub.requests)) == (before, requests)


def test_commands_from_someone_without_the_role_change_nothing(running):
    hub, server = running
    ref = hub.open_issue(REPO, *crash_issue())
    server.deliver(hub.webhooks[-1])
    server.wait_until_idle()
    writes = len(hub.writes)
    for text, login in [("/repro", "stranger"), ("/repro", "triager"), ("/triage outcome fixed", "stranger")]:
        hub.comment(ref, text, by=login)
        assert server.deliver(hub.webhooks[-1]).text == f"queued {ref}\n"
    server.wait_until_idle()
    assert len(hub.writes) == writes
    assert not [line for line in dump(server) if line.startswith(('INSERT INTO "runs"', 'INSERT INTO "corrections"'))]


def test_an_event_is_not_acknowledged_before_it_is_committed(running):
    hub, server = running
    hub.open_issue(REPO, "A question")
    with closing(sqlite3.connect(server.db_path, timeout=30)) as other, ThreadPoolExecutor() as pool:
        other.execute("BEGIN IMMEDIATE")
        answer = pool.submit(server.deliver, hub.webhooks[-1])
        with pytest.raises(TimeoutError):
            answer.result(timeout=0.5)
        other.rollback()
        assert answer.result().status_code == 202


def test_a_second_writer_and_a_taken_port_are_refused(running, cli, tmp_path):
    hub, server = running
    write_config(tmp_path, mode="draft")
    code, _, err = cli("reconcile", f"{REPO}#1", "--db", server.db_path)
    assert code == 1 and "another rocm-triage process" in err
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        Server(tmp_path, hub.environment(), taken.getsockname()[1]) as second,
    ):
        assert second.process.wait(60) == 2 and "error: cannot listen on" in second.log_text


def test_sigterm_finishes_the_issue_in_hand_and_keeps_the_rest(hub, tmp_path):
    hub.add_repo(REPO, labels=LABELS)
    first, second = (hub.open_issue(REPO, *crash_issue()) for _ in range(2))
    write_config(tmp_path)
    writing, go_on = threading.Event(), threading.Event()
    hub.before_write.append(lambda request: (writing.set(), go_on.wait(10)))
    with Server(tmp_path, {"GITHUB_WEBHOOK_SECRET": ""}) as server:
        server.wait_for(writing.is_set, "the first write")
        assert server.post(b"{}", signed_headers("ping", b"{}", secret="")).status_code == 403
        server.process.send_signal(signal.SIGTERM)
        server.wait_for(lambda: any(entry["message"] == "stopping" for entry in server.log), "the stop")
        go_on.set()
        assert server.process.wait(60) == 0 and server.log[-1]["message"] == "stopped"
    assert [len(hub.comments(ref)) for ref in (first, second)] == [1, 0]
    with open_store(server.db_path) as db:
        assert [work.ref for work in all_pending(db)] == [second]


@pytest.mark.parametrize(("token", "words"), [("", "live mode needs credentials"), ("wrong", "Bad credentials")])
def test_bad_credentials_stop_the_start(hub, tmp_path, token, words):
    write_config(tmp_path)
    with Server(tmp_path, {"GITHUB_TOKEN": token}) as server:
        assert server.process.wait(60) == 2 and words in server.log_text and server.log_text.count("\n") == 1


def test_octokits_example_payloads_parse_and_are_queued(db):
    examples = github_schema.require(github_schema.PACKAGES / "@octokit/webhooks-examples/api.github.com/index.json")
    queued = 0
    for event in json.loads(examples.read_bytes()):
        for payload in event["examples"]:
            watched = [{"name": payload["repository"]["full_name"]}] if "issue" in payload else []
            refs = accept_event(db, Config(repositories=watched), event["name"], check_payload(event["name"], payload))
            if event["name"] in {"issues", "issue_comment"} and not is_pull_request(payload["issue"]):
                assert refs[0].endswith(f"#{payload['issue']['number']}") and parse_issue(payload["issue"]).title
                assert event["name"] == "issues" or parse_comment(payload["comment"]).id
                queued += 1
            else:
                assert not refs
    assert queued > 30
