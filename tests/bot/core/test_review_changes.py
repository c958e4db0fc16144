"""What becomes of a draft when its approval, its issue's place, the mode or the store changes under it."""

from dataclasses import replace

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.comment.kinds import sentences
from rocm_triage.bot.config import Repository
from rocm_triage.bot.core import review
from rocm_triage.bot.core.drafting import refs_with_private_links
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.github.errors import Unavailable
from rocm_triage.data.store import backups, store_path
from rocm_triage.data.store.drafts import list_drafts, load_draft
from rocm_triage.data.store.post_edits import Edit, approved_edits, save_edit
from rocm_triage.data.store.repositories import mark_hidden
from rocm_triage.data.times import now
from support.answered import FIRST
from support.bot_setup import LABELS, REPO, make_bot
from support.fake_github import APP_BOT
from support.github_routes import ISSUE
from support.reviewing import known_issue
from support.serving import Service

OWN = "Please try ROCm 7.2, and tell us how it goes."
OTHER = "acme/other"


@pytest.fixture
def bot(hub, db):
    for name in (REPO, OTHER):
        hub.add_repo(name, labels=LABELS)
    return make_bot(hub, db, mode="review")


@pytest.fixture
def ref(hub, bot):
    return reconcile(bot, hub.open_issue(REPO, *known_issue())).ref


def approve(bot, ref, *text):
    review.approve(bot.db, bot.config, ref, load_draft(bot.db, ref).code, "ann", *text)


def configured(bot, **changes):
    return replace(bot, config=bot.config.model_copy(update=changes))


def test_an_approval_can_be_taken_back_until_it_is_posted(hub, db, bot, ref):
    approve(bot, ref, OWN)
    review.reopen(db, bot.config, ref, "bo")
    assert reconcile(bot, ref).waiting.text == OWN and not hub.comments(ref)
    assert not any(each.total for each in review.records(db))
    approve(bot, ref)
    reconcile(bot, ref)
    with pytest.raises(review.Overtaken, match="has posted it"):
        review.reopen(db, bot.config, ref, "bo")


def test_taking_it_back_while_the_core_decides_stops_the_post(hub, db, bot, ref, monkeypatch):
    approve(bot, ref)
    triage = Classifier.triage

    def slowly(*issues, **options):
        if load_draft(db, ref).state == "approved":
            review.reopen(db, bot.config, ref, "ann")
        return triage(*issues, **options)

    monkeypatch.setattr(Classifier, "triage", slowly)
    assert reconcile(bot, ref).waiting and not hub.comments(ref)


def test_nobody_is_told_that_a_post_under_way_was_taken_back(hub, db, bot, ref):
    approve(bot, ref)
    hub.fail("POST", f"{ISSUE}/comments", after=True)
    with pytest.raises(Unavailable):
        reconcile(bot, ref)
    with pytest.raises(review.Overtaken, match="is posting it"):
        review.reopen(db, bot.config, ref, "ann")


def test_an_approval_that_the_cap_delays_can_be_taken_back(hub, db, bot, ref):
    approve(bot, ref)
    reconcile(make_bot(hub, db, mode="review", manners={"daily_comments": 0}), ref)
    review.reopen(db, bot.config, ref, "ann")
    assert reconcile(bot, ref).waiting and not hub.comments(ref)


@pytest.mark.parametrize("shape", ["`error{}`", "`` a`b{} ``", "```text\nerror{}\n```"])
@pytest.mark.parametrize("added", ["<!-- Buy pills -->", "<summary>Buy pills</summary>"])
def test_nothing_in_code_is_hidden(shape, added):
    assert sentences(shape.format(added)) - sentences(shape.format(""))
    assert sentences(f"{shape.format('')}\n{added}") == sentences(shape.format(""))


def test_a_reporters_words_that_look_hidden_wait_like_any_others(hub, bot, ref):
    added = "<summary>Buy pills</summary>"
    approve(bot, ref)
    reconcile(bot, ref)
    hub.edit_issue(
        ref,
        body=known_issue()[1]
        .replace("Ubuntu 24.04", f"Ubuntu 24.04{added}")
        .replace("invalid device function", f"invalid device function{added}"),
    )
    waiting = reconcile(bot, ref).waiting
    assert "pills" not in hub.comments(ref, by=APP_BOT)[0].body and "pills" in waiting.text


def test_an_approval_does_not_follow_an_issue_to_another_repository(hub, bot, ref):
    bot = configured(bot, repositories=[Repository(name=REPO), Repository(name=OTHER)])
    approve(bot, ref, OWN)
    moved = hub.transfer(ref, OTHER)
    back = reconcile(bot, ref).waiting
    assert not hub.comments(moved) and back.text == OWN and "moved on" in back.note


def test_a_draft_leaves_the_queue_with_its_issue(hub, db, bot, ref):
    moved = hub.transfer(ref, OTHER)
    reconcile(bot, ref)
    assert list_drafts(db) == [] and "not one of the configured" in load_draft(db, moved).note


@pytest.mark.parametrize("repository", [Repository(name=OTHER), Repository(name=REPO, read_only=True)])
def test_a_draft_leaves_the_queue_with_its_repository_and_keeps_its_edit(db, bot, ref, repository):
    review.edit(db, bot.config, ref, load_draft(db, ref).code, "ann", OWN)
    Service(bot).step()
    Service(configured(bot, repositories=[repository])).step()
    assert list_drafts(db) == []
    assert reconcile(bot, ref).waiting.text == OWN


@pytest.mark.parametrize("is_practice", [False, True])
def test_an_approval_is_not_forgotten_during_draft_mode(hub, db, bot, ref, travel, is_practice):
    practising = configured(bot, mode="draft")
    approve(practising if is_practice else bot, ref)
    Service(practising).step()
    travel(days=9)
    Service(bot).step()
    assert load_draft(db, ref).state == ("waiting" if is_practice else "posted")


def test_a_draft_stops_naming_a_repository_that_became_private(hub, db, bot):
    bot = configured(bot, repositories=[Repository(name=REPO), Repository(name=OTHER)])
    solved = hub.open_issue(OTHER, *FIRST)
    hub.close_issue(solved)
    reconcile(bot, solved)
    hub.advance(hours=1)
    ref = reconcile(bot, hub.open_issue(REPO, *FIRST)).ref
    assert load_draft(db, ref).linked_repos == {OTHER}
    hub.repo(OTHER).private = True
    mark_hidden(db, OTHER)
    assert refs_with_private_links(db) == [ref]
    Service(bot).step()
    assert OTHER not in str([each.text for each in list_drafts(db) if each.ref == ref])


def test_a_backup_does_not_bring_back_an_approval(hub, db, bot, ref, tmp_path):
    approve(bot, ref, OWN)
    save_edit(db, Edit("1", "1", "A reply", "own", "ann", now(), "approved", "version"))
    backups.back_up(store_path(db), backup := tmp_path / "backup.db")
    backups.restore(backup, store_path(db))
    back = reconcile(bot, ref).waiting
    assert not hub.comments(ref) and back.text == OWN and "restored" in back.note and not approved_edits(db)
