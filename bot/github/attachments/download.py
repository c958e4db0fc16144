"""Downloads from GitHub's own hosts, with no credentials, so that nothing private can come of a link."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urljoin, urlsplit

import requests
from urllib3.exceptions import HTTPError

from rocm_triage.bot.config import GitHubSettings

GITHUB = "https://github.com"
MOST_BYTES = 25 * 2**20  # GitHub's own limit for an upload
MOST_LOG_BYTES = 200 * 2**20  # of a job's log, of which only the last MOST_BYTES are kept
_MOST_REDIRECTS = 3
# Where github.com keeps uploads and logs. Anyone can have a host under amazonaws.com or windows.net.
_STORAGE = re.compile(
    r"https://(?:(?:objects|user-images|private-user-images|[a-z0-9-]+\.actions)\.githubusercontent\.com"
    r"|github-production-(?:user-asset-6210df|repository-file-5c1aeb)\.s3\.amazonaws\.com"
    r"|productionresultssa[0-9]{1,3}\.blob\.core\.windows\.net)/"
)


class Unread(Exception):
    """Why a link was not read, in words for the reporter."""

    def __init__(self, reason: str, *, may_pass: bool = False) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


def site_of(api_url: str) -> str:
    """The address of the web pages that go with this API."""
    address = urlsplit(api_url)
    return f"{address.scheme}://{address.netloc.rpartition('@')[2].lower().removeprefix('api.')}"


def is_own_host(url: str, site: str) -> bool:
    """By its very first characters, so that no two parsers can disagree about its host."""
    if site == GITHUB:
        return bool(url.startswith(f"{site}/") or _STORAGE.match(url))
    scheme, _, host = site.partition("://")  # an Enterprise Server keeps uploads on its own subdomains
    return bool(re.match(rf"{re.escape(scheme)}://(?:[a-z]+\.)?{re.escape(host)}/", url))


class Downloader:
    def __init__(self, settings: GitHubSettings, deadline: float) -> None:
        self.site, self._timeout, self._deadline = site_of(settings.api_url), settings.timeout_seconds, deadline

    def seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise Unread("it took too long", may_pass=True)
        return left

    def get(self, url: str, *, keep_end: bool = False) -> bytes:
        limit, data, size = MOST_LOG_BYTES if keep_end else MOST_BYTES, bytearray(), 0
        try:
            with self._open(url) as answer:
                # read1 gives whatever has come, so a trickle cannot outlast the deadline.
                while piece := answer.raw.read1(2**16, decode_content=True):
                    self.seconds_left()
                    if (size := size + len(piece)) > limit:
                        raise Unread(f"it is larger than {limit // 2**20} MB")
                    data += piece
                    del data[:-MOST_BYTES]
        except (requests.RequestException, HTTPError):  # their text would show an address's signature
            raise Unread("the download failed", may_pass=True) from None
        return bytes(data if size == len(data) else data.partition(b"\n")[2])

    @contextmanager
    def _open(self, url: str) -> Iterator[requests.Response]:
        for _ in range(_MOST_REDIRECTS + 1):
            if not is_own_host(url, self.site):
                raise Unread("it leads away from GitHub")
            timeout = min(self._timeout, self.seconds_left())
            # Without an `auth` of its own, requests would send what ~/.netrc holds.
            with requests.get(url, auth=lambda sent: sent, allow_redirects=False, stream=True, timeout=timeout) as got:
                if got.is_redirect:
                    url = urljoin(url, got.headers["location"])
                    continue
                if got.status_code == 429 or got.status_code >= 500:
                    raise Unread("the download failed", may_pass=True)
                # A private upload leads to the page for signing in.
                if got.status_code != 200 or urlsplit(url).path == "/login":
                    raise Unread("it is gone, or not public")
                yield got
                return
        raise Unread("it redirects too often")
