"""One request through PyGithub, without its unsafe defaults: no write is repeated, and 307 is not success."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import requests
from github import Github
from urllib3 import Retry
from urllib3.exceptions import ConnectTimeoutError, ReadTimeoutError, SSLError

from rocm_triage.bot.config import GitHubSettings
from rocm_triage.bot.github.errors import (
    BadCredentials,
    Gone,
    Moved,
    NotFound,
    RateLimited,
    Refused,
    Unavailable,
    Unreachable,
)
from rocm_triage.data.errors import InputError
from rocm_triage.data.times import now

API_VERSION = "2022-11-28"

_RETRY_READS = Retry(
    total=2,
    other=0,
    allowed_methods={"GET"},
    status_forcelist=(500, 502, 503, 504),
    backoff_factor=0.2,
    raise_on_status=False,
    respect_retry_after_header=False,
)


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]  # names in lower case
    data: Any  # the JSON, or None

    @property
    def next_url(self) -> str | None:
        links = requests.utils.parse_header_links(self.headers.get("link", ""))
        return next((link["url"] for link in links if link.get("rel") == "next"), None)

    @property
    def sent_at(self) -> datetime:
        """By GitHub's clock, which is the one that stamps issues."""
        try:
            return parsedate_to_datetime(self.headers.get("date", "")).astimezone(UTC)
        except ValueError:
            return now()


class Transport:
    def __init__(self, settings: GitHubSettings) -> None:
        try:
            address = urlsplit(settings.api_url)
            usable = address.scheme in {"http", "https"} and address.hostname and address.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise InputError(f"github.api_url is {settings.api_url!r}, not an address such as https://api.github.com")
        self._host = address.netloc.rpartition("@")[2]
        self._timeout = settings.timeout_seconds
        self._times_limited = 0
        self.share_left = 1.0  # of the hour's requests, as of the last read
        self._requester = Github(
            base_url=settings.api_url.rstrip("/"),
            timeout=settings.timeout_seconds,
            user_agent="rocm-triage",
            retry=_RETRY_READS,
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version=API_VERSION,
        ).requester
        self.graphql_url = self._requester.graphql_url

    def send(
        self,
        method: str,
        path: str,
        token: str | None,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        etag: str | None = None,
    ) -> Response:
        headers = {"Accept": "application/vnd.github+json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        if etag:
            headers["If-None-Match"] = etag
        what = f"{method} {urlsplit(path).path}"
        try:
            status, answered, text = self._requester.requestJson(method, path, dict(params or {}), headers, body)
        except requests.RequestException as error:
            raise self._no_answer(what, error) from None
        except RuntimeError as error:  # PyGithub refuses a redirect to another host
            raise Refused(f"{what}: {error}", 301) from None
        try:
            data = json.loads(text) if text.strip() else None
        except ValueError:
            if status < 300:
                raise Unavailable(f"{self._host} did not answer {what} with JSON; check github.api_url") from None
            data = None
        response = Response(status, answered, data)
        left, limit = (answered.get(f"x-ratelimit-{name}", "") for name in ("remaining", "limit"))
        if method == "GET" and left.isdecimal() and limit.isdecimal() and int(limit):
            self.share_left = int(left) / int(limit)
        self._raise_for_status(what, response, anonymous=not token)
        return response

    def close(self) -> None:
        self._requester.close()

    def _no_answer(self, what: str, error: requests.RequestException) -> Unavailable:
        cause = getattr(error.args[0], "reason", error.args[0]) if error.args else None
        if isinstance(cause, SSLError):
            return Unreachable(f"cannot reach {self._host}: TLS failed ({cause})")
        if isinstance(cause, ConnectTimeoutError) or isinstance(error, requests.exceptions.ProxyError):
            reason = getattr(getattr(cause, "__cause__", None), "strerror", None) or "no connection"
            return Unreachable(f"cannot reach {self._host}: {reason}")
        if isinstance(cause, ReadTimeoutError):
            return Unavailable(f"{self._host} did not answer {what} within {self._timeout} s")
        return Unavailable(f"{self._host} dropped the connection during {what}")

    def _raise_for_status(self, what: str, response: Response, anonymous: bool) -> None:
        status = response.status
        said = _message(response.data)
        limited = "rate limit" in said.lower() or "retry-after" in response.headers
        if status == 429 or (status == 403 and (limited or response.headers.get("x-ratelimit-remaining") == "0")):
            hint = ", or set GITHUB_TOKEN for a higher limit" if anonymous else ""
            raise RateLimited("GitHub's rate limit", self._retry_time(response), hint)
        self._times_limited = 0
        if status in {307, 308}:
            raise Moved(f"{what}: the repository was renamed or the issue moved, and nothing was written", status)
        if status == 401:
            cause = "needs credentials; set GITHUB_TOKEN" if anonymous else f"rejected the credentials: {said}"
            raise BadCredentials(f"GitHub {cause}")
        if status == 404:
            raise NotFound(f"{what}: not found on GitHub, or not visible with these credentials", status)
        if status == 410:
            raise Gone(f"{what}: {said}", status)
        if status >= 500:
            raise Unavailable(f"GitHub answered {what} with error {status}")
        if status >= 400:
            raise Refused(f"GitHub refused {what} ({status}): {said}", status)

    def _retry_time(self, response: Response) -> datetime:
        headers = response.headers
        if headers.get("retry-after", "").isdecimal():
            seconds = float(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
            seconds = float(headers["x-ratelimit-reset"]) - response.sent_at.timestamp()
        else:
            seconds = 60 * 2 ** min(self._times_limited, 6)
        self._times_limited += 1
        # One more second, because now() rounds down.
        return now() + timedelta(seconds=min(max(seconds, 0), 3600) + 1)


def _message(data: Any) -> str:
    if not isinstance(data, dict):
        return "no reason given"
    details = (each.get("message") if isinstance(each, dict) else each for each in data.get("errors") or ())
    return " ".join("; ".join(map(str, filter(None, (data.get("message"), *details)))).split())[:300]
