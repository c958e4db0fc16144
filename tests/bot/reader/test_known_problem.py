"""The reader and the line that names an incident's lead."""

import re
from dataclasses import replace

import pytest

from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.reader.second import report_of
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.types.incidents import KnownProblem
from rocm_triage.data.types.issues import Issue
from support.bot_setup import REPO
from support.fake_model import reading_bot, reply
from support.known import TITLE, open_lead, report

QUOTE = "A plan of prime length 8191"


def lead_ids(prompt):
    return re.findall(rf"(?m)^(R[0-9]+): .*{TITLE}", prompt)


@pytest.fixture
def member(hub, db, model):
    """An issue whose lead is none of its nearest issues, with its triage by the rules."""
    lead, ref = open_lead(hub, db), hub.open_issue(REPO, *report())
    reconcile(replace(bot := reading_bot(hub, db, model.settings(), mode="draft"), reader=None), ref)
    [triage] = bot.classifier.triage([issue := load_issue(db, ref)])
    return bot.reader, issue, replace(triage, related=(), answers=(), known=KnownProblem(lead, "open", True))


@pytest.mark.parametrize(("strikes", "is_decided", "stays"), [(0, False, True), (1, False, False), (1, True, True)])
def test_it_can_strike_a_guess_but_not_a_persons_decision(model, member, strikes, is_decided, stays):
    reader, issue, triage = member
    model.says = lambda prompt: reply(QUOTE, strike=lead_ids(prompt)[:strikes])
    triage = replace(triage, known=replace(triage.known, is_decided=is_decided))
    assert bool(reader.consult(issue, triage).triage.known) == stays


def test_a_lead_that_came_after_the_reading_is_read_once_and_no_request_is_paid_for_twice(model, member):
    reader, issue, triage = member
    model.says = lambda prompt: reply(QUOTE, strike=lead_ids(prompt))
    for each in (replace(triage, known=None), triage) * 2:
        assert not reader.consult(issue, each).triage.known
    assert len(model.requests) == 2


def test_a_struck_line_stays_out_of_the_comment(hub, db, model):
    lead, ref = open_lead(hub, db), hub.open_issue(REPO, *report())
    model.says = lambda prompt: reply(QUOTE, strike=lead_ids(prompt))
    bot = reading_bot(hub, db, model.settings())
    reconcile(bot, ref)
    assert (
        not reconcile(bot, ref).writes and lead not in str(hub.comments(ref)) and len(lead_ids(model.prompts[0])) == 1
    )


def test_a_quotation_cannot_be_spelled_out_of_scraps():
    found = report_of(Issue("one", *report()))
    assert found.holds("A plan of prime […] aborts my solver") and not found.holds("[…]".join("rebootfails"))
    assert not found.holds("my solver […] A plan of prime")
