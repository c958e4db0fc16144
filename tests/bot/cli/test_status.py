"""`status ISSUE` says why there is no comment."""

import json
from datetime import timedelta

import pytest

from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from support.bot_setup import LABELS, REPO, crash_issue, make_bot

REF = f"{REPO}#1"


@pytest.fixture
def silence(cli, db, tmp_path):
    (tmp_path / "own.toml").write_text(f'[[repositories]]\nname = "{REPO}"\nonly_words = ["rocm"]')

    def ask(ref):
        arguments = ("status", ref, "--db", "store.db", "--config", "own.toml")
        reason, text = json.loads(cli(*arguments, "--json")[1])["silence"], cli(*arguments)[1]
        assert (f"no comment, because: {reason}" in text, "No actions yet" in text) == (bool(reason), False)
        return reason

    return ask


def test_the_reason_of_the_last_look_stands_until_there_is_a_comment(hub, db, silence):
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, *crash_issue(), at=now() - timedelta(days=5))
    reconcile(make_bot(hub, db, repository={"only_labels": ["amd"]}), ref)
    assert silence(ref) == "it does not pass the repository's filter"
    reconcile(make_bot(hub, db), ref)
    assert silence(ref.upper()) == "the issue is more than 48 hours old"
    reconcile(make_bot(hub, db), ref, asked=True)
    assert silence(ref) is None


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        (None, "no record of it, so it does not pass the repository's filter, or has not changed"),
        (Issue(REF, "CUDA hangs"), "it does not pass the repository's filter;"),
        (Issue(REF, "ROCm hangs", state="closed"), "is closed"),
        (Issue(REF, "ROCm hangs", created_at=now() - timedelta(days=5)), "more than 48 hours old"),
        (Issue(REF, "ROCm hangs", created_at=now()), "not in the queue"),
    ],
)
def test_an_issue_that_was_never_queued(db, silence, stored, reason):
    if stored:
        save_issue(db, stored)
    assert reason in silence(REF)
    enqueue(db, REF, "a test")
    assert silence(REF) is None


def test_an_issue_of_another_repository(silence):
    assert silence("other/repo#1") == "other/repo is not one of the configured repositories"
