"""The last look at an answer's source, so that a quotation follows its edits and its deletion."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from rocm_triage.bot.comment.answers import read_shown
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.thread import Thread
from rocm_triage.bot.github.errors import Deleted, Refused, Unavailable, Unsettled
from rocm_triage.data.store.answers import forget_quotation, save_quotation
from rocm_triage.data.store.issues import is_stored, save_issue
from rocm_triage.data.types.answers import fingerprints
from rocm_triage.data.types.triage import Triage


def quoted_issues(thread: Thread, triage: Triage) -> set[str]:
    """Those that the new answer names, and the one in the present comment."""
    answer, shown = triage.answer, [ref for each in filter(None, map(read_shown, thread.bodies)) for ref in each.refs]
    return {*([answer.resolution.ref, *answer.agreeing] if answer else ()), *shown}


def check_sources(bot: Bot, thread: Thread, triage: Triage, titles: Mapping[str, str | None]) -> dict[str, bool | None]:
    """Whether the source with each fingerprint still stands. None if GitHub fails to say.

    `titles` has None for an issue that may not be named, and nothing for one that was not looked at.
    """
    own, answer = thread.own, triage.answer
    present = [(shown.refs[0], shown.fingerprint) for shown in filter(None, map(read_shown, thread.bodies))]
    new = [(answer.resolution.ref, answer.resolution.fingerprint)] if answer and not (own and own.edited) else []
    stands: dict[str, bool | None] = {}
    for ref, quoted in dict.fromkeys(present + new):
        if ref in titles:
            stands[quoted] = None
            with suppress(Unavailable):
                stands[quoted] = titles[ref] is not None and quoted in _fresh_fingerprints(bot, ref)
    if answer and new and titles.get(new[0][0]) is not None and stands.get(new[0][1]) is False:
        raise Unsettled("the answer that it would quote has just changed")  # the next trip reads the new text
    if kept := [(ref, quoted) for ref, quoted in new + present if stands.get(quoted, False) is not False]:
        save_quotation(bot.db, thread.issue.ref, *kept[0])
    else:
        forget_quotation(bot.db, thread.issue.ref)
    return stands


def _fresh_fingerprints(bot: Bot, ref: str) -> set[str]:
    try:
        fresh = bot.github.fetch_thread(ref)
    except (Deleted, Refused):
        return set()
    if is_stored(bot.db, ref):
        save_issue(bot.db, replace(fresh, ref=ref), whole_thread=True)
    return fingerprints(fresh)
