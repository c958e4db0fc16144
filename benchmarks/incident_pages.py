"""The time of the desk's Incidents pages on a store, and on one with each of its issues and incidents ten times.

    python benchmarks/incident_pages.py STORE

As in today_page.py, the added issues get copies of their originals' rows. Exits 1 if a page takes more than twice as
long on the larger.
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from desks import APART, compare, copy, enter, multiply

from rocm_triage.bot.config import Config
from rocm_triage.bot.today.refresh import refresh
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.incidents import list_incidents

QUERIES = ("", "show=all", "show=all&page=3", "show=fixed", "show=regressed", "q=error", "gpu=gfx1151", "kind=ci")
QUERIES += ("show=all&q=nothing+has+this",)


def multiply_incidents(path: Path) -> None:
    with open_store(path) as db, transaction(db):
        for table in ("incidents", "incident_facts", "incident_members", "listed_members"):
            columns = [each.name for each in db.table(table).columns]
            (last,) = db.execute(f"SELECT max(rowid) FROM {table}").fetchone()
            for turn in range(1, 10):
                changed = {name: f"{name} || '00000{turn}'" for name in ("ref", "incident", "merged_into")}
                changed["id"] = f"id || '00000{turn}'" if table == "incidents" else f"id + {turn * APART}"
                values = ", ".join(changed.get(each, each) for each in columns)
                db.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE rowid <= {last}")
        db.execute("DELETE FROM today_changes")


def main(source: Path) -> int:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        small, large = Path(folder, "small.db"), Path(folder, "large.db")
        copy(source, small)
        with open_store(small) as db:
            refresh(db, Config())
            largest = max(list_incidents(db, ended=True), key=lambda each: len(each.members))
        copy(small, large)
        multiply(large)
        multiply_incidents(large)
        paths = [*(f"/incidents?{query}" for query in QUERIES), f"/incidents/{largest.id}"]
        return compare([enter(stack, each) for each in (small, large)], paths)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
