"""The report as it may be posted: counted from only those issues that may be named in its repository."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import Refused
from rocm_triage.bot.github.publishable import still_public
from rocm_triage.bot.github.repositories import identify, with_current_names
from rocm_triage.bot.github.staff import look_up_staff
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.read.archive import Audience
from rocm_triage.bot.weekly.read.rows import Progress
from rocm_triage.bot.weekly.read.weeks import Week
from rocm_triage.bot.weekly.render.pages import to_markdown
from rocm_triage.data.files.records import issue_ref
from rocm_triage.data.store.repositories import find_repository, load_trackers, mark_hidden
from rocm_triage.data.store.weekly import stored_repositories
from rocm_triage.data.times import to_text

_LISTED_FOR_EACH = 50  # beyond that, listing a large repository costs more than asking about each issue


def body_to_post(
    config: Config, db: Database, github: GitHub, repo: str, week: Week, progress: Progress | None = None
) -> str:
    """Markdown for an issue in `repo`. A draft goes by what the store knows, and asks GitHub nothing."""
    if config.live:
        _look_again(config, db, github, repo)
    _, repo = find_repository(db, repo) or (None, repo)
    audience, confirmed = Audience(repo, load_trackers(db)), set[str]()
    while True:
        report = build_report(db, week, config, progress, audience)
        named = report.issues_named - confirmed if config.live else set()
        confirmed |= _listed(github, named, week)
        confirmed |= still_public(db, github, named - confirmed, repo)
        if not (gone := named - confirmed):
            return to_markdown(report)
        audience = Audience(repo, load_trackers(db), audience.withheld | gone)


def _look_again(config: Config, db: Database, github: GitHub, repo: str) -> None:
    """A repository may have become private since it was read, and a file does not say whether it is."""
    for name in sorted({repo, *stored_repositories(db), *(each.name for each in config.repositories)}):
        try:
            identify(db, github, name)
        except Refused:
            mark_hidden(db, name)
    for each in with_current_names(config, db).repositories:
        look_up_staff(db, github, each.name)


def _listed(github: GitHub, refs: set[str], week: Week) -> set[str]:
    """Those that GitHub still lists. A report names a thousand issues, and a list vouches for 100 in one request."""
    by_repo = defaultdict(set)
    for ref in refs:
        by_repo[ref.partition("#")[0]].add(ref)
    listed: set[str] = set()
    for repo, own in by_repo.items():
        with suppress(Refused):
            listed |= own.intersection(islice(_open_since(github, repo, week.trend[0]), _LISTED_FOR_EACH * len(own)))
    return listed


def _open_since(github: GitHub, repo: str, week: Week) -> Iterator[str | None]:
    queries = ({"state": "open"}, {"state": "closed", "since": to_text(week.start)})
    return map(issue_ref, chain.from_iterable(github.items(f"/repos/{repo}/issues", query) for query in queries))
