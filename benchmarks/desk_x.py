"""The desk's X pages on a month of posts, and on ten times as many.

    python benchmarks/desk_x.py

The posts are the model-written training posts, repeated. One in five is a mention, and a third of those still wait. The
rest were found by a search, and those of the last week keep their text. Exits 1 on a miss.
"""

import sys
import tempfile
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from desks import compare, enter

from rocm_triage.bot.x.retention import expire_posts
from rocm_triage.classifiers.intent.training import TRAINING_POSTS, read_examples
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.post_handling import Reply, save_reply
from rocm_triage.data.store.posts import PostFacts, load_post, save_facts, save_post
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Post

POSTS = 1000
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


def main():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        small, large = Path(folder, "small.db"), Path(folder, "large.db")
        fill(small, POSTS)
        fill(large, 10 * POSTS)
        return compare([enter(stack, each) for each in (small, large)], PATHS)


if __name__ == "__main__":
    sys.exit(main())
