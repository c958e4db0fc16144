"""What the loopback GitHub holds, and what people can do to it. See fake_github.py for usage."""

import functools
import itertools
import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from rocm_triage.data.files.records import issue_ref
from rocm_triage.data.times import now, optional_time
from rocm_triage.data.types.issues import parse_ref
from support import github_json

REPORTER, MAINTAINER, TRIAGER = "reporter", "maintainer", "triager"


@dataclass
class Repo:
    id: int
    name: str
    labels: list
    roles: dict
    issues: dict = field(default_factory=dict)  # by number
    deleted: set = field(default_factory=set)
    moved: dict = field(default_factory=dict)  # the number that a transferred issue had, to the issue
    installed: bool = True
    archived: bool = False
    private: bool = False
    has_issues: bool = True
    files: dict = field(default_factory=dict)  # bytes, by path

    def next_number(self):
        return max([0, *self.issues, *self.deleted, *self.moved]) + 1


@dataclass(eq=False)
class Issue:
    id: int
    repo: Repo = field(repr=False)
    number: int
    title: str
    body: str | None
    author: str
    created_at: datetime
    updated_at: datetime
    association: str = "NONE"
    state: str = "open"
    state_reason: str | None = None
    closed_at: datetime | None = None
    locked: bool = False
    is_pull_request: bool = False
    labels: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    events: list = field(default_factory=list)
    reactions: dict = field(default_factory=dict)  # counts, by content

    @property
    def ref(self):
        return f"{self.repo.name}#{self.number}"


@dataclass(eq=False)
class Comment:
    id: int
    issue: Issue = field(repr=False)
    body: str
    author: str
    created_at: datetime
    updated_at: datetime
    association: str = "NONE"
    editor: str | None = None
    reactions: list = field(default_factory=list)  # (login, content, time)


@dataclass(eq=False)
class Event:
    id: int
    issue: Issue = field(repr=False)
    kind: str
    actor: str
    created_at: datetime
    label: str | None = None
    deleted_author: str | None = None


@dataclass(frozen=True)
class Webhook:
    id: str
    event: str
    payload: dict


def locked(method):
    @functools.wraps(method)
    def call(self, *arguments, **options):
        with self.lock:
            return method(self, *arguments, **options)

    return call


class World:
    def __init__(self):
        self.lock = threading.RLock()
        self.url = ""
        self.repos = {}  # by every name that a repository has had, in lower case
        self.all_comments = {}
        self.webhooks = []
        self._ids = itertools.count(1001)
        self._ahead = timedelta()

    def now(self):
        return now() + self._ahead

    def advance(self, **duration):
        """Move this server's clock, not the client's."""
        self._ahead += timedelta(**duration)

    @locked
    def add_repo(self, name, labels=(), roles=None):
        roles = {MAINTAINER: "write", TRIAGER: "triage", **(roles or {})}
        self.repos[name.lower()] = Repo(next(self._ids), name, list(labels), roles)
        return self.repos[name.lower()]

    @locked
    def repo(self, name):
        return self.repos.get(name.lower()) or self.add_repo(name)

    def issue(self, ref):
        """Follows renames and transfers."""
        name, number = parse_ref(ref)
        repo = self.repos[name.lower()]
        return repo.issues.get(number) or repo.moved[number]

    def labels(self, ref):
        return list(self.issue(ref).labels)

    def comments(self, ref, by=None):
        return [comment for comment in self.issue(ref).comments if by in (None, comment.author)]

    @locked
    def load(self, records, at=None):
        """REST issues with their comments inline, as in the corpus. `at` replaces their times. Sends no webhooks."""

        def written(record):
            created_at = at or optional_time(record.get("created_at")) or self.now()
            return {
                "id": next(self._ids),
                "body": record.get("body"),
                "author": (record.get("user") or {}).get("login", "ghost"),
                "association": record.get("author_association") or "NONE",
                "created_at": created_at,
                "updated_at": at or optional_time(record.get("updated_at")) or created_at,
            }

        refs = []
        for record in records:
            name, number = parse_ref(issue_ref(record))
            repo = self.repo(name)
            issue = repo.issues[number] = Issue(repo=repo, number=number, title=record["title"], **written(record))
            issue.labels = [label["name"] if isinstance(label, dict) else label for label in record.get("labels", ())]
            repo.labels += [label for label in issue.labels if label not in repo.labels]
            issue.assignees = [user["login"] for user in record.get("assignees", ())]
            issue.state, issue.state_reason = record.get("state", "open"), record.get("state_reason")
            if issue.state == "closed":
                issue.closed_at = at or optional_time(record.get("closed_at"))
            issue.comments = [Comment(issue=issue, **written(each)) for each in record.get("comments") or ()]
            self.all_comments.update((comment.id, comment) for comment in issue.comments)
            refs.append(issue.ref)
        return refs

    @locked
    def open_issue(self, repo, title, body="", *, by=REPORTER, labels=(), at=None, number=None, pull_request=False):
        repo, at = self.repo(repo), at or self.now()
        issue = Issue(next(self._ids), repo, number or repo.next_number(), title, body, by, at, at)
        issue.association, issue.is_pull_request = self._association(repo, by), pull_request
        repo.issues[issue.number] = issue
        self._announce("pull_request" if pull_request else "issues", "opened", issue, by)
        self.label(issue.ref, *labels, by=by, at=at)
        return issue.ref

    @locked
    def edit_issue(self, ref, *, title=None, body=None, by=REPORTER):
        issue = self._touch(ref)
        changes = {name: {"from": getattr(issue, name)} for name, new in (("title", title), ("body", body)) if new}
        issue.title, issue.body = title or issue.title, issue.body if body is None else body
        self._announce("issues", "edited", issue, by, changes=changes)

    @locked
    def comment(self, ref, body, *, by=REPORTER, at=None):
        issue = self._touch(ref, at)
        at = issue.updated_at
        comment = Comment(next(self._ids), issue, body, by, at, at, self._association(issue.repo, by))
        issue.comments.append(comment)
        self.all_comments[comment.id] = comment
        self._announce_comment("created", comment, by)
        return comment.id

    @locked
    def edit_comment(self, comment_id, body, *, by=MAINTAINER):
        """Leaves the issue's own time alone, which is the harder case for polling."""
        comment = self.all_comments[comment_id]
        changes = {"body": {"from": comment.body}}
        comment.body, comment.editor, comment.updated_at = body, by, self.now()
        self._announce_comment("edited", comment, by, changes=changes)

    @locked
    def tick(self, comment_id, text="", *, by=MAINTAINER):
        """Tick the first empty checkbox whose line holds `text`. Gives the webhook's payload."""
        lines = self.all_comments[comment_id].body.split("\n")
        at = next(at for at, line in enumerate(lines) if line.lstrip().startswith("- [ ]") and text in line)
        lines[at] = lines[at].replace("- [ ]", "- [x]", 1)
        self.edit_comment(comment_id, "\n".join(lines), by=by)
        return self.webhooks[-1].payload

    @locked
    def react(self, comment_id, content="-1", *, by=REPORTER):
        """It sends no webhook, and changes no time."""
        self.all_comments[comment_id].reactions.append((by, content, self.now()))

    @locked
    def delete_comment(self, comment_id, *, by=MAINTAINER):
        comment = self.all_comments.pop(comment_id)
        comment.issue.comments.remove(comment)
        if by == comment.author:  # which leaves no event
            self._touch(comment.issue.ref)
        else:
            self._record(comment.issue.ref, "comment_deleted", by).events[-1].deleted_author = comment.author
        self._announce_comment("deleted", comment, by)

    @locked
    def label(self, ref, *names, by=MAINTAINER, at=None):
        """As on GitHub, a label that the repository lacks is created."""
        issue = self.issue(ref)
        for name in names:
            name = next((known for known in issue.repo.labels if known.lower() == name.lower()), name)
            if name not in issue.repo.labels:
                issue.repo.labels.append(name)
            if name not in issue.labels:
                issue.labels.append(name)
                self._record(ref, "labeled", by, name, at)
                self._announce("issues", "labeled", issue, by, label=github_json.label(self.url, issue.repo, name))

    @locked
    def unlabel(self, ref, name, *, by=MAINTAINER):
        self.issue(ref).labels.remove(name)
        issue = self._record(ref, "unlabeled", by, name)
        self._announce("issues", "unlabeled", issue, by, label=github_json.label(self.url, issue.repo, name))

    @locked
    def close_issue(self, ref, reason="completed", *, by=MAINTAINER, at=None):
        issue = self._record(ref, "closed", by, at=at)
        issue.state, issue.state_reason, issue.closed_at = "closed", reason, issue.updated_at
        self._announce("issues", "closed", issue, by)

    @locked
    def reopen_issue(self, ref, *, by=REPORTER, at=None):
        issue = self._record(ref, "reopened", by, at=at)
        issue.state, issue.state_reason, issue.closed_at = "open", "reopened", None
        self._announce("issues", "reopened", issue, by)

    @locked
    def lock_issue(self, ref, *, by=MAINTAINER):
        issue = self._record(ref, "locked", by)
        issue.locked = True
        self._announce("issues", "locked", issue, by)

    @locked
    def delete_issue(self, ref, *, by=MAINTAINER):
        issue = self.issue(ref)
        del issue.repo.issues[issue.number]
        issue.repo.deleted.add(issue.number)
        self._announce("issues", "deleted", issue, by)

    @locked
    def transfer(self, ref, to, *, by=MAINTAINER):
        """Gives the new ref. Labels survive only if the target has them."""
        issue, target = self._record(ref, "transferred", by), self.repo(to)
        self._announce("issues", "transferred", issue, by)
        issue.repo.moved[issue.number] = issue.repo.issues.pop(issue.number)
        issue.repo, issue.number = target, target.next_number()
        issue.labels = [name for name in issue.labels if name in target.labels]
        target.issues[issue.number] = issue
        self.webhooks[-1].payload["changes"] = {
            "new_issue": github_json.issue(self.url, issue),
            "new_repository": github_json.repository(self.url, target),
        }
        return issue.ref

    @locked
    def rename(self, name, new_name, *, by=MAINTAINER):
        repo = self.repos[new_name.lower()] = self.repos[name.lower()]
        changes = {"repository": {"name": {"from": repo.name.split("/")[1]}}}
        repo.name = new_name
        self.repos[f"#{repo.id}"] = repo  # it stays reachable by number when its names pass on
        self._send_webhook("repository", "renamed", repo, by, changes=changes)

    def _association(self, repo, login):
        return "COLLABORATOR" if login in repo.roles else "NONE"

    def _touch(self, ref, at=None):
        issue = self.issue(ref)
        issue.updated_at = at or self.now()
        return issue

    def _record(self, ref, kind, by, label=None, at=None):
        issue = self._touch(ref, at)
        issue.events.append(Event(next(self._ids), issue, kind, by, issue.updated_at, label))
        return issue

    def _announce_comment(self, action, comment, by, **more):
        self._announce(
            "issue_comment", action, comment.issue, by, comment=github_json.comment(self.url, comment), **more
        )

    def _announce(self, event, action, issue, by, **more):
        self._send_webhook(event, action, issue.repo, by, issue=github_json.issue(self.url, issue), **more)

    def _send_webhook(self, event, action, repo, by, **more):
        payload = {"repository": github_json.repository(self.url, repo), "sender": github_json.user(self.url, by)}
        self.webhooks.append(Webhook(f"delivery-{next(self._ids)}", event, {"action": action, **payload, **more}))
