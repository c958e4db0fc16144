"""The same story is told twice: over a perfect connection, and over a seeded bad one. The endings must be equal."""

import os
import random
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from rocm_triage.bot.github import sync
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import iter_issues
from rocm_triage.data.store.pending import all_pending
from support.bot_setup import LABELS, REPO, HeldRunner, crash_issue, make_bot
from support.fake_github import APP_BOT, FakeGitHub
from support.serving import Service

SEEDS = range(int(os.environ.get("ROCM_TRIAGE_SEEDS", 3)))
ISSUES, ROUNDS = 4, 5
OTHER_REPO = "acme/rock"
WRITE = "POST|PATCH|DELETE"


def own_comments(issue):
    return [comment for comment in issue.comments if comment.author == APP_BOT]


def tick(hub, issue):
    for comment in own_comments(issue):
        if "- [ ]" in comment.body:
            hub.tick(comment.id)


DEEDS = [
    lambda hub, issue: hub.edit_issue(issue.ref, body=crash_issue(gpu="Radeon RX 7900 XTX")[1]),
    lambda hub, issue: hub.comment(issue.ref, "It is the same with ROCm 6.4.2."),
    lambda hub, issue: hub.comment(issue.ref, "/repro", by="maintainer"),
    lambda hub, issue: hub.comment(issue.ref, "/repro", by="stranger"),
    lambda hub, issue: hub.comment(issue.ref, "/triage mute", by="triager"),
    lambda hub, issue: hub.label(issue.ref, "repro"),
    lambda hub, issue: [hub.unlabel(issue.ref, label) for label in sorted(issue.labels)[:1]],
    lambda hub, issue: [hub.delete_comment(comment.id) for comment in own_comments(issue)],
    lambda hub, issue: (hub.close_issue if issue.state == "open" else hub.reopen_issue)(issue.ref),
    lambda hub, issue: issue.repo.name == OTHER_REPO or hub.transfer(issue.ref, OTHER_REPO),
    tick,
    tick,
]
LAST_DEEDS = [*DEEDS, lambda hub, issue: hub.lock_issue(issue.ref), lambda hub, issue: hub.delete_issue(issue.ref)]


class Perfect:
    def carry(self, hub):
        sent, hub.webhooks[:] = list(hub.webhooks), []
        return sent

    def break_things(self, hub):
        pass


class Bad:
    def __init__(self, seed):
        self.random, self.late = random.Random(seed), []

    def carry(self, hub):
        """Each event is dropped, sent once or sent twice; each copy comes now or later, in any order."""
        self.late += [copy for event in Perfect().carry(hub) for copy in [event] * self.random.randrange(3)]
        self.random.shuffle(self.late)
        cut = self.random.randint(0, len(self.late))
        now, self.late = self.late[:cut], self.late[cut:]
        return now

    def break_things(self, hub):
        choose, skip = self.random.choice, self.random.randrange
        hub.faults.clear()
        hub.fail(WRITE, "^/repos", choose([500, 502, "drop", "timeout"]), after=True, skip=skip(2))
        hub.fail(WRITE, "^/repos", choose([503, 307, "primary-limit", "secondary-limit"]), skip=skip(2))
        hub.fail("GET", "", choose(["primary-limit", "secondary-limit"]), skip=skip(20))
        hub.fail("GET", "", choose([500, "drop"]), times=choose([1, 3]), skip=skip(20))
        hub.expire_tokens()


def settle(hub, service, connection):
    for _ in range(30):
        writes = len(hub.writes)
        service.receive(*connection.carry(hub))
        service.drain()
        failed = service.step(hours=1)
        if not failed and not all_pending(service.db) and len(hub.writes) == writes:
            return
    pytest.fail(f"it never settled: {all_pending(service.db)}")


def ending(seed, connection):
    story, runner = random.Random(seed), HeldRunner()
    with FakeGitHub(validate=False) as hub, open_store(None) as db:
        for name in (REPO, OTHER_REPO):
            hub.add_repo(name, labels=LABELS)
        bot = make_bot(hub, db, runner, repositories=[{"name": REPO}, {"name": OTHER_REPO}])
        service = Service(replace(bot, github=hub.client(app=True, timeout_seconds=1)))
        service.step()
        issues = [hub.issue(hub.open_issue(REPO, *crash_issue(rocm=f"6.{n}.1"))) for n in range(ISSUES)]
        renamed_in = story.randrange(ROUNDS)
        for number in range(ROUNDS + 1):
            for _ in ("until runs have started", "until they have ended"):
                connection.break_things(hub)
                settle(hub, service, connection)
                runner.finish()
            hub.advance(seconds=1)  # GitHub dates by the second, so a fast run would tie this deed with the last
            for issue in issues if number < ROUNDS else ():
                story.choice(LAST_DEEDS if number == ROUNDS - 1 else DEEDS)(hub, issue)
            if number == renamed_in:
                hub.rename(REPO, "acme/legacy")
        return {
            "labels": [sorted(issue.labels) for issue in issues],
            "comments": [[anonymous(comment.body) for comment in own_comments(issue)] for issue in issues],
            "posted": sum(write.path.endswith("/comments") for write in hub.writes),
            "jobs": sorted((job.gfx, job.language is None) for job in runner.jobs.values()),
            "open": sorted((each.ref, sorted(each.labels)) for each in iter_issues(db) if each.state == "open"),
        }


def anonymous(body):
    """Without what comes from GitHub's ids and from the clock."""
    return re.sub(r"<!-- (runs |[0-9a-f]{16} ).*?-->|\d{4}-\d\d-\d\d[ T\d:]*", "", body)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_bad_connection_ends_where_a_perfect_one_does(seed, monkeypatch):
    monkeypatch.setattr(sync, "SWEEP_EVERY", timedelta())
    expected = ending(seed, Perfect())
    assert any(expected["labels"]) and expected["posted"] >= ISSUES and max(map(len, expected["comments"])) <= 1
    assert ending(seed, Bad(seed)) == expected
