"""Which labels the bot adds and takes back, and which of a person's changes correct it."""

from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.bot.core.label_policy import LabelHistory, corrections, label_changes
from rocm_triage.bot.core.labels import Label, Vocabulary
from rocm_triage.data.types.issues import Author, Event, Issue

START = datetime(2025, 3, 3, tzinfo=UTC)
EARNED = [Label("kind", "bug"), Label("gfx", "gfx90a")]
USUAL = Vocabulary({}, ["bug", "enhancement", "question", "gfx90a", "gfx942"])


def history(story, bot="bot", **logged):
    """`story` is like `bot+bug person-bug`. Under a token, the bot and a person are both `owner`."""
    events, labels = [], []
    for minute, deed in enumerate(story.split()):
        login, sign, name = deed.partition("+" if "+" in deed else "-")
        actor, at = Author(login, is_bot=login == "bot"), START + timedelta(minutes=minute)
        events.append(Event("labeled" if sign == "+" else "unlabeled", at, actor, name))
        labels.append(name) if sign == "+" else labels.remove(name)
    issue = Issue("acme/rocm#1", labels=tuple(labels), events=tuple(events))
    return LabelHistory(issue, bot, **{kind: frozenset(names.split()) for kind, names in logged.items()})


def changes(past, earned=EARNED, vocabulary=USUAL):
    found = label_changes(earned, past, vocabulary)
    return " ".join([*(f"+{name}" for name in found.add), *(f"-{name}" for name in found.remove)])


@pytest.mark.parametrize(
    ("past", "expected"),
    [
        (history(""), "+bug +gfx90a"),
        (history("bot+bug bot+gfx90a"), ""),
        (history("person+triaged"), "+bug +gfx90a"),
        (history("person+enhancement"), "+gfx90a"),
        (history("person+enhancement person+gfx942"), ""),
        (history("bot+bug person-bug"), "+gfx90a"),
        (history("person+question person-question"), "+gfx90a"),
        (history("bot+gfx942"), "+bug +gfx90a -gfx942"),
        (history("bot+gfx942 person-gfx942 person+gfx942"), "+bug"),
        (history("bot+gfx90a bot-gfx90a"), "+bug"),
        (history("", added="bug"), "+gfx90a"),
        (history("owner+gfx942", "owner"), "+bug"),
        (history("owner+gfx942", "owner", added="gfx942"), "+bug +gfx90a -gfx942"),
        (history("owner+gfx942 owner-gfx942 owner+gfx942", "owner", added="gfx942", removed="gfx942"), "+bug"),
    ],
)
def test_a_person_is_never_overruled(past, expected):
    assert changes(past) == expected


def test_mere_doubt_removes_nothing():
    assert changes(history("bot+bug bot+gfx942"), earned=[]) == ""


@pytest.mark.parametrize(
    ("vocabulary", "expected"),
    [
        (Vocabulary({}, ["BUG"]), "+BUG"),
        (Vocabulary({}, [], may_create=True), "+bug +gfx90a"),
        (Vocabulary({"bug": "type/defect"}, ["bug"]), ""),
        (Vocabulary({"bug": "type/defect", "gfx90a": ""}, ["bug", "gfx90a"], may_create=True), "+type/defect"),
    ],
)
def test_labels_take_the_repositorys_names(vocabulary, expected):
    assert changes(history(""), vocabulary=vocabulary) == expected


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("bot+bug person-bug", [("kind", "bug", None)]),
        ("bot+bug person+question", [("kind", "bug", "question")]),
        ("bot+gfx90a person+gfx942", []),
        ("bot+gfx90a person-gfx90a person+gfx942", [("gfx", "gfx90a", "gfx942")]),
        ("bot+gfx90a bot-gfx90a", []),
        ("person+bug person-bug", []),
    ],
)
def test_corrections(story, expected):
    assert [(each.field, each.wrong, each.right) for each in corrections(history(story), USUAL)] == expected
