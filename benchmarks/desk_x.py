"""The desk's X pages on a month of posts, and on ten times as many.

    python benchmarks/desk_x.py

The posts are the model-written training posts, repeated. One in five is a mention, and a third of those still wait. The
rest were found by a search, and those of the last week keep their text. Exits 1 on a miss.
"""

import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rocm_triage.bot.config import Config
from rocm_triage.bot.desk.desk import Desk
from rocm_triage.bot.desk.running import web_server
from rocm_triage.bot.listening import listen
from rocm_triage.bot.x.retention import expire_posts
from rocm_triage.classifiers.intent.training import TRAINING_POSTS, read_examples
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.post_handling import Reply, save_reply
from rocm_triage.data.store.posts import PostFacts, load_post, save_facts, save_post
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Post
from support.desk import Person

POSTS, ROUNDS, MOST_RATIO = 1000, 30, 2
PATHS = ("/x", "/x?show=replied", "/x?show=all", "/x/post?id=15")


def fill(path, count):
    examples, db = read_examples(TRAINING_POSTS), open_store(path)
    with transaction(db):
        for number in range(count):
            example, at = examples[number * 7 % len(examples)], now() - timedelta(days=30 * number / count)
            post = Post(str(number), example.text, created_at=at, reach=number * 37 % 5000)
            save_post(db, post, "search" if number % 5 else "mention", at)
            save_facts(db, load_post(db, post.id), PostFacts(example.intent, harm=number % 50))
            if number % 5 == 0 and number % 3:
                save_reply(db, Reply(post.id, post.id, "bot", "link", "sent", at))
        expire_posts(db, None, now() + timedelta(hours=1))
    db.close()


def visitor(stack, path):
    listener = stack.enter_context(listen("127.0.0.1", 0))
    desk = stack.enter_context(closing(Desk(Config(), path, "127.0.0.1", listener.getsockname()[1])))
    threading.Thread(target=web_server(desk).run, args=([listener],), daemon=True).start()
    person = Person(desk.url)
    person.get(desk.link, allow_redirects=False)
    return person


def seconds(person, path):
    started = time.perf_counter()
    person.get(path).raise_for_status()
    return time.perf_counter() - started


def main():
    ratios = []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        people = []
        for count in (POSTS, 10 * POSTS):
            fill(Path(folder, f"{count}.db"), count)
            people.append(visitor(stack, Path(folder, f"{count}.db")))
        for path in PATHS:
            rounds = [[seconds(person, path) for person in people] for _ in range(ROUNDS)]
            one, ten = map(statistics.median, zip(*rounds, strict=True))
            ratios.append(ten / one)
            verdict = "ok  " if ratios[-1] <= MOST_RATIO else "MISS"
            print(f"{verdict} {path}: {ratios[-1]:.2f} times {one * 1000:.0f} ms (at most {MOST_RATIO})")
    return 0 if max(ratios) <= MOST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
