"""What people do about a mention, through to the loopback X."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from rocm_triage.bot.x import handling
from rocm_triage.bot.x.handling import AlreadyHandled
from rocm_triage.bot.x.mentions import find_mention
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.issues import delete_issue
from support.fake_x import ACCOUNT
from support.x_bench import FLEET, KNOWN, url_of


@pytest.fixture
def post(bench, x):
    bench.configure("review")
    post = x.mention(KNOWN, by="7")
    bench.poll()
    return post


@pytest.fixture
def do(bench, post):
    def act(action, *text, who="ann", **options):
        return action(bench.config, bench.db, post, *text, who, bench.x.now(), **options)

    return act


def now_is(bench, post):
    return find_mention(bench.config, bench.db, post, bench.x.now())


def test_in_review_mode_a_reply_waits_and_then_goes_once_as_approved(bench, x, post, do):
    do(handling.edit_reply, "Try the override.")
    bench.poll(hours=1)
    assert (x.replies(), now_is(bench, post).draft.text) == ([], "Try the override.")
    do(handling.approve_reply, "Try the override.\r\nTell us how it goes.")
    with pytest.raises(AlreadyHandled, match="ann has already approved"):
        do(handling.approve_reply, "Mine.", who="bob")
    bench.poll()
    bench.poll(hours=1)
    assert (x.replies(post), bench.listed()) == (["Try the override.\nTell us how it goes."], [])
    deeds = bench.db.execute("SELECT who, did FROM deeds").fetchall()
    assert deeds == [("ann", f"edited the reply to x:{post}"), ("ann", f"approved a reply to x:{post}")]


def test_an_edit_keeps_the_bot_quiet_in_live_mode(bench, x, post, do):
    do(handling.edit_reply, "Not yet.")
    bench.configure("live")
    bench.poll()
    assert (x.replies(), bench.listed()) == ([], [post])


@pytest.mark.parametrize("mode", ["draft", "review", "live"])
def test_an_approval_from_draft_mode_is_never_sent(bench, x, post, do, mode):
    bench.configure("draft")
    assert do(handling.approve_reply, "Only trying.").state == "approved"
    bench.configure(mode)
    bench.poll()
    assert (x.replies(), now_is(bench, post).state) == ([], "approved" if mode == "draft" else "waiting")


@pytest.mark.parametrize("meanwhile", ["edits", "writes", "stops", "days pass", "taken back"])
def test_an_approval_lapses(bench, x, post, do, meanwhile):
    do(handling.approve_reply, None)
    {
        "edits": lambda: x.edit(post, f"@rocm_helper {FLEET}"),
        "writes": lambda: x.mention("never mind, fixed it", by="7", reply_to=post),
        "stops": lambda: x.mention("stop", by="7"),
        "days pass": lambda: x.advance(days=3),
        "taken back": lambda: do(handling.reopen),
    }[meanwhile]()
    bench.poll()
    assert (x.replies(), now_is(bench, post).state) == ([], "waiting")


def test_the_second_to_edit_is_told(bench, post, do):
    seen = now_is(bench, post).code
    do(handling.edit_reply, "Ann's.", code=seen)
    with pytest.raises(AlreadyHandled, match="changed meanwhile"):
        do(handling.approve_reply, "Bob's.", who="bob", code=seen)


@pytest.mark.parametrize("arrived", [True, False])
def test_an_approved_reply_that_x_did_not_confirm_is_posted_once(bench, x, post, do, arrived):
    do(handling.approve_reply, "Once.")
    x.fail("POST", "", "drop", after=arrived)
    bench.poll()
    for action, text in ((handling.reopen, ()), (handling.take_to_composer, (None,))):
        with pytest.raises(AlreadyHandled, match="being sent"):
            do(action, *text)
    bench.poll(minutes=11)
    assert (x.replies(), bench.listed()) == (["Once."], [])


def test_an_approved_reply_gives_way_to_one_made_on_x(bench, x, post, do):
    do(handling.approve_reply, "Second.")
    x.post("First.", by=ACCOUNT, reply_to=post)
    bench.poll()
    assert (x.replies(), bench.listed()) == (["First."], [])


def test_a_post_in_the_composer_is_left_alone_and_stays_listed(bench, x, post, do):
    assert now_is(bench, post).composer_url is None
    query = parse_qs(urlsplit(do(handling.take_to_composer, None).composer_url).query)
    assert query["in_reply_to"] == [post]
    assert "HSA_OVERRIDE" in query["text"][0] and "STOP" not in query["text"][0]
    for action in (handling.approve_reply, handling.take_to_composer):
        with pytest.raises(AlreadyHandled, match="ann is answering"):
            do(action, None, who="bob")
    bench.configure("live")
    bench.poll()
    assert (x.replies(), bench.listed()) == ([], [post])
    assert do(handling.mark_replied).state == "replied"


def test_a_dismissal_can_be_taken_back_but_the_bots_reply_cannot(bench, x, post, do):
    do(handling.dismiss)
    do(handling.reopen)
    bench.poll()
    do(handling.approve_reply, None)
    bench.poll()
    with pytest.raises(AlreadyHandled, match="nothing to take back"):
        do(handling.reopen)
    assert len(x.replies(post)) == 1


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (" \n", "empty"),
        ("字" * 141, "282 characters"),
        ("a\x00b", "not text"),
        ("use ghp_" + "a1B2" * 9, "credential"),
        ("see https://github.com/acme/secret/issues/1", "not known to be public"),
    ],
    ids=lambda value: value[:8],
)
def test_a_reply_that_must_not_go_is_refused(bench, do, text, why):
    bench.add_issue("acme/secret", private=True)
    for action in (handling.edit_reply, handling.approve_reply, handling.take_to_composer)[: 3 - (why == "empty")]:
        with pytest.raises(InputError, match=re.escape(why)):
            do(action, text)


@pytest.mark.parametrize("fate", ["private", "deleted", "deleted and forgotten"])
def test_an_approved_link_is_checked_again_before_it_is_sent(bench, x, hub, post, do, fate):
    ref = bench.add_issue("acme/other")
    do(handling.approve_reply, f"See {url_of(ref)}")
    if fate == "private":
        hub.repo("acme/other").private = True
    else:
        hub.delete_issue(ref)
    if "forgotten" in fate:
        delete_issue(bench.db, ref)
    bench.poll()
    assert (x.replies(), now_is(bench, post).state) == ([], "waiting")
