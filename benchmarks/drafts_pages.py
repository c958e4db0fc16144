"""The desk's Drafts pages on a store of the corpus's size, and on one ten times as large.

    python benchmarks/drafts_pages.py

Every issue has a draft: one in ten waits, and the others were reviewed. Exits 1 if a page takes over twice as long.
"""

import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rocm_triage.bot.config import Config
from rocm_triage.bot.desk.desk import Desk
from rocm_triage.bot.desk.running import web_server
from rocm_triage.bot.listening import listen
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.drafts import StoredDraft, save_draft
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.standing import save_silence
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from support.bot_setup import crash_issue
from support.desk import Person

ISSUES, ROUNDS, MOST_RATIO = 3841, 40, 2
PATHS = ("/drafts", "/drafts/a/b/2000", "/drafts/reviewed", "/drafts/kinds")
KINDS = ("request", "answer", "known request", "offer related")


def person_at_desk(stack, path, issues):
    title, body = crash_issue()
    with open_store(path) as db, transaction(db):
        for number in range(1, issues + 1):
            save_issue(db, Issue(ref := f"a/b#{number}", title, body, created_at=now()))
            save_silence(db, ref, None)
            draft = StoredDraft(ref, "waiting", body, KINDS[number % len(KINDS)], "basis", now())
            reviewed = replace(draft, state="posted", verdict="unchanged", who="ann", at=now())
            save_draft(db, reviewed if number % 10 else draft)
    listener = stack.enter_context(listen("127.0.0.1", 0))
    desk = stack.enter_context(closing(Desk(Config(mode="review"), path, "127.0.0.1", listener.getsockname()[1])))
    server = web_server(desk)
    (thread := threading.Thread(target=server.run, args=([listener],))).start()
    stack.callback(thread.join)
    stack.callback(setattr, server, "should_exit", True)
    person = stack.enter_context(Person(desk.url))
    person.get(desk.link, allow_redirects=False)
    return person


def seconds(person, path):
    started = time.perf_counter()
    person.get(path).raise_for_status()
    return time.perf_counter() - started


def main():
    ratios = []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        people = [person_at_desk(stack, folder / f"{times}.db", times * ISSUES) for times in (1, 10)]
        for path in PATHS:
            rounds = [[seconds(person, path) for person in people] for _ in range(ROUNDS)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            ratios.append(large / small)
            print(
                f"{'ok  ' if ratios[-1] <= MOST_RATIO else 'MISS'} {path}: {ratios[-1]:.2f} times {small * 1000:.1f} ms"
            )
    return max(ratios) > MOST_RATIO


if __name__ == "__main__":
    sys.exit(main())
