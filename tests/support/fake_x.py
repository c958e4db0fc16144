"""An X on loopback, which the real tweepy talks to over HTTP.

    with FakeX() as x:                       # or the fixture `x`, which also sets the credentials
        post_id = x.mention("It crashes")    # x.post(...) does not mention the account
        x.settings(), x.environment()        # XSettings; variables for a child process

People: post, mention, join, edit, delete. Time: x.now(), x.advance(hours=1).
Looking: x.replies(post_id), x.requests, and x.billed, the number of posts returned.
Faults: x.fail("POST", "/2/tweets", 503, after=True) fails the next matching request after it took effect. The fault is
a status, "drop", "timeout", "garbage", "errors-only", "read-only" or "usage-cap". x.before_write and x.after_write are
lists of functions of the request. x.understands holds "tweet", "post" or both; the other's `.fields` is refused, or
without x.strict ignored.

Unlike X it takes the same reply twice, so that a double post shows. It holds the other rules: signatures, page sizes,
the seven days of a search, and replies to mentions only.
"""

import html
import itertools
import json
import re
import sys
import threading
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from oauthlib import oauth1

from rocm_triage.bot.config import XSettings

ACCOUNT, HANDLE = "900", "@rocm_helper"
SECRETS = {
    "X_BEARER_TOKEN": "loopback-bearer",
    "X_API_KEY": "loopback-key",
    "X_API_SECRET": "loopback-secret",
    "X_ACCESS_TOKEN": f"{ACCOUNT}-loopback-token",
    "X_ACCESS_TOKEN_SECRET": "loopback-token-secret",
}
_EPOCH = datetime(2010, 11, 4, 1, 42, 54, 657000, UTC)
_PROBLEMS = "https://api.twitter.com/2/problems/"


@dataclass
class Tweet:
    id: str
    text: str
    author: str
    at: datetime
    conversation: str
    parent: "Tweet | None"
    history: list  # shared by all its versions
    hidden: int = 0  # the length of the handles that X put before it
    views: int = 0


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: dict | None
    headers: object = field(repr=False)


class Stop(Exception):
    def __init__(self, status, detail):
        self.reply = (status, {"title": "Error", "status": status, "detail": detail}, {})


class FakeX:
    def __init__(self, page_size=100):
        self.page_size, self.billed = page_size, 0
        self.tweets, self.requests, self.before_write, self.after_write, self.faults = {}, [], [], [], []
        self.protected = set()
        self.understands, self.strict = {"tweet", "post"}, True
        self.mentions_listed, self.daily_reads = 800, Counter()
        self._shift, self._serial, self._lock = timedelta(), itertools.count(1), threading.RLock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.x = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def settings(self, **changes):
        return XSettings(**{"api_url": self.url, "account_id": ACCOUNT, "searches": ["ROCm"], **changes})

    def environment(self):
        return dict(SECRETS)

    def now(self):
        return datetime.now(UTC).replace(microsecond=0) + self._shift

    def advance(self, **duration):
        self._shift += timedelta(**duration)

    def post(self, text, *, by=None, reply_to=None, views=0):
        """Each has a new author, unless `by` names one."""
        post_id, parent = self._new_id(), self.tweets[reply_to] if reply_to else None
        author = by or str(1000 + next(self._serial))
        conversation = parent.conversation if parent else post_id
        self.tweets[post_id] = Tweet(post_id, text, author, self.now(), conversation, parent, [post_id], views=views)
        return post_id

    def mention(self, text, **options):
        return self.post(f"{HANDLE} {text}", **options)

    def join(self, text, *, reply_to, by=None):
        """A reply in a conversation that the account is in, which X makes a mention."""
        post_id = self.mention(text, by=by, reply_to=reply_to)
        self.tweets[post_id].hidden = len(HANDLE) + 1
        return post_id

    def edit(self, post_id, text):
        old, new_id = self.tweets[post_id], self._new_id()
        old.history.append(new_id)
        self.tweets[new_id] = Tweet(new_id, text, old.author, self.now(), old.conversation, old.parent, old.history)
        return new_id

    def delete(self, post_id):
        for version in self.tweets[post_id].history:
            del self.tweets[version]

    def replies(self, post_id=None):
        """The texts of the account's replies, to any version of the post."""
        own = [each for each in self.tweets.values() if each.author == ACCOUNT and each.parent]
        return [each.text for each in own if post_id is None or post_id in each.parent.history]

    def fail(self, method, pattern, kind=500, *, after=False, times=1, skip=0):
        self.faults.append({"matches": (method, pattern), "kind": kind, "after": after, "times": times, "skip": skip})

    def answer(self, request):
        """A status, JSON and headers; or "drop" or "timeout"."""
        self.requests.append(request)
        fault = self._take_fault(request)
        if fault and not fault["after"]:
            return self._failure(fault["kind"])
        try:
            reply = self._write(request) if request.method == "POST" else self._read(request)
        except Stop as stop:
            reply = stop.reply
        return self._failure(fault["kind"]) if fault else reply

    def _new_id(self):
        return str(((self.now() - _EPOCH) // timedelta(milliseconds=1) << 22) + next(self._serial))

    def _take_fault(self, request):
        for fault in self.faults:
            method, pattern = fault["matches"]
            if fault["times"] and re.fullmatch(method, request.method) and re.search(pattern, request.path):
                skipped = fault["skip"] > 0
                fault["skip" if skipped else "times"] -= 1
                return None if skipped else fault
        return None

    def _failure(self, kind):
        if kind == "usage-cap":
            return 429, {"title": "UsageCapExceeded", "type": _PROBLEMS + "usage-capped"}, {}
        if kind == "read-only":
            return 403, {"title": "Forbidden", "type": _PROBLEMS + "oauth1-permissions"}, {}
        if kind == "errors-only":
            return 200, {"errors": [{"title": "Internal Error", "type": "about:blank"}]}, {}
        if kind == "garbage":
            return 200, b"<html>Down for maintenance</html>", {}
        if isinstance(kind, int):
            headers = {"x-rate-limit-reset": int(self.now().timestamp()) + 900, "Location": self.url}
            return kind, {"title": "Injected fault", "detail": "Injected fault"}, headers
        return kind

    def _write(self, request):
        self._check_signature(request)
        for hook in self.before_write:
            hook(request)
        with self._lock:
            parent = self.tweets.get(request.body["reply"]["in_reply_to_tweet_id"])
            if not parent or HANDLE not in parent.text:
                raise Stop(403, "You may only reply to a visible post that mentions you.")
            if len(re.sub(r"https://\S+", "x" * 23, request.body["text"])) > 280:
                raise Stop(400, "The text is too long.")
            post_id = self.post(request.body["text"], by=ACCOUNT, reply_to=parent.id)
        for hook in self.after_write:
            hook(request)
        return 201, {"data": {"id": post_id, "text": request.body["text"]}}, {}

    def _check_signature(self, request):
        sent = {k: unquote(v) for k, v in re.findall(r'(\w+)="([^"]*)"', request.headers.get("Authorization", ""))}
        signer = oauth1.Client(*list(SECRETS.values())[1:], nonce=sent.get("oauth_nonce"))
        signer.timestamp = sent.get("oauth_timestamp")
        expected = re.search(
            r'oauth_signature="([^"]*)"', signer.sign(self.url + request.path, "POST")[1]["Authorization"]
        )
        if sent.get("oauth_signature") != unquote(expected[1]):
            raise Stop(401, "Unauthorized")

    def _read(self, request):
        if request.headers.get("Authorization") != f"Bearer {SECRETS['X_BEARER_TOKEN']}":
            raise Stop(401, "Unauthorized")
        if request.path == "/2/usage/tweets":
            days = [{"date": f"{day}T00:00:00.000Z", "usage": str(n)} for day, n in self.daily_reads.items()]
            return 200, {"data": {"daily_project_usage": {"usage": days[-int(request.query["days"]) :]}}}, {}
        for word in {"tweet", "post"} - self.understands:
            if request.query.pop(f"{word}.fields", None) and self.strict:
                raise Stop(400, f"The query parameter [{word}.fields] is not one of those allowed.")
        with self._lock:
            visible = {key: each for key, each in self.tweets.items() if each.author not in self.protected}
        current = [each for each in visible.values() if each.id == each.history[-1]]
        if request.path == "/2/tweets":
            body = self._look_up(request.query, visible)
        elif request.path == "/2/tweets/search/recent":
            body = self._page(self._search(request.query, current), request.query, "next_token")
        elif request.path == f"/2/users/{ACCOUNT}/mentions":
            listed = [each for each in current if HANDLE in each.text][-self.mentions_listed :]
            body = self._page(listed, request.query, "pagination_token")
        elif request.path == f"/2/users/{ACCOUNT}/tweets":
            body = self._page([each for each in current if each.author == ACCOUNT], request.query, "pagination_token")
        else:
            body = {"errors": [{"value": request.path.split("/")[3], "type": _PROBLEMS + "resource-not-found"}]}
        if "post.fields" in request.query and "data" in body:
            body["includes"] = {"users": [{"id": each} for each in {post["author_id"] for post in body["data"]}]}
        self.billed += len(body.get("data", ()))
        self.daily_reads[self.now().date()] += len(body.get("data", ()))
        return 200, body, {}

    def _look_up(self, query, visible):
        ids = query["ids"].split(",")
        if len(ids) > 100 or not all(map(str.isdigit, ids)):
            raise Stop(400, "The `ids` query parameter is not valid.")
        problem = {True: "not-authorized-for-resource", False: "resource-not-found"}
        body = {
            "data": [_record(visible[key], query) for key in ids if key in visible],
            "errors": [{"value": k, "type": _PROBLEMS + problem[k in self.tweets]} for k in ids if k not in visible],
        }
        return {key: value for key, value in body.items() if value}

    def _search(self, query, tweets):
        """Knows only OR between plain phrases."""
        oldest = self.now() - timedelta(days=7)
        bounds = [_EPOCH + timedelta(milliseconds=int(query[k]) >> 22) for k in ("since_id", "until_id") if k in query]
        bounds += [datetime.fromisoformat(query["start_time"])] if "start_time" in query else []
        if "start_time" in query and query.keys() & {"since_id", "until_id"}:
            raise Stop(400, "An id and a time cannot both be bounds.")
        if any(bound < oldest for bound in bounds):
            raise Stop(400, "The bounds must be within the last seven days.")
        if len(query["query"]) > 512 or query["query"].count('"') % 2:
            raise Stop(400, "There were errors processing your request.")
        words, _, left_out = query["query"].partition(" -is:retweet")
        phrases = [each.strip('()"').lower() for each in words.split(" OR ")]
        found = [each for each in tweets if any(word in each.text.replace(HANDLE, "").lower() for word in phrases)]
        return [each for each in found if each.at >= oldest and left_out != f" -from:{each.author}"]

    def _page(self, tweets, query, token):
        if not 10 <= int(query["max_results"]) <= 100:
            raise Stop(400, "The `max_results` query parameter is not between 10 and 100.")
        after, before = int(query.get("since_id", 0)), int(query.get(token) or query.get("until_id") or 2**64)
        start = datetime.fromisoformat(query["start_time"]) if "start_time" in query else _EPOCH
        found = sorted((t for t in tweets if after < int(t.id) < before and t.at >= start), key=lambda t: -int(t.id))
        page = found[: min(self.page_size, int(query["max_results"]))]
        if not page:
            return {"meta": {"result_count": 0}}
        meta = {"result_count": len(page), "newest_id": page[0].id, "oldest_id": page[-1].id}
        more = {"next_token": page[-1].id} if len(found) > len(page) else {}
        return {"data": [_record(each, query) for each in page], "meta": meta | more}


def _record(tweet, query):
    """With only the fields that were asked for."""
    links = {url: f"https://t.co/{number}" for number, url in enumerate(re.findall(r"https://\S+", tweet.text))}
    whole = re.sub(r"https://\S+", lambda found: links[found[0]], tweet.text)
    urls = [{"url": short, "expanded_url": url} for url, short in links.items()]
    optional = {
        "public_metrics": {"impression_count": tweet.views, "like_count": 0, "retweet_count": 0},
        "author_id": tweet.author,
        "created_at": f"{tweet.at:%Y-%m-%dT%H:%M:%S}.000Z",
        "conversation_id": tweet.conversation,
        "note_tweet": {"text": whole, "entities": {"urls": urls}} if len(whole) > 280 else None,
        "display_text_range": [tweet.hidden, len(tweet.text[:280])],
        "entities": {
            "mentions": [{"id": ACCOUNT, "start": each.start()} for each in re.finditer(HANDLE, whole)],
            "urls": [each for each in urls if each["url"] in whole[:280]],
        },
        "in_reply_to_user_id": tweet.parent and tweet.parent.author,
        "referenced_tweets": tweet.parent and [{"type": "replied_to", "id": tweet.parent.id}],
    }
    record = {"id": tweet.id, "edit_history_tweet_ids": list(tweet.history)}
    names = query.get("tweet.fields", "").split(",")
    if "post.fields" in query:
        names = f"{query['post.fields']},{query['expansions']}".split(",")
        record, optional = ({k.replace("tweet", "post"): v for k, v in each.items()} for each in (record, optional))
    asked = {key: value for key, value in optional.items() if value and key in names}
    text = html.escape(whole[:280], quote=False)
    return {**record, "text": text, **asked}


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # clients are killed on purpose
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        url, size = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(size)) if size else None
        reply = self.server.x.answer(Request(self.command, url.path, dict(parse_qsl(url.query)), body, self.headers))
        if reply == "timeout":
            self.rfile.read(1)  # until the client gives up
        if isinstance(reply, str):
            return
        status, body, headers = reply
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = serve


@pytest.fixture
def x(monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    with FakeX() as server:
        yield server
