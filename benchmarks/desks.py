"""What the benchmarks of the desk's pages share: two real desks, on a store and on one ten times as large."""

import re
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import requests

from rocm_triage.data.store import open_store, transaction

ROUNDS, MOST_RATIO, APART = 40, 2, 1_000_000


def copy(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def multiply(path: Path, tables: tuple[str, ...] = ("reports", "comments", "today")) -> None:
    with open_store(path) as db, transaction(db):
        for table in tables:
            columns = [each.name for each in db.table(table).columns]
            (last,) = db.execute(f"SELECT max(rowid) FROM {table}").fetchone()
            for turn in range(1, 10):
                changed = {"ref": f"ref || '00000{turn}'", "id": f"id + {turn * APART}"}
                values = ", ".join(changed.get(each, each) for each in columns)
                db.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE rowid <= {last}")
        db.execute("DELETE FROM today_changes")


def enter(stack: ExitStack, store: Path) -> tuple[requests.Session, str]:
    command = ["rocm-triage", "desk", "--db", store, "--port", "0"]
    desk = stack.enter_context(subprocess.Popen(command, cwd=store.parent, stdout=subprocess.PIPE, text=True))
    stack.callback(desk.terminate)
    link = next(found for line in desk.stdout if (found := re.search(r"(http://[^/]+)\S+", line)))
    person = stack.enter_context(requests.Session())
    person.trust_env = False
    person.get(link[0]).raise_for_status()
    return person, link[1]


def seconds(person: requests.Session, url: str) -> float:
    started = time.perf_counter()
    person.get(url).raise_for_status()
    return time.perf_counter() - started


def compare(desks: Sequence[tuple[requests.Session, str]], paths: Iterable[str]) -> int:
    """Asks the smaller and the larger in turn. Gives 1 if a page takes more than twice as long on the larger."""
    ratios = []
    for path in paths:
        rounds = [[seconds(person, url + path) for person, url in desks] for _ in range(ROUNDS)]
        one, ten = map(statistics.median, zip(*rounds, strict=True))
        ratios.append(ten / one)
        print(f"{path:<42}{one * 1000:6.1f} ms {ten * 1000:6.1f} ms   ratio {ten / one:.2f}")
    return int(max(ratios) > MOST_RATIO)
