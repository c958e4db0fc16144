"""The two ways in, of which a desk has one: the secret link, or signing in with GitHub."""

import secrets
from functools import partial
from urllib.parse import quote, unquote

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from rocm_triage.bot.desk.desk import Desk, client_secret
from rocm_triage.bot.desk.errors import NotAllowed
from rocm_triage.bot.desk.guards import is_same_secret, local_path
from rocm_triage.bot.desk.lanes import Tools
from rocm_triage.bot.desk.sessions import Session
from rocm_triage.bot.desk.viewer import Viewer
from rocm_triage.bot.github.repositories import with_current_names
from rocm_triage.data.store.deeds import operator_name
from rocm_triage.data.store.repositories import load_trackers

SIGN_IN_WITHIN_S = 600


def entrance_routes(desk: Desk) -> list[Route]:
    if desk.signs_in:
        return [Route("/sign-in", partial(_to_github, desk)), Route("/signed-in", partial(_back_from_github, desk))]
    return [Route("/enter", partial(_by_link, desk))]


def sign_out(desk: Desk, session: Session) -> Response:
    desk.sessions.end(session)
    return _with_cookie(desk, RedirectResponse("/", 303), desk.cookie, "", 0)


async def _by_link(desk: Desk, request: Request) -> Response:
    if not is_same_secret(request.query_params.get("key", ""), desk.key):
        raise NotAllowed("This link is not the present one. The desk prints a new link each time it starts.")
    return _let_in(desk, desk.sessions.start(operator_name()), "/")


async def _to_github(desk: Desk, request: Request) -> Response:
    verifier, wanted = secrets.token_urlsafe(48), local_path(request.query_params.get("next", "/")[:1000])
    with _oauth(desk) as oauth:
        address, state = oauth.create_authorization_url(_oauth_url(desk, "authorize"), code_verifier=verifier)
    attempt = f"{state}.{verifier}.{quote(wanted, safe='')}"
    return _with_cookie(desk, RedirectResponse(address, 303), f"{desk.cookie}-attempt", attempt, SIGN_IN_WITHIN_S)


async def _back_from_github(desk: Desk, request: Request) -> Response:
    state, _, rest = request.cookies.get(f"{desk.cookie}-attempt", "").partition(".")
    verifier, _, wanted = rest.partition(".")
    if not is_same_secret(request.query_params.get("state", ""), state):
        raise NotAllowed("This sign-in did not begin in this browser, or it took too long.")
    if not (code := request.query_params.get("code")):
        raise NotAllowed("GitHub did not sign you in.")
    session = await desk.quick.run(lambda tools: _admit(desk, tools, _login_of(desk, code, verifier)))
    return _with_cookie(desk, _let_in(desk, session, unquote(wanted)), f"{desk.cookie}-attempt", "", 0)


def _login_of(desk: Desk, code: str, verifier: str) -> str:
    """The person's token has no scope, tells only who they are, and is not kept."""
    try:
        with _oauth(desk) as oauth:
            oauth.fetch_token(_oauth_url(desk, "access_token"), code=code, code_verifier=verifier)
            answer = oauth.get(f"{desk.config.github.api_url.rstrip('/')}/user")
            answer.raise_for_status()
            return str(answer.json()["login"])
    except AuthlibBaseError as error:
        raise NotAllowed(f"GitHub did not sign you in ({error.error}).") from None
    except (requests.RequestException, ValueError, KeyError):
        raise HTTPException(503, "GitHub did not answer, so you could not be signed in.") from None


def _admit(desk: Desk, tools: Tools, login: str) -> Session:
    config, session = with_current_names(desk.config, tools.db), desk.sessions.start(login)
    roles = session.roles(tools.ask_role, (each.name for each in config.handled))
    viewer = Viewer(login, config, load_trackers(tools.db), roles)
    if not viewer.has_any_role:
        desk.sessions.end(session)
        raise NotAllowed(f"{login} does not have the {viewer.least_role('triage')} role in any repository here.")
    return session


def _let_in(desk: Desk, session: Session, to: str) -> Response:
    seconds = round(desk.config.desk.session_hours * 3600)
    return _with_cookie(desk, RedirectResponse(local_path(to), 303), desk.cookie, session.id, seconds)


def _with_cookie(desk: Desk, response: Response, name: str, value: str, seconds: int) -> Response:
    response.set_cookie(name, value, seconds, secure=desk.is_https, httponly=True, samesite="lax")
    return response


def _oauth(desk: Desk) -> OAuth2Session:
    return OAuth2Session(
        desk.config.desk.client_id,
        client_secret(),
        token_endpoint_auth_method="client_secret_post",
        redirect_uri=f"{desk.url}/signed-in",
        code_challenge_method="S256",
        default_timeout=desk.config.github.timeout_seconds,
    )


def _oauth_url(desk: Desk, step: str) -> str:
    site = desk.config.github.api_url.rstrip("/").removesuffix("/api/v3").replace("://api.", "://", 1)
    return f"{site}/login/oauth/{step}"
