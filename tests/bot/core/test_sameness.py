"""`/triage same` and `/triage different`, against the loopback GitHub."""

from datetime import timedelta

import pytest

from rocm_triage.bot.action.events import Patience, refresh_store
from rocm_triage.bot.comment.known import told_lead
from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.commands import NotUnderstood, SetSameness, parse_commands
from rocm_triage.bot.core.incidents import merge, split
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.today.refresh import refresh
from rocm_triage.data.store import open_store
from rocm_triage.data.store.deeds import load_deeds
from rocm_triage.data.store.incidents import incident_of
from rocm_triage.data.store.issues import is_stored
from rocm_triage.data.store.today import load_item
from support.bot_setup import REPO, make_bot
from support.github_world import MAINTAINER
from support.known import OTHER, UNLIKE, fix, open_lead, report, said

BOTH = [Repository(name=REPO), Repository(name=OTHER)]


@pytest.fixture
def lead(hub, db):
    return open_lead(hub, db, REPO)


@pytest.fixture
def unlike(hub, lead):
    return hub.open_issue(REPO, *UNLIKE, at=hub.now() - timedelta(hours=1))


def order(hub, ref, words, by=MAINTAINER):
    hub.advance(minutes=1)
    comment_id = hub.comment(ref, f"/triage {words}", by=by)
    hub.advance(minutes=1)
    return comment_id


def thumbs(hub, comment_id):
    return len(hub.client().thumbs_up(REPO, comment_id))


def together(db, one, other):
    return bool((incident := incident_of(db, one)) and other in incident.refs)


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("same #12", SetSameness(True, "#12")),
        ("Same as ROCm/TheRock#12.", SetSameness(True, "ROCm/TheRock#12")),
        ("same https://github.com/a/b/issues/12#issuecomment-5", SetSameness(True, "a/b#12")),
        ("different from <https://github.com/a/b/issues/12>", SetSameness(False, "a/b#12")),
        *((each, None) for each in ("same", "same 12", "same #1 #2", "different", "same as")),
    ],
)
def test_an_issue_is_named_as_people_name_it(words, command):
    [found] = parse_commands(f"/triage {words}")
    assert found == command if command else isinstance(found, NotUnderstood)


def test_it_merges_once_and_is_acknowledged(hub, db, lead, unlike):
    command = order(hub, unlike, "same #1")
    assert f"A maintainer marked it as the same problem as [{lead}]" in said(hub, db, unlike)
    assert not reconcile(make_bot(hub, db), unlike).writes
    assert incident_of(db, unlike).lead == lead and thumbs(hub, command) == 1
    assert [each.who for each in load_deeds(db, unlike)] == [MAINTAINER]


def test_a_maintainer_is_not_said_to_have_judged_what_the_model_added(hub, db, lead):
    member = hub.open_issue(REPO, *report(), by="next")
    hub.advance(minutes=1)
    unlike = hub.open_issue(REPO, *UNLIKE)
    order(hub, unlike, f"same {member}")
    assert not told_lead(said(hub, db, unlike)) and together(db, unlike, lead)
    assert "It looks like the same" in said(hub, db, member)


def test_a_stranger_is_ignored_and_draft_mode_writes_nothing(hub, db, lead, unlike):
    strangers = order(hub, unlike, "same #1", by="stranger")
    assert "not followed" not in said(hub, db, unlike) and not together(db, unlike, lead)
    command = order(hub, unlike, "same #1")
    said(hub, db, unlike, mode="draft")
    assert together(db, unlike, lead) and thumbs(hub, strangers) == thumbs(hub, command) == 0


def test_different_splits_and_takes_the_line_back(hub, db, lead):
    member = hub.open_issue(REPO, *report(), by="next")
    assert told_lead(said(hub, db, member)) == lead
    order(hub, member, "different #1")
    assert lead not in said(hub, db, member) and not together(db, member, lead)


def test_different_also_keeps_the_model_from_joining_them_later(hub, db, lead, unlike):
    order(hub, unlike, "different #1")
    said(hub, db, unlike)
    title, body = report()
    hub.edit_issue(unlike, title=title, body=body)
    assert lead not in said(hub, db, unlike) and not together(db, unlike, lead)


@pytest.mark.parametrize("is_taken_first", [True, False])
def test_a_later_decision_at_the_desk_stands(hub, db, lead, unlike, is_taken_first):
    said(hub, db, unlike)
    hub.comment(unlike, "/triage same #1", by=MAINTAINER, at=hub.now() - timedelta(minutes=5))
    said(hub, db, unlike) if is_taken_first else merge(db, [lead, unlike], "lee")
    split(db, [unlike], "lee")
    assert ("A later decision says otherwise" in said(hub, db, unlike)) != is_taken_first
    assert not together(db, unlike, lead)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("first", "last"), [("same", "different"), ("different", "same")])
def test_a_new_store_ends_with_the_last_word_in_any_order(hub, lead, unlike, first, last, step):
    order(hub, unlike, f"{first} {lead}")
    order(hub, lead, f"{last} {unlike}")
    db = open_store(None)
    for ref in [unlike, lead][::step] * 2:
        said(hub, db, ref)
    assert together(db, unlike, lead) == (last == "same")


def test_the_actions_scheduled_run_takes_in_what_an_events_run_obeyed(hub, db, lead, unlike):
    command = order(hub, unlike, "same #1")
    said(hub, open_store(None), unlike)
    refresh_store(make_bot(hub, db), Patience(hub.now() + timedelta(hours=1), 0))
    assert together(db, unlike, lead) and thumbs(hub, command) == 1


def test_an_edit_neither_gives_a_command_nor_undoes_one(hub, db, lead, unlike):
    command = order(hub, unlike, "same #1")
    said(hub, db, unlike)
    hub.edit_comment(command, "/triage same #1\n\nThanks.")
    assert "not followed" not in said(hub, db, unlike)
    hub.edit_comment(command, "/triage different #1")
    assert "write it in a new one" in said(hub, db, unlike) and together(db, unlike, lead)


@pytest.mark.parametrize("named", ["#2", "#3", "nobody/nothing#1"])
def test_a_mistake_is_explained_and_never_comes_true(hub, db, lead, unlike, named):
    command = order(hub, unlike, f"same {named}")
    assert "It must name another issue" in said(hub, db, unlike)
    hub.open_issue(REPO, *report())
    assert "It must name another issue" in said(hub, db, unlike)
    assert not incident_of(db, unlike) and not thumbs(hub, command)


@pytest.mark.parametrize("role", ["read", "triage"])
def test_it_takes_the_role_in_both_repositories_and_names_nothing_private(hub, db, unlike, role):
    hub.add_repo(OTHER, roles={MAINTAINER: role}).private = True
    secret = hub.open_issue(OTHER, "Moonshot hangs", "With ROCm.", at=hub.now() - timedelta(days=1))
    order(hub, unlike, f"same {secret}")
    body = said(hub, db, unlike, repositories=BOTH)
    assert together(db, unlike, secret) == is_stored(db, secret) == (role == "triage")
    assert OTHER not in body and "Moonshot" not in body


def test_triagers_see_what_the_leads_fix_left_open_and_its_return(hub, db, lead, unlike):
    def need(ref):
        refresh(db, Config())
        return load_item(db, ref).need

    order(hub, unlike, "same #1")
    said(hub, db, unlike)
    fix(hub, db, lead)
    assert need(unlike) == "lead-fixed" and incident_of(db, lead).state == "fixed"
    back = hub.open_issue(REPO, *report("7.0.1"), by="next")
    said(hub, db, back)
    assert need(back) == "regressed" and incident_of(db, lead).state == "regressed"
