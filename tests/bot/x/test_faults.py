"""Whatever fails and whenever the process dies, a post gets one reply and one issue."""

import random
import subprocess
import sys

import pytest

from rocm_triage.data.store import open_store
from support.fake_x import ACCOUNT, HANDLE
from support.x_bench import CRASH, KNOWN, RANT, REPO

MAIN = "from rocm_triage.bot.cli.main import main; main()"
X_FAULTS = [500, 503, 429, 401, 402, 307, "usage-cap", "drop", "garbage", "errors-only"]
GITHUB_FAULTS = [500, 502, "drop"]
AMBIGUOUS = {500, 502, 503, "drop", "garbage", "errors-only"}


@pytest.mark.parametrize("moment", ["before_write", "after_write"])
@pytest.mark.parametrize("write", [0, 1, 2], ids=["issue", "first-reply", "second-reply"])
def test_killing_the_process_around_each_write(bench, x, hub, tmp_path, moment, write):
    hit = x.post(CRASH)
    bench.poll()
    bench.promote(hit)
    mentions = [x.mention(KNOWN), x.mention(CRASH)]
    (tmp_path / "rocm-triage.toml").write_text(
        f'mode = "live"\n[github]\nseconds_between_writes = 0\n'
        f'[x]\napi_url = "{x.url}"\naccount_id = "{ACCOUNT}"\nsearches = []\nsettle_seconds = 0\n'
    )
    seen = []

    def kill(request):
        seen.append(request)
        if len(seen) == write + 1:
            child.kill()
            child.wait()
            if moment == "before_write":
                raise ConnectionAbortedError  # the request dies with its sender

    getattr(x, moment).append(kill)
    getattr(hub, moment).append(kill)
    child = subprocess.Popen([sys.executable, "-c", MAIN, "x", "poll", "--db", "store.db"], cwd=tmp_path)
    assert child.wait(120) == -9
    assert len(x.replies()) + len(bench.issues()) == write + (moment == "after_write")

    bench.db = open_store(tmp_path / "store.db")
    bench.configure(settle_seconds=0)
    assert bench.poll() == bench.poll() == []
    assert [len(x.replies(post)) for post in (*mentions, hit)] == [1, 1, 0]
    assert len(bench.issues()) == 1
    assert [(record.replied, record.promoted) for record in bench.records()] == [
        (False, f"{REPO}#1"),
        *[(True, None)] * 2,
    ]


def test_a_write_that_times_out_is_not_repeated(bench, x, hub):
    hit = x.post(CRASH)
    bench.poll()
    bench.promote(hit)
    mention = x.mention(CRASH)
    bench.configure(timeout_seconds=1)
    bench.github = hub.client(timeout_seconds=1)
    x.fail("POST", "", "timeout", after=True)
    hub.fail("POST", "/issues$", "timeout", after=True)
    assert len(bench.poll()) >= 2
    bench.configure()
    assert bench.poll(minutes=11) == []
    assert (len(x.replies(mention)), len(bench.issues(hit))) == (1, 1)


@pytest.mark.parametrize("seed", range(6))
def test_random_faults_end_in_the_same_state(bench, x, hub, seed):
    chance = random.Random(seed)
    bench.configure(wait_for_run_hours=0)
    x.page_size = 2
    mentions, hits, promoted = [], [], set()
    for _ in range(14):
        for _ in range(chance.randrange(3)):
            mentions.append(x.mention(chance.choice([CRASH, KNOWN])))
            hits.append(x.post(chance.choice([CRASH, RANT])))
        if mentions and chance.random() < 0.4:
            x.edit(chance.choice(mentions), f"{HANDLE} {chance.choice([CRASH, KNOWN])}")
        if stored := [post for post in mentions + hits if bench.post(post)]:
            promoted.add(post := chance.choice(stored))
            bench.promote(post)
        for method, path in [("POST", ""), ("GET", "mentions"), ("GET", "search"), ("GET", "users/.*/tweets")]:
            if chance.random() < (0.7 if method == "POST" else 0.25):
                kind = chance.choice(X_FAULTS)
                x.fail(method, path, kind, after=kind in AMBIGUOUS and chance.random() < 0.7, skip=chance.randrange(2))
        if chance.random() < 0.6:
            hub.fail("POST", "/issues$", chance.choice(GITHUB_FAULTS), after=chance.random() < 0.7)
        bench.poll(force=chance.random() < 0.7, minutes=chance.choice([0, 3, 12, 40]))
        assert all(len(x.replies(post)) <= 1 and len(bench.issues(post)) <= 1 for post in mentions + hits)

    x.faults.clear()
    hub.faults.clear()
    bench.poll(hours=7)
    assert bench.poll(hours=1) == []
    given_up = {
        each.post.id for each in bench.queue() if each.thread.attempt and each.thread.attempt.state == "refused"
    }
    assert [len(x.replies(post)) for post in mentions] == [post not in given_up for post in mentions]
    assert len(given_up) <= 1
    assert not any(x.replies(post) for post in hits)
    records = bench.records()
    assert {record.id for record in records} == {*mentions, *hits}
    assert {record.id for record in records if record.replied} == set(mentions) - given_up
    assert {record.id for record in records if record.promoted} == promoted
    assert len(bench.issues()) == len(promoted)
    assert all("### GPU" in issue["body"] for post in promoted & set(mentions) for issue in bench.issues(post))
