"""The bot's manners, through the real client and the loopback GitHub."""

from datetime import timedelta

import pytest

from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.data.errors import TriageError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.issues import stored_refs
from support.bot_setup import LABELS, REPO, SNIPPET, HeldRunner, crash_issue, make_bot
from support.fake_github import APP_BOT, BOT


@pytest.fixture
def ref(hub):
    hub.add_repo(REPO, labels=LABELS)
    return hub.open_issue(REPO, *crash_issue())


@pytest.fixture
def bot(hub, db):
    return make_bot(hub, db)


def without_store(hub, **settings):
    return make_bot(hub, open_store(None), **settings)


def test_labels_and_one_comment_and_then_nothing(hub, bot, ref):
    reconcile(bot, ref)
    [comment] = hub.comments(ref)
    assert {"bug", "gfx90a"} <= set(hub.labels(ref)) <= set(LABELS)
    assert "MI210" in comment.body
    writes = len(hub.writes)
    assert reconcile(bot, ref).writes == []
    assert reconcile(without_store(hub), ref).writes == []
    assert len(hub.writes) == writes


def test_draft_mode_logs_with_reasons_and_writes_nothing(hub, db, ref):
    bot = make_bot(hub, db, mode="draft")
    reconcile(bot, ref)
    reconcile(bot, ref)
    log = logged_actions(db)
    assert hub.writes == []
    assert [(each.kind, each.draft) for each in log] == [("add-labels", True), ("create-comment", True)]
    assert "gfx90a: read from: Instinct MI210" in log[0].reason
    reconcile(make_bot(hub, db), ref)
    assert len(hub.comments(ref)) == 1


def test_a_lost_answer_is_not_a_second_comment(hub, bot, ref):
    hub.fail("POST", "/comments$", 502, after=True)
    with pytest.raises(TriageError):
        reconcile(bot, ref)
    reconcile(bot, ref)
    assert len(hub.comments(ref)) == 1


def test_a_copied_marker_is_not_the_bots_comment(hub, bot, ref):
    hub.comment(ref, "<!-- rocm-triage -->\nmine", by="passer-by")
    reconcile(bot, ref)
    assert [each.author for each in hub.comments(ref)] == ["passer-by", APP_BOT]


@pytest.mark.parametrize(("app", "person"), [(True, "maintainer"), (False, "maintainer"), (False, BOT)])
def test_a_removed_label_never_returns(hub, db, ref, app, person):
    bot = make_bot(hub, db, app=app)
    reconcile(bot, ref)
    hub.unlabel(ref, "bug", by=person)
    hub.label(ref, "question", by=person)
    hub.unlabel(ref, "gfx90a", by=person)
    for each in (bot, without_store(hub, app=app)):
        reconcile(each, ref)
        assert not {"bug", "gfx90a"} & set(hub.labels(ref))
    found = {(each.field, each.wrong, each.right) for each in load_corrections(db)}
    assert found == {("kind", "bug", "question"), ("gfx", "gfx90a", None)}


def test_an_edit_replaces_the_bots_own_label(hub, db, bot, ref):
    reconcile(bot, ref)
    hub.edit_issue(ref, body=crash_issue(gpu="Radeon RX 7900 XTX")[1])
    reconcile(bot, ref)
    assert [name for name in hub.labels(ref) if name.startswith("gfx")] == ["gfx1100"]
    assert "7900 XTX" in hub.comments(ref)[0].body
    assert reconcile(bot, ref).writes == load_corrections(db) == []


def test_the_tokens_owner_can_put_back_a_label_that_the_bot_took(hub, db, ref):
    bot = make_bot(hub, db, app=False)
    reconcile(bot, ref)
    hub.edit_issue(ref, body=crash_issue(gpu="Radeon RX 7900 XTX")[1])
    reconcile(bot, ref)
    hub.label(ref, "gfx90a", by=BOT)
    reconcile(bot, ref)
    assert "gfx90a" in hub.labels(ref)


def test_labels_take_the_repositorys_names(hub, db, ref):
    names = {"bug": "type/defect", "gfx90a": ""}
    reconcile(make_bot(hub, db, repository={"labels": names, "create_labels": True}), ref)
    assert {"type/defect", "ROCm 6.4.1"} <= set(hub.labels(ref))
    assert not {"bug", "gfx90a"} & set(hub.labels(ref))


def test_a_deleted_comment_stays_deleted_until_someone_asks(hub, bot, ref):
    hub.comment(ref, "/triage", by="triager")
    reconcile(bot, ref)
    hub.delete_comment(hub.comments(ref, by=APP_BOT)[0].id)
    for each in (bot, without_store(hub)):
        assert reconcile(each, ref, asked=True).silence == "the bot's comment was deleted"
    hub.advance(minutes=1)
    hub.comment(ref, "/triage", by="triager")
    reconcile(bot, ref)
    assert len(hub.comments(ref, by=APP_BOT)) == 1


def test_a_second_deletion_holds_though_the_answer_to_the_post_was_lost(hub, bot, ref):
    reconcile(bot, ref)
    hub.delete_comment(hub.comments(ref)[0].id)
    reconcile(bot, ref)
    hub.advance(minutes=1)
    hub.comment(ref, "/triage", by="triager")
    hub.fail("POST", "/comments$", 502, after=True)
    with pytest.raises(TriageError):
        reconcile(bot, ref)
    hub.advance(minutes=1)
    hub.delete_comment(hub.comments(ref, by=APP_BOT)[0].id)
    assert reconcile(bot, ref).silence == "the bot's comment was deleted"


def test_text_that_is_cleaned_on_reading_back_causes_no_endless_edits(hub, db, ref):
    bot = make_bot(hub, db, HeldRunner())
    hub.edit_issue(ref, body=crash_issue(snippet=SNIPPET + "  # ^[^[^[[0m[0m[0m")[1])
    reconcile(bot, ref)
    assert "^[[0m" in hub.comments(ref)[0].body
    assert reconcile(bot, ref).writes == []


def test_the_log_alone_keeps_a_comment_deleted(hub, bot, ref):
    reconcile(bot, ref)
    hub.issue(ref).comments.clear()
    reconcile(bot, ref)
    assert hub.comments(ref) == []


def test_the_request_shrinks_as_the_reporter_answers(hub, bot):
    hub.add_repo(REPO)
    body = "My PyTorch script crashes at once:\n```\nRuntimeError: HIP error: invalid device function\n```"
    ref = hub.open_issue(REPO, "[Issue]: PyTorch crashes with invalid device function", body)
    reconcile(bot, ref)
    before = hub.comments(ref)[0].body
    hub.comment(ref, "I have the same on an RX 6600 with ROCm 6.2.", by="passer-by")
    assert reconcile(bot, ref).writes == []
    hub.comment(ref, "It is an RX 7900 XTX on Ubuntu 24.04 with ROCm 7.1.0 and torch 2.8.0+rocm7.1.")
    reconcile(bot, ref)
    [comment] = hub.comments(ref, by=APP_BOT)
    assert "Which GPU this is" in before
    assert "Which GPU this is" not in comment.body


def test_muting(hub, bot, ref):
    hub.comment(ref, "/triage mute", by="triager")
    hub.comment(ref, "/triage unmute")
    assert reconcile(bot, ref).silence == "the bot is muted here"
    assert hub.writes == []
    hub.comment(ref, "/triage unmute", by="maintainer")
    reconcile(bot, ref)
    assert len(hub.comments(ref, by=APP_BOT)) == 1


def test_old_closed_locked_and_filtered_issues_are_left_alone(hub, db):
    hub.add_repo(REPO, labels=LABELS)
    bot = make_bot(hub, db, repository={"only_words": ["rocm"]})
    old = hub.open_issue(REPO, *crash_issue(), at=hub.now() - timedelta(days=3))
    closed, locked = (hub.open_issue(REPO, *crash_issue()) for _ in range(2))
    hub.close_issue(closed)
    hub.lock_issue(locked)
    cuda = hub.open_issue(REPO, "Crash on an H100", "It crashes.\nROCM used to build PyTorch: N/A")
    reasons = [reconcile(bot, each).silence for each in (old, closed, locked, cuda)]
    assert [word in reason for word, reason in zip(["old", "closed", "locked", "filter"], reasons, strict=True)] == [
        True
    ] * 4
    assert hub.writes == []
    assert cuda not in stored_refs(db)
    hub.comment(old, "/triage", by="triager")
    reconcile(bot, old)
    assert len(hub.comments(old, by=APP_BOT)) == 1


def test_the_daily_cap_puts_comments_off_but_not_labels(hub, db, ref):
    bot = make_bot(hub, db, manners={"daily_comments": 1})
    second = hub.open_issue(REPO, *crash_issue())
    reconcile(bot, ref)
    assert reconcile(bot, second).retry_at is not None
    assert (hub.comments(second), "bug" in hub.labels(second)) == ([], True)


def test_transfers_and_deletions_are_followed(hub, db, bot, ref):
    reconcile(bot, ref)
    hub.add_repo("acme/other")
    moved = hub.transfer(ref, "acme/other")
    writes = len(hub.writes)
    assert reconcile(bot, ref).ref == moved
    assert (stored_refs(db), len(hub.writes)) == ([moved], writes)
    hub.delete_issue(moved)
    reconcile(bot, moved)
    assert stored_refs(db) == []


def test_a_maintainer_corrects_an_outcome(hub, db, bot, ref):
    hub.comment(ref, "/triage outcome duplicate #7", by="triager")
    hub.comment(ref, "/triage outcome fixed")
    reconcile(bot, ref)
    assert [(each.field, each.right) for each in load_corrections(db)] == [("outcome", f"duplicate {REPO}#7")]


def test_triage_overrules_the_class_of_chore_for_good(hub, db, bot):
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, "[CI] Nightly tests crash on the MI210 runners", crash_issue()[1], by="maintainer")
    reconcile(bot, ref)
    assert set(hub.labels(ref)) == {"gfx90a"} and not hub.comments(ref)
    hub.comment(ref, "/triage", by="triager", at=hub.now() - timedelta(days=9))
    reconcile(bot, ref)
    assert "MI210" in hub.comments(ref, by=APP_BOT)[0].body


def test_a_private_member_who_asked_first_is_not_talked_over(hub, db):
    hub.add_repo(REPO)
    body = "My PyTorch script crashes at once:\n```\nRuntimeError: HIP error: invalid device function\n```"
    refs = [hub.open_issue(REPO, "[Issue]: PyTorch crashes with invalid device function", body) for _ in range(2)]
    hub.all_comments[hub.comment(refs[0], "Which GPU is it?", by="maintainer")].association = "CONTRIBUTOR"
    for ref in refs:
        reconcile(make_bot(hub, open_store(None), app=False), ref)
    assert [any("please add" in each.body for each in hub.comments(ref)) for ref in refs] == [False, True]
