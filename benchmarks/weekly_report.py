"""Time and memory of the weekly report on a store of 4,000 issues and on one of 40,000.

python benchmarks/weekly_report.py [--small N]

Fails if the larger takes more than 12 times the processor time, or 500 MB, or if after a change to one issue in a
hundred a second `waiting` or `report` on it takes more than a third of the first. The stores are made from the samples.
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.weekly.read.weeks import parse_week
from rocm_triage.data import tables
from rocm_triage.data.files.records import parse_issue
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.types.issues import Author, Issue

SAMPLES = tables.BUNDLED.parent / "samples" / "issues.json"
WEEK = parse_week("2025-W48")
SPAN = timedelta(days=8 * 365)
NEVER_CLOSED = 0.07  # as in ROCm/ROCm
MOST_RATIO, MOST_MEGABYTES, MOST_AGAIN = 12, 500, 1 / 3
COMMANDS = {"waiting": ["waiting", "--json"], "report": ["report", "--week", WEEK.name, "--format", "html"]}


def make_issue(sample: Issue, number: int, chance: random.Random) -> Issue:
    opened_at = WEEK.end - timedelta(seconds=chance.randrange(int(SPAN.total_seconds())))
    closed_at = None if chance.random() < NEVER_CLOSED else opened_at + timedelta(hours=chance.randrange(1, 1500))
    reporter = Author(f"reporter-{number}")
    comments = tuple(
        replace(
            each,
            created_at=opened_at + timedelta(hours=9 * turn),
            author=each.author if each.author.is_staff else reporter,
        )
        for turn, each in enumerate(sample.comments, 1)
    )
    return Issue(
        f"example/benchmark#{number}",
        f"{sample.title} ({number})",
        sample.body,
        reporter,
        created_at=opened_at,
        updated_at=closed_at or opened_at,
        closed_at=closed_at,
        state="closed" if closed_at else "open",
        comments=comments,
    )


def make_store(path: Path, size: int) -> None:
    samples = [parse_issue(record) for record in json.loads(SAMPLES.read_text())]
    chance = random.Random(size)
    with open_store(path) as db:
        with transaction(db):
            for number in range(1, size + 1):
                save_issue(db, make_issue(chance.choice(samples), number, chance))
        Classifier(Config(), db).index(lambda *_: None)  # as `import` does


def measure(command: str, store: Path) -> tuple[float, float]:
    """Processor seconds and peak megabytes of one command, start-up included."""
    program = shutil.which("rocm-triage", path=Path(sys.executable).parent) or "rocm-triage"
    words = [program, *COMMANDS[command], "--db", str(store)]
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawnp(program, words, os.environ, file_actions=silence), 0)
    if status:
        sys.exit(f"{' '.join(words)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def measure_twice(command: str, store: Path) -> tuple[float, float, float]:
    """Seconds with nothing remembered, seconds after some edits, and peak megabytes."""
    with open_store(store) as db:
        db.execute("DELETE FROM thread_readings")
        first, megabytes = measure(command, store)
        db.execute("UPDATE reports SET body = body || ' It still happens.' WHERE id % 100 = 0")
    return first, measure(command, store)[0], megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=4000, help="issues in the smaller store; the other has ten times")
    small = parser.parse_args().small
    within = True
    with tempfile.TemporaryDirectory() as folder:
        stores = {size: Path(folder) / f"{size}.db" for size in (small, 10 * small)}
        for size, store in stores.items():
            make_store(store, size)
        for command in COMMANDS:
            (short, _, _), (long, again, megabytes) = (measure_twice(command, store) for store in stores.values())
            print(f"first {command}: {short:.1f} s and {long:.1f} s, ratio {long / short:.1f}, peak {megabytes:.0f} MB")
            print(f"second {command}: {again:.1f} s, {again / long:.2f} of the first", flush=True)
            within &= long / short <= MOST_RATIO and megabytes < MOST_MEGABYTES and again / long <= MOST_AGAIN
    sys.exit(0 if within else "over a limit")


if __name__ == "__main__":
    main()
