"""From a thread, ticks and labels to what the bot must do."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.bot.config import Config
from rocm_triage.bot.core.orders import mutings, read_orders
from rocm_triage.data.store.standing import Click
from rocm_triage.data.types.issues import Author, Comment, Event, Issue

NOW = datetime(2025, 3, 3, tzinfo=UTC)
ROLES = {"writer": "write", "triager": "triage", "reader": "read", "helper[bot]": "write"}  # others are unknown
HASH = "ab" * 32


def thread(*lines, hours_ago=1):
    """Each line is `login: text`, a minute after the last."""
    comments = []
    for number, line in enumerate(lines, 1):
        login, text = line.split(": ")
        at = NOW - timedelta(hours=hours_ago, minutes=-number)
        comments.append(Comment(text, Author(login, is_bot="[bot]" in login), at, at, number))
    return Issue("acme/rocm#1", comments=tuple(comments))


def read(issue, clicks=(), **mutes):
    return read_orders(issue, clicks, ROLES.get, Config(), NOW, **mutes)


def summary(orders):
    states = {"muted": orders.muted, "asked": orders.asked_at, "cancelled": orders.cancelled_at}
    states |= {"notice": orders.notice, "unchecked": orders.unchecked}
    return {name for name, value in states.items() if value} | {request.source for request, _ in orders.requests}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["writer: /repro"], {"asked", "comment:1:0"}),
        (["triager: /repro"], set()),
        (["helper[bot]: /repro"], set()),
        (["unknown: /repro"], {"unchecked"}),
        (["writer: /repro", "writer: /repro cancel"], {"asked", "cancelled"}),
        (["writer: /repro", "triager: /repro cancel"], {"asked", "comment:1:0"}),
        (["writer: /repro cancel\n/repro"], {"asked", "cancelled", "comment:1:1"}),
        (["triager: /triage"], {"asked"}),
        (["reader: /triage", "reader: /triage mute", "reader: /triage nonsense"], set()),
        (["triager: /triage mute", "reader: /triage unmute"], {"muted"}),
        (["triager: /triage mute", "writer: /repro"], {"muted"}),
        (["triager: /triage mute", "writer: /triage unmute"], set()),
        (["writer: /repro", "triager: /triage mute"], {"asked", "muted"}),
        (["unknown: /triage mute"], {"muted", "unchecked"}),
        (["triager: /triage outcome nonsense"], {"notice"}),
        (["triager: /triage nonsense", "triager: /triage"], {"asked"}),
    ],
)
def test_commands_count_in_order_and_only_with_the_role(lines, expected):
    assert summary(read(thread(*lines))) == expected


@pytest.mark.parametrize(
    ("line", "expected", "corrected"),
    [
        ("writer: /repro", set(), []),
        ("unknown: /repro", set(), []),
        ("triager: /triage mute", {"muted"}, []),
        ("triager: /triage", set(), ["false"]),
        ("triager: /triage outcome duplicate #7", set(), ["duplicate acme/rocm#7"]),
    ],
)
def test_only_mutes_and_corrections_outlast_their_time(line, expected, corrected):
    orders = read(thread(line, hours_ago=49))
    assert (summary(orders), [each.right for each in orders.corrections]) == (expected, corrected)


@pytest.mark.parametrize(
    ("standing", "later", "muted"),
    [
        ("accepted", "reader: Thanks", True),
        ("accepted", "writer: /triage", True),
        ("accepted", "writer: /triage unmute", False),
        ("presumed", "reader: /triage", True),
        ("presumed", "writer: /triage", False),
        ("presumed", "writer: /repro", False),
    ],
)
def test_a_mute_whose_sender_has_no_role_left(standing, later, muted):
    issue = thread("reader: /triage mute", later)
    assert read(issue, **{standing: [mutings(issue)[0][0]]}).muted == muted


def test_an_edited_comment_starts_no_run():
    issue = thread("writer: /repro")
    assert summary(read(replace(issue, comments=(replace(issue.comments[0], updated_at=NOW),)))) == set()


@pytest.mark.parametrize(("login", "starts"), [("writer", True), ("triager", False)])
def test_labels_and_ticks_need_the_role_too(login, starts):
    issue = Issue("acme/rocm#1", events=(Event("labeled", NOW, Author(login), "Repro", 5),))
    orders = read(issue, [Click(9, 0, "suite", login, NOW), Click(9, 0, HASH, login, NOW)])
    expected = {"label:5": None, "click:9:0:suite": None, f"click:9:0:{HASH}": HASH} if starts else {}
    assert {request.source: request.approved_sha256 for request, _ in orders.requests} == expected
