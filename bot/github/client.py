"""What the bot reads from and writes to GitHub. A client belongs to one thread, and never repeats a write."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

from rocm_triage.bot.config import GitHubSettings
from rocm_triage.bot.github.credentials import App, environment_token
from rocm_triage.bot.github.errors import BadCredentials, Deleted, Gone, NotFound, Refused, Unavailable, Unsettled
from rocm_triage.bot.github.pacing import Pacer
from rocm_triage.bot.github.transport import Response, Transport
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.records import (
    is_pull_request,
    issue_ref,
    parse_author,
    parse_comment,
    parse_event,
    parse_issue,
)
from rocm_triage.data.times import from_text, to_text
from rocm_triage.data.types.issues import Author, Comment, Issue, make_ref, parse_ref

EVENT_KINDS = frozenset({"closed", "reopened", "labeled", "unlabeled", "comment_deleted"})
RoleOf = Callable[[str], str | None]  # `GitHub.role` in one repository
ACTIONS_LOGIN = "github-actions[bot]"
LABELS_CACHED_S = 60

# Highest first, each with the flag that REST sets for it and for the custom roles built on it.
_ROLE_FLAGS = {"admin": "admin", "maintain": "maintain", "write": "push", "triage": "triage", "read": "pull"}
_REPO_IN_PATH = re.compile(r"/repos/([^/?]+/[^/?]+)")
_EDITOR_QUERY = "query($id: ID!) { node(id: $id) { ... on IssueComment { editor { __typename login } } } }"
_DELETIONS_QUERY = """query($owner: String!, $name: String!, $number: Int!) {
    repository(owner: $owner, name: $name) { issue(number: $number) {
        timelineItems(last: 100, itemTypes: [COMMENT_DELETED_EVENT]) {
            nodes { ... on CommentDeletedEvent { createdAt deletedCommentAuthor { __typename login } } } } } } }"""


@dataclass(frozen=True)
class Reaction:
    content: str  # "+1", "-1" and so on
    author: Author
    at: datetime


class GitHub:
    def __init__(self, settings: GitHubSettings) -> None:
        self.settings, self._transport = settings, Transport(settings)
        self.app = App(settings.app_id, settings, self._transport) if settings.app_id else None
        self._token = None if self.app else environment_token()
        self.pacer = Pacer(settings)
        self._labels: dict[str, tuple[float, tuple[str, ...]]] = {}

    @property
    def anonymous(self) -> bool:
        return not self.app and not self._token

    @property
    def share_left(self) -> float:
        return self._transport.share_left

    @cached_property
    def login(self) -> str:
        """The author of what this client writes; empty without credentials."""
        if self.app:
            return f"{self.app.describe()['slug']}[bot]"
        if self.anonymous:
            return ""
        try:
            return str(self.request("GET", "/user").data["login"])
        except Refused:
            # An installation's token has no user. It is the workflow's own, unless the workflow made one for an App.
            viewer = self._graphql("query { viewer { login } }").get("viewer")
            return f"{viewer['login'].removesuffix('[bot]')}[bot]" if viewer else ACTIONS_LOGIN

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        etag: str | None = None,
        repo: str | None = None,
    ) -> Response:
        """Returns 2xx, 302 and 304, and raises otherwise. `repo` picks the installation if the path names none."""
        if not repo and (found := _REPO_IN_PATH.search(path)):
            repo = found[1]
        if method == "GET":
            return self._send(method, path, repo, params, body, etag)
        if self.anonymous:
            raise BadCredentials("writing to GitHub needs credentials: set GITHUB_TOKEN, or github.app_id and its key")
        self.pacer.wait()
        try:
            return self._send(method, path, repo, params, body, etag)
        finally:
            self.pacer.note_write()

    def pages(self, path: str, params: Mapping[str, Any] | None = None, etag: str | None = None) -> Iterator[Response]:
        """Follows the Link header, since GitHub refuses page numbers on large lists. A 304 is the only page."""
        found = _REPO_IN_PATH.search(path)
        page = self.request("GET", path, params={"per_page": 100, **(params or {})}, etag=etag)
        yield page
        while page.status != 304 and page.next_url:
            page = self.request("GET", page.next_url, repo=found[1] if found else None)
            yield page

    def items(self, path: str, params: Mapping[str, Any] | None = None) -> Iterator[dict[str, Any]]:
        for page in self.pages(path, params):
            yield from page.data

    def fetch_issue(self, ref: str) -> Issue:
        """Without its thread, under the name that it has now."""
        return parse_issue(self._issue_record(ref), ref)

    def fetch_thread(self, ref: str) -> Issue:
        """The issue with its whole thread and history, under the name that it has now."""
        record = self._issue_record(ref)
        issue = parse_issue(record, ref)
        # Listed even when the issue counts none, since the count can lag.
        comments = self.comments(issue.ref)
        # A list can come back short. It is believed the second time: the count includes hidden spam.
        if len(comments) < record.get("comments", 0):
            comments = max(self.comments(issue.ref), comments, key=len)
        history = self.items(f"{_issue_path(issue.ref)}/events")
        events = (parse_event(each) for each in history if each.get("event") in EVENT_KINDS)
        return replace(issue, comments=comments, events=tuple(sorted(events, key=lambda e: (e.at, e.id or 0))))

    def comments(self, ref: str) -> tuple[Comment, ...]:
        return tuple(map(parse_comment, self.items(f"{_issue_path(ref)}/comments")))

    def repository_labels(self, repo: str) -> tuple[str, ...]:
        expires_at, labels = self._labels.get(repo.lower(), (0.0, ()))
        if time.monotonic() >= expires_at:
            labels = tuple(label["name"] for label in self.items(f"/repos/{repo}/labels"))
            self._labels[repo.lower()] = (time.monotonic() + LABELS_CACHED_S, labels)
        return labels

    def role(self, repo: str, login: str) -> str | None:
        """none, read, triage, write, maintain or admin; None if GitHub will not say."""
        if self.anonymous:
            return None
        try:
            answer = self.request("GET", f"/repos/{repo}/collaborators/{quote(login, safe='')}/permission").data
        except NotFound:  # no such user
            return "none"
        except Refused:
            return None
        flags = (answer.get("user") or {}).get("permissions") or {}
        base = next((role for role, flag in _ROLE_FLAGS.items() if flags.get(flag)), None)
        return next(
            (str(n) for n in (answer.get("role_name"), base, answer.get("permission")) if n in _ROLE_FLAGS), "none"
        )

    def last_editor(self, repo: str, comment_id: int) -> str | None:
        """None if nobody edited the comment, or GitHub will not say."""
        if self.anonymous:
            return None
        try:
            node_id = self.request("GET", f"/repos/{repo}/issues/comments/{comment_id}").data["node_id"]
        except Refused:
            return None
        return _login((self._graphql(_EDITOR_QUERY, {"id": node_id}, repo).get("node") or {}).get("editor"))

    def comment(self, repo: str, comment_id: int) -> Comment | None:
        try:
            return parse_comment(self.request("GET", f"/repos/{repo}/issues/comments/{comment_id}").data)
        except NotFound:
            return None

    def deleted_comments(self, issue: Issue) -> dict[datetime, set[Author]]:
        """Whose comments were deleted, and when. REST gives only who deleted them."""
        owner, name = (issue.repo or "").split("/")
        variables = {"owner": owner, "name": name, "number": issue.number}
        answer = {} if self.anonymous else self._graphql(_DELETIONS_QUERY, variables, issue.repo)
        found = (answer.get("repository") or {}).get("issue")
        authors: dict[datetime, set[Author]] = {}
        for node in found["timelineItems"]["nodes"] if found else ():
            login = _login(node["deletedCommentAuthor"])
            authors.setdefault(from_text(node["createdAt"]), set()).add(parse_author({"user": login}))
        return authors

    def give_thumbs_up(self, repo: str, comment_id: int) -> None:
        self.request("POST", f"/repos/{repo}/issues/comments/{comment_id}/reactions", body={"content": "+1"})

    def thumbs_up(self, repo: str, comment_id: int) -> list[Author]:
        return [each.author for each in self.reactions(repo, comment_id) if each.content == "+1"]

    def reactions(self, repo: str, comment_id: int) -> list[Reaction]:
        records = self.items(f"/repos/{repo}/issues/comments/{comment_id}/reactions")
        try:
            return [Reaction(each["content"], parse_author(each), from_text(each["created_at"])) for each in records]
        except Refused:
            return []

    def add_labels(self, ref: str, labels: Iterable[str]) -> None:
        if names := list(labels):
            self.request("POST", f"{_issue_path(ref)}/labels", body={"labels": names})

    def remove_label(self, ref: str, label: str) -> None:
        with suppress(NotFound):  # already removed
            self.request("DELETE", f"{_issue_path(ref)}/labels/{quote(label, safe='')}")

    def create_comment(self, ref: str, body: str) -> int:
        return int(_created(self.request("POST", f"{_issue_path(ref)}/comments", body={"body": body}))["id"])

    def edit_comment(self, repo: str, comment_id: int, body: str) -> None:
        self.request("PATCH", f"/repos/{repo}/issues/comments/{comment_id}", body={"body": body})

    def delete_comment(self, repo: str, comment_id: int) -> None:
        with suppress(NotFound):  # another instance was quicker
            self.request("DELETE", f"/repos/{repo}/issues/comments/{comment_id}")

    def create_issue(self, repo: str, title: str, body: str, labels: Iterable[str] = ()) -> str:
        issue = {"title": title, "body": body, "labels": list(labels)}
        created = _created(self.request("POST", f"/repos/{repo}/issues", body=issue))
        return issue_ref(created) or make_ref(repo, created["number"])

    def find_own_issue(self, repo: str, marker: str, since: datetime) -> str | None:
        """The oldest issue of the bot's that holds the marker. Lists, because the search index lags behind writes."""
        params = {"state": "all", "sort": "created", "direction": "asc", "since": to_text(since)}
        for record in self.items(f"/repos/{repo}/issues", params):
            if marker not in (record.get("body") or "") or is_pull_request(record):
                continue
            author = parse_author(record)
            if author.login == self.login or may_have_run_the_bot(author, partial(self.role, repo)):
                return issue_ref(record)
        return None

    def close(self) -> None:
        self._transport.close()

    def _issue_record(self, ref: str) -> dict[str, Any]:
        try:
            record = self.request("GET", _issue_path(ref)).data
        except Gone as error:
            # The status is the same where issues are turned off, and those come back.
            if "issue was deleted" in str(error).lower():
                raise Deleted(f"{ref} was deleted", error.status) from None
            raise
        except NotFound as error:
            raise NotFound(f"{ref} is not on GitHub, or not visible with these credentials", error.status) from None
        if not isinstance(record, dict):
            raise Unavailable(f"the answer for {ref} is not an issue; check github.api_url")
        if is_pull_request(record):
            raise InputError(f"{ref} is a pull request, not an issue")
        return record

    def _send(self, method: str, path: str, repo: str | None, *rest: Any) -> Response:
        if not self.app:
            return self._transport.send(method, path, self._token, *rest)
        token = self.app.token(repo)
        with suppress(BadCredentials):
            return self._transport.send(method, path, token, *rest)
        # The token expired early. A 401 means that nothing happened, so even a write can be sent again.
        self.app.forget()
        return self._transport.send(method, path, self.app.token(repo), *rest)

    def _graphql(self, query: str, variables: dict[str, Any] | None = None, repo: str | None = None) -> dict[str, Any]:
        try:
            body = {"query": query, "variables": variables or {}}
            answer = self._send("POST", self._transport.graphql_url, repo, None, body).data
        except Refused:
            return {}
        if any(error.get("type") == "RATE_LIMITED" for error in answer.get("errors") or ()):
            raise Unavailable("GitHub's GraphQL rate limit is reached")
        return dict(answer.get("data") or {})


def connect(settings: GitHubSettings) -> GitHub:
    """As the App if `app_id` is set, else with GITHUB_TOKEN or GH_TOKEN, else anonymously. Sends nothing yet."""
    return GitHub(settings)


def may_have_run_the_bot(author: Author, role_of: RoleOf) -> bool:
    """Anyone can type a marker. It counts from an app, or from someone whose token could have been the bot's."""
    if author.is_bot:
        return True
    if (role := role_of(author.login)) is None and not author.is_staff:
        raise Unsettled(f"GitHub did not give the role of {author.login}, who may have run the bot")
    return role not in {"none", "read"}


def _issue_path(ref: str) -> str:
    found = parse_ref(ref)
    if not found or found[0].split("/")[1] in {".", ".."}:
        raise InputError(f"{ref} is not an issue such as owner/repo#123")
    return f"/repos/{found[0]}/issues/{found[1]}"


def _login(actor: Mapping[str, Any] | None) -> str | None:
    """As REST spells it."""
    if not actor:
        return None
    login = str(actor["login"])
    return f"{login.removesuffix('[bot]')}[bot]" if actor.get("__typename") == "Bot" else login


def _created(response: Response) -> dict[str, Any]:
    if not isinstance(response.data, dict) or not response.data.get("id"):
        raise Unavailable(f"GitHub answered a write with {response.status}, but did not say what it created")
    return response.data
