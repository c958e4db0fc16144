"""Who the bot is to GitHub: an App with a token for each installation, a token's owner, or nobody."""

import os
from datetime import datetime, timedelta
from typing import Any

import jwt
from github import Auth

from rocm_triage.bot.config import GitHubSettings
from rocm_triage.bot.github.errors import BadCredentials, NotFound
from rocm_triage.bot.github.transport import Transport
from rocm_triage.data.files.decoding import read_text
from rocm_triage.data.times import from_text, now

KEY_VARIABLE = "GITHUB_APP_PRIVATE_KEY"
RENEW_BEFORE = timedelta(minutes=2)

Installation = dict[str, Any]


def environment_token() -> str | None:
    for name in ("GITHUB_TOKEN", "GH_TOKEN"):
        if token := os.environ.get(name, "").strip():
            if not (token.isascii() and token.isprintable()) or " " in token:
                raise BadCredentials(f"{name} is not a token: it holds a space, a line break or a non-ASCII character")
            return token
    return None


class App:
    def __init__(self, app_id: int, settings: GitHubSettings, transport: Transport) -> None:
        pem = _private_key(settings)
        self._transport = transport
        self._installations: dict[str, Installation] = {}
        self._tokens: dict[int, tuple[str, datetime]] = {}
        try:
            key = jwt.get_algorithm_by_name("RS256").prepare_key(pem)  # once, since checking a key is slow
            self._auth = Auth.AppAuth(app_id, sign_func=lambda claims: jwt.encode(claims, key, "RS256"))
            self._auth.create_jwt()
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            source = settings.private_key_file or KEY_VARIABLE
            raise BadCredentials(f"{source} does not hold the App's private key in PEM form") from None

    def describe(self) -> dict[str, Any]:
        return dict(self._send("GET", "/app"))

    def installation(self, repo: str) -> Installation | None:
        if repo.lower() not in self._installations:
            try:
                self._installations[repo.lower()] = self._send("GET", f"/repos/{repo}/installation")
            except NotFound:
                return None
        return self._installations[repo.lower()]

    def token(self, repo: str | None) -> str:
        """Any installation's token reads a public repository, so one where the App is not installed can be watched."""
        installation = (self.installation(repo) if repo else None) or self._any_installation()
        token, expires_at = self._tokens.get(installation["id"], ("", now()))
        if expires_at - RENEW_BEFORE <= now():
            path = f"/app/installations/{installation['id']}/access_tokens"
            try:
                granted = self._send("POST", path, {"permissions": installation["permissions"]})
            except Exception:
                self.forget()  # the App may have been reinstalled, or its permissions changed
                raise
            token = granted["token"]
            self._tokens[installation["id"]] = (token, from_text(granted["expires_at"]))
        return token

    def forget(self) -> None:
        self._tokens.clear()
        self._installations.clear()

    def _any_installation(self) -> Installation:
        found = next(iter(self._installations.values() or self._send("GET", "/app/installations")), None)
        if not found:
            raise BadCredentials(f"the GitHub App {self._auth.app_id} is not installed anywhere")
        return self._installations.setdefault("", found)

    def _send(self, method: str, path: str, body: Any = None) -> Any:
        try:
            return self._transport.send(method, path, self._auth.create_jwt(), body=body).data
        except BadCredentials as error:
            raise BadCredentials(f"{error}; check github.app_id and the App's private key") from None


def _private_key(settings: GitHubSettings) -> str:
    key = read_text(settings.private_key_file) if settings.private_key_file else os.environ.get(KEY_VARIABLE, "")
    if not key.strip():
        raise BadCredentials(f"github.app_id is set, but there is no key in {KEY_VARIABLE} or github.private_key_file")
    # Environment files hold one line for each variable.
    return key.replace("\\n", "\n")
