"""A stranger's Markdown as GitHub shows it, except that nothing in it runs, loads or points into the desk."""

import html
import re
from functools import lru_cache

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup

from rocm_triage.data.redaction import redact

MOST_CHARACTERS = 65_536  # GitHub's limit; a file may hold more
MOST_GROWTH = 2_000_000  # characters that links and unclosed tags may add
LONGEST_ATTRIBUTE = 8200

_TAGS = """a b blockquote br code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i input ins kbd li ol p pre q s samp
    span strike strong sub summary sup table tbody td tfoot th thead tr tt ul var"""
_ALERTS = {f"markdown-alert{kind}" for kind in ("", "-note", "-tip", "-important", "-warning", "-caution")}
_CLEANER = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes={
        "*": set(),
        "a": {"href", "title"},
        "details": {"open"},
        "input": {"checked"},
        "ol": {"start"},
        **{cell: {"align", "colspan", "rowspan"} for cell in ("td", "th")},
    },
    allowed_classes={"div": _ALERTS, "p": {"markdown-alert-title"}, "li": {"task-list-item"}, "span": {"picture"}},
    set_tag_attribute_values={
        "input": {"type": "checkbox", "disabled": "", "aria-label": "Task"},
        **{scrolls: {"tabindex": "0"} for scrolls in ("pre", "table")},
    },
    attribute_filter=lambda tag, name, value: value if len(value) <= LONGEST_ATTRIBUTE else None,
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
)
_PICTURE = re.compile(r"<img\b[^<>]*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\s(src|alt)\s?=\s?(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)
_ALIGNED = re.compile(r'<(t[dh]) style="text-align:(\w+)">')
_TAG = re.compile(r"<(/?)([a-zA-Z]+)(?![a-zA-Z])[^<>]*")
_REOPENED = {"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}


@lru_cache(maxsize=256)
def to_html(text: str) -> Markup:
    """What looks like a credential is blotted out, and a picture becomes a link to it."""
    shown = redact(text[: 2 * MOST_CHARACTERS])[:MOST_CHARACTERS].encode(errors="replace").decode()
    rendered = _render(shown)
    body = _CLEANER.clean(f"<pre>{html.escape(shown)}</pre>" if rendered is None else rendered)
    cut = '<p class="muted">The rest is too long to show.</p>' if len(text) > MOST_CHARACTERS else ""
    return Markup(f'<div class="markdown">{body}{cut}</div>')


def _render(text: str) -> str | None:
    """None for a text that is made to grow out of all proportion."""
    parser = MarkdownIt("gfm-like2", {"breaks": True})  # one for each call: its link finder has state
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False})  # setup.py is no host in Paraguay
    tokens = parser.parse(text)
    # Each use of a link's definition repeats its address.
    values = (value for block in tokens for token in block.children or () for value in token.attrs.values())
    if sum(len(str(value)) for value in values) > MOST_GROWTH:
        return None
    rendered = parser.renderer.render(tokens, parser.options, {})
    rendered = _ALIGNED.sub(r'<\1 align="\2">', _PICTURE.sub(_link_to_picture, rendered))
    return None if _reopens_too_much(rendered) else rendered


def _link_to_picture(tag: re.Match[str]) -> str:
    found = {name.lower(): html.escape(html.unescape("".join(value))) for name, *value in _ATTRIBUTE.findall(tag[0])}
    alt = found.get("alt", "")
    words = "Picture" if alt.lower() in {"", "image"} else f"Picture: {alt}"
    return f'<a href="{found.get("src", "")}"><span class="picture">{words}</span></a>'


def _reopens_too_much(rendered: str) -> bool:
    """HTML opens each unclosed `<b>` or `<a>` again in every later paragraph."""
    unclosed: dict[str, list[int]] = {name: [] for name in _REOPENED}
    size = growth = 0
    for tag in _TAG.finditer(rendered):
        if (lengths := unclosed.get(tag[2].lower())) is None:
            growth += size
        elif not tag[1]:
            lengths.append(len(tag[0]))
            size += lengths[-1]
        elif lengths:
            size -= lengths.pop()
    return growth > MOST_GROWTH
