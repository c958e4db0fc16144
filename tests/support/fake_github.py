"""A GitHub on loopback, which the real client talks to over HTTP.

    from support.fake_github import BOT, FakeGitHub, hub   # `hub` is a fixture; it also sets GITHUB_TOKEN

    with FakeGitHub() as hub:                              # leaving fails if a body broke the OpenAPI description
        hub.add_repo("acme/rocm", labels=["bug"], roles={"lead": "admin"})   # "maintainer" writes, "triager" triages
        ref = hub.open_issue("acme/rocm", "Title", "Body", by="reporter")    # or hub.load(corpus_records)
        github = hub.client()                              # writes as BOT; hub.client(app=True) is the App
        hub.settings(), hub.environment()                  # GitHubSettings; variables for a child process

People: open_issue, edit_issue, comment, edit_comment, tick, delete_comment, label, unlabel, close_issue, reopen_issue,
lock_issue, delete_issue, transfer, rename (see github_world.py). Each appends to hub.webhooks; nothing is delivered.

Looking: hub.labels(ref), hub.comments(ref, by=BOT) (.id, .body), hub.issue(ref), hub.requests, and hub.writes
(those that took effect: .method, .path, .body, .login).

Faults: hub.fail("POST", "/comments$", 502, after=True) fails the next matching request after it took effect. The
fault is a status, "drop", "timeout", "primary-limit" or "secondary-limit". The client tries a read three times.
hub.expire_tokens() ends the App's tokens. hub.before_write and hub.after_write are lists of functions of the request.

More endpoints: hub.route("POST", r"/repos/([^/]+/[^/]+)/actions/...", handler), where handler(request, *groups) gives
JSON or a Reply(status, JSON or bytes, headers), or raises Stop(status, message). A request has .method, .path, .query,
.body, .headers and .login. Pass checked=False for a path that is not GitHub's API.
"""

import functools
import hashlib
import json
import os
import re
import sys
import threading
import time
import traceback
from dataclasses import dataclass
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from rocm_triage.bot.config import GitHubSettings
from rocm_triage.bot.github.client import connect
from support import github_schema
from support.github_routes import ROUTES, Reply, Stop
from support.github_world import World

BOT = "triage-bot"
APP_BOT = "rocm-triage[bot]"
_AS_APP = re.compile(r"/app(/.*)?|/repos/[^/]+/[^/]+/installation")


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: object
    login: str | None = None
    status: int | None = None
    at: float = 0

    @property
    def is_write(self):
        return self.method != "GET" and not self.path.startswith(("/graphql", "/app/", "/login/"))


@dataclass
class Fault:
    method: str
    pattern: str
    kind: int | str
    after: bool
    times: int
    skip: int


@functools.cache
def app_key():
    key = rsa.generate_private_key(65537, 2048)
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    return key.private_bytes(*form).decode(), key.public_key()


class FakeGitHub(World):
    APP_ID, APP_SLUG = 4242, APP_BOT.removesuffix("[bot]")

    def __init__(self, page_size=100, validate=True):
        super().__init__()
        self.page_size, self.validate = page_size, validate
        self.app_permissions = {"issues": "write", "metadata": "read", "actions": "write"}
        self.app_events = ["issues", "issue_comment", "repository"]
        self.has_graphql = True
        self.retry_after = 1
        self.requests, self.writes, self.violations, self.faults = [], [], [], []
        self.before_write, self.after_write = [], []
        self._tokens = {}
        self._routes = [(method, pattern, functools.partial(call, self), True) for method, pattern, call in ROUTES]
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.token = self.token_for(BOT)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, error_type, *_):
        self._server.shutdown()
        self._server.server_close()
        assert error_type or not self.violations, "\n".join(self.violations[:10])

    def settings(self, app=False, **changes):
        unpaced = {"seconds_between_writes": 0, "writes_per_minute": 10**6, "writes_per_hour": 10**6}
        return GitHubSettings(**{"api_url": self.url, "app_id": self.APP_ID if app else None, **unpaced, **changes})

    def environment(self, app=False):
        secret = {"GITHUB_APP_PRIVATE_KEY": app_key()[0]} if app else {"GITHUB_TOKEN": self.token}
        return {"GITHUB_API_URL": self.url, **secret}

    def client(self, app=False, **changes):
        with mock.patch.dict(os.environ, self.environment(app)):
            return connect(self.settings(app, **changes))

    def token_for(self, login, installed_on=None):
        token = f"ghs_loopback{next(self._ids):024}"
        self._tokens[token] = (login, installed_on)
        return token

    def expire_tokens(self):
        with self.lock:
            self._tokens = {token: (login, owner) for token, (login, owner) in self._tokens.items() if not owner}

    def route(self, method, pattern, handler, checked=True):
        self._routes.insert(0, (method, pattern, handler, checked))

    def fail(self, method, pattern, kind=500, *, after=False, times=1, skip=0):
        """Fail `times` requests whose method and path match these expressions, once `skip` of them have passed."""
        self.faults.append(Fault(method, pattern, kind, after, times, skip))

    def answer(self, request):
        """A Reply, "drop" or "timeout"."""
        with self.lock:
            request.at = time.time()
            self.requests.append(request)
            try:
                self._resolve_repository(request)
                self._authenticate(request)
            except Stop as stop:
                return stop.reply
            fault = self._take_fault(request)
        if fault and not fault.after:
            return self._failure(fault.kind, request)
        for hook in self.before_write if request.is_write else ():
            hook(request)
        reply = self._dispatch(request)
        if request.is_write and reply.status < 300:
            self.writes.append(request)
            for hook in self.after_write:
                hook(request)
        return self._failure(fault.kind, request) if fault else reply

    def _resolve_repository(self, request):
        if found := re.fullmatch(r"/repositories/(\d+)(.*)", request.path):
            names = [repo.name for repo in self.repos.values() if repo.id == int(found[1])]
            request.path = f"/repos/{names[0] if names else 'no/such'}{found[2]}"
        if found := re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", request.path):
            repo = self.repos.get(found[1].lower())
            if not repo:
                raise Stop(404, "Not Found")
            if repo.name.lower() != found[1].lower():
                location = f"{self.url}/repositories/{repo.id}{found[2]}?{urlencode(request.query)}".rstrip("?")
                raise Stop(301 if request.method == "GET" else 307, "Moved Permanently", Location=location)
            if repo.archived and request.is_write:
                raise Stop(403, "Repository was archived so is read-only.")

    def _authenticate(self, request):
        token = request.headers.get("Authorization", "").partition(" ")[2]
        if _AS_APP.fullmatch(request.path):
            try:
                jwt.decode(token, app_key()[1], algorithms=["RS256"], issuer=str(self.APP_ID))
            except jwt.PyJWTError:
                raise Stop(401, "A JSON web token could not be decoded") from None
        elif token or (request.method != "GET" and not request.path.startswith("/login/")):
            if token not in self._tokens:
                raise Stop(401, "Bad credentials")
            request.login, owner = self._tokens[token]
            if owner and request.is_write:
                repo = self.repo("/".join(request.path.split("/")[2:4]))
                if not repo.installed or not repo.name.startswith(f"{owner}/"):
                    raise Stop(403, "Resource not accessible by integration")

    def _take_fault(self, request):
        for fault in self.faults:
            if fault.times and re.fullmatch(fault.method, request.method) and re.search(fault.pattern, request.path):
                if not fault.skip:
                    fault.times -= 1
                    return fault
                fault.skip -= 1
        return None

    def _failure(self, kind, request):
        if kind == "primary-limit":
            reset = int(self.now().timestamp()) + self.retry_after
            headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Limit": 5000, "X-RateLimit-Reset": reset}
            return Reply(403, {"message": "API rate limit exceeded"}, headers)
        if kind == "secondary-limit":
            return Reply(
                429, {"message": "You have exceeded a secondary rate limit"}, {"Retry-After": self.retry_after}
            )
        if isinstance(kind, int):
            return Reply(
                kind, {"message": "Injected fault"}, {"Location": self.url + request.path} if kind < 400 else {}
            )
        return kind

    def _dispatch(self, request):
        for method, pattern, handler, checked in self._routes:
            if method == request.method and (found := re.fullmatch(pattern, request.path)):
                try:
                    with self.lock:
                        reply = handler(request, *(group and unquote(group) for group in found.groups()))
                except Stop as stop:
                    reply = stop.reply
                reply = reply if isinstance(reply, Reply) else Reply(200, reply)
                if checked and self.validate:
                    exchange = (method, request.path, request.body, reply.status, reply.body)
                    self.violations += github_schema.violations(*exchange)
                return reply
        return Reply(404, {"message": "Not Found"})


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # clients are killed on purpose
            self.hub.violations.append(traceback.format_exc())


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        hub, address = self.server.hub, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(address.query))
        is_form = address.path.startswith("/login/")
        content = dict(parse_qsl(sent.decode())) if is_form else json.loads(sent) if sent else None
        request = Request(self.command, address.path, query, self.headers, content)
        reply = hub.answer(request)
        if isinstance(reply, str):
            if reply == "timeout":
                self.rfile.read(1)  # until the client gives up
            self.close_connection = True
            return
        status, headers = reply.status, {"Content-Type": "application/json; charset=utf-8", **reply.headers}
        body = (
            reply.body
            if isinstance(reply.body, bytes)
            else b""
            if reply.body is None
            else json.dumps(reply.body).encode()
        )
        if request.method == "GET" and status == 200:
            headers["ETag"] = f'W/"{hashlib.sha256(body).hexdigest()}"'
            if self.headers.get("If-None-Match") == headers["ETag"]:
                status, body = 304, b""
        request.status = status
        self.send_response_only(status)
        for name, value in {**headers, "Date": format_datetime(hub.now(), True), "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond


@pytest.fixture
def hub(monkeypatch):
    with FakeGitHub() as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server
