"""A quotation follows its source."""

from dataclasses import replace
from datetime import timedelta

import pytest

from rocm_triage.bot.config import Repository
from rocm_triage.bot.core import review
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.bot.markdown import issue_link, issue_url
from rocm_triage.data.store import answers
from rocm_triage.data.store.answers import refs_with_doubtful_quotations
from rocm_triage.data.store.drafts import load_draft, save_draft
from rocm_triage.data.store.issues import delete_issue, save_issue
from support.answered import CURE, FIRST, SECOND, THANKS
from support.bot_setup import LABELS, REPO, make_bot
from support.github_world import MAINTAINER

OTHER = "acme/other"


@pytest.fixture
def issues(hub, db):
    """The solved issue, its answer's id, and the new issue."""
    hub.add_repo(REPO, labels=LABELS)
    then = hub.now() - timedelta(days=1)
    earlier = hub.open_issue(OTHER, *FIRST, at=then)
    cure = hub.comment(earlier, CURE, by=MAINTAINER, at=then + timedelta(hours=1))
    hub.comment(earlier, THANKS, at=then + timedelta(hours=2))
    sync_repository(db, hub.client(), Repository(name=OTHER))
    return earlier, cure, hub.open_issue(REPO, *SECOND, by="next")


def said(hub, db, ref):
    reconcile(make_bot(hub, db), ref)
    return "".join(each.body for each in hub.comments(ref))


def test_what_was_solved_yesterday_is_offered_once_as_it_reads_now(hub, db, issues):
    _, cure, ref = issues
    hub.edit_comment(cure, CURE.replace("CACHE=0", "CACHE=off"))
    assert "> export ROCFFT_PLAN_CACHE=off" in said(hub, db, ref)
    assert not reconcile(make_bot(hub, db), ref).writes


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda hub, earlier, cure: hub.edit_comment(cure, CURE.replace("CACHE=0", "CACHE=off")),
        lambda hub, earlier, cure: hub.delete_comment(cure),
        lambda hub, earlier, cure: hub.delete_issue(earlier),
        lambda hub, earlier, cure: setattr(hub.issue(earlier).repo, "private", True),
    ],
)
def test_a_quotation_goes_with_its_source(hub, db, issues, change, is_edited):
    earlier, cure, ref = issues
    assert "CACHE=0" in said(hub, db, ref)
    if is_edited:
        [comment] = hub.comments(ref)
        hub.edit_comment(comment.id, f"{comment.body}\n\nSee the wiki.")
        assert "CACHE=0" in said(hub, db, ref)
    change(hub, earlier, cure)
    body = said(hub, db, ref)
    assert "CACHE=0" not in body and ("See the wiki." in body) == is_edited
    assert not is_edited or earlier not in body


def test_an_outage_costs_the_answer_only_for_a_while(hub, db, issues):
    *_, ref = issues
    hub.fail("GET", "/acme/other/issues/1/comments", 500, times=3)
    assert reconcile(make_bot(hub, db), ref).retry_at
    assert not any("CACHE" in each.body for each in hub.comments(ref)) and "CACHE" in said(hub, db, ref)


def test_an_issue_is_looked_at_again_when_its_source_changes_and_every_day(hub, db, issues, monkeypatch):
    _, cure, ref = issues
    said(hub, db, ref)
    assert refs_with_doubtful_quotations(db) == []
    hub.edit_comment(cure, f"{CURE}\nThat is all.")
    sync_repository(db, hub.client(), Repository(name=OTHER))
    assert refs_with_doubtful_quotations(db) == [ref]
    said(hub, db, ref)
    assert refs_with_doubtful_quotations(db) == []
    monkeypatch.setattr(answers, "now", lambda: hub.now() + timedelta(hours=25))
    assert refs_with_doubtful_quotations(db) == [ref]


@pytest.mark.parametrize("path", ["/acme/other/issues/1/comments", "/acme/other/issues/1"])
def test_an_outage_leaves_a_posted_answer_as_it_is(hub, db, issues, path):
    *_, ref = issues
    assert "CACHE=0" in said(hub, db, ref)
    hub.fail("GET", path, 500, times=3)
    result = reconcile(make_bot(hub, db), ref)
    assert result.retry_at and not result.writes


def test_a_strangers_copy_does_not_keep_a_deleted_answer_alive(hub, db, issues):
    earlier, cure, ref = issues
    said(hub, db, ref)
    hub.comment(earlier, CURE, by="stranger")
    hub.delete_comment(cure)
    assert "CACHE=0" not in said(hub, db, ref)


def test_a_muted_bot_takes_its_quotation_back(hub, db, issues):
    _, cure, ref = issues
    said(hub, db, ref)
    hub.comment(ref, "/triage mute", by=MAINTAINER)
    assert "CACHE=0" in said(hub, db, ref)
    hub.delete_comment(cure)
    assert "CACHE=0" not in said(hub, db, ref) and not reconcile(make_bot(hub, db), ref).writes


def test_an_issue_is_looked_at_again_when_its_source_becomes_private(hub, db, issues):
    earlier, _, ref = issues
    said(hub, db, ref)
    hub.issue(earlier).repo.private = True
    sync_repository(db, hub.client(), Repository(name=OTHER))
    assert refs_with_doubtful_quotations(db) == [ref]
    assert "CACHE=0" not in said(hub, db, ref) and refs_with_doubtful_quotations(db) == []


def test_an_outsiders_cure_is_not_linked_once_it_is_edited_after_the_thanks(hub, db, issues):
    earlier, cure, ref = issues
    hub.delete_issue(earlier)
    then = hub.now() - timedelta(hours=5)
    earlier = hub.open_issue(OTHER, *FIRST, at=then)
    cure = hub.comment(earlier, CURE, by="stranger", at=then + timedelta(hours=1))
    hub.comment(earlier, THANKS, at=then + timedelta(hours=2))
    db.execute("DELETE FROM reports")
    save_issue(db, hub.client().fetch_thread(earlier), whole_thread=True)
    assert f"#issuecomment-{cure}" in said(hub, db, ref)
    hub.edit_comment(cure, CURE.replace("CACHE=0", "CACHE=planted"))
    assert f"#issuecomment-{cure}" not in said(hub, db, ref)


@pytest.mark.parametrize("fate", ["waiting", "approved", "rejected", "edited and rejected", "dropped", "logged"])
def test_no_draft_keeps_the_words_of_a_deleted_issue(hub, db, issues, fate):
    earlier, _, ref = issues
    bot = make_bot(hub, db, mode="draft" if fate == "logged" else "review")
    reconcile(bot, ref)
    draft = load_draft(db, ref)
    assert "CACHE=0" in draft.text and FIRST[0] in draft.text
    if "edited" in fate:
        review.edit(db, bot.config, ref, draft.code, "ann", f"{draft.text}\n\nSee the wiki.")
    if act := {"approved": review.approve, "rejected": review.reject}.get(fate.split()[-1]):
        act(db, bot.config, ref, load_draft(db, ref).code, "ann")
    if fate == "dropped":
        save_draft(db, replace(draft, state="dropped"))
    hub.delete_issue(earlier)
    reconcile(bot, earlier)
    stored = str([list(db[name].rows) for name in ("drafts", "actions")])
    assert "CACHE=0" not in stored and FIRST[0] not in stored
    assert ("See the wiki." in stored) == ("edited" in fate)
    reconcile(bot, ref)
    assert not hub.comments(ref)


def test_only_the_deleted_issues_title_and_quotation_leave_a_draft(hub, db, issues):
    earlier, _, ref = issues
    reconcile(make_bot(hub, db, mode="review"), ref)
    link, other = issue_link(earlier), f"- {issue_link(earlier + '0')} Another title (closed)"
    taught = f"A maintainer [wrote there]({issue_url(earlier)}#issuecomment-1):\n\n> Do\n>\n> this.\n"
    save_draft(db, replace(load_draft(db, ref), body=f"{taught}\n- {link} Its title (closed)\n{other}\n\n> Ours."))
    delete_issue(db, earlier)
    assert load_draft(db, ref).text == f"{other}\n\n> Ours."
