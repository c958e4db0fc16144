"""The time of an issue's page at the desk on a store, and on one with each of its issues ten times.

    python benchmarks/issue_page.py STORE

Two real desks serve copies of STORE, and are asked in turn for the same issues. Each added issue has its original's
thread, index entry and incident, so every incident is ten times as large. Exits 1 if the pages take over twice as long.
"""

import random
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from desks import MOST_RATIO, copy, enter, multiply, seconds

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.desk.routes import issue_path
from rocm_triage.data.store import open_store

ISSUES, AMONG_NEWEST, ROUNDS = 30, 1000, 3
TABLES = ("reports", "comments", "similarity", "similarity_threads", "incident_facts", "incident_members")


def main(source: Path) -> int:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        small, large = Path(folder, "small.db"), Path(folder, "large.db")
        copy(source, small)
        with open_store(small) as db:
            Classifier(Config(), db).index()
            newest = db.execute("SELECT ref FROM reports ORDER BY created_at DESC LIMIT ?", [AMONG_NEWEST]).fetchall()
        copy(small, large)
        multiply(large, TABLES)
        paths = [issue_path(ref) for (ref,) in random.Random(0).sample(newest, min(ISSUES, len(newest)))]
        desks, ratios = [enter(stack, each) for each in (small, large)], []
        for person, url in desks:  # loads the models and the index
            assert "Earlier answers" in person.get(url + paths[0]).text, "the copies are not indexed"
        for part in ("", "/runs"):
            # A round goes through all the issues, since a triager seldom opens one twice in a row.
            rounds = [
                [[seconds(person, url + path + part) for person, url in desks] for path in paths] for _ in range(ROUNDS)
            ]
            each_issue = [list(map(statistics.median, zip(*times, strict=True))) for times in zip(*rounds, strict=True)]
            one, ten = map(statistics.mean, zip(*each_issue, strict=True))
            ratios.append(ten / one)
            worst = max(larger / smaller for smaller, larger in each_issue)
            print(f"{part or 'page':<6}{one * 1000:7.1f} ms {ten * 1000:7.1f} ms", end="   ")
            print(f"ratio {ten / one:.2f}, and {worst:.2f} for the worst issue")
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
