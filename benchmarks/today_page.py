"""The time of the desk's Today and Health pages on a store, and on one with each of its issues ten times.

    python benchmarks/today_page.py STORE

Two real desks serve copies of STORE, and are asked in turn. The added issues get copies of their originals' rows, so
this measures the pages and not the reading of issues. Exits 1 if a page takes more than twice as long on the larger.
"""

import re
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from desks import compare, copy, enter, multiply

from rocm_triage.bot.config import Config
from rocm_triage.bot.today.refresh import refresh
from rocm_triage.data.store import open_store

QUERIES = ("", "page=3", "q=error", "owner=none", "gpu=gfx115X", "since=30d&need=no-reply", "area=driver", "snoozed=1")


def main(source: Path) -> int:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        small, large = Path(folder, "small.db"), Path(folder, "large.db")
        copy(source, small)
        with open_store(small) as db:
            refresh(db, Config())
        copy(small, large)
        multiply(large)
        desks = [enter(stack, each) for each in (small, large)]
        for person, url in desks:
            print(re.search(r"[\d,]+ issues need a person", person.get(f"{url}/today").text)[0])
        return compare(desks, [*(f"/today?{query}" for query in QUERIES), "/health"])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
