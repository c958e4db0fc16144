import logging
import socket
import subprocess
import sys
from datetime import timedelta

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.x.budget import Budget
from rocm_triage.bot.x.service import work
from rocm_triage.data.store.cursors import source_days
from rocm_triage.data.store.post_handling import month_spending
from rocm_triage.data.store.posts import save_post
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Post
from support.fake_x import ACCOUNT, SECRETS
from support.x_bench import CRASH, KNOWN, RANT, STOCKS


def spent(bench):
    return sum(each.microdollars for each in month_spending(bench.db, bench.x.now()).values()) / 1e6


def test_every_page_is_read_and_paid_for_once(bench, x):
    posts = [x.post(f"{RANT} {number}") for number in range(35)]
    x.page_size = 10
    assert bench.poll() == bench.poll() == []
    assert [record.id for record in bench.records()] == posts
    assert (x.billed, spent(bench)) == (35, 0.175)


def test_a_reading_that_stops_midway_loses_nothing(bench, x):
    posts = [x.post(f"{RANT} {number}") for number in range(25)]
    x.fail("GET", "search", 503, skip=1)
    assert bench.poll() == ["X answered 503"]
    posts.append(x.post(CRASH))
    assert bench.poll() == []
    assert {record.id for record in bench.records()} == set(posts)
    assert x.billed == 26


@pytest.mark.parametrize("first", [[], [RANT]])
def test_a_search_that_is_quiet_for_over_a_week_goes_on(bench, x, first):
    for text in first:
        x.post(text)
    bench.poll()
    assert bench.poll(days=8) == []
    late = x.post(CRASH)
    assert bench.poll(minutes=1) == []
    assert bench.post(late)


def test_a_gap_that_x_no_longer_serves_is_named_and_passed(bench, x):
    for number in range(15):
        x.post(f"{RANT} {number}")
    x.fail("GET", "search", 503, skip=1)
    bench.poll()
    x.advance(days=8)
    late = x.post(CRASH)
    assert bench.poll() == []
    assert bench.post(late)
    assert any("left unread" in (day.last_error or "") for day in source_days(bench.db, now().date(), now().date()))


def test_a_long_post_is_read_in_full(bench, x):
    x.post("ROCm crashes whenever I start training. " * 10 + "This is on an MI300X.")
    bench.poll()
    assert bench.records()[0].gfx == ("gfx942",)


def test_a_post_is_read_as_it_was_typed(bench, x):
    text = f"{CRASH} -> torch>=2.4 && <unknown>"
    post = x.post(text)
    bench.poll()
    assert bench.post(post).text == text


def test_an_edit_replaces_the_post(bench, x):
    post = x.post(CRASH)
    bench.poll()
    x.edit(post, CRASH.replace("6.4.1", "7.0.2"))
    bench.poll()
    assert [(record.id, record.rocm) for record in bench.records()] == [(post, "7.0.2")]
    assert "6.4.1" not in bench.dump()


def test_a_thread_is_one_complaint_without_other_peoples_facts(bench, x):
    root = x.post("pytorch crashes with a segfault every time I import it, error after error", by="7")
    other = x.post("fine here on an MI300X", by="8", reply_to=root)
    x.mention("7900 XTX, ROCm 6.4.1", by="7", reply_to=other)
    bench.configure(searches=[])
    bench.poll()
    [record] = bench.records()
    assert (record.id, record.source, record.intent) == (root, "mention", "problem")
    assert (record.gfx, record.rocm) == (("gfx1100",), "6.4.1")


def test_the_accounts_own_posts_are_not_complaints(bench, x):
    x.post(CRASH, by=ACCOUNT)
    bench.poll()
    assert bench.records() == []


@pytest.mark.parametrize("how", ["deleted", "protected"])
def test_a_post_that_is_gone_vanishes_within_a_day(bench, x, how):
    bench.configure(mode="draft")
    post, kept = x.mention(KNOWN, by="7"), x.post(RANT)
    bench.poll()
    x.delete(post) if how == "deleted" else x.protected.add("7")
    bench.poll(hours=21)
    assert [record.id for record in bench.records()] == [kept]
    assert not any(word in bench.dump() for word in ("6700 XT", "gfx1031", "HSA_OVERRIDE"))
    assert not save_post(bench.db, Post(post, KNOWN))


def test_an_edit_that_no_feed_shows_is_followed(bench, x):
    post = x.post(CRASH)
    bench.poll()
    x.edit(post, "never mind")
    bench.poll(hours=21)
    assert "segfault" not in bench.dump()


def test_text_expires_and_the_record_stays(bench, x):
    bench.configure(mode="draft", keep_days=2)
    x.mention(CRASH, by="7654321")
    bench.poll()
    records = bench.records()
    for _ in range(2):
        bench.poll(hours=21)
    assert CRASH in bench.dump()
    bench.poll(hours=7)
    assert bench.records() == records
    assert not any(word in bench.dump() for word in ("segfault", "'7654321'", "issues/new"))


def test_text_that_cannot_be_checked_is_erased(bench, x):
    x.post(CRASH)
    bench.poll()
    x.fail("GET", "^/2/tweets$", 402, times=9)
    bench.poll(hours=21)
    assert CRASH in bench.dump()
    bench.poll(force=False, hours=3)  # the next look-up is hours away
    assert CRASH not in bench.dump()
    assert len(bench.records()) == 1


def test_stock_talk_is_counted_and_not_kept(bench, x):
    x.post(STOCKS)
    bench.poll()
    assert [record.intent for record in bench.records()] == ["other"]
    assert STOCKS not in bench.dump()


def test_the_budget_is_never_passed_and_searches_leave_some_for_mentions(bench, x):
    bench.configure(mode="draft", monthly_budget_usd=1, search_share=1)
    x.advance(days=28 - x.now().day)
    for number in range(400):
        x.post(f"$AMD ROCm stock {number}")
    for _ in range(3):
        assert any("budget" in error for error in bench.poll())
    mention = x.mention("hello")
    bench.poll()
    assert bench.post(mention)
    assert 0.8 < spent(bench) == x.billed * 5 / 1000 <= 1


def test_searches_are_spread_over_the_month_and_start_afresh(bench, x):
    first = x.now().replace(year=2031, month=4, day=1, hour=0, minute=0, second=0)
    allowed = [
        Budget(x.settings(), bench.db, first + timedelta(days=days)).affordable("search") for days in (0, 14, 29, 30)
    ]
    assert allowed == [166, 2500, 5000, 161]


def test_no_request_is_sent_without_a_budget(bench, x):
    bench.configure(monthly_budget_usd=0)
    assert len(bench.poll()) == 2
    assert x.requests == []


@pytest.mark.parametrize(
    ("fault", "message", "wait"),
    [(429, "rate limit", 14), ("usage-cap", "usage cap", 350), (402, "credit", 350), (401, "credentials", 29)],
)
def test_it_waits_when_x_says_no(bench, x, fault, message, wait):
    bench.configure(searches=[])
    x.fail("GET", "mentions", fault)
    [error] = bench.poll(force=False)
    assert message in error
    bench.poll(force=False, minutes=wait)
    assert (sum("usage" not in each.path for each in x.requests), spent(bench)) == (1, 0)
    assert bench.poll(force=False, minutes=15) == []
    [day] = source_days(bench.db, now().date(), now().date())
    assert (day.source, day.reached, day.failed) == ("x:mentions", 1, 1)


@pytest.mark.parametrize("fault", ["garbage", "errors-only", "drop", "timeout", 307, 404])
def test_a_bad_answer_is_not_an_empty_page(bench, x, fault):
    bench.configure(searches=[], timeout_seconds=0.5 if fault == "timeout" else 15)
    post = x.mention(RANT)
    x.fail("GET", "mentions", fault)
    assert len(bench.poll()) == 1
    bench.configure(searches=[])
    bench.poll()
    assert bench.post(post)


def test_no_connection_costs_nothing(bench):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        bench.configure(api_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert all("cannot connect" in error for error in bench.poll())
    assert spent(bench) == 0


def test_a_bad_query_or_account_is_named_and_stops_nothing_else(bench, x):
    bench.configure(searches=['"unclosed', "ROCm"], account_id="1")
    post = x.post(CRASH)
    account, query = bench.poll()
    assert "x.account_id" in account
    assert "unclosed" in query
    assert bench.post(post)


def test_no_log_holds_a_secret_or_a_post(bench, x, caplog):
    caplog.set_level(logging.DEBUG)
    x.mention(CRASH)
    bench.poll()
    assert x.replies()
    assert not any(text in caplog.text for text in (*SECRETS.values(), "segfault"))


def test_a_round_with_nothing_due_asks_nobody(bench, x, hub):
    bench.poll(force=False)
    asked = len(x.requests)
    bench.poll(force=False)
    assert (asked, len(x.requests), hub.requests) == (4, 4, [])


def test_without_settings_a_round_reads_imported_posts_and_leaves_x_alone(bench, x):
    save_post(bench.db, Post("1", CRASH))
    work(Config(), bench.db, bench.github, Classifier(Config(), bench.db), x.now())
    assert [(record.source, record.intent) for record in bench.records()] == [("import", "problem")]
    assert x.requests == []


def test_a_post_that_cannot_be_read_is_set_aside(bench, x, monkeypatch):
    from rocm_triage.classifiers import intent

    read = intent.read_intent
    monkeypatch.setattr(intent, "read_intent", lambda text: 1 / 0 if "poison" in text else read(text))
    x.post("ROCm poison")
    x.post(CRASH)
    bench.poll()
    assert [record.intent for record in bench.records()] == ["other", "problem"]


def test_the_service_does_not_import_tweepy_until_it_is_needed():
    code = "import sys, rocm_triage.bot.x.service; sys.exit('tweepy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
