"""Every request's way to its page: the session, the form's token, the role, and only then the handler."""

import logging
import sqlite3
from collections.abc import Mapping
from functools import partial
from urllib.parse import parse_qsl, quote

from starlette.applications import Starlette
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from rocm_triage.bot.desk.desk import Desk
from rocm_triage.bot.desk.entrance import entrance_routes, sign_out
from rocm_triage.bot.desk.errors import NotAllowed, NotHere
from rocm_triage.bot.desk.guards import Guard, comes_from_elsewhere, is_same_secret
from rocm_triage.bot.desk.lanes import Tools
from rocm_triage.bot.desk.rendering import STATIC, render, sentence
from rocm_triage.bot.desk.routes import Page, all_pages, sections
from rocm_triage.bot.desk.sessions import Session
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.bot.github.errors import BadCredentials, RateLimited, Refused, Unavailable
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.store import is_store_fault
from rocm_triage.data.store.issues import load_issue

MAX_FORM_BYTES = 1_000_000  # a comment of GitHub's greatest length, in any script
MAX_FIELDS = 2000
_TITLES = {400: "That cannot be shown", 403: "Not allowed", 404: "Nothing here", 503: "Not available just now"}

log = logging.getLogger(__name__)


class _SignedOut(Exception):
    pass


def build_app(desk: Desk, pages: tuple[Page, ...] | None = None) -> ASGIApp:
    async def home(request: Request) -> Response:
        _session_of(desk, request)
        return RedirectResponse(sections()[0].path, 303)

    async def leave(request: Request) -> Response:
        return sign_out(desk, (await _admit(desk, request))[0])

    routes = [
        Route("/", home),
        Route("/sign-out", leave, methods=["POST"]),
        *entrance_routes(desk),
        *(Route(page.path, partial(_serve, desk, page), methods=[page.method]) for page in pages or all_pages()),
        Mount("/static", _Static(directory=STATIC)),
    ]
    failures = (_SignedOut, HTTPException, TriageError, sqlite3.Error, Exception)
    handlers = dict.fromkeys(failures, partial(_error_page, desk))
    return Guard(Starlette(routes=routes, exception_handlers=handlers, max_body_size=MAX_FORM_BYTES), desk)


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response


async def _serve(desk: Desk, page: Page, request: Request) -> Response:
    session, form = await _admit(desk, request)
    lane = desk.classifying if page.classifier else desk.quick

    def handle(tools: Tools) -> Response:
        visit = Visit(desk, page, request, form, session, tools)
        return _act(page, visit) if page.method == "POST" else _show(page, visit)

    return await lane.run(handle)


async def _admit(desk: Desk, request: Request) -> tuple[Session, FormData]:
    if request.method != "POST":
        return _session_of(desk, request), FormData()
    if comes_from_elsewhere(request, desk):
        raise NotAllowed("That form was sent from another site, so nothing was done.")
    try:
        pairs = parse_qsl((await request.body()).decode(), keep_blank_values=True, max_num_fields=MAX_FIELDS)
    except ValueError:
        raise HTTPException(400, "That is not a form of the desk's.") from None
    # A browser sends each line break as CR LF, which would make an untouched text look edited.
    form = FormData([(name, value.replace("\r\n", "\n")) for name, value in pairs if name != "_token"])
    request.state.typed = dict(form)
    session = _session_of(desk, request)
    if not is_same_secret(dict(pairs).get("_token", ""), session.form_token):
        raise NotAllowed("That form is from before you signed in, so nothing was done. Open its page again.")
    return session, form


def _session_of(desk: Desk, request: Request) -> Session:
    if not (session := desk.sessions.find(request.cookies.get(desk.cookie, ""))):
        raise _SignedOut
    return session


def _show(page: Page, visit: Visit) -> Response:
    _find_issue(visit)
    return page.handler(visit)


def _act(page: Page, visit: Visit) -> Response:
    _find_issue(visit)
    visit.db.execute("PRAGMA query_only = ON")  # a handler that forgets to ask for the role cannot write
    try:
        if "ref" in visit.path:
            visit.require(visit.ref)
        return page.handler(visit)
    except TriageError as error:
        return visit.refuse(sentence(str(error)) if visit.viewer.may_read(str(error)) else "That could not be done.")
    finally:
        visit.db.rollback()
        visit.db.execute("PRAGMA query_only = OFF")


def _find_issue(visit: Visit) -> None:
    if not visit.viewer.has_any_role:
        raise NotAllowed("You no longer have a role in any repository here.")
    if "ref" in visit.path:
        if not visit.viewer.sees(visit.ref) or not (issue := load_issue(visit.db, visit.ref)):
            raise NotHere
        visit.path["ref"] = issue.ref


async def _error_page(desk: Desk, request: Request, error: Exception) -> Response:
    session = desk.sessions.find(request.cookies.get(desk.cookie, ""))
    status, message = _explain(error)
    typed: Mapping[str, str] = getattr(request.state, "typed", {})
    wanted = request.scope["path"] + (f"?{query}" if (query := request.scope["query_string"].decode("latin-1")) else "")
    is_page = request.method == "GET" and isinstance(error, _SignedOut)
    values = {
        "title": _TITLES.get(status, "Something went wrong") if status != 401 else None,
        "message": message,
        "notice": None,
        "unsent": typed,
        "config": desk.config,
        "signs_in": desk.signs_in,
        "sign_in": f"/sign-in?next={quote(wanted if is_page else '/', safe='')}",
        "login": session.login if session else None,
        "form_token": session.form_token if session else None,
    }
    return HTMLResponse(render("error.html" if session else "door.html", values), status)


def _explain(error: Exception) -> tuple[int, str]:
    """GitHub's and the store's own words could name what this person may not see, so they go to the log."""
    match error:
        case _SignedOut():
            return 401, ""
        case HTTPException():
            return error.status_code, NotHere().detail if error.status_code == 404 else sentence(error.detail)
        case Unavailable() | RateLimited() | Refused() | BadCredentials():
            log.warning("the desk could not ask GitHub: %s", error)
            return 503, "GitHub did not answer, or refused the bot. Try again in a minute."
        case InputError():
            return 400, sentence(str(error))
        case TriageError() | sqlite3.Error():
            log.error("a page of the desk failed", exc_info=error)
    if is_store_fault(error):
        return 503, "The store is busy, or cannot be written. The desk's log has the cause."
    return 500, "The desk's log has the cause."
