"""`drafts`, `label` and `run`, with one-off commands and beside a server that is killed."""

import io
import json
from pathlib import Path

import pytest

from rocm_triage.data.store import open_store
from rocm_triage.data.store.deeds import load_deeds, operator_name
from rocm_triage.data.store.drafts import list_drafts, load_draft, text_of
from rocm_triage.data.store.health import load_pulse
from support.bot_setup import LABELS, REPO
from support.fake_actions import REPOSITORY, Actions
from support.reviewing import known_issue
from support.serving import Server, actions_runner, write_config
from support.testbed import wait_for


@pytest.fixture
def ref(hub, cli, tmp_path, monkeypatch):
    hub.add_repo(REPO, labels=LABELS)
    write_config(tmp_path, mode="review", app_id=hub.APP_ID, more=actions_runner(REPOSITORY))
    for name, value in hub.environment(app=True).items():
        monkeypatch.setenv(name, value)
    return hub.open_issue(REPO, *known_issue())


def shown(cli, ref):
    return json.loads(cli("drafts", "show", ref, "--json")[1])


def has_pulse(server):
    with open_store(server.db_path) as db:
        return load_pulse(db)


def test_one_off_commands_draft_approve_and_post(hub, cli, ref):
    out = cli("reconcile", ref)[1]
    draft = shown(cli, ref)
    assert f"rocm-triage drafts approve {ref} {draft['code']}" in out and "nothing written" not in out
    assert "waits for approval" in cli("status", ref)[1] and "1 waiting" in cli("drafts", "list")[1]
    assert "wait for approval: 1." in cli("status")[1]
    code, _, err = cli("drafts", "approve", ref, "0" * 12)
    assert code == 2 and "read it again" in err
    assert f"rocm-triage reconcile {ref}" in cli("drafts", "approve", ref, draft["code"])[1]
    assert cli("reconcile", ref)[0] == 0
    assert [text_of(each.body) for each in hub.comments(ref)] == [draft["text"]]
    assert "already approved" in cli("drafts", "reject", ref, draft["code"])[2]
    cli("drafts", "trust", "known")
    assert f"known failure: 1 of 1 approved unchanged; trusted by {operator_name()}" in cli("drafts", "kinds")[1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_piped_text_reads_as_its_file_does(cli, ref, monkeypatch, encoding):
    cli("reconcile", ref)
    code, text = shown(cli, ref)["code"], "Bitte ergänzen Sie die Größe."
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode(encoding))))
    assert cli("drafts", "edit", ref, code, "-")[0] == 0
    assert shown(cli, ref)["text"] == text


def test_deeds_are_signed_as_at_the_desk(cli, ref, monkeypatch):
    monkeypatch.setenv("LOGNAME", "svc-triage")
    cli("reconcile", ref)
    for command in (("drafts", "reject", ref, shown(cli, ref)["code"]), ("label", ref, "area", "driver"), ("run", ref)):
        assert cli(*command)[0] == 0
    with open_store(Path("rocm-triage.db")) as db:
        assert [each.who for each in load_deeds(db, ref)] == ["svc-triage"] * 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_polling_posts_a_text_as_notepad_saves_it(hub, cli, ref, encoding):
    cli("serve", "--once")
    cli("drafts", "reject", ref, shown(cli, ref)["code"])
    cli("drafts", "reopen", ref)
    text = cli("drafts", "show", ref, "--markdown")[1].replace("Automated triage", "Bitte ergänzen")
    Path("mine.md").write_text(text, encoding=encoding, newline="\r\n")
    assert cli("drafts", "edit", ref, shown(cli, ref)["code"], "mine.md", "--approve")[0] == 0
    cli("serve", "--once")
    assert [text_of(each.body) for each in hub.comments(ref)] == [text.strip()] and "ergänzen" in text


def test_label_and_run_reach_github_on_the_next_pass(hub, cli, ref):
    actions = Actions(hub)
    cli("serve", "--once")
    assert cli("label", ref, "gfx", "gfx942")[0] == cli("run", ref, "--rocm", "7.0")[0] == 0
    cli("serve", "--once")
    assert "gfx942" in hub.labels(ref) and len(actions.runs) == 1
    assert cli("run", ref, "--cancel", "--bisect")[0] == 2 and cli("run", ref, "--cancel")[0] == 0
    with open_store(Path("rocm-triage.db")) as db:
        assert [each.did for each in load_deeds(db, ref)] == [
            "cancelled the runs",
            "asked for a run",
            "set the label gfx942",
        ]


def test_an_imported_store_lists_drafts_with_no_configuration(cli):
    title, body = known_issue()
    record = {"html_url": "https://github.com/a/b/issues/1", "title": title, "body": body}
    Path("issues.json").write_text(json.dumps([record | {"state": "open", "created_at": "2025-01-02T00:00:00Z"}]))
    cli("import", "issues.json")
    draft = json.loads(cli("drafts", "list", "--json")[1])
    assert (draft["ref"], draft["state"]) == ("a/b#1", "waiting")
    assert "nothing will be posted" in cli("drafts", "approve", "a/b#1", draft["code"])[1]
    assert cli("drafts", "show", "a/b#2")[::2] == (2, "error: a/b#2 is not in the store\n")


def test_a_later_import_renews_or_removes_a_queued_draft(cli):
    def listed(state, gpu):
        title, body = known_issue(gpu)
        record = {"html_url": "https://github.com/a/b/issues/1", "title": title, "body": body, "state": state}
        Path("issues.json").write_text(json.dumps([record | {"created_at": "2025-01-02T00:00:00Z"}]))
        cli("import", "issues.json")
        return cli("drafts", "list", "--json")[1]

    assert "MI210" in listed("open", "Instinct MI210")
    assert "MI300X" in listed("open", "Instinct MI300X")
    assert listed("closed", "Instinct MI300X") == ""


def test_a_server_that_is_killed_around_the_post_makes_it_once(hub, cli, ref, tmp_path):
    def kill(request):
        if request.path.endswith("/comments"):
            server.process.kill()
            server.process.wait()
            if hooks is hub.before_write:
                raise ConnectionError

    cli("serve", "--once")
    draft = shown(cli, ref)
    for hooks in (hub.before_write, hub.after_write):
        hooks.append(kill)
        with Server(tmp_path, hub.environment(app=True)) as server:
            if hooks is hub.before_write:  # while the server holds the store
                server.wait_for(lambda: has_pulse(server), "the worker")
                assert "No server" not in cli("drafts", "approve", ref, draft["code"])[1]
            wait_for(server.process.poll, "the kill", 90)
        hooks.clear()
    cli("serve", "--once")
    assert [text_of(each.body) for each in hub.comments(ref)] == [draft["text"]]
    with open_store(server.db_path) as db:
        assert (load_draft(db, ref).state, list_drafts(db)) == ("posted", [])
