"""What holds for every request and every answer, whichever page it is for."""

import hmac
import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rocm_triage.bot.desk.desk import Desk, is_loopback

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_HOST = re.compile(r"(?:\[([0-9a-f:]+)\]|([a-z0-9.-]+))(?::[0-9]{1,5})?")
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


class Guard:
    """Refuses a foreign Host header, by which a rebound DNS name would reach loopback, and adds the policy."""

    def __init__(self, app: ASGIApp, desk: Desk) -> None:
        self._app, self._desk = app, desk

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        is_ours = self._is_our_host(Headers(scope=scope).get("host", ""))
        app = self._app if is_ours else PlainTextResponse("The desk does not answer under this host name.\n", 400)
        await app(scope, receive, send_with_policy)

    def _is_our_host(self, header: str) -> bool:
        """On any port, since a tunnel or a proxy has its own."""
        found = _HOST.fullmatch(header.lower())
        host = found and (found[1] or found[2])
        return host == urlsplit(self._desk.url).hostname if self._desk.signs_in else is_loopback(host)


def comes_from_elsewhere(request: Request, desk: Desk) -> bool:
    """By the browser's own word. A form's token is checked as well."""
    own = desk.url.lower() if desk.signs_in else f"http://{request.headers['host']}"
    site = request.headers.get("sec-fetch-site", "same-origin")
    return site not in {"same-origin", "none"} or request.headers.get("origin", own) != own


def is_same_secret(given: str, expected: str) -> bool:
    return bool(expected) and hmac.compare_digest(given.encode(), expected.encode())


def local_path(address: str) -> str:
    """A redirect never leaves the desk."""
    return address if _LOCAL_PATH.fullmatch(address) else "/"
