"""The loopback GitHub's endpoints for Apps, repositories, issues, comments, labels and events."""

import json
import zlib
from base64 import encodebytes
from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import urlencode

from rocm_triage.data.times import optional_time, to_text
from support import github_json

REPO = r"/repos/([^/]+/[^/]+)"
ISSUE = rf"{REPO}/issues/(\d+)"
ROLES = ["read", "triage", "write", "maintain", "admin"]
MAX_BODY = 65_536
ROUTES = []


@dataclass
class Reply:
    status: int = 200
    body: object = None  # JSON, or bytes
    headers: dict = field(default_factory=dict)


class Stop(Exception):
    """Ends a handler with an error."""

    def __init__(self, status, message, **headers):
        self.reply = Reply(status, {"message": message}, headers)


def route(method, pattern):
    def register(handler):
        ROUTES.append((method, pattern, handler))
        return handler

    return register


def page(hub, request, items, render, key=lambda item: (item.id,), newest_first=False):
    """Pages by cursor. Page numbers are refused, as on a large repository."""
    if request.query.get("page", "1") != "1":
        raise Stop(422, "Pagination with the page parameter is not supported for large datasets")
    items = sorted(items, key=key, reverse=newest_first)
    if "after" in request.query:
        after = tuple(json.loads(request.query["after"]))
        items = [item for item in items if (key(item) < after if newest_first else key(item) > after)]
    size = min(int(request.query.get("per_page", 30)), hub.page_size)
    headers = {}
    if len(items) > size:
        query = urlencode({**request.query, "after": json.dumps(key(items[size - 1]))})
        _, _, owner, name, rest = request.path.split("/", 4)
        headers["Link"] = f'<{hub.url}/repositories/{hub.repo(f"{owner}/{name}").id}/{rest}?{query}>; rel="next"'
    return Reply(200, [render(hub.url, item) for item in items[:size]], headers)


def _timed_page(hub, request, items, render, default_direction):
    since = optional_time(request.query.get("since"))
    stamp = f"{request.query.get('sort', 'created')}_at"
    return page(
        hub,
        request,
        [item for item in items if not since or item.updated_at >= since],
        render,
        key=lambda item: (getattr(item, stamp).timestamp(), item.id),
        newest_first=request.query.get("direction", default_direction) == "desc",
    )


def _issue(hub, request, name, number):
    repo, number = hub.repo(name), int(number)
    if not repo.has_issues:
        raise Stop(410, "Issues are disabled for this repo")
    if number in repo.deleted:
        raise Stop(410, "This issue was deleted")
    if moved := repo.moved.get(number):
        rest = request.path.split(f"/issues/{number}", 1)[1]
        location = f"{hub.url}/repos/{moved.repo.name}/issues/{moved.number}{rest}"
        raise Stop(301 if request.method == "GET" else 307, "Moved Permanently", Location=location)
    if number not in repo.issues:
        raise Stop(404, "Not Found")
    return repo.issues[number]


def _comment(hub, name, number):
    comment = hub.all_comments.get(int(number))
    if not comment or hub.repo(name).issues.get(comment.issue.number) is not comment.issue:
        raise Stop(404, "Not Found")
    return comment


def _text(request):
    if len(request.body.get("body") or "") > MAX_BODY:
        raise Stop(422, f"Body is too long (maximum is {MAX_BODY} characters)")
    return request.body.get("body")


def _installation(hub, owner):
    return github_json.installation(hub.url, zlib.crc32(owner.lower().encode()), owner, get_app(hub, None))


@route("GET", "/user")
def get_user(hub, request):
    if not request.login:
        raise Stop(401, "Requires authentication")
    if request.login.endswith("[bot]"):
        raise Stop(403, "Resource not accessible by integration")
    return github_json.profile(hub.url, request.login)


@route("GET", "/app")
def get_app(hub, request):
    return github_json.app(hub.url, hub.APP_ID, hub.APP_SLUG, hub.app_permissions, hub.app_events)


@route("GET", "/app/installations")
def list_installations(hub, request):
    owners = {repo.name.split("/")[0] for repo in hub.repos.values() if repo.installed}
    return [_installation(hub, owner) for owner in sorted(owners)]


@route("GET", f"{REPO}/installation")
def get_installation(hub, request, name):
    if not hub.repo(name).installed:
        raise Stop(404, "Not Found")
    return _installation(hub, name.split("/")[0])


@route("POST", r"/app/installations/(\d+)/access_tokens")
def create_token(hub, request, number):
    owner = next(each["account"]["login"] for each in list_installations(hub, request) if each["id"] == int(number))
    token = hub.token_for(f"{hub.APP_SLUG}[bot]", installed_on=owner)
    return Reply(201, {"token": token, "expires_at": to_text(hub.now() + timedelta(hours=1))})


@route("POST", "/graphql")
def graphql(hub, request):
    if not hub.has_graphql:
        raise Stop(404, "Not Found")
    if "viewer" in request.body["query"]:
        return {"data": {"viewer": {"login": request.login}}}
    variables = request.body["variables"]
    if "deletedCommentAuthor" in request.body["query"]:
        events = hub.issue("{owner}/{name}#{number}".format(**variables)).events
        nodes = [
            {"createdAt": to_text(each.created_at), "deletedCommentAuthor": _actor(each.deleted_author)}
            for each in events
            if each.kind == "comment_deleted"
        ]
        return {"data": {"repository": {"issue": {"timelineItems": {"nodes": nodes}}}}}
    return {"data": {"node": {"editor": _actor(hub.all_comments[int(variables["id"].removeprefix("IC_"))].editor)}}}


def _actor(login):
    return login and {"login": login.removesuffix("[bot]"), "__typename": "Bot" if "[bot]" in login else "User"}


@route("GET", REPO)
def get_repository(hub, request, name):
    repo = hub.repo(name)
    is_user = request.login and not request.login.endswith("[bot]")
    permissions = {"permissions": _flags(repo.roles.get(request.login, "write"))} if is_user else {}
    return github_json.repository(hub.url, repo) | permissions


def _flags(role):
    return {flag: at <= ROLES.index(role) for at, flag in enumerate(["pull", "triage", "push", "maintain", "admin"])}


@route("GET", f"{REPO}/collaborators/([^/]+)/permission")
def get_permission(hub, request, name, login):
    """A role is a name, or (custom name, base role). On a public repository everybody may read."""
    role = hub.repo(name).roles.get(login, "read")
    role_name, base = role if isinstance(role, tuple) else (role, role)
    user = {**github_json.user(hub.url, login), "role_name": role_name, "permissions": _flags(base)}
    folded = {"triage": "read", "maintain": "write"}.get(base, base)
    return {"permission": folded, "role_name": role_name, "user": user}


@route("GET", f"{REPO}/labels")
def list_labels(hub, request, name):
    repo = hub.repo(name)
    render = lambda api, label: github_json.label(api, repo, label)  # noqa: E731
    return page(hub, request, repo.labels, render, key=lambda label: (repo.labels.index(label),))


@route("POST", f"{REPO}/labels")
def create_label(hub, request, name):
    hub.repo(name).labels.append(request.body["name"])
    return Reply(201, github_json.label(hub.url, hub.repo(name), request.body["name"]))


@route("GET", f"{REPO}/issues")
def list_issues(hub, request, name):
    issues = [
        each for each in hub.repo(name).issues.values() if request.query.get("state", "open") in ("all", each.state)
    ]
    return _timed_page(hub, request, issues, github_json.issue, "desc")


@route("POST", f"{REPO}/issues")
def create_issue(hub, request, name):
    labels = request.body.get("labels", ())
    ref = hub.open_issue(name, request.body["title"], _text(request), by=request.login, labels=labels)
    return Reply(201, github_json.issue(hub.url, hub.issue(ref)))


@route("GET", f"{REPO}/issues/comments")
def list_all_comments(hub, request, name):
    comments = [comment for issue in hub.repo(name).issues.values() for comment in issue.comments]
    return _timed_page(hub, request, comments, github_json.comment, "asc")


@route("GET", f"{REPO}/issues/events")
def list_all_events(hub, request, name):
    def render(api, event):
        return github_json.event(api, event) | {"issue": github_json.issue(api, event.issue)}

    events = [event for issue in hub.repo(name).issues.values() for event in issue.events]
    return page(hub, request, events, render, newest_first=True)


@route("GET", rf"{REPO}/issues/comments/(\d+)")
def get_comment(hub, request, name, number):
    return github_json.comment(hub.url, _comment(hub, name, number))


@route("PATCH", rf"{REPO}/issues/comments/(\d+)")
def edit_comment(hub, request, name, number):
    hub.edit_comment(_comment(hub, name, number).id, _text(request), by=request.login)
    return get_comment(hub, request, name, number)


@route("DELETE", rf"{REPO}/issues/comments/(\d+)")
def delete_comment(hub, request, name, number):
    hub.delete_comment(_comment(hub, name, number).id, by=request.login)
    return Reply(204)


@route("GET", rf"{REPO}/issues/comments/(\d+)/reactions")
def list_reactions(hub, request, name, number):
    return [
        {
            "id": 1,
            "node_id": "RE_1",
            "content": content,
            "created_at": to_text(at),
            "user": github_json.user(hub.url, by),
        }
        for by, content, at in _comment(hub, name, number).reactions
    ]


@route("POST", rf"{REPO}/issues/comments/(\d+)/reactions")
def react(hub, request, name, number):
    hub.react(_comment(hub, name, number).id, request.body["content"], by=request.login)
    return Reply(201, list_reactions(hub, request, name, number)[-1])


@route("GET", ISSUE)
def get_issue(hub, request, name, number):
    return github_json.issue(hub.url, _issue(hub, request, name, number))


@route("PATCH", ISSUE)
def edit_issue(hub, request, name, number):
    ref = _issue(hub, request, name, number).ref
    hub.edit_issue(ref, title=request.body.get("title"), body=_text(request), by=request.login)
    if request.body.get("state") == "closed":
        hub.close_issue(ref, request.body.get("state_reason", "completed"), by=request.login)
    return get_issue(hub, request, name, number)


@route("GET", f"{ISSUE}/comments")
def list_comments(hub, request, name, number):
    return page(hub, request, _issue(hub, request, name, number).comments, github_json.comment)


@route("POST", f"{ISSUE}/comments")
def create_comment(hub, request, name, number):
    issue = _issue(hub, request, name, number)
    if issue.locked:
        raise Stop(403, "Unable to create comment because issue is locked.")
    return Reply(201, get_comment(hub, request, name, hub.comment(issue.ref, _text(request), by=request.login)))


@route("GET", f"{ISSUE}/events")
def list_events(hub, request, name, number):
    return page(hub, request, _issue(hub, request, name, number).events, github_json.event)


@route("POST", f"{ISSUE}/labels")
def add_labels(hub, request, name, number):
    hub.label(_issue(hub, request, name, number).ref, *request.body["labels"], by=request.login)
    return get_issue(hub, request, name, number)["labels"]


@route("DELETE", f"{ISSUE}/labels/([^/]+)")
def remove_label(hub, request, name, number, label):
    issue = _issue(hub, request, name, number)
    if label not in issue.labels:
        raise Stop(404, "Label does not exist")
    hub.unlabel(issue.ref, label, by=request.login)
    return get_issue(hub, request, name, number)["labels"]


@route("GET", rf"{REPO}/contents/(.+)")
def get_file(hub, request, name, path):
    if (content := hub.repo(name).files.get(path)) is None:
        raise Stop(404, "Not Found")
    links = dict.fromkeys(["url", "git_url", "html_url", "download_url"], f"{hub.url}{request.path}")
    return {
        **links,
        "_links": dict.fromkeys(["self", "git", "html"], links["url"]),
        "type": "file",
        "encoding": "base64",
        "size": len(content),
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": "0" * 40,
        "content": encodebytes(content).decode(),
    }
