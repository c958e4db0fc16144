from dataclasses import replace

import pytest

from rocm_triage.bot.config import Config
from rocm_triage.bot.today.refresh import is_due
from rocm_triage.bot.today.rows import RowMaker
from rocm_triage.bot.today.snoozing import snooze
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.incident_decisions import merge
from rocm_triage.data.store.issues import delete_issue, load_issue, move_issue, save_issue
from rocm_triage.data.store.objections import save_objections
from rocm_triage.data.store.posts import delete_post, load_post, save_post
from rocm_triage.data.store.repositories import save_repository
from rocm_triage.data.store.today import load_item
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Author, Post
from rocm_triage.data.types.objections import Objection
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runs.verification import request_verification
from support import scripted_runs as runs
from support.today import ADVICE, CRASH, NAN, REPO, STAFF, add, ago, listed, say

HANG = ("RCCL all-reduce hangs on MI300X", "With ROCm 7.1, rccl hangs in all_reduce on eight MI300X.")


def close(db, ref, days):
    save_issue(db, replace(load_issue(db, ref), state="closed", closed_at=ago(days), updated_at=ago(days)))


def fix(db, ref, days):
    say(db, ref, "This is fixed in ROCm 7.1.1, where the patch was merged.", days, STAFF)
    say(db, ref, "Confirmed, it works now with ROCm 7.1.1. Thanks!", days)
    close(db, ref, days)


def test_an_issue_follows_the_turn(db):
    ref = add(db, 1, days=25)
    assert "opened 25 days ago, with no maintainer's reply" in listed(db)[ref].why
    say(db, ref, "Could you attach the dmesg log from the crash?", 20, STAFF)
    assert listed(db) == {}
    say(db, ref, "Here is the log of the crash.\n```\namdgpu: ring timeout\n```", 9)
    item = listed(db)[ref]
    assert item.happened == "the reporter sent the logs that were asked for, 9 days ago"
    assert (item.quote, item.owners, item.suggestions) == ("Here is the log of the crash.", ("maintainer",), ())
    close(db, ref, 0)
    assert listed(db) == {}


def test_a_promise_falls_due_with_no_change_to_the_store(db, travel):
    ref = add(db, 1, days=12)
    say(db, ref, f"{ADVICE} I will look into a fix.", 10, STAFF)
    assert listed(db) == {}
    travel(days=6)
    assert (listed(db)[ref].need, load_item(db, ref).quote) == ("follow-up-overdue", "I will look into a fix.")


def test_an_export_without_comments_or_true_times_shows_no_lack_of_a_reply(db):
    free, taken = add(db, 1), add(db, 2, NAN, assignees=("ana",))
    assert {each.need for each in listed(db).values()} == {"no-reply"}
    add(db, 3, HANG, state="closed")
    assert {ref: each.need for ref, each in listed(db).items()} == {free: "unowned", taken: "unread"}


def test_only_what_changed_is_read_again(db, monkeypatch):
    refs = [add(db, number, text) for number, text in enumerate((CRASH, NAN, HANG), 1)]
    for ref in refs:
        say(db, ref, "It is the same on my second machine.", 1)
    listed(db)
    assert not is_due(db, Config())
    read, rows = [], RowMaker.rows
    monkeypatch.setattr(RowMaker, "rows", lambda self, refs: read.extend(refs) or rows(self, refs))
    say(db, refs[1], "Any updates on this?")
    move_issue(db, refs[0], f"{REPO}#9")
    delete_issue(db, refs[2])
    assert list(listed(db)) == [refs[1], f"{REPO}#9"]
    assert set(read) == {refs[1], f"{REPO}#9"}


def test_reactions_and_posts_raise_an_issue(db):
    ref = add(db, 1)
    plain = listed(db)[ref].priority
    save_issue(db, replace(load_issue(db, ref), reactions=14))
    backed = listed(db)[ref]
    assert backed.priority > plain and "14 reactions" in backed.why
    save_post(db, Post("1", f"Nobody answers {ref}", created_at=now(), reach=40_000))
    raised = listed(db)[ref]
    assert raised.priority > backed.priority and "1 post on X, with a reach of 40,000" in raised.why
    delete_post(db, load_post(db, "1"))
    assert listed(db)[ref] == backed


def test_an_incident_raises_one_issue_and_does_not_flood_the_list(db):
    refs = [add(db, number, text) for number, text in enumerate((CRASH, HANG, NAN), 1)]
    alone = listed(db)
    incident = merge(db, refs, "lee", now())
    first, *others = listed(db).values()
    assert (first.ref, first.incident) == (refs[2], incident.id)
    assert first.priority > alone[first.ref].priority and "one of 3 in its incident, 3 of them" in first.why
    assert all(each.priority < alone[each.ref].priority for each in others)


def test_after_a_fix_the_open_members_and_a_return_are_listed(db):
    lead, member = add(db, 1, days=200), add(db, 2, HANG, days=190)
    say(db, member, ADVICE, 189, STAFF)
    merge(db, [lead, member], "lee", now())
    fix(db, lead, 180)
    assert listed(db)[member].happened.startswith(f"still open, though its incident, led by {lead}, was fixed")
    say(db, member, "ROCm 7.1.1 has the patch, so please try that.", 1, STAFF)
    assert listed(db) == {}
    back = add(db, 3, (CRASH[0], CRASH[1].replace("7.1", "7.2")), days=1)
    merge(db, [lead, back], "lee", now())
    assert listed(db)[back].need == "regressed"


def test_a_public_row_tells_nothing_of_a_private_issue(db):
    save_repository(db, REPO, 1, REPO, public=True)
    save_repository(db, "acme/secret", 2, "acme/secret", public=False)
    public = add(db, 1, days=20)
    before = listed(db)[public]
    secret = add(db, 2, NAN, days=25, repo="acme/secret")
    merge(db, [secret, public], "lee", now())
    assert listed(db)[public] == before
    fix(db, secret, 1)
    assert listed(db)[public] == before


def test_a_disputed_comment_is_listed_until_it_is_answered(db):
    ref = add(db, 1)
    say(db, ref, ADVICE, 2, STAFF)
    objection = Objection(ref, "reporter-1", "reporter", ago(1), 5, "That is not my GPU.")
    save_objections(db, ref, [objection])
    assert (listed(db)[ref].need, listed(db)[ref].quote) == ("objection", "That is not my GPU.")
    save_objections(db, ref, [replace(objection, is_answered=True)])
    assert listed(db) == {}


def test_a_finished_run_and_then_a_fix_that_failed_its_check(db, tmp_path, use_tables, travel):
    ref = add(db, 7, repo="acme/widgets")
    say(db, ref, ADVICE, 2, STAFF)
    failing = runs.ScriptedRunner(lambda job: runs.result(job, runs.ERROR))
    runs.advance(db, failing, runs.start(db, issue=load_issue(db, ref)))
    assert listed(db)[ref].need == "run-finished"
    travel(days=1)
    close(db, ref, 0)
    assert listed(db) == {}
    travel(days=2)
    (tmp_path / "releases.csv").write_text(f"rocm,date\n99.0.0,{now():%Y-%m-%d}\n")
    use_tables(tmp_path)
    runs.advance(db, failing, request_verification(db, load_issue(db, ref), runs.triage(), PlanSettings()))
    assert listed(db)[ref].happened == "it was closed, but still failed on ROCm 99.0.0 in a run today"


def test_tasks_other_vendors_and_trackers_that_are_only_read_are_not_listed(db):
    add(db, 1, ("Weekly dependency update", "Bump the submodules."), author=Author("deps[bot]", is_bot=True))
    add(db, 2, ("CUDA error on my RTX 4090", "With CUDA 12.4 and nvidia-smi 550 it crashes."), repo="other/app")
    add(db, 3, repo="other/lib")
    assert list(listed(db)) == ["other/lib#3"]
    assert listed(db, Config(repositories=[{"name": "other/lib", "read_only": True}])) == {}


def test_a_credential_is_not_quoted(db):
    ref, token = add(db, 1), "ghp_" + "a1B2" * 9
    say(db, ref, ADVICE, 2, STAFF)
    say(db, ref, f"It still crashes with the token {token} set.", 1)
    assert "still crashes" in listed(db)[ref].quote
    assert token not in str(db.execute("SELECT * FROM today, thread_readings").fetchall())


def test_filters(db):
    crash, nan = add(db, 1, days=10, assignees=("Ana",)), add(db, 2, NAN, days=1, repo="acme/other")
    area = listed(db)[crash].area
    for asked, refs in [
        ({"owner": "@ana"}, [crash]),
        ({"owner": "an"}, []),
        ({"owner": "none"}, [nan]),
        ({"since": "3d"}, [nan]),
        ({"gpu": "MI210"}, [crash]),
        ({"gpu": "gfx120X"}, [nan]),
        ({"repo": "ACME/other"}, [nan]),
        ({"area": area, "repo": REPO}, [crash]),
        ({"need": "objection"}, []),
        ({"words": 'segmentation "fault'}, [crash]),
        ({"words": "https://github.com/acme/other/issues/2"}, [nan]),
    ]:
        assert list(listed(db, **asked)) == refs, asked
    for name in ("since", "gpu", "repo", "area", "need"):
        with pytest.raises(InputError, match="nonsense"):
            listed(db, **{name: "nonsense"})


def test_a_snooze_ends_with_its_time_or_with_news(db, travel):
    quiet, lively = add(db, 1), add(db, 2, NAN)
    listed(db)
    for ref in (quiet, lively):
        snooze(db, ref, "2d", "lee")
    say(db, quiet, "Labelled.", by=Author("rocm-triage[bot]", is_bot=True))
    travel(days=1)
    assert (listed(db), list(listed(db, snoozed=True))) == ({}, [lively, quiet])
    say(db, lively, "It happens in fp32 too.")
    assert list(listed(db)) == [lively]
    assert load_item(db, quiet).snoozed_until and not load_item(db, lively).snoozed_until
    travel(days=2)
    assert list(listed(db)) == [lively, quiet]
