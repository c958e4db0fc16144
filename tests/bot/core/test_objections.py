"""Thumbs-downs and disputes, through the loopback GitHub."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rocm_triage.bot.comment.subjects import WITHDRAWN
from rocm_triage.bot.core.objections import listen
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.objections import load_objections, load_weights
from rocm_triage.data.types.objections import FAILURE, Objection, weigh
from support.bot_setup import LABELS, REPO, make_bot
from support.lessons import FAILING, solved_issue
from support.serving import Service

ENTRY = """[failures.old-plugin]
title = "a plugin that is too old"
explanation = "It is old."
remedy = "Replace the plugin."
when = [{ match = "plugin is outdated" }]
checked = 2026-01-01
"""


@pytest.fixture
def bot(hub, db, tmp_path, use_tables):
    (tmp_path / "known-failures.toml").write_text(ENTRY)
    use_tables(tmp_path)
    hub.add_repo(REPO, labels=LABELS)
    return make_bot(hub, db)


def advised(hub, bot, by="reporter"):
    body = "PyTorch crashes on my MI210 with ROCm 6.4.1:\n```\nRuntimeError: the plugin is outdated\n```"
    reconcile(bot, ref := hub.open_issue(REPO, "[Issue]: PyTorch crashes", body, by=by))
    return ref, hub.comments(ref)[0]


def test_the_reporters_thumbs_down_takes_the_advice_out_until_it_is_taken_back(hub, bot):
    ref, comment = advised(hub, bot)
    hub.react(comment.id)
    hub.advance(minutes=1)
    reconcile(bot, ref)
    assert "Replace the plugin" not in comment.body and WITHDRAWN in comment.body
    assert load_weights(bot.db, FAILURE) == {"old-plugin": 0.25}
    assert reconcile(bot, ref).writes == reconcile(make_bot(hub, open_store(None)), ref).writes == []
    comment.reactions.clear()
    reconcile(bot, ref)
    assert "Replace the plugin" in comment.body and load_objections(bot.db, ref) == []


def test_a_bystander_and_a_disputed_fact_are_recorded_and_take_nothing_out(hub, bot):
    ref, comment = advised(hub, bot)
    hub.comment(ref, "I'm not on Ubuntu.")
    hub.react(comment.id, by="passer-by")
    hub.react(comment.id, "confused", by="another")
    reconcile(bot, ref)
    found = {(each.role, each.against) for each in load_objections(bot.db, ref)}
    assert found == {("reporter", ""), ("bystander", "failure:old-plugin")}
    assert "Replace the plugin" in comment.body


def test_a_reply_to_a_maintainer_is_no_objection_and_a_maintainer_can_overrule(hub, bot):
    ref, comment = advised(hub, bot)
    hub.comment(ref, "Try another kernel.", by="maintainer")
    hub.comment(ref, "That didn't help.")
    hub.comment(ref, "The bot is wrong.")
    reconcile(bot, ref)
    assert [each.said for each in load_objections(bot.db, ref)] == ["The bot is wrong."]
    hub.react(comment.id, "+1", by="triager")
    reconcile(bot, ref)
    assert load_objections(bot.db, ref) == [] and "Replace the plugin" in comment.body


def test_one_stranger_switches_nothing_off_and_two_maintainers_do(hub, bot, cli, tmp_path):
    for _ in range(7):
        ref, comment = advised(hub, bot, by="stranger")
        assert "Replace the plugin" in comment.body
        hub.react(comment.id, by="stranger")
        reconcile(bot, ref)
    for login in ("maintainer", "triager"):
        ref, comment = advised(hub, bot)
        hub.react(comment.id, by=login)
        reconcile(bot, ref)
    assert next(bot.classifier.triage([load_issue(bot.db, f"{REPO}#1")])).findings == ()
    assert json.loads(cli("status", "--db", tmp_path / "store.db", "--json")[1])["held_back"] == ["old-plugin"]


def test_a_crowd_of_bystanders_weighs_as_one_stranger():
    def weight(role, people):
        at = datetime(2026, 1, 1, tzinfo=UTC)
        return weigh(Objection("a/b#1", f"user{n}", role, at, against="answer:a") for n in range(people))["answer:a"]

    assert [weight("bystander", 50), weight("reporter", 1), weight("reporter", 6)] == [0.25, 0.25, 3]


def test_an_objection_lowers_a_learned_answer_and_only_a_maintainers_hides_it(hub, bot):
    reconcile(bot, solved_issue(hub))
    hub.advance(minutes=1)
    first, second = (hub.open_issue(REPO, *FAILING, by=login) for login in ("one", "two"))
    for ref in (first, second):
        reconcile(bot, ref)

    def answer():
        reconcile(bot, first)
        return next(bot.classifier.triage([load_issue(bot.db, second)])).answers[0]

    before = answer()
    hub.comment(first, "That didn't help.", by="one")
    after_one = answer()
    hub.react(hub.comments(first)[0].id, by="maintainer")
    assert before.shown and after_one.shown
    assert before.confidence > after_one.confidence > answer().confidence


def test_sync_notices_a_reaction_and_triagers_see_it_until_one_replies(hub, bot, cli, tmp_path):
    ref, comment = advised(hub, bot)
    store = ("--db", tmp_path / "store.db")
    hub.comment(ref, "The plugin comes from the vendor's archive, which has a newer build.", by="maintainer")
    hub.advance(minutes=1)
    hub.react(comment.id)
    Path("rocm-triage.toml").write_text(f'[[repositories]]\nname = "{REPO}"')
    assert cli("sync", *store)[0] == 0
    assert "reporter (reporter) gave a thumbs-down, against failure:old-plugin" in cli("status", ref, *store)[1]
    [waiting] = map(json.loads, cli("waiting", "--json", *store)[1].splitlines())
    assert (waiting["reason"], waiting["objection"]["kind"]) == ("objection", "thumbs-down")
    hub.comment(ref, "Right, the archive's build is for another distribution.", by="maintainer")
    cli("sync", *store)
    assert cli("waiting", "--json", *store)[1] == ""


def test_an_older_comment_is_asked_about_less_often(hub, bot, travel):
    ref, comment = advised(hub, bot)
    reconcile(bot, ref)
    travel(days=8)
    assert listen(bot.db, bot.github, REPO, only_due=True) == []
    hub.react(comment.id)
    travel(hours=12)
    assert listen(bot.db, bot.github, REPO, only_due=True) == []
    travel(hours=24)
    assert listen(bot.db, bot.github, REPO, only_due=True) == [ref]


def test_the_server_notices_a_reaction_with_no_event(hub, bot, travel):
    service = Service(bot)
    _, comment = advised(hub, bot)
    for _ in range(3):
        travel(minutes=5)
        service.step()
    hub.react(comment.id)
    travel(minutes=11)
    assert service.step() == []
    assert WITHDRAWN in comment.body
