"""X's API through tweepy. Every request is paid for from the budget, and none is repeated here."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import requests
from sqlite_utils import Database
from urllib3.exceptions import NewConnectionError

from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.x.budget import Budget, Purpose
from rocm_triage.bot.x.errors import BadCredentials, FieldsNotUnderstood, Refused, Unanswered, XError
from rocm_triage.data.files.records import Record
from rocm_triage.data.redaction import redact
from rocm_triage.data.store.cursors import load_cursor, save_cursor

READING_SECRET = "X_BEARER_TOKEN"
WRITING_SECRETS = ("X_API_KEY", "X_API_SECRET", "X_ACCESS_TOKEN", "X_ACCESS_TOKEN_SECRET")
SMALLEST_PAGE, LARGEST_PAGE = 10, 100

Bounds = Mapping[str, str]  # since_id, until_id or start_time

_VOCABULARY_CURSOR = "x vocabulary"
_FIELDS = "conversation_id,created_at,display_text_range,entities,lang,public_metrics"  # X charges by the post
_GONE = ("resource-not-found", "not-authorized-for-resource", "resource-unavailable")

# At DEBUG these log the credentials and the posts.
for _name in ("tweepy", "oauthlib", "requests_oauthlib"):
    logging.getLogger(_name).setLevel(logging.INFO)


@dataclass(frozen=True)
class Vocabulary:
    """How to ask for a post's fields: X's guides say `tweet.fields`, its API description and SDK `post.fields`."""

    name: str
    parameters: Mapping[str, str]
    most_included: int = 0  # what may come with one post and be charged for, in reads of a post


TWEET = Vocabulary("tweet", {"tweet.fields": f"{_FIELDS},author_id,in_reply_to_user_id,note_tweet,referenced_tweets"})
# Here the ids are expansions, which bring two users and two posts at most. So it is the dearer, and the second choice.
POST = Vocabulary(
    "post",
    {"post.fields": f"{_FIELDS},note_post", "expansions": "author_id,in_reply_to_user_id,referenced_posts"},
    most_included=6,
)


@dataclass(frozen=True)
class Page:
    records: list[Record]  # newest first
    next_token: str | None
    gone: frozenset[str]  # the ids asked for that are deleted, protected or suspended
    included: int = 0  # what came with the posts, in reads of a post


class _Session(requests.Session):
    """tweepy has a fixed host and no time-out. The address changes here, before OAuth signs it."""

    def __init__(self, api_url: str, timeout: float) -> None:
        super().__init__()
        self._api_url, self._timeout = api_url.rstrip("/"), timeout

    def request(self, method: Any, url: Any, **options: Any) -> requests.Response:  # type: ignore[override]
        url = self._api_url + url.removeprefix("https://api.twitter.com")
        return super().request(method, url, **options, timeout=self._timeout, allow_redirects=False)


class X:
    def __init__(self, budget: Budget) -> None:
        import tweepy  # slow to import, and most runs never contact X

        self.budget, self._settings = budget, budget.settings
        self._api = tweepy.Client(*map(_secret, (READING_SECRET, *WRITING_SECRETS)), return_type=dict)
        self._api.session = _Session(self._settings.api_url, self._settings.timeout_seconds)

    def mentions(self, bounds: Bounds) -> Iterator[Page]:
        return self._pages("mentions", f"/2/users/{self._settings.account_id}/mentions", bounds)

    def own_posts(self, bounds: Bounds) -> Iterator[Page]:
        return self._pages("own-posts", f"/2/users/{self._settings.account_id}/tweets", bounds)

    def search(self, query: str, bounds: Bounds) -> Iterator[Page]:
        own = f" -from:{self._settings.account_id}" if self._settings.account_id else ""
        return self._pages("search", "/2/tweets/search/recent", {**bounds, "query": f"({query}) -is:retweet{own}"})

    def look_up(self, ids: Sequence[str]) -> Page:
        return self._read("lookups", len(ids), "/2/tweets", {"ids": ",".join(ids)})

    def reads_this_month(self) -> int:
        """By X's count, for the app's whole project. Asking is free."""
        at = self.budget.at
        answer = self._get("/2/usage/tweets", {"days": at.day + 1, "usage.fields": "daily_project_usage"})
        try:
            days = answer["data"]["daily_project_usage"].get("usage") or ()
            return sum(int(day.get("usage") or 0) for day in days if day["date"].startswith(f"{at:%Y-%m}"))
        except (LookupError, TypeError, ValueError, AttributeError):
            raise Refused("its answer holds no daily usage") from None

    def require_own_token(self) -> None:
        """An access token starts with its account's number, and X's console makes one for whoever owns the app."""
        require_secrets(*WRITING_SECRETS)
        owner = _secret("X_ACCESS_TOKEN").partition("-")[0]
        if owner.isdigit() and owner != self._settings.account_id:
            raise BadCredentials(
                f"X_ACCESS_TOKEN is for account {owner}, but x.account_id is {self._settings.account_id}"
            )

    def reply(self, post_id: str, text: str) -> None:
        request = partial(self._api.create_tweet, text=redact(text), in_reply_to_tweet_id=post_id)
        created = self.budget.spend("replies", 1, lambda: self._send(request), lambda _: 1).get("data")
        if not isinstance(created, dict) or not created.get("id"):
            raise Unanswered("X answered a reply, but did not say what it created")

    def close(self) -> None:
        self._api.session.close()

    def _pages(self, purpose: Purpose, path: str, params: Mapping[str, Any]) -> Iterator[Page]:
        """A page is asked for, and paid for, only when the one before has been taken."""
        size = SMALLEST_PAGE  # at first, since a request that gets no answer is booked in full
        while True:
            page = self._read(purpose, size, path, {**params, "max_results": size})
            if page.gone and not page.records:
                raise Refused(f"X does not show account {self._settings.account_id}; check x.account_id")
            yield page
            if not page.next_token:
                return
            params = {**params, "next_token" if purpose == "search" else "pagination_token": page.next_token}
            affordable = self.budget.affordable(purpose) // self._most(purpose, 1, vocabularies(self.budget.db)[0])
            size = min(LARGEST_PAGE, max(SMALLEST_PAGE, affordable))

    def _read(self, purpose: Purpose, posts: int, path: str, params: Mapping[str, Any]) -> Page:
        usual, other = vocabularies(self.budget.db)
        with suppress(FieldsNotUnderstood):
            return self._read_in(usual, purpose, posts, partial(self._get, path, {**params, **usual.parameters}))
        page = self._read_in(other, purpose, posts, partial(self._get, path, {**params, **other.parameters}))
        note_understood(self.budget.db, other)
        return page

    def _read_in(self, vocabulary: Vocabulary, purpose: Purpose, posts: int, get: Callable[[], Record]) -> Page:
        def cost(page: Page) -> int:
            return len(page.records) + self.budget.in_posts(purpose, page.included)

        page = self.budget.spend(purpose, self._most(purpose, posts, vocabulary), lambda: _parse_page(get()), cost)
        # Without its author, a post could not be held against the opt-outs.
        if page.records and not any(isinstance(each, dict) and each.get("author_id") for each in page.records):
            raise FieldsNotUnderstood("X gave posts without their authors")
        return page

    def _most(self, purpose: Purpose, posts: int, vocabulary: Vocabulary) -> int:
        return posts + self.budget.in_posts(purpose, posts * vocabulary.most_included)

    def _get(self, path: str, params: Mapping[str, Any]) -> Record:
        """tweepy's own methods know neither the usage nor `post.fields`."""
        require_secrets(READING_SECRET)
        return self._send(lambda: self._api.request("GET", path, params).json())

    def _send(self, request: Callable[[], Any]) -> Record:
        from tweepy import HTTPException

        try:
            answer = request()
        except HTTPException as error:
            raise _failure(error.response, self.budget.at) from None
        except requests.RequestException as error:
            reason = getattr(error.args[0], "reason", None) if error.args else None
            if isinstance(error, requests.ConnectTimeout) or isinstance(reason, NewConnectionError):
                raise XError(f"cannot connect to {self._settings.api_url}") from None
            raise Unanswered(f"no usable answer from X ({type(error).__name__})") from None
        if not isinstance(answer, dict):
            raise Unanswered("the answer is not from X's API; check x.api_url")
        return answer


def require_secrets(*names: str) -> None:
    if missing := [name for name in names if not _secret(name)]:
        raise BadCredentials(f"X needs credentials: set {', '.join(missing)}")
    if garbled := [name for name in names if not _secret(name).isascii() or not _secret(name).isprintable()]:
        raise BadCredentials(f"{garbled[0]} holds characters that no credential has")


def _secret(name: str) -> str:
    return os.environ.get(name, "").strip()


def _parse_page(answer: Record) -> Page:
    """A 200 can hold errors. With nothing beside them, it must not pass for an empty page."""
    records, errors = answer.get("data") or [], answer.get("errors") or []
    gone = {str(e.get("resource_id") or e.get("value")) for e in errors if str(e.get("type")).endswith(_GONE)}
    if not isinstance(records, list) or not (records or gone or ("meta" in answer and not errors)):
        raise Unanswered("X answered without the posts that were asked for", billed=False)
    includes = answer.get("includes") or {}
    included = sum(len(each) * (2 if kind == "users" else 1) for kind, each in includes.items())
    return Page(records, (answer.get("meta") or {}).get("next_token"), frozenset(gone), included)


def _failure(response: requests.Response, at: datetime) -> XError:
    status = response.status_code
    if status >= 500 or status == 408:
        return Unanswered(f"X answered {status}", billed=False)
    if status == 401:
        return BadCredentials("X rejected the credentials", at + timedelta(minutes=30))
    if status == 403 and "oauth1-permissions" in response.text:
        advice = "give the app write permission, and make a new access token"
        return BadCredentials(f"X_ACCESS_TOKEN may only read: {advice}", at + timedelta(minutes=30))
    if status == 402 or (status == 429 and "usage-capped" in response.text):
        return XError("X's credit or usage cap is used up", at + timedelta(hours=6))
    if status == 429:
        reset = response.headers.get("x-rate-limit-reset", "")
        seconds = int(reset) - int(at.timestamp()) + 1 if reset.isdigit() else 900
        return XError("X's rate limit is reached", at + timedelta(seconds=min(max(seconds, 60), 86400)))
    if status == 400 and re.search(r"(?:tweet|post)\.fields|expansions", response.text):
        return FieldsNotUnderstood(f"X refused the names of the posts' fields: {_detail(response)}")
    if status < 400:
        return XError(f"X redirected the request ({status}); check x.api_url")
    return Refused(f"X refused the request ({status}): {_detail(response)}")


def _detail(response: requests.Response) -> str:
    try:
        problem = response.json()
        return one_line(str((problem.get("errors") or [{}])[0].get("message") or problem["detail"]))
    except (ValueError, LookupError, AttributeError):
        return response.reason


def vocabularies(db: Database) -> tuple[Vocabulary, Vocabulary]:
    """The one that X last understood comes first."""
    return (POST, TWEET) if load_cursor(db, _VOCABULARY_CURSOR).get("name") == POST.name else (TWEET, POST)


def note_understood(db: Database, vocabulary: Vocabulary) -> None:
    save_cursor(db, _VOCABULARY_CURSOR, {"name": vocabulary.name})
