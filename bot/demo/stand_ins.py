"""A GitHub and an X that are only the demo's store. Neither opens a connection, whatever credentials are set."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlite_utils import Database

from rocm_triage.bot.config import GitHubSettings
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import Gone, NotFound
from rocm_triage.bot.github.transport import Response
from rocm_triage.bot.x.client import Bounds, Page, X
from rocm_triage.data.store.issues import load_issue, save_issue, stored_refs
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Author, Comment, Event, Issue, make_ref

REPOSITORY = "example/samples"
BOT = Author("rocm-triage[bot]", is_bot=True)


class StandInGitHub(GitHub):
    """One public repository. What the bot writes there lands in the stored issue, where the desk shows it."""

    login = BOT.login

    def __init__(self, db: Database) -> None:
        super().__init__(GitHubSettings(seconds_between_writes=0))
        self._db, self._token = db, None

    def fetch_issue(self, ref: str) -> Issue:
        if not (issue := load_issue(self._db, ref)):
            raise NotFound(f"{ref} is not one of the samples", 404)
        return issue

    def fetch_thread(self, ref: str) -> Issue:
        return self.fetch_issue(ref)

    def comments(self, ref: str) -> tuple[Comment, ...]:
        return self.fetch_issue(ref).comments

    def comment(self, repo: str, comment_id: int) -> Comment | None:
        return next((each for issue in self._issues() for each in issue.comments if each.id == comment_id), None)

    def repository_labels(self, repo: str) -> tuple[str, ...]:
        return "platform: Linux", "gfx94X-dcgpu", "gfx950-dcgpu"  # the bot creates none for a CI failure

    def add_labels(self, ref: str, labels: Iterable[str]) -> None:
        for name in labels:
            issue = self.fetch_issue(ref)
            self._save(issue, labels=(*issue.labels, name), events=(*issue.events, Event("labeled", now(), BOT, name)))

    def remove_label(self, ref: str, label: str) -> None:
        issue = self.fetch_issue(ref)
        kept = tuple(each for each in issue.labels if each != label)
        self._save(issue, labels=kept, events=(*issue.events, Event("unlabeled", now(), BOT, label)))

    def create_comment(self, ref: str, body: str) -> int:
        issue = self.fetch_issue(ref)
        comment_id = comment_id_in(issue, len(issue.comments))
        self._save(issue, comments=(*issue.comments, Comment(body, BOT, now(), now(), comment_id)))
        return comment_id

    def edit_comment(self, repo: str, comment_id: int, body: str) -> None:
        issue = next(issue for issue in self._issues() if any(each.id == comment_id for each in issue.comments))
        edited = (replace(c, body=body, updated_at=now()) if c.id == comment_id else c for c in issue.comments)
        self._save(issue, comments=tuple(edited))

    def create_issue(self, repo: str, title: str, body: str, labels: Iterable[str] = ()) -> str:
        ref = make_ref(REPOSITORY, max(issue.number or 0 for issue in self._issues()) + 1)
        self._save(Issue(ref, title, body, BOT, now(), labels=tuple(labels)))
        return ref

    def find_own_issue(self, repo: str, marker: str, since: datetime) -> str | None:
        return next((issue.ref for issue in self._issues() if marker in issue.body), None)

    def _issues(self) -> Iterator[Issue]:
        return map(self.fetch_issue, stored_refs(self._db, REPOSITORY))

    def _save(self, issue: Issue, **changes: Any) -> None:
        save_issue(self._db, replace(issue, updated_at=now(), **changes), whole_thread=True)

    def _send(self, method: str, path: str, repo: str | None, *rest: Any) -> Response:
        """Every other request ends here."""
        if "/actions/" in path:  # or the bot would come back for the log of a sample's CI run
            raise Gone("the demo keeps no logs", 410)
        if (method, path) != ("GET", f"/repos/{REPOSITORY}"):
            raise NotFound(f"the demo has no {path}", 404)
        return Response(200, {}, {"id": 1, "full_name": REPOSITORY, "private": False})


class StandInX(X):
    """It takes every reply, and books its price. The post's page shows the reply from the bot's log."""

    def require_own_token(self) -> None:
        pass

    def own_posts(self, bounds: Bounds) -> Iterator[Page]:
        return iter(())

    def _send(self, request: object) -> dict[str, Any]:
        """Every request ends here, unsent."""
        return {"data": {"id": "1"}}


def comment_id_in(issue: Issue, earlier: int) -> int:
    return (issue.number or 0) * 100 + earlier + 1
