from dataclasses import replace
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from rocm_triage.bot.config import Repository
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.bot.x.facts import error_message
from rocm_triage.bot.x.opt_outs import asks_to_stop
from rocm_triage.bot.x.reply_text import LIMIT, OPT_OUT_NOTE, best_reply, has_bare_domain, weighted_length
from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.store import open_store
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.store.issues import delete_issue, move_issue
from rocm_triage.data.store.posts import PostFacts, save_post
from rocm_triage.data.store.runs import add_run
from rocm_triage.data.tables.catalogue import load_catalogue
from rocm_triage.data.types.issues import Issue, Post
from rocm_triage.data.types.runs import Plan, Run, RunRequest, Stack
from rocm_triage.repro.runs.words import explain
from support.fake_x import ACCOUNT, HANDLE
from support.x_bench import CRASH, KNOWN, RANT, REPO, STOCKS


def finished_run(bench, ref, outcome="stack-ok"):
    plan = Plan("gfx1100", "6.4.1", Stack("image", "6.4.1"), ("gemm",))
    run = Run(f"repro-{outcome}", ref, RunRequest("click", "lead"), bench.x.now(), "finished", outcome)
    add_run(bench.db, run := replace(run, plan=plan))
    return run


def test_a_known_failure_gets_its_remedy_once(bench, x):
    post = x.mention(KNOWN)
    for _ in range(3):
        assert bench.poll(minutes=20) == []
    [reply] = x.replies(post)
    assert "HSA_OVERRIDE_GFX_VERSION=10.3.0" in reply
    assert bench.records()[0].replied


def test_a_new_problem_gets_a_form_with_its_facts(bench, x):
    x.mention(CRASH)
    bench.poll()
    url = urlsplit(next(word for word in x.replies()[0].split() if word.startswith("https://")))
    form = {key: value for key, [value] in parse_qs(url.query).items()}
    environment = read_environment(assemble(Issue("new", form["title"], form["body"])))
    assert (url.path, environment.gfx, environment.rocm.value) == (f"/{REPO}/issues/new", ("gfx1100",), "6.4.1")


@pytest.fixture
def matched(bench, x, hub):
    """A drafted mention that resembles the fourth issue, and one that resembles none."""
    titles = ["Docs typo", "Add Debian packages", "hipcc is slow", "rocFFT plan creation crashes for prime sizes"]
    for title in titles:
        hub.open_issue(REPO, title, f"{title}.", at=x.now() - timedelta(days=9))
    sync_repository(bench.db, bench.github, Repository(name=REPO))
    posts = x.mention("rocFFT plan creation crashes for prime sizes, error every time"), x.mention(CRASH)
    bench.configure(mode="draft")
    bench.poll()
    bench.configure()
    return posts


@pytest.mark.parametrize("change", [None, "deleted", "made private", "out of sight"])
def test_a_matching_issue_is_linked_while_github_shows_it_in_public(bench, x, hub, matched, change):
    hub.repo(REPO).private = change == "made private"
    if change == "deleted":
        hub.delete_issue(f"{REPO}#4")
    if change == "out of sight":
        hub.fail("GET", "/issues/4$", 404, times=9)
    bench.poll()
    [same], [other] = map(x.replies, matched)
    assert f"https://github.com/{REPO}/issues/{'new?' if change else '4 '}" in same and "/issues/new" in other


def test_only_the_replies_that_link_an_issue_wait_for_github(bench, x, hub, matched):
    hub.fail("GET", "/issues/4$", "primary-limit")
    assert bench.poll() and [len(x.replies(post)) for post in matched] == [0, 1]
    assert not bench.poll(hours=2) and "/issues/4 " in x.replies(matched[0])[0]


def test_an_issue_promoted_into_a_private_repository_is_not_announced(bench, x, hub):
    hub.repo(REPO).private = True
    post = x.mention(CRASH)
    bench.configure(hold_minutes=60, wait_for_run_hours=0)
    bench.poll()
    bench.promote(post)
    bench.poll(hours=2)
    assert bench.issues() and not x.replies() and not bench.queue()


def test_search_hits_and_imports_are_only_drafted_best_first(bench, x):
    rant, crash, known = x.post(RANT), x.post(CRASH), x.post(KNOWN)
    x.post(STOCKS)
    save_post(bench.db, Post("5", f"{HANDLE} {RANT}"))
    bench.poll()
    assert [draft.post.id for draft in bench.queue() if draft.post.id != "5"] == [known, crash, rant]
    assert len(bench.queue()) == 4
    assert not [request for request in x.requests if request.method == "POST"]


def test_joining_a_conversation_is_not_calling_the_account(bench, x):
    root = x.mention("hello")
    own = x.post("Hello.", by=ACCOUNT, reply_to=root)
    bystander = x.join(CRASH, reply_to=root)
    callers = [x.join(f"{HANDLE} {CRASH}", reply_to=root), x.join(CRASH, reply_to=own)]
    stop = x.join("stop", reply_to=root, by="7")
    opted_out = x.mention(CRASH, by="7")
    assert bench.poll() == []
    assert [len(x.replies(post)) for post in (bystander, opted_out, *callers)] == [0, 0, 1, 1]
    assert set(bench.listed()) == {root, bystander, stop, opted_out}


def test_a_rant_and_thanks_are_left_to_a_person(bench, x):
    thanks, rant = x.mention("thank you, it works great now, love it"), x.mention(RANT)
    bench.poll()
    assert (x.replies(), bench.listed()) == ([], [rant, thanks])


def test_draft_mode_writes_nothing_and_logs_it_once(bench, x, hub):
    bench.configure(mode="draft")
    post = x.mention(CRASH)
    bench.poll()
    assert bench.promote(post) is None
    bench.poll()
    assert (x.replies(), hub.writes) == ([], [])
    actions = logged_actions(bench.db)
    assert [(action.kind, action.draft) for action in actions] == [("x-reply", True), ("x-promote", True)]
    assert "segfault" not in str(actions)


def test_edits_and_a_chatty_thread_get_no_second_reply(bench, x):
    post = x.mention(CRASH, by="7")
    bench.poll()
    x.edit(post, f"{HANDLE} {KNOWN}")
    bench.poll()
    assert len(x.replies()) == 1
    last = x.mention(CRASH, by="8")
    for _ in range(3):
        bench.poll()
        last = x.mention(CRASH, by="8", reply_to=last)
    assert len(x.replies()) == 2


def test_an_opt_out_holds_for_replies_and_drafts(bench, x):
    x.mention(CRASH, by="7")
    x.mention("STOP", by="7")
    bench.poll()
    bench.poll(days=9)
    x.mention(KNOWN, by="7")
    x.post(CRASH, by="7")
    bench.poll()
    assert (x.replies(), [each.draft for each in bench.queue()]) == ([], [None] * 4)


def test_nothing_is_sent_while_mentions_are_unread(bench, x):
    x.mention("stop", by="7")
    for _ in range(10):
        x.mention(CRASH, by="7")
    x.fail("GET", "mentions", 503, skip=1)
    bench.poll()
    bench.poll()
    assert x.replies() == []


@pytest.mark.parametrize(
    "text", ["stop", "Please stop.", "don't reply to me again", "unsubscribe", "别再回复我", "STOP. ok?"]
)
def test_opt_outs(text):
    assert asks_to_stop(f"{HANDLE} {text}")


@pytest.mark.parametrize(
    "text", ["training will stop at step 3", "ollama stopped replying", "how to opt out of AITER?"]
)
def test_not_opt_outs(text):
    assert not asks_to_stop(f"{HANDLE} {text}")


def test_the_daily_cap_defers_replies(bench, x):
    bench.configure(daily_replies=2)
    for _ in range(3):
        x.mention(CRASH)
    bench.poll()
    bench.poll(hours=21)
    assert len(x.replies()) == 2
    bench.poll(hours=4)
    assert len(x.replies()) == 3


def test_an_old_mention_goes_to_a_person(bench, x):
    bench.poll()
    post = x.mention(CRASH)
    bench.poll(days=3)
    assert (x.replies(), bench.listed()) == ([], [post])


def test_a_refused_reply_is_not_retried_and_goes_to_a_person(bench, x):
    post = x.mention(CRASH)
    x.fail("POST", "", 403)
    bench.poll()
    bench.poll(hours=1)
    assert (x.replies(), bench.listed()) == ([], [post])


def test_a_reply_that_keeps_failing_is_given_up_and_blocks_no_other(bench, x):
    stubborn, other = x.mention(KNOWN), x.mention(CRASH)
    x.fail("POST", "", 500)
    bench.poll()
    assert len(x.replies(other)) == 1
    x.fail("POST", "", 500, times=99)
    for _ in range(5):
        bench.poll(minutes=11)
    assert sum(request.method == "POST" for request in x.requests) == 4
    assert bench.listed() == [stubborn]


def test_a_lost_answer_is_not_resent_before_x_could_list_the_reply(bench, x):
    x.mention(CRASH)
    x.fail("POST", "", 503)
    bench.poll()
    bench.poll(minutes=5)
    assert x.replies() == []
    bench.poll(minutes=6)
    assert len(x.replies()) == 1


def test_a_lost_answer_is_found_after_two_more_edits(bench, x):
    post = x.mention(CRASH)
    x.edit(post, f"{HANDLE} {CRASH}!")
    x.fail("POST", "", "drop", after=True)
    bench.poll()
    x.edit(post, f"{HANDLE} {CRASH}!!")
    bench.poll(minutes=11)
    assert len(x.replies()) == 1
    assert bench.records()[0].replied


def test_a_lost_store_or_a_persons_reply_causes_no_second(bench, x):
    first, second = x.mention(CRASH), x.mention(KNOWN)
    x.post("On it.", by=ACCOUNT, reply_to=second)
    for _ in range(2):
        bench.db = open_store(None)
        bench.poll()
        bench.promote(first)
        bench.poll()
    assert (len(x.replies(first)), x.replies(second), len(bench.issues())) == (1, ["On it."], 1)


def test_a_mention_under_an_old_post_does_not_buy_the_accounts_history(bench, x):
    root = x.post(CRASH, by="7")
    for _ in range(30):
        x.post("News.", by=ACCOUNT)
    x.advance(days=90)
    mention = x.mention("still the same", by="7", reply_to=root)
    bench.poll()
    assert (len(x.replies(mention)), x.billed) == (1, 2)


def test_missing_write_credentials_are_named(bench, x, monkeypatch):
    monkeypatch.delenv("X_API_SECRET")
    x.mention(CRASH)
    assert bench.poll() == ["X needs credentials: set X_API_SECRET"]


def test_a_wrong_access_token_is_named_and_costs_no_mention_its_reply(bench, x, monkeypatch):
    post = x.mention(CRASH)
    with monkeypatch.context() as patch:
        patch.setenv("X_ACCESS_TOKEN", "41-the-developers-own")
        assert bench.poll() == [f"X_ACCESS_TOKEN is for account 41, but x.account_id is {ACCOUNT}"]
    x.fail("POST", "", "read-only")
    [error] = bench.poll()
    assert "write permission" in error
    assert bench.poll(hours=1) == []
    assert len(x.replies(post)) == 1


def test_a_promoted_issue_holds_the_facts_and_none_of_the_post(bench, x):
    post = x.post(
        f"@somebody ugh {KNOWN} with PyTorch 2.5.1, HSA_OVERRIDE_GFX_VERSION=11.0.0 is set #sad", by="7654321"
    )
    bench.poll()
    bench.promote(post)
    bench.poll()
    bench.promote(post)
    bench.poll(hours=1)
    [issue] = bench.issues(post)
    read = read_environment(assemble(Issue("new", issue["title"], issue["body"])))
    values = [fact.value for fact in (read.rocm, read.os, read.os_version, read.framework, read.framework_version)]
    assert (read.gfx, values) == (("gfx1031",), ["6.2", "ubuntu", "22.04", "pytorch", "2.5.1"])
    assert read.variables["HSA_OVERRIDE_GFX_VERSION"].value == "11.0.0"
    assert "invalid device function" in issue["body"]
    assert f"https://x.com/i/status/{post}" in issue["body"]
    assert not any(word in str(issue) for word in ("@", "ugh", "fails with", "sad", "7654321"))
    assert bench.records()[0].promoted == f"{REPO}#1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("got HIP error: invalid device function and I quit, ask Bob", "HIP error: invalid device function"),
        ("RuntimeError: shapes do not match and my name is Bob", None),
        ("RuntimeError: shapes do not match says Bob. help", None),
        ('it says "RuntimeError: shapes do not match" and my name is Bob', "RuntimeError: shapes do not match"),
        ('"RuntimeError: please ping @bob about it"', None),
    ],
)
def test_an_error_message_holds_none_of_the_authors_words(text, message):
    assert error_message(text) == message


def test_a_promotion_follows_renames_and_is_not_repeated_after_a_deletion(bench, x, hub):
    post = x.post(CRASH)
    bench.poll()
    hub.rename(REPO, "acme/gpu")
    bench.promote(post)
    assert bench.poll() == []
    move_issue(bench.db, "acme/gpu#1", "acme/other#4")
    assert bench.records()[0].promoted == "acme/other#4"
    delete_issue(bench.db, "acme/other#4")
    bench.promote(post)
    bench.poll(hours=1)
    assert len(bench.issues()) == 1


def test_a_post_deleted_before_its_promotion_gets_no_issue(bench, x, hub):
    post = x.post(CRASH)
    bench.poll()
    bench.promote(post)
    x.delete(post)
    hub.fail("POST", "/issues$", 502)
    bench.poll(hours=21)
    bench.poll(hours=1)
    assert bench.issues() == []


def test_a_promoted_mention_waits_for_the_result_of_a_run(bench, x):
    bench.configure(hold_minutes=60)
    post = x.mention(CRASH)
    bench.poll()
    bench.promote(post)
    bench.poll(hours=2)
    finished_run(bench, f"{REPO}#1", "runner-error")
    bench.poll()
    assert x.replies() == []
    run = finished_run(bench, f"{REPO}#1")
    bench.poll()
    assert x.replies() == [f"{explain(run)} Details: https://github.com/{REPO}/issues/1{OPT_OUT_NOTE}"]


def test_a_late_result_is_drafted_until_the_author_asks_again(bench, x):
    bench.configure(hold_minutes=60, wait_for_run_hours=2)
    post = x.mention(CRASH, by="7")
    bench.poll()
    bench.promote(post)
    bench.poll(hours=3)
    assert "now tracked here" in x.replies(post)[0]
    finished_run(bench, f"{REPO}#1")
    bench.poll()
    assert (len(x.replies()), [each.draft.wording.kind for each in bench.queue()]) == (1, ["result"])
    again = x.mention("any news?", by="7", reply_to=post)
    bench.poll()
    assert (len(x.replies(post)), len(x.replies(again)), bench.queue()) == (1, 1, [])


def test_every_remedy_fits_and_none_loses_its_warning(bench):
    solved = [(key, failure) for key, failure in load_catalogue().failures.items() if failure.remedy]
    assert len(solved) > 30
    for key, failure in solved:
        remedy = failure.remedy + (f"\n\n{failure.warning}" if failure.warning else "")
        facts = PostFacts("problem", known_failures=(key,), diagnosis=failure.title, remedy=remedy)
        answer = best_reply(bench.config, bench.db, replace(facts, remedy_issue=f"{REPO}#1"), None, (), bench.x.now())
        assert answer.kind == "remedy"
        assert weighted_length(answer.text + OPT_OUT_NOTE) <= LIMIT
        assert not has_bare_domain(answer.text)
        assert not set("@`*") & set(answer.text) - set(failure.remedy.replace("`", "").replace("**", "")), key
        assert not failure.warning or "thread has the remedy" in answer.text


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("cafe\u0301", 4),
        ("显卡", 4),
        ("…🙂", 4),
        ("see https://example.com/" + "a" * 99, 27),
        ("6.4.1", 5),
        ("a.so", 23),
    ],
)
def test_length_is_weighted(text, length):
    assert weighted_length(text) == length
