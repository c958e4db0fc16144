"""Reads the files, screenshots and job logs that a reporter links. Each is fetched once, and stored with its issue."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial

from rocm_triage.bot.github.attachments import jobs, screenshots
from rocm_triage.bot.github.attachments.download import Downloader, Unread
from rocm_triage.bot.github.attachments.links import Link, links_in
from rocm_triage.bot.github.attachments.unpacking import texts_in
from rocm_triage.bot.github.client import GitHub
from rocm_triage.classifiers.text.logs import excerpt
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Attachment, Issue

MOST_LINKS = 8
SECONDS = 60  # for all of one issue's links, in one pass
WHOLE_CHARACTERS = 48_000  # a longer file is cut to this
LINK_CHARACTERS = 96_000  # for all the files of one archive, or all the jobs of one run
RETRY_AFTER = (timedelta(minutes=10), timedelta(hours=1))


def with_attachments(github: GitHub, issue: Issue, known: Sequence[Attachment] = ()) -> Issue:
    """`known` is what an earlier pass read. A link that cannot be read gives an attachment that says why."""
    downloader = Downloader(github.settings, time.monotonic() + SECONDS)
    check_repository = cache(partial(jobs.check_repository, github, in_repo=issue.repo or ""))
    found: list[Attachment] = []
    for link in links_in(issue, downloader.site)[:MOST_LINKS]:
        earlier = [replace(each, comment_id=link.comment_id) for each in known if each.url == link.url]
        if earlier and not (earlier[0].retry_at and earlier[0].retry_at <= now()):
            found += _still_allowed(link, earlier, check_repository)
        elif link.kind != "screenshot" or screenshots.can_read():
            try:
                found += _read(link, github, downloader, check_repository)
            except Unread as unread:
                found.append(_unread(link, unread, tries=earlier[0].tries + 1 if earlier else 1))
    return replace(issue, attachments=tuple(found))


def _read(
    link: Link, github: GitHub, downloader: Downloader, check_repository: Callable[[str], None]
) -> list[Attachment]:
    kind = link.kind
    if kind == "job":
        check_repository(link.repo)
        texts = jobs.failing_steps(github, downloader, link)
    elif screenshots.is_picture(data := downloader.get(link.url)):
        kind, texts = "screenshot", [(link.name, screenshots.read_picture(data, downloader.seconds_left()))]
    else:
        kind, texts = "file", texts_in(link.name, data, downloader.seconds_left)
    return [
        Attachment(link.url, name, kind, text, link.comment_id, is_whole=is_whole and kind == "file")
        for name, text, is_whole in _within_limits(texts)
    ]


def _within_limits(texts: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str, bool]]:
    """The short ones stay whole, and the long ones share the rest."""
    room = LINK_CHARACTERS
    for done, (name, text) in enumerate(sorted(texts, key=lambda each: len(each[1]))):
        share = min(WHOLE_CHARACTERS, room // (len(texts) - done))
        kept = text if len(text) <= share else excerpt(text, share)
        room -= len(kept)
        yield name, kept, kept == text


def _still_allowed(link: Link, earlier: list[Attachment], check_repository: Callable[[str], None]) -> list[Attachment]:
    """The repository of a job may have become private since its log was read."""
    if link.kind == "job" and not earlier[0].problem:
        try:
            check_repository(link.repo)
        except Unread as unread:
            if not unread.may_pass:
                return [_unread(link, unread, tries=1)]
    return earlier


def _unread(link: Link, unread: Unread, tries: int) -> Attachment:
    retry_at = now() + RETRY_AFTER[tries - 1] if unread.may_pass and tries <= len(RETRY_AFTER) else None
    return Attachment(link.url, link.name, link.kind, "", link.comment_id, False, str(unread), tries, retry_at)
