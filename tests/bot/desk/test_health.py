from datetime import timedelta

import pytest

from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.server.pulse import note_pulse
from rocm_triage.bot.server.state import State
from rocm_triage.data.store.actions import LoggedAction, log_action
from rocm_triage.data.store.cursors import note_attempt, save_moments
from rocm_triage.data.store.deeds import Deed, load_deeds, save_deed
from rocm_triage.data.store.health import Pulse, save_pulse
from rocm_triage.data.store.pending import all_pending, enqueue, fail
from rocm_triage.data.times import now
from support.bot_setup import LABELS, REPO, HeldRunner, crash_issue, make_bot
from support.browser import check_looks
from support.serving import Service

PAGES = ("/health", "/health/queue", "/health/people", "/health/bot")


@pytest.fixture
def troubled(db, team):
    state = State()
    for repo in ("acme/rocm", "acme/secret"):
        ref = f"{repo}#1"
        enqueue(db, ref, "a comment was written")
        fail(db, next(each for each in all_pending(db) if each.ref == ref), f"GitHub gave 502 for {ref}", now())
        note_attempt(db, repo)
        note_attempt(db, repo, f"no answer for /repos/{repo}/issues")
        state.note_failure(f"poll {repo}", "the connection was reset")
        save_deed(db, Deed(now(), f"ana-of-{repo[5:]}", "approved the draft", ref))
        log_action(db, LoggedAction(ref, "create-comment", "Hello", "there is something to say", False, now()))
    state.note_failure("quotations", "GET /repos/acme/secret/issues/1 failed.")
    save_moments(db, "polled", {"acme/rocm": now() - timedelta(hours=2), "acme/secret": now()})
    note_pulse(db, state)
    return team


def test_it_tells_of_the_server_the_queue_the_sources_and_the_people(db, troubled, open_desk):
    text = open_desk(db, troubled).enter().get("/health").text
    for words in (
        "Running",
        "GitHub gave 502",
        "Behind",
        "poll acme/secret",
        "2 of 50",
        "ana-of-secret",
        "Review mode",
    ):
        assert words in text


def test_nothing_shows_of_a_repository_without_a_role(db, hub, troubled, open_desk):
    desk = open_desk(db, troubled, hub=hub)
    lead, triager = desk.enter("lead"), desk.enter("triager")
    for path in PAGES:
        assert "secret" in lead.get(path).text
        assert "acme/rocm" in (text := triager.get(path).text) and "secret" not in text
    text = triager.get("/health").text
    assert "<dt>In the queue</dt><dd><b>1</b>" in text and " of 50" not in text and "quotations" in text


def test_a_run_under_way_shows_at_its_runner(db, hub, open_desk):
    hub.add_repo(REPO, labels=LABELS)
    service = Service(bot := make_bot(hub, db, HeldRunner()))
    hub.comment(hub.open_issue(REPO, *crash_issue()), "/repro", by="maintainer")
    service.receive(*hub.webhooks)
    service.drain()
    text = open_desk(db, bot.config).enter().get("/health").text
    assert "<dt>Runs</dt><dd><b>1</b>" in text and "<b>lab</b>" in text and ">1 job<" in text


def test_a_runners_own_words_are_for_those_who_may_start_a_run(db, hub, open_desk):
    hub.add_repo(REPO, labels=LABELS)
    bot = make_bot(hub, db, HeldRunner())
    hub.comment(ref := hub.open_issue(REPO, *crash_issue()), "/repro", by="maintainer")
    reconcile(bot, ref)
    db.execute("UPDATE runs SET document = json_set(document, '$.error', 'no route to rack-seven')")
    desk = open_desk(db, bot.config, hub=hub)
    assert ["rack-seven" in desk.enter(who).get("/health").text for who in ("triager", "maintainer")] == [False, True]


def test_a_server_that_died_is_not_called_running(db, open_desk):
    person = open_desk(db).enter()
    assert "Not running" in person.get("/health").text
    save_pulse(db, Pulse(now() - timedelta(hours=1), "ok", {}))
    assert "Silent" in person.get("/health").text


def test_a_retry_is_noted_and_due_at_once(db, hub, troubled, open_desk):
    person = open_desk(db, troubled, hub=hub).enter("triager")
    assert "will be tried again now" in person.submit("/health/retry", ref="acme/rocm#1").text
    assert person.submit("/health/retry", ref="acme/secret#1").status_code == 404
    assert [each.ref for each in all_pending(db) if each.due_at <= now()] == ["acme/rocm#1"]
    assert load_deeds(db, "acme/rocm#1")[0].who == "triager"
    assert "no longer in the queue" in person.submit("/health/retry", ref="acme/rocm#99").text


def test_lists_are_paged(db, open_desk):
    for number in range(60):
        save_deed(db, Deed(now(), f"person-{number}", "dismissed a post"))
    person = open_desk(db).enter()
    first, second = (person.get("/health/people", params={"page": page}).text for page in ("nonsense", 2))
    assert (first.count("dismissed a post"), second.count("dismissed a post")) == (50, 10)
    assert "person-59" in first and "?page=2" in first and "?page=3" not in second
    assert "ends before this page" in person.get("/health/people?page=9").text


def test_its_looks(db, troubled, open_desk, browser):
    page = open_desk(db, troubled).browse(browser)
    page.goto("/health")
    check_looks(page, "health")
