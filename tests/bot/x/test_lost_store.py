"""A store that is lost, or put back from an older copy, breaks no promise to anyone on X."""

import pytest

from rocm_triage.data.store import open_store
from support.x_bench import CRASH, KNOWN, RANT


def lose_everything(bench):
    bench.db = open_store(None)


def lose_the_store(bench, tmp_path):
    bench.db.close()
    (tmp_path / "store.db").unlink()
    bench.db = open_store(tmp_path / "store.db")


@pytest.mark.parametrize("listed", [800, 5])
def test_an_old_opt_out_is_found_again_on_x(bench, x, listed):
    x.mention(CRASH, by="7")
    bench.poll()
    x.mention("STOP", by="7")
    bench.poll(hours=1)
    for _ in range(30):
        x.mention(RANT)
    x.advance(days=20)
    lose_everything(bench)
    x.mentions_listed = listed
    silent, other = x.mention(KNOWN, by="7"), x.mention(KNOWN, by="8")
    x.fail("GET", "mentions", 503, skip=1)
    assert bench.poll() and not x.replies(other)
    assert not bench.poll()
    assert (len(x.replies(silent)), len(x.replies(other)), [each.draft for each in bench.queue()]) == (0, 1, [None])
    assert "garbage" not in bench.dump()
    billed = x.billed
    bench.poll(minutes=10)
    assert x.billed == billed


def test_a_thread_that_was_answered_long_ago_is_not_answered_again(bench, x):
    first = x.mention(CRASH, by="7")
    bench.poll()
    x.advance(days=20)
    lose_everything(bench)
    x.mention(CRASH, by="7", reply_to=first)
    elsewhere = x.mention(CRASH, by="7")
    bench.poll()
    assert len(x.replies()) == 2 and x.replies(elsewhere)


def test_what_only_the_operator_said_outlives_the_store(bench, x, cli, tmp_path):
    bench.configure(mode="draft")
    dismissed, forgotten = x.mention(CRASH), x.mention(CRASH)
    bench.poll()
    for command in (("opt-out", "7"), ("dismiss", dismissed), ("forget", forgotten)):
        assert cli("x", *command, "--db", "store.db")[0] == 0
    lose_the_store(bench, tmp_path)
    x.mention(CRASH, by="7")
    other = x.mention(CRASH)
    bench.configure()
    bench.poll()
    assert len(x.replies()) == 1 and x.replies(other) and not bench.post(forgotten)


def test_a_restore_brings_back_no_consent_and_no_money(bench, x, cli, tmp_path):
    assert cli("backup", "copy.db", "--db", "store.db")[0] == 0
    x.mention("STOP", by="7")
    x.mention(CRASH)
    bench.poll()
    kept = "SELECT * FROM opt_outs, x_spending, post_replies ORDER BY purpose"
    before = bench.db.execute(kept).fetchall()
    (tmp_path / "store.db-ledger").unlink()
    assert cli("restore", "copy.db", "--db", "store.db")[0] == 0
    assert before and bench.db.execute(kept).fetchall() == before


@pytest.mark.parametrize("x_counts", [True, False])
def test_the_months_budget_is_spent_once(bench, x, tmp_path, x_counts):
    x.advance(days=40 - x.now().day)  # far from the end of a month
    bench.configure(monthly_budget_usd=0.5, searches=[], daily_replies=2)
    x.fail("GET", "usage", 403, times=0 if x_counts else 100)
    for _ in range(150):
        x.mention(CRASH if _ % 50 == 0 else RANT)
    for _ in range(3):
        bench.poll(minutes=5)
        lose_everything(bench) if x_counts else lose_the_store(bench, tmp_path)
    assert 0.4 < x.billed * 0.005 + len(x.replies()) * 0.01 <= 0.5


def test_a_new_store_spends_nothing_while_x_fails_to_give_its_count(bench, x):
    x.mention(CRASH)
    x.fail("GET", "usage", 503)
    assert bench.poll() == ["X answered 503"] and x.billed == 0
    assert bench.poll() == [] and x.replies()
    x.fail("GET", "usage", 503)
    assert bench.poll(hours=2) == []
