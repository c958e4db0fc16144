"""JSON objects from GitHub's REST API, its webhooks, the `gh` tool and X's API, as issues and posts."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from html import unescape
from typing import Any

from rocm_triage.data.errors import InputError
from rocm_triage.data.text import clean_text
from rocm_triage.data.times import from_text
from rocm_triage.data.types.issues import Author, Comment, Event, Issue, Post, make_ref, parse_ref

MAX_TEXT_CHARACTERS = 2_000_000
VIEWS_PER_REACTION = 50  # a guess, for a post with no count of views

Record = Mapping[str, Any]

FLAGS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
# GitHub's two states, and what boards and other trackers call them.
_STATES = dict.fromkeys(("open", "opened", "reopened", "new", "todo", "to do", "backlog", "in progress"), "open")
_STATES |= dict.fromkeys(("closed", "done", "resolved", "completed"), "closed")
_NOT_BACKING = ("-1", "laugh", "THUMBS_DOWN", "LAUGH")
_REPOSITORY_URL = re.compile(r"/repos/([^/]+/[^/]+)/?$")
# An export holds only the columns that were asked for. Each field, with the keys that would have given it.
_KEYS = {
    "title": ("title",),
    "body": ("body",),
    "author": ("author_association", "authorAssociation"),
    "state_reason": ("state_reason", "stateReason"),
    "locked": ("locked", "isLocked"),
    "labels": ("labels",),
    "assignees": ("assignees",),
}


def is_pull_request(record: Record) -> bool:
    url = str(_field(record, "html_url", "url") or "")
    return bool(record.get("pull_request") not in (None, False, "") or record.get("isPullRequest") or "/pull/" in url)


def parse_issue(record: Record, fallback_ref: str | None = None) -> Issue:
    """`fallback_ref` names a record that does not say which issue it is."""
    if "title" not in record and "body" not in record:
        raise InputError("not an issue: it has neither a title nor a body")
    ref = issue_ref(record) or fallback_ref
    if not ref:
        raise InputError("the issue has no URL that names its repository and number")
    state, closed_at = _state(record)
    omitted = [name for name, keys in _KEYS.items() if record.keys().isdisjoint(keys)] + ([] if state else ["state"])
    # REST gives the number of comments under the key where exports give the comments.
    comments = _nodes(record.get("comments"))
    return Issue(
        ref=ref,
        title=_text(record, "title").strip(),
        body=_text(record, "body"),
        author=parse_author(record),
        created_at=_time(record, "created_at", "createdAt"),
        updated_at=_time(record, "updated_at", "updatedAt"),
        closed_at=closed_at if state == "closed" else None,
        state=state or "open",
        state_reason=_text(record, "state_reason", "stateReason").strip().lower().replace(" ", "_") or None,
        locked=FLAGS.get(_text(record, "locked", "isLocked").lower(), False),
        labels=_names(record, "labels", "name"),
        assignees=_names(record, "assignees", "login"),
        comments=tuple(map(parse_comment, comments)) if isinstance(comments, list) else (),
        omitted=tuple(omitted),
        reactions=parse_reactions(record),
    )


def parse_reactions(record: Record) -> int | None:
    """Those that back the issue, so no thumbs-down and no laugh. None if the record does not count them."""
    given = _field(record, "reactionGroups", "reactions")
    if isinstance(given, list):  # `gh` and GraphQL
        groups = (each for each in given if isinstance(each, Mapping))
        counts = [_field(each, "users", "reactors") for each in groups if each.get("content") not in _NOT_BACKING]
        return sum(_count(each.get("totalCount")) or 0 for each in counts if isinstance(each, Mapping))
    if not isinstance(given, Mapping):
        return _count(given)
    total = _count(_field(given, "total_count", "totalCount", "+1"))
    return total and max(0, total - sum(_count(given.get(name)) or 0 for name in _NOT_BACKING))


def _count(value: Any) -> int | None:
    found = re.fullmatch(r"([0-9]{1,9})(?:\.0)?", str(value).strip().replace(",", ""))
    return int(found[1]) if found else None


def issue_ref(record: Record) -> str | None:
    for key in ("html_url", "url", "issue_url", "ref"):
        if found := parse_ref(str(record.get(key) or "").strip()):
            return make_ref(*found)
    repo = _field(record, "repository", "repo")
    if isinstance(repo, Mapping):
        repo = _field(repo, "full_name", "nameWithOwner")
    if in_url := _REPOSITORY_URL.search(str(record.get("repository_url") or "")):
        repo = in_url[1]
    found = parse_ref(f"{repo}#{issue_number(record)}")
    return make_ref(*found) if found else None


def issue_number(record: Record) -> str:
    return str(record.get("number") or "").strip().removeprefix("#").removesuffix(".0")


def parse_comment(record: Any) -> Comment:
    if not isinstance(record, Mapping):
        raise InputError("a comment is not an object")
    return Comment(
        body=_text(record, "body"),
        author=parse_author(record),
        created_at=_time(record, "created_at", "createdAt"),
        updated_at=_time(record, "updated_at", "updatedAt"),
        id=_id(record),
    )


def parse_event(record: Record) -> Event:
    at = _time(record, "created_at")
    if not at:
        raise InputError("an issue event has no time")
    label = record.get("label") or {}
    return Event(
        _text(record, "event"), at, parse_author({"user": record.get("actor")}), label.get("name"), _id(record)
    )


def parse_author(record: Record) -> Author:
    user = _field(record, "user", "author")
    account: Record = user if isinstance(user, Mapping) else {"login": user}
    login = _text(account, "login").strip() or Author().login
    is_bot = account.get("type") == "Bot" or bool(account.get("is_bot")) or login.endswith("[bot]")
    association = _text(record, "author_association", "authorAssociation").strip().upper()
    return Author(login, association or Author().association, is_bot)


def parse_post(record: Record) -> Post:
    """X's guides say "tweet" where its newest API description says "post"; both are read."""
    post_id = _text(record, "id").strip()
    if not post_id:
        raise InputError("the post has no id")
    note = _field(record, "note_tweet", "note_post")
    text = (isinstance(note, Mapping) and _text(note, "text")) or _text(record, "text")
    history = _field(record, "edit_history_tweet_ids", "edit_history_post_ids")
    return Post(
        id=post_id,
        text=unescape(text),  # X escapes &, < and >
        author_id=_text(record, "author_id") or None,
        created_at=_time(record, "created_at"),
        conversation_id=_text(record, "conversation_id") or None,
        first_id=str(history[0]) if isinstance(history, list) and history else post_id,
        lang=_text(record, "lang") or None,
        links=tuple(dict.fromkeys((*_post_links(record), *_post_links(note)))),
        reach=_reach(record.get("public_metrics")),
    )


def _post_links(holder: Any) -> list[str]:
    entities = holder.get("entities") if isinstance(holder, Mapping) else None
    urls = entities.get("urls") if isinstance(entities, Mapping) else None
    found = [each for each in urls if isinstance(each, Mapping)] if isinstance(urls, list) else []
    return [url for each in found for key in ("expanded_url", "unwound_url") if isinstance(url := each.get(key), str)]


def _reach(metrics: Any) -> int | None:
    """Old posts and some exports have no count of views."""
    if not isinstance(metrics, Mapping):
        return None
    counts = {name: int(value) for name, value in metrics.items() if re.fullmatch(r"[0-9]{1,12}", str(value))}
    reactions = sum(counts.get(f"{name}_count", 0) for name in ("like", "retweet", "repost", "quote", "reply"))
    return counts.get("impression_count") or reactions * VIEWS_PER_REACTION


def _state(record: Record) -> tuple[str | None, datetime | None]:
    """From the first field that says, if any does. `closed` is a yes or no for `gh`, and a date in some sheets."""
    closed = FLAGS.get(_text(record, "closed").lower())
    closed_at = _time(record, "closed_at", "closedAt") or (_time(record, "closed") if closed is None else None)
    for key in ("state", "status", "open"):
        if word := _text(record, key).strip().lower():
            if key == "open" and word in FLAGS:
                word = "open" if FLAGS[word] else "closed"
            if word not in _STATES:
                raise InputError(f"{key} is {word[:40]!r}, not open or closed")
            return _STATES[word], closed_at
    if record.keys().isdisjoint(("closed", "closed_at", "closedAt")):
        return None, None
    return "closed" if (closed_at if closed is None else closed) else "open", closed_at


def _nodes(value: Any) -> Any:
    """GraphQL wraps each list."""
    return value.get("nodes", value) if isinstance(value, Mapping) else value


def _field(record: Record, *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _text(record: Record, *keys: str) -> str:
    value = _field(record, *keys)
    if isinstance(value, Mapping | list):
        raise InputError(f"{keys[0]} is not text")
    text = "" if value is None else str(value)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"{keys[0]} has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}")
    return clean_text(text)


def _id(record: Record) -> int | None:
    # `gh` gives GraphQL's opaque ids, which REST does not know.
    value = record.get("id")
    return value if isinstance(value, int) and 0 < value < 2**63 else None


def _time(record: Record, *keys: str) -> datetime | None:
    text = _text(record, *keys).strip()
    # `gh` writes Go's zero time for "never".
    if not text or text.startswith("0001-01-01"):
        return None
    with suppress(ValueError, OverflowError):
        # Milliseconds since 1970 can pass for a time in the 18th century.
        if (moment := from_text(text)).year >= 1970:
            return moment.replace(microsecond=0)
    raise InputError(f"{keys[0]} is {text[:40]!r}, not a time such as 2025-11-03T14:00:00Z")


def _names(record: Record, key: str, name: str) -> tuple[str, ...]:
    items = _nodes(record.get(key)) or []
    if not isinstance(items, list):
        raise InputError(f"{key} is not a list")
    names = (_text(item if isinstance(item, Mapping) else {name: item}, name) for item in items)
    return tuple(unicodedata.normalize("NFC", each.strip()) for each in names if each.strip())
