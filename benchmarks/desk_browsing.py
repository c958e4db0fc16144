"""Whether browsing the desk holds up webhooks, in a real `rocm-triage serve --desk-port`.

    python benchmarks/desk_browsing.py STORE

A copy of STORE is served. Webhooks arrive one by one, in rounds with an idle desk and rounds in which four people open
its pages without a pause, each time with a weekly report being built. Exits 1 on a miss.
"""

import argparse
import itertools
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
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


def browse(person, stop):
    for count, section in enumerate(itertools.cycle(sections())):
        if stop.is_set():
            return count
        person.get(section.path).raise_for_status()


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
    link = server.read_desk_link()
    people = [Person(link) for _ in range(PEOPLE)]
    for person in people:
        person.get(link)
    server.wait_for(lambda: "last_poll_timestamp_seconds{" in server.get("/metrics").text, "the first poll", 600)
    week = parse_week(people[0].get("/weekly").url.rpartition("/")[2])
    idle, browsed, pages = [], [], 0
    for number in range(1, ROUNDS + 1):
        wait_for(lambda n=number: "<iframe" in people[0].get(f"/weekly/{week.earlier(n - 1).name}").text, "rest", 600)
        idle += deliver(hub, server)
        people[0].get(f"/weekly/{week.earlier(number).name}")
        with ThreadPoolExecutor(PEOPLE) as pool:
            stop = threading.Event()
            counts = [pool.submit(browse, person, stop) for person in people]
            try:
                browsed += deliver(hub, server)
            finally:
                stop.set()
        pages += sum(each.result() for each in counts)
    return idle, browsed, pages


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
