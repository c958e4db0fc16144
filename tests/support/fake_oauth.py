"""GitHub's web flow of OAuth, on the loopback GitHub. It consents at once, as whoever `.login` names."""

import base64
import hashlib
import secrets
from urllib.parse import urlencode

from support.github_routes import Reply

CLIENT_ID, CLIENT_SECRET = "loopback-client", "a-client-secret-for-tests"


class FakeOAuth:
    def __init__(self, hub):
        self.hub, self.login, self._codes = hub, None, {}
        hub.route("GET", "/login/oauth/authorize", self._authorize, checked=False)
        hub.route("POST", "/login/oauth/access_token", self._exchange, checked=False)

    def _authorize(self, request):
        asked, code = request.query, secrets.token_hex(10)
        assert asked["client_id"] == CLIENT_ID and asked["code_challenge_method"] == "S256" and "scope" not in asked
        self._codes[code] = (self.login, asked["code_challenge"], asked["redirect_uri"])
        answer = {"code": code} if self.login else {"error": "access_denied"}
        return Reply(
            302, None, {"Location": f"{asked['redirect_uri']}?{urlencode(answer | {'state': asked['state']})}"}
        )

    def _exchange(self, request):
        """GitHub gives its errors with 200."""
        sent = request.body
        assert request.headers["Accept"] == "application/json"
        if (sent.get("client_id"), sent.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return {"error": "incorrect_client_credentials"}
        login, *expected = self._codes.pop(sent["code"], (None, None, None))
        digest = hashlib.sha256(sent.get("code_verifier", "").encode()).digest()
        if [base64.urlsafe_b64encode(digest).decode().rstrip("="), sent["redirect_uri"]] != expected:
            return {"error": "bad_verification_code"}
        return {"access_token": self.hub.token_for(login), "token_type": "bearer", "scope": ""}
