"""The links in a reporter's posts that lead to something to read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from rocm_triage.bot.github.attachments.download import GITHUB
from rocm_triage.classifiers.text.ci_links import REPO, RUN_PATH
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.types.issues import AttachmentKind, Issue

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PATHS = (
    rf"(?:user-attachments|{REPO})/files/\d{{1,20}}/(?P<file>[\w%+.~-]{{0,200}}[\w~-])"
    rf"|(?:user-attachments/assets|{REPO}/assets/\d{{1,20}})/{_UUID}"
    rf"|{RUN_PATH}"
)
_OLD_PICTURES = rf"|https://user-images\.githubusercontent\.com/\d{{1,20}}/\d{{1,20}}-{_UUID}\.(?:png|PNG|jpe?g|JPG)"
_NOT_TEXT = (".pdf", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".mp4", ".mov", ".webm", ".gif", ".svg", ".dmp")


@dataclass(frozen=True)
class Link:
    url: str
    name: str
    kind: AttachmentKind
    comment_id: int | None
    repo: str = ""  # of a job or a run
    run: str = ""
    attempt: str | None = None
    job: str | None = None


def links_in(issue: Issue, site: str) -> list[Link]:
    """Each once, and screenshots last. A link to a run is left out beside one to a job of it."""
    links: dict[str, Link] = {}
    for link in _all_links(issue, site):
        links.setdefault(link.url, link)
    narrowed = {link.run for link in links.values() if link.job}
    wanted = (link for link in links.values() if link.job or link.run not in narrowed)
    return sorted(wanted, key=lambda link: link.kind == "screenshot")


def _all_links(issue: Issue, site: str) -> Iterator[Link]:
    pattern = re.compile(rf"{re.escape(site)}/(?:{_PATHS})" + (_OLD_PICTURES if site == GITHUB else ""), re.ASCII)
    if not any(map(pattern.search, [issue.body, *(each.body for each in issue.reporter_comments)])):
        return
    # As they are assembled, since a link in a template's instructions or in a quotation is someone else's.
    for comment, blocks in assemble(issue).posts:
        comment_id = comment.id if comment else None
        for found in (each for block in blocks if not block.attachment for each in pattern.finditer(block.text)):
            if found["run"]:
                name = f"job {found['job']}" if found["job"] else f"run {found['run']}"
                yield Link(found[0], name, "job", comment_id, *found.group("repo", "run", "attempt", "job"))
            elif not found["file"]:
                yield Link(found[0], "screenshot", "screenshot", comment_id)
            elif not found["file"].lower().endswith(_NOT_TEXT):
                yield Link(found[0], unquote(found["file"]), "file", comment_id)
