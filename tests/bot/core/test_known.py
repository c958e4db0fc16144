"""A member of an incident is told where its problem is followed, and that stays true."""

from dataclasses import replace

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.comment.folding import visible_length
from rocm_triage.bot.comment.known import told_lead, without_fallen_line
from rocm_triage.bot.comment.render import Extras, render_comment
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.incidents import merge, split
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.core.review import trust
from rocm_triage.classifiers.incidents import known
from rocm_triage.data.store.incident_lines import refs_with_doubtful_lines
from rocm_triage.data.store.incidents import incident_of
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.pending import all_pending
from rocm_triage.data.types.ci import CiFailure
from rocm_triage.data.types.triage import Finding
from support.bot_setup import REPO, make_bot
from support.github_world import REPORTER
from support.known import TITLE, UNLIKE, fix, open_lead, report, said


@pytest.fixture
def lead(hub, db):
    return open_lead(hub, db)


@pytest.fixture
def member(hub, lead):
    return hub.open_issue(REPO, *report(), by="next")


def test_a_new_member_is_told_once_since_when_and_where(hub, db, lead, member):
    body, since = said(hub, db, member), load_issue(db, lead).created_at
    assert "this looks like a problem that was reported before" in body
    assert f"“{TITLE}”, known since {since.day} {since:%B %Y}. That issue is still open" in body
    assert body.count(f"[{lead}]") == 1 and visible_length(body) < 2_000


def test_an_issue_that_is_not_stored_is_told_the_same(hub, db, lead, member):
    [before] = Classifier(Config(), db).triage([issue := hub.client().fetch_thread(member)])
    said(hub, db, member)
    [after] = Classifier(Config(), db).triage([issue])
    assert before.known.shown and replace(before.known, chance=0) == replace(after.known, chance=0)


def test_no_comment_changes_as_the_incident_grows_and_the_lead_is_told_nothing(hub, db):
    refs = [open_lead(hub, db, REPO)]
    for number in range(4):
        hub.advance(minutes=5)
        refs.append(hub.open_issue(REPO, *report(), by=f"user{number}"))
        assert told_lead(said(hub, db, refs[-1])) == refs[0]
    assert len(incident_of(db, refs[0]).refs) == 5 and refs_with_doubtful_lines(db) == []
    assert not any(reconcile(make_bot(hub, db), ref).writes for ref in refs[1:])
    reconcile(make_bot(hub, db), refs[0], asked=True)
    assert not told_lead(said(hub, db, refs[0]))


def test_weak_evidence_starts_no_line_and_ends_none(hub, db, lead, member, monkeypatch):
    assert told_lead(said(hub, db, member)) == lead
    monkeypatch.setattr(known, "TOLD_AT", 1.1)
    assert not reconcile(make_bot(hub, db), member).writes
    third = hub.open_issue(REPO, *report(), by="third")
    assert not told_lead(said(hub, db, third)) and third in incident_of(db, lead).refs


@pytest.mark.parametrize("is_own", [True, False])
def test_a_reporter_is_not_told_of_an_issue_that_they_filed_or_link(hub, db, lead, is_own):
    title, body = report()
    ref = hub.open_issue(REPO, title, body if is_own else f"Like {lead}.\n\n{body}", by=REPORTER if is_own else "next")
    assert not told_lead(said(hub, db, ref)) and ref in incident_of(db, lead).refs


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda hub, db, lead, ref: split(db, [ref], "lee"),
        lambda hub, db, lead, ref: hub.delete_issue(lead),
        lambda hub, db, lead, ref: setattr(hub.issue(lead).repo, "private", True),
    ],
)
def test_the_line_is_taken_back(hub, db, lead, member, change, is_edited):
    assert told_lead(said(hub, db, member))
    if is_edited:
        [comment] = hub.comments(member)
        hub.edit_comment(comment.id, f"{comment.body}\n\nSee the wiki.".replace("\n", "\r\n"))
        assert told_lead(said(hub, db, member))
    change(hub, db, lead, member)
    body = said(hub, db, member)
    assert lead not in body and "reported before" not in body and ("See the wiki." in body) == is_edited
    assert refs_with_doubtful_lines(db) == []


def test_splitting_off_the_lead_queues_those_who_were_told_of_it(hub, db, lead, member):
    said(hub, db, member)
    split(db, [lead], "lee")
    assert [each.ref for each in all_pending(db)] == [member]


def test_an_outage_leaves_the_line(hub, db, lead, member):
    before = said(hub, db, member)
    hub.fail("GET", "/acme/other/issues/1", 500, times=3)
    assert said(hub, db, member) == before


def test_a_lead_that_was_merely_closed_is_never_called_fixed_or_open(hub, db, lead, member):
    said(hub, db, member)
    hub.close_issue(lead)  # which the store has not heard of
    body = said(hub, db, member)
    assert "as fixed" not in body and "followed there" not in body


def test_a_fix_is_told_once_and_a_return_only_from_software_that_should_have_it(hub, db, lead, member):
    said(hub, db, member)
    fix(hub, db, lead)
    assert refs_with_doubtful_lines(db) == [member]
    body = said(hub, db, member)
    assert body.count("fixed in ROCm 6.4.2, and you have 6.4.0") == 1 and body.count(f"[{lead}]") == 1
    old, new = (hub.open_issue(REPO, *report(rocm), by=f"on{rocm}") for rocm in ("6.4.1", "7.0.1"))
    assert "may be back" not in said(hub, db, old) and "may be back" in said(hub, db, new)
    assert said(hub, db, member) == body


def test_a_persons_merge_is_told_but_never_of_a_later_issue(hub, db, lead):
    unlike = hub.open_issue(REPO, *UNLIKE)
    hub.advance(minutes=5)
    later = hub.open_issue(REPO, "Blender renders black frames", "Cycles gives wrong output with HIP-RT on ROCm.")
    assert not told_lead(said(hub, db, unlike) + said(hub, db, later))
    merge(db, [later, unlike], "lee")
    assert later not in said(hub, db, unlike)
    merge(db, [lead, unlike], "lee")
    assert f"A maintainer marked it as the same problem as [{lead}]" in said(hub, db, unlike)


def test_the_reporters_objection_takes_it_out(hub, db, lead, member):
    said(hub, db, member)
    hub.advance(minutes=1)
    hub.react(hub.comments(member)[0].id, by="next")
    assert lead not in said(hub, db, member)


def test_in_review_mode_it_waits_until_its_kind_is_trusted(hub, db, lead, member):
    kinds = reconcile(make_bot(hub, db, mode="review"), member).waiting.kinds
    assert "incident" in kinds and not hub.comments(member)
    for kind in kinds:
        trust(db, kind, "lee", on=True)
    assert told_lead(said(hub, db, member, mode="review")) == lead


def test_a_guess_does_not_blur_a_cure_or_speak_on_a_ci_failure(hub, db, lead, member):
    [triage] = Classifier(Config(), db).triage([issue := hub.client().fetch_thread(member)])
    cured = replace(triage, findings=(Finding("stale", "a stale cache", "", "It is stale.", "Delete it."),))
    for quiet in (cured, replace(triage, ci=CiFailure())):
        assert not told_lead(render_comment(issue, quiet, Extras()).body)
        decided = replace(quiet, known=replace(triage.known, is_decided=True))
        assert told_lead(render_comment(issue, decided, Extras()).body) == lead


def test_a_line_in_the_reporters_code_is_only_code():
    body = "Tick to run:\n\n```\nrm -r x\n\nIt looks like <!-- known a/b#1 -->\n\n```"
    assert told_lead(body) is None and without_fallen_line(body, {"a/b#1": None}, ["a/b#1"]) == body
