"""The samples, as if the last of them had been written an hour ago."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from sqlite_utils import Database

from rocm_triage.bot.demo.stand_ins import comment_id_in
from rocm_triage.data.errors import InputError
from rocm_triage.data.files import read_stream
from rocm_triage.data.files.problems import Problem
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.posts import save_post
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue, Post

FOLDER = Path(__file__).parents[2] / "data" / "samples"


def store_samples(db: Database) -> None:
    samples = list(_read())
    shift = now() - timedelta(hours=1) - max(each.created_at for each in samples if each.created_at)

    def moved(at: datetime | None) -> datetime | None:
        return at and at + shift

    for issue in (each for each in samples if isinstance(each, Issue)):
        comments = tuple(
            replace(each, id=comment_id_in(issue, earlier), created_at=moved(each.created_at), updated_at=None)
            for earlier, each in enumerate(issue.comments)
        )
        issue = replace(issue, created_at=moved(issue.created_at), updated_at=moved(issue.updated_at))
        save_issue(db, replace(issue, closed_at=moved(issue.closed_at), comments=comments), whole_thread=True)
    for post in (each for each in samples if isinstance(each, Post)):
        save_post(db, replace(post, created_at=moved(post.created_at)), "mention")


def _read() -> Iterator[Issue | Post]:
    for name in ("issues.json", "desk-issues.json", "desk-posts.json"):
        with (FOLDER / name).open("rb") as file:
            for item in read_stream(file, name, None):
                if isinstance(item, Problem):
                    raise InputError(f"{name}, {item}")
                yield item
