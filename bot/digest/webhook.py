"""One request to the webhook. Whoever has its address can post, so no error holds any of it.

urllib is used because it logs nothing, and tells a request that did not leave from one that got no answer.
"""

import json
import os
import re
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from rocm_triage.bot.digest.formats import Payload
from rocm_triage.data.errors import InputError, TriageError

VARIABLE = "ROCM_TRIAGE_DIGEST_WEBHOOK"
TIMEOUT_S = 15.0
_ADDRESS = re.compile(
    r"(?:https://[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63})*|http://(?:localhost|127\.0\.0\.1))(?::[0-9]{1,5})?(?:/[!-~]*)?"
)


class NotSent(TriageError):
    """The chat is sure not to have it, so it may be sent again."""


class MaybeSent(TriageError):
    """A webhook cannot be asked what it got, so it must not be sent again."""


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        """Following one would drop the message, and look like success."""


def webhook_address() -> str:
    if not (address := os.environ.get(VARIABLE, "").strip()):
        raise InputError(f"the digest needs the incoming webhook's address in {VARIABLE}")
    if not _ADDRESS.fullmatch(address):
        raise InputError(f"{VARIABLE} is not an address that begins with https://")
    return address


def post(address: str, payload: Payload) -> None:
    body = json.dumps(payload, ensure_ascii=False).encode()
    request = Request(address, body, {"Content-Type": "application/json; charset=utf-8"})
    try:
        build_opener(_NoRedirects).open(request, timeout=TIMEOUT_S).close()
    except HTTPError as error:
        error.close()
        if error.code >= 500:
            raise _maybe_sent(f"answered {error.code}") from None
        hint = "" if error.code == 429 else f"; check {VARIABLE} and `format` under [digest]"
        raise NotSent(f"the webhook refused the digest with status {error.code}{hint}") from None
    except URLError as error:
        raise NotSent(f"the digest's webhook was not reached ({type(error.reason).__name__})") from None
    except (OSError, HTTPException) as error:
        raise _maybe_sent(f"gave no answer ({type(error).__name__})") from None


def _maybe_sent(what: str) -> MaybeSent:
    return MaybeSent(f"the webhook {what}; today's digest may have arrived, so it is not sent again")
