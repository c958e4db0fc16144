"""The templates, and what every one of them may call."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from rocm_triage.bot.comment.kinds import kind_titles
from rocm_triage.bot.config import Config
from rocm_triage.bot.desk.demo_links import kept_inside
from rocm_triage.bot.desk.gfm import to_html
from rocm_triage.bot.desk.routes import issue_path, ref_path, sections
from rocm_triage.bot.markdown import issue_url, one_line
from rocm_triage.data import times
from rocm_triage.data.redaction import redact

STATIC = Path(__file__).parent / "static"

_UNITS = (("d", 86400, 2), ("h", 3600, 1), ("min", 60, 1))
# An old export's lists count from its last day, and "a year ago" beside them would contradict that.
_DATED_FROM = 60 * 86400


def render(template: str, values: Mapping[str, object]) -> str:
    page, config = _environment().get_template(template).render(values), values.get("config")
    return kept_inside(page) if isinstance(config, Config) and config.is_demo else page


def ago(moment: datetime) -> str:
    seconds = int((times.now() - moment).total_seconds())
    if abs(seconds) >= _DATED_FROM:
        return f"on {moment.day} {moment:%b %Y}"
    span = next((f"{abs(seconds) // size} {unit}" for unit, size, least in _UNITS if abs(seconds) >= size * least), "")
    return "just now" if not span else f"{span} ago" if seconds > 0 else f"in {span}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def subject(title: str) -> str:
    """An issue's title, without what ROCm's bug form puts before it."""
    return title.removeprefix("[Issue]:")


def sentence(text: str) -> str:
    """An error's message, which is worded for the command line. A name at its start keeps its spelling."""
    start = text[:1].upper() if text.partition(" ")[0].isalpha() else text[:1]
    return start + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


@cache
def _static(name: str) -> str:
    """The address changes with the content, so that a browser may keep the file."""
    return f"/static/{name}?v={hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:10]}"


@pass_context
def _typed(context: Context, action: str, name: str, default: str = "") -> Any:
    """What a field held when its form was just turned down."""
    notice = context.get("notice")
    return notice.typed.get(name, default) if notice and notice.action == action else default


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"markdown": to_html, "line": one_line, "redact": redact, "sentence": sentence}
    environment.filters |= {"ago": ago, "counted": counted, "figure": "{:,}".format, "subject": subject}
    environment.globals |= {"static": _static, "typed": _typed, "sections": sections}
    environment.globals |= {"issue_path": issue_path, "ref_path": ref_path}
    environment.globals["kind_titles"] = kind_titles
    environment.globals["github_url"] = lambda ref: issue_url(ref, backlink=True)
    return environment
