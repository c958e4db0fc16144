"""How a page declares itself, and the addresses that pages share."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from starlette.convertors import Convertor, register_url_convertor
from starlette.responses import Response

from rocm_triage.bot.desk.viewer import Right
from rocm_triage.data.types.issues import parse_ref

if TYPE_CHECKING:
    from rocm_triage.bot.desk.visit import Visit

Handler = Callable[["Visit"], Response]


@dataclass(frozen=True)
class Page:
    method: str
    path: str
    handler: Handler
    classifier: bool  # it runs in the Classifier's thread
    needs: Right | None = None


@dataclass(frozen=True)
class Section:
    name: str
    path: str
    key: str  # after `g`


_SECTIONS = (
    Section("Today", "/today", "t"),
    Section("Drafts", "/drafts", "d"),
    Section("Incidents", "/incidents", "i"),
    Section("X", "/x", "x"),
    Section("Weekly", "/weekly", "w"),
    Section("Health", "/health", "h"),
)


def get(path: str, *, classifier: bool = False) -> Callable[[Handler], Page]:
    """With `{ref:ref}` in the path, only those who may see that stored issue get in."""
    return lambda handler: Page("GET", path, handler, classifier)


def post(path: str, *, needs: Right, classifier: bool = False) -> Callable[[Handler], Page]:
    """With `{ref:ref}` in the path the right is checked there. Otherwise the handler must call `visit.require`."""
    return lambda handler: Page("POST", path, handler, classifier, needs)


@cache
def all_pages() -> tuple[Page, ...]:
    package = importlib.import_module(f"{__package__}.pages")
    names = (found.name for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."))
    values = (value for name in names for value in vars(importlib.import_module(name)).values())
    return tuple(dict.fromkeys(value for value in values if isinstance(value, Page)))


def sections() -> list[Section]:
    return [each for each in _SECTIONS if any(page.path == each.path for page in all_pages())]


class _Ref(Convertor[str]):
    """`owner/repo/123`. An issue from a file may have any text as its ref, which goes in hexadecimal."""

    regex = r"[\w.-]+/[\w.-]+/[0-9]{1,18}|~(?:[0-9a-f]{2})+"

    def convert(self, value: str) -> str:
        return bytes.fromhex(value[1:]).decode(errors="replace") if value[0] == "~" else "#".join(value.rsplit("/", 1))

    def to_string(self, value: str) -> str:
        found = parse_ref(value)
        return f"{found[0]}/{found[1]}" if found else f"~{value.encode().hex()}"


register_url_convertor("ref", _Ref())
ref_path = _Ref().to_string


def issue_path(ref: str) -> str:
    return f"/issues/{ref_path(ref)}"
