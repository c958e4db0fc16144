"""`triage` beside the obvious way to build it, in one run:  triage_speed.py ISSUES.jsonl.gz... [--scale STORE]

The yardstick is sentence-transformers with all-MiniLM-L6-v2, which only embeds. It needs the `semantic` extra, here or
in the Python that --yardstick names. With --scale, times one triage, `import` and one event in a running server as the
store grows; STORE holds the same issues, from `rocm-triage import`.
"""

import argparse
import compileall
import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rocm_triage.bot import api
from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.data.store import open_store, transaction
from support.bot_setup import LABELS, REPO, make_bot
from support.fake_github import FakeGitHub
from support.serving import Service

COMMAND = Path(sys.executable).with_name("rocm-triage")
YARDSTICK = """
import json, sys
from sentence_transformers import SentenceTransformer
issues = [json.loads(line) for line in open(sys.argv[1], encoding="utf-8")]
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
model.encode([f"{issue['title']} {issue['body'] or ''}" for issue in issues])
"""
TIMES = 10
EVENTS = 60


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # the steadier of the two on a busy machine
    mebibytes: float

    def __str__(self):
        return f"{self.wall:6.1f} s, {self.cpu:6.1f} s of CPU, {self.mebibytes:4.0f} MiB"

    def beyond(self, start_up):
        return replace(self, wall=self.wall - start_up.wall, cpu=self.cpu - start_up.cpu)


def measure(folder, *command, repeats=1):
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        costs.append(Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(costs, key=lambda cost: cost.wall)


def show(title, **costs):
    first, second = costs.values()
    print(title, *(f"  {name:10}{cost}" for name, cost in costs.items()), sep="\n")
    print(f"  ratio     {first.wall / second.wall:6.1f}  , {first.cpu / second.cpu:6.1f}", flush=True)


def write_sample(path, sources, count):
    lines = []
    for source in sources:
        with gzip.open(source, "rt", encoding="utf-8") as file:
            lines += file
    with path.open("w", encoding="utf-8") as file:
        for line in random.Random(0).sample(lines, count):
            print(json.dumps(json.loads(line) | {"comments": [], "labels": []}), file=file)


def against_yardstick(folder, count, python):
    def both(name, repeats):
        theirs = measure(folder, python, "-c", YARDSTICK, name, repeats=repeats)
        return theirs, measure(folder, COMMAND, "triage", name, "--json", repeats=repeats)

    theirs, ours = both("one.jsonl", 3)
    show("one issue, from cold", yardstick=theirs, triage=ours)
    their_bulk, our_bulk = both("many.jsonl", 1)
    show(f"{count} issues", yardstick=their_bulk, triage=our_bulk)
    show(f"{count} issues, less start-up", yardstick=their_bulk.beyond(theirs), triage=our_bulk.beyond(ours))


def multiply(path):
    """Copies every issue, with its thread and index entry, into repositories of other names."""
    db = open_store(path, create=False)
    with transaction(db):
        for table in ("reports", "comments", "similarity", "similarity_threads"):
            last = db.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0]
            columns = [name for name in db.table(table).columns_dict if name != "id"]
            values = ", ".join(f":copy || {name}" if name in {"ref", "repo"} else name for name in columns)
            for copy in range(1, TIMES):
                sql = f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM {table} WHERE rowid <= :last"
                db.execute(sql, {"copy": f"copy{copy}-", "last": last})
    db.close()


def one_event(folder, *stores):
    """From a new issue's webhook to its labels and comment, in the server's own worker with a loopback GitHub."""
    lines = (folder / "many.jsonl").read_text(encoding="utf-8").split("\n")[:-1][: EVENTS + 1]
    with FakeGitHub(validate=False) as one, FakeGitHub(validate=False) as other:
        servers = []
        for hub, store in zip((one, other), stores, strict=True):
            hub.add_repo(REPO, labels=LABELS)
            servers.append(
                (hub, Service(make_bot(hub, open_store(store), manners={"daily_comments": EVENTS + 1})), [], store)
            )
        for issue in map(json.loads, lines):
            title, body = issue["title"], (issue["body"] or "")[:60_000]
            api.triage(title, body)  # or the first server would compile its patterns for both
            servers.reverse()
            for hub, service, costs, _ in servers:  # in turns, so that a busy machine slows both alike
                ref = hub.open_issue(REPO, title, body)
                webhook, wall, cpu = hub.webhooks[-1], time.perf_counter(), time.thread_time()
                assert service.receive(webhook) == [ref]
                service.drain()
                costs.append((time.perf_counter() - wall, time.thread_time() - cpu))
                assert service.db["similarity"].get(ref)["vector"]
    medians = {store: [1000 * median(each) for each in zip(*costs[1:], strict=True)] for *_, costs, store in servers}
    large, small = (medians[store] for store in stores)
    print(f"one event in a running server, with {TIMES} times the issues stored (the median, after the first)")
    for name, (wall, cpu) in [("large", large), ("small", small)]:
        print(f"  {name:10}{wall:6.0f} ms, {cpu:6.0f} ms of the worker's CPU")
    print(f"  ratio     {large[0] / small[0]:6.2f}   , {large[1] / small[1]:6.2f}", flush=True)


def as_the_store_grows(folder, store):
    small = shutil.copy(store, folder / "small.db")
    with open_store(small) as db:
        Classifier(Config(), db).index()  # another version may have made its entries
    large = shutil.copy(small, folder / "large.db")
    multiply(large)
    for title, command, repeats in [("one triage", ("triage", "one.jsonl"), 3), ("import", ("import", "new.jsonl"), 1)]:
        costs = [measure(folder, COMMAND, *command, "--db", db, repeats=repeats) for db in (large, small)]
        show(f"{title}, with {TIMES} times the issues stored", large=costs[0], small=costs[1])
    one_event(folder, large, small)  # last, since its memory would count as that of every later command


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("issues", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--scale", type=Path, metavar="STORE")
    parser.add_argument("--yardstick", default=sys.executable, metavar="PYTHON")
    options = parser.parse_args()
    for layer in ("bot", "classifiers", "data", "repro"):  # as pip does on installing, and did for the yardstick
        compileall.compile_dir(Path(__file__).parents[1] / layer, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_sample(folder / "many.jsonl", options.issues, options.count)
        many = (folder / "many.jsonl").read_text(encoding="utf-8")
        (folder / "one.jsonl").write_text(many.partition("\n")[0], encoding="utf-8")
        (folder / "new.jsonl").write_text(many.replace("ROCm/", "new/"), encoding="utf-8")
        if options.scale:
            as_the_store_grows(folder, options.scale)
        else:
            against_yardstick(folder, options.count, options.yardstick)


if __name__ == "__main__":
    main()
