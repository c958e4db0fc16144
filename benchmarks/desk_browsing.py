"""Whether browsing the desk holds up webhooks, in a real `rocm-triage serve --desk-port`.

    python benchmarks/desk_browsing.py STORE

A copy of STORE is served. Webhooks arrive one by one, in rounds with an idle desk and rounds in which four people open
its pages without a pause, each time with a weekly report being built. Exits 1 on a miss.
"""

import argparse
import itertools
import multiprocessing
import os
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rocm_triage.bot.desk.routes import sections
from rocm_triage.bot.weekly.read.weeks import parse_week
from rocm_triage.data.times import now
from support.bot_setup import LABELS, REPO
from support.desk import Person
from support.fake_github import FakeGitHub
from support.serving import Server, write_config
from support.testbed import wait_for

ROUNDS, WEBHOOKS, PEOPLE, PAUSE_S = 4, 100, 4, 0.03
MOST_RATIO = 2


def browse(link, paths, browsing, pages):
    """In a process of its own and at a low priority, as a stand-in for another machine."""
    os.nice(19)
    person = Person(link)
    person.get(link)
    for path in itertools.cycle(paths):
        browsing.wait()
        person.get(path).raise_for_status()
        with pages.get_lock():
            pages.value += 1


def deliver(hub, server):
    """Seconds for each. They are about deleted issues, which give the worker little to do."""
    seconds = []
    for _ in range(WEBHOOKS):
        ref = hub.open_issue(REPO, "Spam", "Spam", at=now() - timedelta(days=30))
        opened = hub.webhooks[-1]
        hub.delete_issue(ref)
        started = time.perf_counter()
        assert server.deliver(opened).status_code == 202
        seconds.append(time.perf_counter() - started)
        time.sleep(PAUSE_S)
    return seconds


def measure(hub, server):
    link, context = server.read_desk_link(), multiprocessing.get_context("spawn")
    browsing, pages, operator = context.Event(), context.Value("i"), Person(link)
    arguments = (link, [each.path for each in sections()], browsing, pages)
    people = [context.Process(target=browse, args=arguments, daemon=True) for _ in range(PEOPLE)]
    for person in people:
        person.start()
    operator.get(link)
    server.wait_for(lambda: "last_poll_timestamp_seconds{" in server.get("/metrics").text, "the first poll", 600)
    week = parse_week(operator.get("/weekly").url.rpartition("/")[2])
    idle, browsed = [], []
    for _ in range(ROUNDS):
        wait_for(lambda week=week: "<iframe" in operator.get(f"/weekly/{week.name}").text, "an idle desk", 600)
        idle += deliver(hub, server)
        week = week.earlier(1)
        operator.get(f"/weekly/{week.name}")
        browsing.set()
        browsed += deliver(hub, server)
        browsing.clear()
    assert pages.value and all(person.is_alive() for person in people), "a page failed"
    return idle, browsed, pages.value


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    store = parser.parse_args().store.resolve(strict=True)
    with tempfile.TemporaryDirectory() as folder, FakeGitHub(validate=False) as hub:
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True)) as original:
            original.execute("VACUUM INTO ?", [f"{folder}/rocm-triage.db"])
        hub.add_repo(REPO, labels=LABELS)
        write_config(Path(folder), poll_seconds=60)
        with Server(Path(folder), hub.environment(), more=["--desk-port=0"]) as server:
            idle, browsed, pages = measure(hub, server)
    print(f"{pages:,} pages opened; the slowest webhook took {max(idle):.2f} s idle, {max(browsed):.2f} s browsed")
    ratios = []
    for percentile in (50, 95):
        before, after = (statistics.quantiles(each, n=100)[percentile - 1] for each in (idle, browsed))
        ratios.append(after / before)
        verdict = "ok  " if ratios[-1] <= MOST_RATIO else "MISS"
        print(
            f"{verdict} percentile {percentile}: {ratios[-1]:.2f} times {before * 1000:.1f} ms (at most {MOST_RATIO})"
        )
    return 0 if max(ratios) <= MOST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
