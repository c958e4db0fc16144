"""The loopback GitHub's objects, with every field that GitHub's OpenAPI description requires."""

import zlib

from rocm_triage.data.times import optional_text

WEB = "https://github.com"
LONG_AGO = "2020-01-01T00:00:00Z"

_USER_LINKS = "avatar followers following gists starred subscriptions organizations repos events received_events"
_REPO_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags git issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription tags
    teams trees clone hooks svn"""
_REPO_COUNTS = """forks forks_count open_issues open_issues_count watchers watchers_count stargazers_count size
    network_count subscribers_count"""
_REPO_FLAGS = "fork disabled has_projects has_wiki has_pages has_downloads has_discussions"


def _links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _identity(kind, number):
    return {"id": number, "node_id": f"{kind}_{number}"}


def _times(thing):
    return {"created_at": optional_text(thing.created_at), "updated_at": optional_text(thing.updated_at)}


def user(api, login):
    url = f"{api}/users/{login.removesuffix('[bot]')}"
    return {
        **_identity("U", zlib.crc32(login.encode())),
        **_links(url, _USER_LINKS),
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "url": url,
        "html_url": f"{WEB}/{login.removesuffix('[bot]')}",
        "gravatar_id": "",
        "site_admin": False,
    }


def profile(api, login):
    return {
        **user(api, login),
        "user_view_type": "public",
        **dict.fromkeys(["name", "company", "blog", "location", "email", "hireable", "bio"]),
        **dict.fromkeys(["public_repos", "public_gists", "followers", "following"], 0),
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
    }


def repository(api, repo):
    owner, name = repo.name.split("/")
    return {
        **_identity("R", repo.id),
        **_links(f"{api}/repos/{repo.name}", _REPO_LINKS),
        **dict.fromkeys(_REPO_COUNTS.split(), 0),
        **dict.fromkeys(_REPO_FLAGS.split(), False),
        **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["created_at", "updated_at", "pushed_at"], LONG_AGO),
        "name": name,
        "full_name": repo.name,
        "owner": user(api, owner),
        "url": f"{api}/repos/{repo.name}",
        "html_url": f"{WEB}/{repo.name}",
        "default_branch": "main",
        "has_issues": repo.has_issues,
        "private": repo.private,
        "archived": repo.archived,
    }


def label(api, repo, name):
    number = zlib.crc32(name.encode())
    url = f"{api}/repos/{repo.name}/labels/{number}"
    nothing_more = dict.fromkeys(["description", "archived_at", "archived_by"])
    return {**_identity("LA", number), **nothing_more, "url": url, "name": name, "color": "ededed", "default": False}


def issue(api, issue):
    url = f"{api}/repos/{issue.repo.name}/issues/{issue.number}"
    page = f"{WEB}/{issue.repo.name}/{'pull' if issue.is_pull_request else 'issues'}/{issue.number}"
    pull_request = dict.fromkeys(["url", "html_url", "diff_url", "patch_url"], page)
    assignees = [user(api, login) for login in issue.assignees]
    return {
        **_identity("I", issue.id),
        **_links(url, "labels comments events"),
        **_times(issue),
        **({"pull_request": pull_request} if issue.is_pull_request else {}),
        "url": url,
        "html_url": page,
        "repository_url": f"{api}/repos/{issue.repo.name}",
        "number": issue.number,
        "title": issue.title,
        "body": issue.body,
        "user": user(api, issue.author),
        "author_association": issue.association,
        "state": issue.state,
        "state_reason": issue.state_reason,
        "closed_at": optional_text(issue.closed_at),
        "locked": issue.locked,
        "labels": [label(api, issue.repo, name) for name in issue.labels],
        "assignee": next(iter(assignees), None),
        "assignees": assignees,
        "milestone": None,
        "comments": len(issue.comments),
        "reactions": {
            "url": f"{url}/reactions",
            "total_count": sum(issue.reactions.values()),
            **dict.fromkeys(["+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket"], 0),
            **issue.reactions,
        },
    }


def comment(api, comment):
    repo, number = comment.issue.repo.name, comment.issue.number
    kind = "pull" if comment.issue.is_pull_request else "issues"
    return {
        **_identity("IC", comment.id),
        **_times(comment),
        "url": f"{api}/repos/{repo}/issues/comments/{comment.id}",
        "html_url": f"{WEB}/{repo}/{kind}/{number}#issuecomment-{comment.id}",
        "issue_url": f"{api}/repos/{repo}/issues/{number}",
        "body": comment.body,
        "user": user(api, comment.author),
        "author_association": comment.association,
    }


def event(api, event):
    return {
        **_identity("E", event.id),
        **dict.fromkeys(["commit_id", "commit_url", "performed_via_github_app"]),
        **({"label": {"name": event.label, "color": "ededed"}} if event.label else {}),
        "url": f"{api}/repos/{event.issue.repo.name}/issues/events/{event.id}",
        "event": event.kind,
        "actor": user(api, event.actor),
        "created_at": optional_text(event.created_at),
    }


def app(api, app_id, slug, permissions, events):
    return {
        **_identity("A", app_id),
        **dict.fromkeys(["created_at", "updated_at"], LONG_AGO),
        **dict.fromkeys(["external_url", "html_url"], f"{WEB}/apps/{slug}"),
        "slug": slug,
        "name": slug,
        "description": None,
        "owner": user(api, "example"),
        "permissions": permissions,
        "events": events,
    }


def installation(api, number, owner, app):
    return {
        **_links(f"{api}/app/installations/{number}", "access_tokens repositories html"),
        **dict.fromkeys(["single_file_name", "suspended_by", "suspended_at"]),
        **{key: app[key] for key in ("permissions", "events", "created_at", "updated_at")},
        "id": number,
        "account": {**profile(api, owner), "name": owner, "slug": owner},
        "app_id": app["id"],
        "app_slug": app["slug"],
        "target_id": number,
        "target_type": "Organization",
        "repository_selection": "selected",
    }
