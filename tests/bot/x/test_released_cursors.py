import gzip
import sqlite3
from datetime import timedelta
from pathlib import Path

from rocm_triage.data.store import open_store
from rocm_triage.data.times import to_text
from support.x_bench import CRASH, Bench

RELEASED = Path(__file__).parents[2] / "data/store/released/0.1.0.db.gz"


def test_a_released_store_reads_on_where_and_when_it_would_have(tmp_path, x, hub):
    path = tmp_path / "released.db"
    path.write_bytes(gzip.decompress(RELEASED.read_bytes()))
    read, unread = x.mention(CRASH), x.mention(CRASH)
    feed, due_at = f"mentions of {x.settings().account_id}", to_text(x.now() + timedelta(hours=1))
    with sqlite3.connect(path) as old:
        old.execute("INSERT INTO x_cursors VALUES (?, ?, ?, NULL, NULL)", [feed, "2025-01-01T00:00:00Z", read])
        old.execute("INSERT INTO x_schedule VALUES ('mentions', ?)", [due_at])
    old.close()
    bench = Bench(x, hub, open_store(path))
    bench.configure(mode="draft", searches=[])
    assert not bench.poll(force=False) and not bench.post(unread)
    assert not bench.poll(force=False, hours=2) and bench.post(unread) and not bench.post(read)
