"""Teaching, from a terminal and from a thread."""

import json
import re
from pathlib import Path

import pytest

from rocm_triage.bot.action.events import Patience, refresh_store
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.core.remembering import queue_lapsed_lessons
from rocm_triage.data.store import open_store
from rocm_triage.data.store.lessons import load_lesson
from rocm_triage.data.store.pending import all_pending
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from support.bot_setup import LABELS, REPO, crash_issue, make_bot
from support.lessons import CURE, FAILING, failing, solved_issue

ID = "taught-acme-rocm-1"


@pytest.fixture
def bot(hub, db):
    hub.add_repo(REPO, labels=LABELS)
    return make_bot(hub, db)


@pytest.fixture
def teach(cli, tmp_path, bot):
    return lambda *arguments: cli("teach", *arguments, "--db", tmp_path / "store.db")


def fires(bot, report=FAILING, repo=REPO):
    [triage] = bot.classifier.triage([Issue(f"{repo}#99", *report)], related=False)
    return any(each.id.startswith("taught-") for each in triage.findings)


def bots_comment(hub, ref):
    return next(each for each in hub.comments(ref) if each.author.endswith("[bot]")).body


def taught(hub, teach, **options):
    ref = solved_issue(hub, **options)
    assert (teach(ref)[0], teach(ref, "--on")[0]) == (0, 0)
    return ref


def test_a_draft_shows_its_matches_and_fires_only_while_it_is_on(hub, bot, teach):
    ref = solved_issue(hub)
    assert "shows a draft" in teach(ref, "--on")[2]
    same, other = hub.open_issue(REPO, *FAILING), hub.open_issue(REPO, *failing(app="Ollama 0.6.0"))
    for each in (same, other):
        reconcile(bot, each)
    draft = json.loads(teach(ref, "--json")[1])
    assert [each["ref"] for each in draft["matches"]] == [same]
    assert (draft["id"], draft["state"], fires(bot)) == (ID, "draft", False)
    teach(ref, "--on")
    assert same in teach(ref)[1] and fires(bot)  # another draft leaves it on
    teach(ref, "--off")
    assert teach("--list")[1].startswith("off") and not fires(bot)


def test_it_does_not_fire_on_another_stack_or_another_error(hub, bot, teach):
    taught(hub, teach)
    assert fires(bot, failing(rocm="6.4.3", system="Fedora 41"))
    others = [
        {"gpu": "Radeon RX 7900 XTX"},
        {"system": "Windows 11"},
        {"app": "JAX 0.4.35"},
        {"rocm": "5.7"},
        {"code": 2},
    ]
    assert [each for each in others if fires(bot, failing(**each))] == []


def test_it_stops_at_the_release_with_the_fix(hub, bot, teach):
    taught(
        hub, teach, cure="This was a bug in the cache's version check. It is fixed in ROCm 6.4.3, so please upgrade."
    )
    assert [fires(bot, failing(rocm=each)) for each in ("6.4.2", "6.4.3")] == [True, False]


def test_an_error_with_many_causes_needs_the_whole_stack(hub, bot, teach):
    vague = hub.open_issue(REPO, "It crashes", "```\nMemory access fault by GPU node-1 on address 0x7f00.\n```")
    exact = hub.open_issue(REPO, *crash_issue())
    for ref in (vague, exact):
        hub.comment(ref, CURE, by="maintainer")
    assert "many causes" in teach(vague)[2]
    teach(exact), teach(exact, "--on")
    assert [fires(bot, crash_issue(rocm=each)) for each in ("6.4.2", "7.0")] == [True, False]


def test_only_a_maintainers_words_are_taught_and_they_stay_text(hub, bot, teach):
    planted = solved_issue(hub, by="stranger")
    assert "no maintainer's comment" in teach(planted)[2]
    assert "not the number of a maintainer's" in teach(planted, "--comment", hub.comments(planted)[0].id)[2]
    taught(hub, teach, cure=CURE.replace("cache:", "cache, as @lead <b>said</b> in #12:"))
    reconcile(bot, new := hub.open_issue(REPO, *FAILING))
    body = bots_comment(hub, new)
    assert body.count("> rm -r ~/.cache/widget/{gpu}") == 1
    assert not re.search("@lead|<b>|#12", body)


def test_a_person_can_choose_the_phrase_and_the_comment(hub, bot, teach):
    ref = solved_issue(hub)
    chosen = hub.comment(ref, "Moving the folder aside does as well.", by="maintainer")
    assert "holds that phrase" in teach(ref, "--match", "some other words")[2]
    failure = json.loads(teach(ref, "--match", "does not fit this", "--comment", chosen, "--json")[1])["failure"]
    assert (failure["when"][0]["match"], failure["quotation"]) == (
        ["does not fit this"],
        "> Moving the folder aside does as well.",
    )


def test_the_export_loads_as_a_table_and_says_the_same(hub, bot, teach, cli, use_tables, tmp_path):
    taught(hub, teach, cure=CURE.replace("stale", 'stale "café" 🙂'))
    reconcile(bot, f"{REPO}#1")
    Path("issue.md").write_text("# {}\n{}".format(*FAILING))
    stored = json.loads(cli("triage", "issue.md", "--json", "--db", tmp_path / "store.db")[1])
    Path("known-failures.toml").write_text(teach("--export")[1])
    use_tables(tmp_path)
    exported = json.loads(cli("triage", "issue.md", "--json")[1])
    assert (exported["known_failures"], exported["comment"]) == ([ID], stored["comment"])


def test_a_private_repositorys_lesson_stays_there(hub, bot, teach):
    hub.add_repo("acme/other")
    taught(hub, teach, repo="acme/other")
    assert not fires(bot)  # nothing has said that it is public
    reconcile(make_bot(hub, bot.db, repositories=[{"name": "acme/other"}]), "acme/other#1")
    assert fires(bot)
    hub.repo("acme/other").private = True
    reconcile(bot, new := hub.open_issue(REPO, *FAILING))
    assert not any("other" in each.body or "rm -r" in each.body for each in hub.comments(new))
    assert (fires(bot), fires(bot, repo="acme/other")) == (False, True)
    assert teach("--export")[1:] == (
        "",
        "warning: acme/other#1 is left out, because its repository is not known to be public\n",
    )


def test_a_lesson_lapses_with_the_comment_that_it_quotes(hub, bot, teach):
    ref = taught(hub, teach)
    reconcile(bot, new := hub.open_issue(REPO, *FAILING))
    reconcile(bot, new)
    queue_lapsed_lessons(bot.db)
    hub.delete_comment(hub.comments(ref)[0].id)
    reconcile(bot, ref)
    queue_lapsed_lessons(bot.db)
    assert [each.ref for each in all_pending(bot.db)] == [new]
    reconcile(bot, new)
    assert "rm -r" not in bots_comment(hub, new)
    assert teach("--list")[1].startswith("outdated")
    assert "has changed" in teach(ref, "--on")[2]


def test_remember_shows_the_draft_and_its_code_switches_it_on(hub, bot, teach):
    ref, same = solved_issue(hub), hub.open_issue(REPO, *FAILING)
    reconcile(bot, same)
    hub.comment(ref, "/triage remember", by="stranger")
    assert reconcile(bot, ref).writes == []
    hub.comment(ref, "/triage remember", by="triager")
    reconcile(bot, ref)
    assert f"it would match [{same}]" in bots_comment(hub, ref)
    [approval] = re.findall(r"/triage remember \w+", bots_comment(hub, ref))
    hub.comment(ref, approval, by="stranger")
    hub.comment(ref, f"/triage remember {'0' * 12}", by="triager")
    reconcile(bot, ref)
    assert "has changed" in bots_comment(hub, ref) and not fires(bot)
    hub.comment(ref, approval, by="triager")
    reconcile(bot, ref)
    assert ID in bots_comment(hub, ref) and fires(bot)
    assert reconcile(bot, ref).writes == []

    refresh_store(in_action := make_bot(hub, open_store(None)), Patience(now(), 0))
    assert load_lesson(in_action.db, ref).state == "on"

    teach(ref, "--off")
    reconcile(bot, ref)
    assert not fires(bot)
    teach(ref, "--on")
    hub.comment(ref, "/triage forget", by="triager")
    reconcile(bot, ref)
    assert not fires(bot)


def test_remember_says_why_it_cannot(hub, bot):
    ref = hub.open_issue(REPO, *FAILING)
    hub.comment(ref, "/triage remember", by="triager")
    reconcile(bot, ref)
    assert "cannot be remembered: no maintainer's comment gives the cure" in bots_comment(hub, ref)


def test_remember_quotes_the_comment_whose_link_it_is_given(hub, bot):
    ref = solved_issue(hub)
    chosen = hub.comment(ref, "Moving the folder aside does as well.", by="maintainer")
    hub.comment(ref, f"/triage remember https://github.com/{REPO}/issues/1#issuecomment-{chosen}", by="triager")
    reconcile(bot, ref)
    hub.comment(ref, re.findall(r"/triage remember \w+", bots_comment(hub, ref))[0], by="triager")
    reconcile(bot, ref)
    assert load_lesson(bot.db, ref).failure.quotation == "> Moving the folder aside does as well."


def test_a_deleted_source_is_also_taken_out_of_an_edited_comment(hub, bot, teach):
    ref = taught(hub, teach)
    reconcile(bot, new := hub.open_issue(REPO, *FAILING))
    [comment] = hub.comments(new)
    hub.edit_comment(comment.id, f"{comment.body}\n\nI agree.".replace("\n", "\r\n"))
    assert reconcile(bot, new).writes == []
    hub.delete_issue(ref)
    reconcile(bot, new)
    assert ("rm -r" in comment.body, ref in comment.body, "I agree." in comment.body) == (False, False, True)


def test_a_strangers_copy_does_not_keep_a_lesson_alive(hub, bot, teach):
    ref = taught(hub, teach)
    hub.comment(ref, CURE, by="stranger")
    hub.delete_comment(hub.comments(ref)[0].id)
    reconcile(bot, ref)
    assert not fires(bot)
