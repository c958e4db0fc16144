import json

import pytest

from rocm_triage.bot.config import Repository
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.data.files.records import parse_issue
from rocm_triage.data.store.deeds import load_deeds
from rocm_triage.data.store.reactions import load_reactions
from support.today import CRASH, NAN, REPO, add, ago


def records(cli, *arguments):
    code, out, err = cli("today", "--db", "store.db", "--json", *arguments)
    assert code == 0, err
    return [json.loads(line) for line in out.splitlines()]


def test_an_old_export_gives_the_list_of_its_last_day(cli, tmp_path):
    rows = [(("test", "test"), "2024-02-01", 0), (CRASH, "2024-02-20", 9), (NAN, "2024-03-01", 0)]
    lines = [f'{REPO},{n},"{text[0]}","{text[1]}",{day},{day},{count}' for n, (text, day, count) in enumerate(rows, 1)]
    (tmp_path / "old.csv").write_text("\n".join(["Repo,Number,Title,Body,Created,Updated,Reactions", *lines]))
    assert cli("import", "old.csv", "--db", "store.db")[0] == 0
    found = records(cli)
    assert [each["ref"] for each in found[:2]] == [f"{REPO}#3", f"{REPO}#2"]
    assert all(each["priority"] == 1 for each in found[2:])
    assert found[0].keys() >= {"ref", "priority", "why", "owners", "suggested_owner", "incident"}
    assert "opened 10 days ago" in found[1]["why"] and "9 reactions" in found[1]["why"]
    assert [each["ref"] for each in records(cli, "--since", "3d")] == [f"{REPO}#3"]
    assert "The store ends on 2024-03-01" in cli("today", "--db", "store.db")[2]


def test_a_title_is_shown_as_text(cli, db):
    add(db, 1, ("[bold]ROCm\x1b[2J crashes[/red]", CRASH[1]))
    code, out, err = cli("today", "--db", "store.db")
    assert (code, "[bold]ROCm" in out, "\x1b" in out) == (0, True, False)
    assert "1 issue needs a person." in err


def test_snooze_and_wake(cli, db):
    ref = add(db, 1)
    assert cli("snooze", ref, "--for", "1w", "--by", "lee", "--db", "store.db")[0] == 0
    assert (records(cli), len(records(cli, "--snoozed"))) == ([], 1)
    assert cli("snooze", ref, "--wake", "--by", "ana", "--db", "store.db")[0] == 0
    assert [each.who for each in load_deeds(db, ref)] == ["ana", "lee"]
    for arguments, cause in [
        ((ref, "--wake"), "is not snoozed"),
        ((ref, "--for", "0d"), "not a length"),
        ((f"{REPO}#2",), "not in the store"),
        ((add(db, 3, state="closed"),), "needs nobody"),
    ]:
        code, _, err = cli("snooze", *arguments, "--db", "store.db")
        assert code and cause in err
    assert len(records(cli)) == 1


def test_sync_fetches_reactions_and_codeowners(cli, db, hub, monkeypatch, travel):
    ref = hub.open_issue(REPO, *CRASH, at=ago(2))
    hub.issue(ref).reactions = {"+1": 4, "eyes": 1, "-1": 7}
    hub.repo(REPO).files = {"CODEOWNERS": b"\xef\xbb\xbf* @lead\r\n", "docs/CODEOWNERS": b"* @writer\n"}
    monkeypatch.setenv("GITHUB_API_URL", hub.url)
    monkeypatch.setenv("GITHUB_TOKEN", hub.token)
    assert cli("sync", REPO, "--db", "store.db")[0] == 0
    (found,) = records(cli)
    assert (found["suggested_owner"], "5 reactions" in found["why"]) == ("lead", True)
    assert (hub.issue(ref).assignees, hub.issue(ref).comments) == ([], [])

    hub.issue(ref).reactions["+1"] = 20  # which leaves the issue's time as it was
    travel(days=2)
    sync_repository(db, hub.client(), Repository(name=REPO))
    assert load_reactions(db, ref) == 21


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"reactionGroups": [{"content": each, "users": {"totalCount": 3}} for each in ("THUMBS_UP", "LAUGH")]}, 3),
        ({"reactions": {"totalCount": 6}}, 6),
        ({"reactions": "1,204"}, 1204),
        ({"reactions": "many"}, None),
        ({}, None),
    ],
)
def test_reactions_in_exports(fields, count):
    assert parse_issue({"title": "It crashes", **fields}, "a.json").reactions == count


def test_a_row_drops_the_forms_prefix_and_gives_the_ground_of_a_regression(cli, db):
    add(db, 1, (f"[Issue]: [Bug] {CRASH[0]}", f"{CRASH[1]} It worked fine on ROCm 6.4.1."))
    add(db, 2, (f"[Windows] {NAN[0]}", f"{NAN[1]} It used to work."))
    rows = {each["title"]: each["why"] for each in records(cli)}
    assert "a regression (said to have worked on 6.4.1)" in rows[CRASH[0]]
    assert "a regression (said to have worked before)" in rows[f"[Windows] {NAN[0]}"]


def test_an_empty_store_is_no_good_news(cli, db):
    assert "The store holds no issue" in cli("today", "--db", "store.db")[2]
    add(db, 1, state="closed")
    assert "0 issues need a person" in cli("today", "--db", "store.db")[2]
