import json
from dataclasses import replace
from pathlib import Path

import pytest

from rocm_triage.bot.core.lock import exclusive
from rocm_triage.bot.x import drafts
from support.fake_x import ACCOUNT
from support.x_bench import CRASH, KNOWN, RANT, REPO


@pytest.fixture
def configure(cli, x, hub):
    hub.add_repo(REPO)

    def write(mode="live"):
        Path("rocm-triage.toml").write_text(
            f'mode = "{mode}"\n[github]\nseconds_between_writes = 0\n[x]\napi_url = "{x.url}"\n'
            f'account_id = "{ACCOUNT}"\nsearches = ["ROCm"]\nrepository = "{REPO}"\n'
        )

    write()
    return write


def queued(cli):
    return [json.loads(line)["ref"].removeprefix("x:") for line in cli("x", "queue", "--json")[1].splitlines()]


def test_poll_and_budget(cli, x, configure):
    post = x.mention("pytorch crashes with a segfault on my 7900 XTX")
    x.post(RANT)
    code, out, _ = cli("x", "poll")
    assert (code, len(x.replies())) == (0, 1)
    assert "2 new. Waiting: 1" in out
    assert f"x:{post} x-reply: Sorry" in out
    budget = json.loads(cli("x", "budget", "--json")[1])
    assert (budget["spent_usd"], budget["left_usd"], budget["uses"]["replies"]["posts"]) == (0.02, 49.98, 1)
    assert "$0.02 of $50.00" in cli("x", "budget")[1]


def test_a_person_works_through_the_queue(cli, x, configure):
    known, crash, rant, last = x.post(KNOWN), x.post(f"{CRASH} \x1b[2J\x07"), x.post(RANT, by="7"), x.post(RANT)
    cli("x", "poll")
    out = cli("x", "queue")[1]
    assert CRASH in out
    assert "\x07" not in out
    assert cli("x", "sent", f"https://x.com/somebody/status/{known}?s=20")[0] == 0
    assert cli("x", "dismiss", f"x:{crash}")[0] == 0
    assert set(queued(cli)) == {rant, last}
    assert cli("x", "opt-out", "7")[0] == cli("x", "forget", last)[0] == 0
    assert (queued(cli), "asked for no replies" in cli("x", "queue")[1]) == ([rant], True)
    assert cli("x", "sent", known)[0] == 2


def test_the_bot_leaves_what_a_person_dealt_with(cli, x, configure):
    configure("draft")
    first, second = x.mention(KNOWN), x.mention(CRASH)
    cli("x", "poll")
    cli("x", "sent", first)
    cli("x", "dismiss", second)
    configure("live")
    assert (cli("x", "poll")[0], x.replies()) == (0, [])


def test_promote(cli, x, hub, configure):
    configure("draft")
    post = x.post(CRASH)
    cli("x", "poll")
    assert f"<!-- rocm-triage:post {post} -->" in cli("x", "promote", post)[1]
    assert hub.writes == []
    configure("live")
    assert cli("x", "promote", post, "--repo", "acme/typo")[0] == 2
    assert cli("x", "promote", post)[:2] == cli("x", "promote", post)[:2] == (0, f"{REPO}#1\n")
    assert len(hub.writes) == 1


def test_promote_leaves_the_write_to_a_running_server(cli, x, hub, configure):
    post = x.post(CRASH)
    cli("x", "poll")
    with exclusive(Path("rocm-triage.db")):
        assert cli("x", "promote", post)[1].startswith("Noted.")
        assert cli("x", "poll")[0] == 1
    assert hub.writes == []
    cli("x", "poll")
    assert len(hub.writes) == 1


def test_imported_posts_need_no_credentials(cli):
    Path("posts.jsonl").write_text(json.dumps({"id": "12", "text": KNOWN}))
    assert cli("import", "posts.jsonl")[0] == 0
    assert queued(cli) == ["12"]
    triage = json.loads(cli("triage", "posts.jsonl", "--json")[1])
    assert (triage["ref"], triage["intent"]["label"], triage["environment"]["gfx"]) == (
        "x:12",
        "problem",
        ["gfx1031"],
    )


def test_mistakes_get_one_line(cli, x, configure, monkeypatch):
    def error(*arguments):
        code, _, err = cli("x", *arguments)
        assert (code, err.count("\n")) == (2, 1)
        return err

    cli("x", "poll")
    assert "no such post" in error("promote", "123")
    assert "owner/repo" in error("promote", "123", "--repo", "nonsense")
    assert "number" in error("opt-out", "@somebody")
    monkeypatch.setenv("X_BEARER_TOKEN", "wrong")
    assert "rejected the credentials" in error("poll")
    monkeypatch.delenv("X_BEARER_TOKEN")
    assert "X_BEARER_TOKEN" in error("poll")
    Path("rocm-triage.toml").write_text("[x]\nmonthly_budget_usd = -1")
    assert "x.monthly_budget_usd" in error("poll")
    Path("rocm-triage.toml").write_text("")
    assert "[x]" in error("poll")
    Path("posts.jsonl").write_text('{"text": "a", "intent": "anger"}')
    assert "posts.jsonl:1" in error("evaluate", "posts.jsonl")


def test_a_person_edits_approves_and_composes(cli, x, configure):
    configure("review")
    first, second = x.mention(KNOWN), x.mention(RANT)
    cli("x", "poll")
    edited = cli("x", "edit", first, "Our words.")[1]
    assert "Our words." in edited
    assert cli("x", "approve", first, edited.split()[-1])[0] == 0
    assert cli("x", "compose", second, "--text", "a & b")[1].endswith(f"in_reply_to={second}&text=a%20%26%20b\n")
    code, _, error = cli("x", "approve", second, "0" * 12)
    assert (code, "composer" in error) == (2, True)
    assert cli("x", "reopen", second)[0] == 0
    cli("x", "poll")
    assert (x.replies(), queued(cli)) == (["Our words."], [second])
    states = [json.loads(line)["state"] for line in cli("x", "queue", "--all", "--json")[1].splitlines()]
    assert sorted(states) == ["replied", "waiting"]


@pytest.mark.parametrize("change", ["an edit", "the bot's wording"])
def test_approving_takes_the_code_of_the_reply_that_was_read(cli, x, configure, monkeypatch, change):
    configure("review")
    post = x.mention(KNOWN)
    cli("x", "poll")
    seen = json.loads(cli("x", "queue", "--json")[1])
    if change == "an edit":
        cli("x", "edit", post, "Other words.")
    else:
        best = drafts.best_reply
        monkeypatch.setattr(drafts, "best_reply", lambda *given: replace(best(*given), text="Other words."))
    for stale in (seen["code"], ""):
        code, _, error = cli("x", "approve", post, stale)
        assert (code, "read it again" in error) == (2, True)
    assert cli("x", "approve", post, json.loads(cli("x", "queue", "--json")[1])["code"])[0] == 0
    cli("x", "poll")
    assert [each.startswith("Other words.") for each in x.replies()] == [True]
