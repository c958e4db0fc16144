"""What must never reach a public place, and what must never run beside the bot's keys."""

import json
from datetime import timedelta

import pytest

from rocm_triage.bot.api import triage
from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.core.runner_setup import fleet_for, terminal_fleet
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.data.store import open_store
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.store.issues import stored_refs
from support.bot_setup import LABELS, REPO, SNIPPET, HeldRunner, crash_issue, make_bot

TITLE = "[Issue]: PyTorch crashes with a memory access fault in matmul at Contoso"
KEY = "sk-" + "notreal1" * 4


def twins(hub, db, repo):
    """An earlier issue in `repo`, closed and synced, and a new one like it."""
    hub.add_repo(REPO, labels=LABELS)
    earlier = hub.open_issue(repo, TITLE, crash_issue()[1], at=hub.now() - timedelta(days=9))
    hub.close_issue(earlier)
    for number in range(8):
        hub.open_issue(repo, f"Typo {number}", "The guide lacks a flag.", at=hub.now() - timedelta(days=9))
    sync_repository(db, hub.client(), Repository(name=repo))
    return earlier, hub.open_issue(REPO, *crash_issue())


def said(hub, db, ref):
    reconcile(make_bot(hub, db), ref)
    [comment] = hub.comments(ref)
    return comment.body


def test_a_private_title_stays_in_its_repository(hub, db):
    hub.add_repo("acme/customers").private = True
    _, ref = twins(hub, db, "acme/customers")
    assert "customers" not in said(hub, db, ref) and "Contoso" not in said(hub, db, ref)
    inside = hub.open_issue("acme/customers", *crash_issue())
    reconcile(make_bot(hub, db, repositories=[{"name": "acme/customers"}]), inside)
    assert "Contoso" in hub.comments(inside)[0].body


def _move_out_of_sight(hub, earlier):
    hub.add_repo("acme/customers").private = True
    hub.transfer(earlier, "acme/customers")


def _move_and_retitle(hub, earlier):
    hub.edit_issue(hub.transfer(earlier, "acme/third"), title="Crash")


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda hub, earlier: setattr(hub.issue(earlier).repo, "private", True),
        lambda hub, earlier: hub.repos.pop("acme/other"),
        lambda hub, earlier: hub.delete_issue(earlier),
        lambda hub, earlier: hub.edit_issue(earlier, title=TITLE.removesuffix(" at Contoso")),
        _move_out_of_sight,
        _move_and_retitle,
    ],
)
def test_an_issue_is_looked_at_again_before_it_is_named(hub, db, change, is_edited):
    earlier, ref = twins(hub, db, "acme/other")
    assert "Contoso" in said(hub, db, ref)
    [comment] = hub.comments(ref)
    if is_edited:
        hub.edit_comment(comment.id, f"{comment.body}\n\nSee the wiki.")
        assert "Contoso" in said(hub, open_store(None), ref)
    change(hub, earlier)
    body = said(hub, db, ref)
    assert "Contoso" not in body and ("See the wiki." in body) == is_edited
    assert ("look alike" in body) == (earlier in body)
    assert not is_edited or said(hub, db, ref) == body


def test_another_repositorys_outage_costs_only_its_line_for_a_while(hub, db):
    _, ref = twins(hub, db, "acme/other")
    hub.fail("GET", "/acme/other$", 500, times=3)
    assert reconcile(make_bot(hub, db), ref).retry_at
    assert "Contoso" not in hub.comments(ref)[0].body and "Contoso" in said(hub, db, ref)


def test_a_closed_issue_that_was_deleted_is_forgotten(hub, db):
    earlier, ref = twins(hub, db, REPO)
    hub.delete_issue(earlier)
    assert "Contoso" not in said(hub, db, ref)
    assert earlier not in stored_refs(db)


@pytest.mark.parametrize(
    ("repo", "flags", "shown"), [("acme/other", [], False), ("acme/other", ["--public"], True), ("ROCm/ROCm", [], True)]
)
def test_an_imported_repository_is_public_if_listed_or_declared(cli, tmp_path, repo, flags, shown):
    def write(name, refs_and_texts, day):
        keys = ("ref", "title", "body", "created_at")
        records = [dict(zip(keys, (*each, f"2025-11-{day}"), strict=True)) for each in refs_and_texts]
        (tmp_path / name).write_text(json.dumps(records))
        return name

    others = [(f"{repo}#{number}", f"Typo {number}", "The guide lacks a flag.") for number in range(2, 9)]
    cli("import", write("old.json", [(f"{repo}#1", TITLE, crash_issue()[1]), *others], "01"), *flags)
    found = json.loads(cli("triage", write("new.json", [(f"{REPO}#1", *crash_issue())], "02"), "--json")[1])
    assert found["related"][0]["ref"] == f"{repo}#1"
    assert ("Contoso" in found["comment"]) == shown


@pytest.mark.parametrize("padding", range(0, 200, 9))
def test_no_part_of_a_key_is_repeated_wherever_its_line_is_cut(padding):
    filler = ("and so " * 30)[:padding]
    found = triage("Crash at start", f"Ubuntu 24.04, MI210 {filler} --api-key {KEY} {filler} on ROCm 6.4.1 segfaults.")
    assert "MI210" in found["comment"] and "real1" not in json.dumps(found)


def test_code_that_holds_a_key_is_neither_shown_nor_logged(hub, db):
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, *crash_issue(snippet=f'{SNIPPET}\nprint("{KEY}")'))
    reconcile(make_bot(hub, db, HeldRunner()), ref)
    [comment] = hub.comments(ref)
    assert "reference suite" in comment.body and "I have read it" not in comment.body
    assert KEY not in f"{comment.body} {logged_actions(db)}"


def test_only_a_terminal_falls_back_on_this_machine(tmp_path):
    assert fleet_for(Config(), tmp_path / "store.db").choose("gfx942") is None
    assert terminal_fleet(Config(), tmp_path / "store.db").choose("gfx942")
