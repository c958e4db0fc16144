"""What the bot writes on a CI failure."""

import json

import pytest

from rocm_triage.bot.core.reconcile import reconcile
from support.bot_setup import make_bot

REPO, PRIVATE = "ROCm/TheRock", "ROCm/inside"
LABELS = ["bug", "platform: Windows", "platform: Linux", "ecosystem: PyTorch", "gfx110X-dgpu", "gfx94X-dcgpu", "gfx90a"]
JOB = f"https://github.com/{REPO}/actions/runs/1234567/job/89"
MISSING = "OSError: libdemo.so: cannot open shared object file: No such file or directory"
UNLOADED = 'OSError: [WinError 126] The specified module could not be found. Error loading "C:\\lib\\{}.dll"'
FAULT = "FAILED test/test_nn.py::TestNN::test_{} - RuntimeError: HIP error: an illegal memory access was encountered"
CHECK = "/src/scan.cpp:{}: Failure\n{}\n[  FAILED  ] Scan.Large (3 ms)"


@pytest.fixture
def bot(hub, db):
    hub.add_repo(REPO, labels=LABELS)
    return make_bot(hub, db, repositories=[{"name": REPO, "create_labels": True}])


@pytest.fixture
def filed(hub, bot):
    def file(title, log="", more="", repo=REPO):
        hub.advance(hours=1)
        ref = hub.open_issue(repo, title, f"{JOB}\n{more}\n```\n{log}\n```", by="maintainer")
        reconcile(bot, ref)
        return ref

    return file


def comment_on(hub, ref):
    return "".join(each.body for each in hub.comments(ref))


@pytest.mark.parametrize(
    ("title", "labels"),
    [
        ("PyTorch tests fail on Windows gfx110X-all", {"platform: Windows", "ecosystem: PyTorch", "gfx110X-dgpu"}),
        ("Linux tests fail on gfx942 and gfx90a", {"platform: Linux", "gfx94X-dcgpu", "gfx90a"}),
        ("JAX tests fail on gfx1151", set()),  # which the repository lacks
        ("[CI] Add PyTorch tests on Windows", set()),
        ("DISABLED test_norm (__main__.PyTorchTest) on Windows", set()),
    ],
)
def test_it_gets_the_repositorys_own_labels_and_no_comment(hub, filed, title, labels):
    ref = filed(title)
    assert set(hub.labels(ref)) == labels and not hub.comments(ref)


@pytest.mark.parametrize(
    ("earlier", "later", "is_same"),
    [
        (MISSING, MISSING, True),
        (MISSING, MISSING.replace("demo", "other"), False),
        (UNLOADED.format("one"), UNLOADED.format("two"), False),
        (FAULT.format("norm"), FAULT.format("norm"), True),
        (FAULT.format("norm"), FAULT.format("pool"), False),
        (FAULT.format("norm"), "FAILED test/test_nn.py::TestNN::test_norm - KeyError: 'weight'", False),
        (CHECK.format(70, "Value of: is_sorted(out)"), CHECK.format(72, "Value of: is_sorted(out)"), True),
        (CHECK.format(70, "Value of: is_sorted(out)"), CHECK.format(90, "Value of: fits(out)"), False),
        ("7 - rocprim.scan (Timeout)", "9 - rocprim.scan (Timeout)", True),
        ("7 - rocprim.scan (Timeout)", "7 - rocprim.scan (SEGFAULT)", False),
        *(
            (log, log, False)
            for log in (
                "Error: Process completed with exit code 1.",
                "Error: The action 'Test' has timed out after 60 minutes.",
                "AssertionError: True is not false",
                "Segmentation fault (core dumped)",
            )
        ),
    ],
)
def test_it_is_told_only_of_the_same_error(hub, filed, earlier, later, is_same):
    first, second = filed("Tests fail on gfx942", earlier), filed("Tests fail again on gfx942", later)
    comment = comment_on(hub, second)
    assert not hub.comments(first) and bool(comment) == is_same
    assert not is_same or ("the same error" in comment and f"[{first}]" in comment and "duplicate" not in comment)


def test_the_rerun_comes_along_but_is_no_news_until_someone_asks(hub, bot, filed):
    first, second = (filed("rocPRIM tests fail on gfx94X-dcgpu", MISSING) for _ in range(2))
    assert "reproduce_test_failure.py" in comment_on(hub, second) and not hub.comments(first)
    assert not reconcile(bot, second).writes
    reconcile(bot, first, asked=True)
    assert "reproduce_test_failure.py" in comment_on(hub, first)


def test_an_issue_that_the_reporter_links_is_no_news(hub, filed):
    first = filed("Tests fail", MISSING)
    assert not hub.comments(filed("Tests fail again", MISSING, f"As in {first}."))


def test_a_deleted_issue_is_taken_out(hub, bot, filed):
    first, second = filed("Secret tests fail", MISSING), filed("Tests fail again", MISSING)
    assert "Secret" in comment_on(hub, second)
    hub.delete_issue(first)
    reconcile(bot, second)
    assert "Secret" not in comment_on(hub, second) and "same error" not in comment_on(hub, second)


def test_a_private_issue_is_not_named(hub, db, filed):
    hub.add_repo(PRIVATE)
    hub.repo(PRIVATE).private = True
    inside = make_bot(hub, db, repositories=[{"name": PRIVATE}])
    reconcile(inside, hub.open_issue(PRIVATE, "Tests fail", f"{JOB}\n```\n{MISSING}\n```", by="maintainer"))
    assert not hub.comments(filed("Tests fail again", MISSING))


def test_a_maintainer_makes_it_a_complaint(hub, bot, filed):
    ref = filed("Tests crash with a segfault on gfx942", MISSING)
    hub.comment(ref, "/triage", by="maintainer")
    reconcile(bot, ref)
    assert "bug" in hub.labels(ref)


def test_triage_shows_the_reading_and_the_comment_from_the_store(cli, tmp_path):
    def saved(number, title, labels=()):
        record = {
            "html_url": f"https://github.com/{REPO}/issues/{number}",
            "number": number,
            "title": title,
            "body": f"{JOB}\n```\n{FAULT.format('norm')}\n```",
            "user": {"login": "dev"},
            "author_association": "MEMBER",
            "created_at": f"2025-03-0{number}T00:00:00Z",
            "labels": [{"name": name} for name in labels],
        }
        (tmp_path / f"{number}.json").write_text(json.dumps(record))
        return f"{number}.json"

    cli("import", saved(1, "Tests fail", ["gfx110X-dgpu"]), "--db", "ci.db")
    later = saved(2, "Tests fail on gfx1100 and gfx1151")
    found = json.loads(cli("triage", later, "--db", "ci.db", "--json")[1])
    assert found["internal"] and found["labels"] == ["gfx110X-dgpu"] and "the same error" in found["comment"]
    assert found["ci"]["run"] == {"repo": REPO, "id": "1234567", "job": "89", "url": JOB}
    [same] = found["ci"]["same_error"]
    assert (same["ref"], same["test"]) == (f"{REPO}#1", "test_nn.py::TestNN::test_norm")
    shown = cli("triage", later, "--db", "ci.db")[1]
    assert "run 1234567" in shown and "the same error" in shown
