"""A digest as each chat takes it. Other people's words go only into fields that the chat does not parse."""

import re
from collections.abc import Callable
from html import escape
from typing import Any

from rocm_triage.bot.digest.content import Digest

Payload = dict[str, Any]

# Even in plain text, a client may make a link of an address, and Teams fills in {{DATE(…)}}.
_ACTIVE = re.compile(r"@|<|\{(?=\{)|:(?=/)|(?<=www)\.", re.IGNORECASE)
_LINK_TEXT = "The whole list"


def for_slack(digest: Digest) -> Payload:
    """Block Kit. The top-level text is what a notification shows."""

    def plain(text: str) -> Payload:
        return {"type": "plain_text", "text": escape(_inert(text), quote=False), "emoji": False}

    def markup(text: str) -> Payload:
        return {"type": "mrkdwn", "text": text, "verbatim": True}

    blocks: list[Payload] = [{"type": "section", "text": plain(digest.headline)}]
    for heading, entries in digest.sections.items():
        blocks.append({"type": "header", "text": plain(heading)})
        for each in entries:
            ref = markup(f"<{each.url}|{each.ref}>") if each.url else plain(each.ref)
            blocks.append({"type": "section", "text": plain(each.title or each.ref)})
            blocks.append({"type": "context", "elements": [ref, plain(each.why)]})
    if digest.link:
        blocks.append({"type": "section", "text": markup(f"<{digest.link}|{_LINK_TEXT}>")})
    return {"text": digest.headline, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def for_teams(digest: Digest) -> Payload:
    """An Adaptive Card, in which a TextBlock is Markdown and a TextRun is not."""

    def run(text: str, url: str | None = None, **style: object) -> Payload:
        action = {"selectAction": {"type": "Action.OpenUrl", "url": url}, "color": "accent"} if url else {}
        return {"type": "TextRun", "text": _inert(text), **action, **style}

    def line(*runs: Payload, spacing: str = "default") -> Payload:
        return {"type": "RichTextBlock", "inlines": list(runs), "spacing": spacing}

    body = [line(run(digest.headline))]
    for heading, entries in digest.sections.items():
        body.append(line(run(heading, weight="bolder", size="medium"), spacing="medium"))
        for each in entries:
            body.append(line(run(each.ref, each.url), run(f" {each.title}")))
            body.append(line(run(each.why, isSubtle=True, size="small"), spacing="none"))
    if digest.link:
        body.append(line(run(_LINK_TEXT, digest.link)))
    card = {"type": "AdaptiveCard", "version": "1.2", "body": body, "msteams": {"width": "Full"}}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def as_text(digest: Digest) -> str:
    lines = [digest.headline]
    for heading, entries in digest.sections.items():
        lines += ["", heading, *(f"  {each.ref}  {each.title}\n    {each.why}" for each in entries)]
    return "\n".join(lines)


FORMATS: dict[str, Callable[[Digest], Payload]] = {"slack": for_slack, "teams": for_teams}


def _inert(text: str) -> str:
    return _ACTIVE.sub("\\g<0>\u2060", text)
