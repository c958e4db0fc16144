"""The HTTP side: signed webhooks in; health and metrics out."""

import hashlib
import hmac
import json
import logging
import math
import sqlite3
from urllib.parse import parse_qs

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from rocm_triage.bot.github.payloads import ISSUE_EVENTS, check_payload, is_own_event
from rocm_triage.bot.server.inbox import Inbox
from rocm_triage.bot.server.logs import fields
from rocm_triage.bot.server.state import STORE, State
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.records import Record
from rocm_triage.data.store import is_store_fault
from rocm_triage.data.store.pending import count_pending
from rocm_triage.data.times import optional_text

SECRET_VARIABLE = "GITHUB_WEBHOOK_SECRET"
MAX_BODY_BYTES = 5_000_000  # an issue's text is at most 256 KiB, and a payload holds it three times at most

log = logging.getLogger(__name__)


def build_app(inbox: Inbox, state: State, secret: str) -> Starlette:
    metrics = state.metrics

    def answer(status: int, result: str, text: str) -> Response:
        metrics.webhooks.labels(result).inc()
        return PlainTextResponse(f"{text}\n", status)

    async def webhook(request: Request) -> Response:
        if not secret:
            return answer(403, "no-secret", f"webhooks are off, because {SECRET_VARIABLE} is not set")
        try:
            body = await request.body()
        except ClientDisconnect:
            return answer(400, "malformed", "the body is incomplete")
        except HTTPException:  # from the route's limit
            return answer(413, "too-large", f"the body is over {MAX_BODY_BYTES:,} bytes")
        if not _is_signed(body, request.headers.get("x-hub-signature-256", ""), secret):
            return answer(401, "bad-signature", "X-Hub-Signature-256 does not match the body")
        event = request.headers.get("x-github-event", "")
        try:
            payload = _payload(event, body)
        except InputError as error:
            return answer(400, "malformed", str(error))
        if event == "repository":
            state.repository_changed.set()
        if event not in ISSUE_EVENTS or is_own_event(payload, state.login):
            return answer(202, "ignored", "nothing to do")
        try:
            refs = await inbox.commit(event, payload)
        except sqlite3.Error as error:
            if is_store_fault(error):
                state.note_failure(STORE, str(error))
            delivery = request.headers.get("x-github-delivery")
            log.error("a webhook could not be stored", extra=fields(delivery=delivery, error=str(error)))
            return answer(503, "store-failed", "the event could not be stored; polling will find the change")
        if not refs:
            return answer(202, "ignored", "not a watched issue")
        state.work_arrived.set()
        return answer(202, "queued", f"queued {' '.join(refs)}")

    def queue_size() -> tuple[int, int] | tuple[None, None]:
        try:
            return count_pending(inbox.db)
        except sqlite3.Error as error:
            state.note_failure(STORE, str(error))
            return None, None

    async def health(request: Request) -> Response:
        pending, set_aside = queue_size()
        status, errors = state.health()
        facts = {"pending": pending, "set_aside": set_aside, "paused_until": optional_text(state.paused_until)}
        return JSONResponse({"status": status, **facts, "errors": errors}, 200 if status == "ok" else 503)

    async def show_metrics(request: Request) -> Response:
        for gauge, count in zip((metrics.pending, metrics.set_aside), queue_size(), strict=True):
            gauge.set(math.nan if count is None else count)
        metrics.healthy.set(state.health()[0] == "ok")
        metrics.paused.set(state.paused_until is not None)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    async def ping(request: Request) -> Response:
        return Response(status_code=204)

    return Starlette(
        routes=[
            Route("/ping", ping, methods=["GET", "POST"]),
            Route("/webhook", webhook, methods=["POST"], max_body_size=MAX_BODY_BYTES),
            Route("/healthz", health),
            Route("/metrics", show_metrics),
        ]
    )


def _is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = f"sha256={hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}"
    return hmac.compare_digest(expected.encode(), signature.encode())


def _payload(event: str, body: bytes) -> Record:
    try:
        # A repository's webhook sends a form unless it is told otherwise.
        text = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
        return check_payload(event, json.loads(text))
    except (ValueError, KeyError, RecursionError):
        raise InputError("the body is not JSON") from None
