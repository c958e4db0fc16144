"""The bot's manners, case by case."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.bot.config import Config
from rocm_triage.bot.core.decide import OwnComment, Situation, body_hash, decide
from rocm_triage.bot.core.label_policy import LabelHistory
from rocm_triage.bot.core.labels import Vocabulary
from rocm_triage.bot.core.orders import Orders
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.issues import Author, Comment, Issue
from rocm_triage.data.types.triage import Prediction, Related, Triage

NOW = datetime(2025, 3, 3, tzinfo=UTC)
EARLIER, BOT, TWIN = NOW - timedelta(hours=1), Author("bot[bot]", is_bot=True), "acme/rocm#1"
ISSUE = Issue("acme/rocm#2", created_at=EARLIER)
OLD, CLOSED = replace(ISSUE, created_at=NOW - timedelta(days=3)), replace(ISSUE, state="closed")
SURE = [Prediction(label, 0.99, applied=True) for label in ("bug", "driver", "crash")]
TRIAGE = Triage(ISSUE.ref, *SURE, Environment(), related=(Related(TWIN, "Stored title", 0.9, True, "open"),))
ASKED = Orders(asked_at=NOW, triage_at=NOW)
BOTH, LABELS = ["add-labels", "create-comment"], ["add-labels"]


def decided(issue=ISSUE, triage=TRIAGE, **changes):
    situation = Situation(NOW, NOW, LabelHistory(issue, BOT.login), Vocabulary({}, ["bug"]), titles={TWIN: "Twin"})
    return decide(issue, triage, replace(situation, **changes), Config())


@pytest.mark.parametrize(
    ("case", "kinds", "silence"),
    [
        ({}, BOTH, None),
        ({"orders": Orders(muted=True), "operator_asked": True}, [], "muted"),
        ({"issue": replace(ISSUE, locked=True), "orders": ASKED}, [], "locked"),
        ({"issue": OLD}, [], "48 hours old"),
        ({"issue": OLD, "judged_at": OLD.created_at}, BOTH, None),
        ({"issue": OLD, "orders": ASKED}, BOTH, None),
        ({"issue": CLOSED}, [], "closed"),
        ({"issue": CLOSED, "operator_asked": True}, BOTH, None),
        ({"triage": replace(TRIAGE, internal=True)}, [], "chore"),
        ({"titles": {}}, LABELS, "nothing specific"),
        ({"titles": {TWIN: None}}, LABELS, "nothing specific"),
        ({"deleted_at": EARLIER}, LABELS, "deleted"),
        ({"deleted_at": EARLIER, "operator_asked": True}, LABELS, "deleted"),
        ({"deleted_at": EARLIER, "orders": ASKED}, BOTH, None),
        ({"deleted_at": NOW, "orders": Orders(asked_at=EARLIER)}, LABELS, "deleted"),
        ({"comments_today": 49}, BOTH, None),
        ({"comments_today": 50}, LABELS, "daily cap"),
        ({"vocabulary": Vocabulary({"bug": "repro"}, ["repro"])}, ["create-comment"], None),
        ({"vocabulary": Vocabulary({"bug": "repro"}, ["repro", "area: driver"])}, BOTH, None),
    ],
)
def test_a_first_comment(case, kinds, silence):
    decision = decided(**case)
    assert [write.kind for write in decision.writes] == kinds
    assert silence in decision.silence if silence else decision.silence is None
    assert bool(decision.retry_at) == (silence == "daily cap")


BODY = decided().writes[-1].detail
POSTED = Comment(BODY, BOT, EARLIER, EARLIER, 7)
OUTDATED = replace(POSTED, body=decided(titles={TWIN: "Former title"}).writes[-1].detail)
EDITED = replace(POSTED, body=BODY.replace("(still open)", "(still open) is the same fault"))


@pytest.mark.parametrize(
    ("own", "case", "has", "lacks"),
    [
        (OwnComment(POSTED), {}, None, None),
        (OwnComment(OUTDATED), {}, "Twin", "Former"),
        (OwnComment(OUTDATED), {"issue": OLD, "comments_today": 50}, "Twin", "Former"),
        (OwnComment(OUTDATED), {"orders": Orders(muted=True)}, None, None),
        (OwnComment(OUTDATED, written=body_hash(BODY)), {}, None, None),
        (OwnComment(POSTED), {"titles": {}}, "Automated", TWIN),
        (OwnComment(EDITED, edited=True), {}, None, None),
        (OwnComment(EDITED, edited=True), {"titles": {}}, None, None),
        (OwnComment(EDITED, edited=True), {"titles": {TWIN: None}}, "same fault", TWIN),
        (OwnComment(EDITED, edited=True), {"titles": {TWIN: "Other"}}, "1) (still open) is the same", "Twin"),
        (OwnComment(EDITED, edited=True), {"orders": ASKED}, "Twin", "same fault"),
        (OwnComment(EDITED, edited=True, pasted=True), {"orders": ASKED}, None, None),
    ],
)
def test_a_comment_that_is_there(own, case, has, lacks):
    writes = [write for write in decided(own=own, **case).writes if write.kind != "add-labels"]
    assert [(write.kind, write.comment_id) for write in writes] == ([("edit-comment", 7)] if has else [])
    assert all(has in write.detail and lacks not in write.detail for write in writes)


@pytest.mark.parametrize(
    ("second", "withdrawn"), [(POSTED, True), (EDITED, False), (replace(POSTED, author=Author("person")), False)]
)
def test_the_bot_takes_back_only_its_own_untouched_second_comment(second, withdrawn):
    issue = replace(ISSUE, labels=("bug",), comments=(POSTED, replace(second, id=8)))
    writes = decided(issue, own=OwnComment(POSTED)).writes
    assert [(write.kind, write.comment_id) for write in writes] == ([("delete-comment", 8)] if withdrawn else [])
