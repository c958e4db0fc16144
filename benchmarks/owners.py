"""How often a suggested owner really took the issue, in time order, beside always naming the busiest three.

    python benchmarks/owners.py STORE [--tune]

Each issue is read as it was filed, and the suggestions know only who had handled what by the start of that day.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import groupby, product
from pathlib import Path

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.threads.voices import with_known_staff
from rocm_triage.classifiers.owners.history import RECENT, Handled, Record, read_handlers
from rocm_triage.classifiers.related.entries import make_entry
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import iter_issues
from rocm_triage.data.store.owners import load_entry
from rocm_triage.data.store.repositories import load_staff
from rocm_triage.data.store.similarity import Entry
from rocm_triage.data.store.weekly import stored_repositories

TUNED_FROM, MEASURED_FROM, END = (datetime(*day, tzinfo=UTC) for day in ((2024, 10, 1), (2025, 7, 1), (2026, 1, 1)))


@dataclass(frozen=True)
class Trial:
    repo: str
    entry: Entry
    took_it: frozenset[str]
    record: Record
    handled: list[tuple[str, timedelta]]  # who, and how long before


def trials(db: Database, start: datetime, end: datetime) -> Iterator[Trial]:
    """Without the issues that their own authors took, which need no suggestion."""
    classifier, staff = Classifier(Config(), db), load_staff(db)
    classifier.index()
    for repo in stored_repositories(db):
        issues = [with_known_staff(each, staff, ()) for each in iter_issues(db, repo) if each.created_at]
        history = [Handled(load_entry(db, each.ref), read_handlers(each)) for each in issues]
        for day, group in groupby(enumerate(issues), lambda pair: pair[1].created_at.date()):
            at, opened = datetime(day.year, day.month, day.day, tzinfo=UTC), list(group)
            if not start <= at < end:
                continue
            earlier = history[: opened[0][0]]
            record = Record([each for each in earlier[-RECENT:] if each.handlers], at)
            handled = [(who, at - since) for each in earlier for who, since in each.handlers if since <= at]
            for place, issue in opened:
                took_it = frozenset(who for who, _ in history[place].handlers)
                if took_it and issue.author.login not in took_it:
                    filed = replace(issue, comments=(), assignees=(), labels=())
                    yield Trial(repo, make_entry(next(classifier.reader.read([filed])))[0], took_it, record, handled)


def busiest(trial: Trial, days: int) -> list[str]:
    return [who for who, _ in Counter(who for who, age in trial.handled if age.days < days).most_common(3)]


def suggested(trial: Trial, **settings: float) -> list[str]:
    return [each.login for each in trial.record.suggest(trial.entry, **settings)[:3]]


def tune(db: Database) -> None:
    tuning = list(trials(db, TUNED_FROM, MEASURED_FROM))
    for half_life, sharpness in product((15, 30, 60, 120), (4, 8, 12, 16)):
        named = (suggested(each, half_life=half_life, sharpness=sharpness) for each in tuning)
        hits = sum(not each.took_it.isdisjoint(logins) for each, logins in zip(tuning, named, strict=True))
        print(f"half-life {half_life:>3}, sharpness {sharpness:>2}: top 3 {hits / len(tuning):.3f} of {len(tuning)}")


def measure(db: Database) -> None:
    hits: defaultdict[tuple[str, str], list[tuple[bool, bool]]] = defaultdict(list)
    for trial in trials(db, MEASURED_FROM, END):
        ways = {"suggested": suggested(trial), "busiest so far": busiest(trial, 10**5)}
        ways |= {f"busiest in {days} days": busiest(trial, days) for days in (30, 90)}
        for (way, logins), repo in product(ways.items(), (trial.repo, "all")):
            hits[repo, way].append((bool(trial.took_it & {*logins[:1]}), bool(trial.took_it & {*logins})))
    for (repo, way), each in sorted(hits.items()):
        first, three = (sum(column) / len(each) for column in zip(*each, strict=True))
        print(f"{repo:<14}{way:<20}{len(each):>5} issues   first {first:.2f}   top 3 {three:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path, help="an import of the corpus")
    parser.add_argument("--tune", action="store_true", help="try the settings on earlier issues")
    arguments = parser.parse_args()
    (tune if arguments.tune else measure)(open_store(arguments.store, create=False))
