"""One request, as a page sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import quote, urlencode, urlsplit

from sqlite_utils import Database
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.desk.desk import Desk
from rocm_triage.bot.desk.errors import NotAllowed, NotHere
from rocm_triage.bot.desk.guards import local_path
from rocm_triage.bot.desk.lanes import Tools
from rocm_triage.bot.desk.rendering import render
from rocm_triage.bot.desk.routes import Page
from rocm_triage.bot.desk.sessions import Notice, Session
from rocm_triage.bot.desk.viewer import Right, Viewer
from rocm_triage.bot.github.repositories import with_current_names
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.repositories import load_trackers

PAGE_SIZE = 50
T = TypeVar("T")


@dataclass(frozen=True)
class Paged(Generic[T]):
    rows: Sequence[T]
    number: int
    previous: str | None  # addresses
    next: str | None


class Visit:
    def __init__(self, desk: Desk, page: Page, request: Request, form: FormData, session: Session, tools: Tools):
        self.desk, self.request, self.form, self._page = desk, request, form, page
        self._session, self._tools = session, tools
        self.db: Database = tools.db
        self.config = with_current_names(desk.config, self.db)
        self.path: dict[str, Any] = request.path_params
        self.query = request.query_params
        repos = [each.name for each in self.config.handled]
        roles = session.roles(tools.ask_role, repos) if desk.signs_in else None
        self.viewer = Viewer(session.login, self.config, load_trackers(self.db), roles)

    @property
    def ref(self) -> str:
        """The issue in the path, as the store spells it."""
        return str(self.path["ref"])

    @property
    def classifier(self) -> Classifier:
        if not self._page.classifier:
            raise RuntimeError(f"{self._page.path} must be declared with classifier=True")
        return self._tools.classifier

    def require(self, *refs: str, right: Right | None = None) -> None:
        """Ask GitHub again for their role at each of these. Until then, a form's handler cannot write to the store."""
        right = right or self._page.needs or "triage"
        if not refs or not all(map(self.viewer.sees, refs)):
            raise NotHere
        for repo in dict.fromkeys(map(self.viewer.repo_of, refs)):
            roles = self.viewer.roles or {}
            if repo in roles:  # in any other, a role on GitHub gives no right here
                role = self._session.role_now(self._tools.ask_role, repo)
                self.viewer = replace(self.viewer, roles={**roles, repo: role})
            if not self.viewer.may(right, repo):
                lack = f"That takes the {self.viewer.least_role(right)} role in {repo}."
                raise NotAllowed(lack if repo in roles else f"{repo} is only read.")
        self.db.execute("PRAGMA query_only = OFF")

    def field(self, name: str, default: str | None = None) -> str:
        """Of the form. Without a default, it must be filled in."""
        value = str(self.form.get(name, ""))
        if default is None and not value.strip():
            raise InputError(f"the field “{name}” is empty")
        return value if name in self.form or default is None else default

    def fields(self, name: str) -> list[str]:
        """For boxes that share a name."""
        return [str(each) for each in self.form.getlist(name)]

    def url(self, **changes: object) -> str:
        """This address with other parameters, on its first page. An empty value takes one out."""
        kept = [(name, value) for name, value in self.query.multi_items() if name not in {*changes, "page"}]
        query = urlencode([*kept, *((name, str(value)) for name, value in changes.items() if value)])
        return quote(self.request.scope["path"]) + (f"?{query}" if query else "")

    def paged(self, fetch: Callable[[int, int], Sequence[T]], size: int = PAGE_SIZE) -> Paged[T]:
        """The page that the address names, from `fetch(limit, offset)`. Nothing is counted."""
        asked = self.query.get("page", "")
        number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 8 else 1
        rows = fetch(size + 1, (number - 1) * size)
        previous = self.url(page=number - 1 if number > 2 else None) if number > 1 else None
        return Paged(rows[:size], number, previous, self.url(page=number + 1) if len(rows) > size else None)

    def render(self, template: str, /, **values: object) -> Response:
        notice = None
        if "x-desk-live" not in self.request.headers:  # a region that refreshes itself would swallow it
            notice, self._session.notice = self._session.notice, None
        frame = {"visit": self, "viewer": self.viewer, "config": self.config, "notice": notice}
        person = {"login": self._session.login, "form_token": self._session.form_token}
        return HTMLResponse(render(template, {**frame, **person, **values}))

    def done(self, text: str, to: str | None = None, tone: Literal["good", "warn"] = "good") -> Response:
        """The end of a form's handler: say what happened, on the page that the form was on or at `to`."""
        self._session.notice = Notice(text, tone)
        return RedirectResponse(local_path(to or self._came_from), 303)

    def refuse(self, why: str) -> Response:
        """Back to the form, with what was typed. Raising InputError does the same."""
        typed = {name: self.field(name, "") for name in self.form}
        self._session.notice = Notice(why, "bad", self.request.url.path, typed)
        return RedirectResponse(local_path(self._came_from), 303)

    @property
    def _came_from(self) -> str:
        address = urlsplit(self.request.headers.get("referer", "/"))
        return address.path + (f"?{address.query}" if address.query else "")
