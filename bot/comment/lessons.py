"""The words of a taught failure, and what the bot tells the triager who teaches it."""

from collections.abc import Sequence
from datetime import date

from rocm_triage.bot.comment.answers import render_quotation
from rocm_triage.bot.markdown import code, issue_link, plain
from rocm_triage.data.store.lessons import Lesson
from rocm_triage.data.tables.catalogue import Case, KnownFailure
from rocm_triage.data.types.answers import Resolution

MOST_LINKS = 5
_CHOOSING = "To choose the comment that is quoted, put its link after `/triage remember`."


def word_failure(case: Case, cure: Resolution, today: date) -> KnownFailure:
    who, quotation = render_quotation(cure)
    return KnownFailure(
        title="a problem that a maintainer has answered before",
        explanation=f"A triager taught the bot this error from {issue_link(cure.ref)}.",
        remedy=f"{who}:",
        quotation=quotation,
        when=(case,),
        basis="user-confirmed" if cure.confirmed else "staff-stated",
        checked=today,
    )


def conditions_in_words(case: Case) -> str:
    """As plain text."""
    parts = [
        f"with {' or '.join(case.framework)}" if case.framework else "with no framework",
        f"on {' or '.join(case.gfx)}" if case.gfx else "on any GPU",
        f"under {' or '.join(case.os)}" if case.os else "not under WSL or Windows",
        f"with ROCm {' or '.join(case.rocm).removeprefix('==')}" if case.rocm else "",
        f"not with ROCm {' or '.join(case.unless.rocm)}" if case.unless.rocm else "",
    ]
    return ", ".join(filter(None, parts))


def draft_notice(draft: Lesson, matches: Sequence[str], *, has_changed: bool) -> str:
    failure = draft.failure
    [case], more = failure.when, len(matches) - MOST_LINKS
    links = ", ".join(map(issue_link, matches[:MOST_LINKS])) + (f" and {more} more" if more > 0 else "")
    opening = "The draft has changed, so it was not switched on." if has_changed else "This draft is not switched on."
    paragraphs = [
        f"**A known failure from this thread.** {opening}",
        f"It fires on {code(case.match[0], 400)}, {plain(conditions_in_words(case))}.",
        f"Of the stored issues, it would match {links}." if matches else "It matches no other stored issue.",
        f"{failure.remedy}\n\n{failure.quotation}",
        f"To switch it on, comment `/triage remember {draft.code}`. {_CHOOSING}",
    ]
    return "\n\n".join(paragraphs)


def state_notice(lesson: Lesson | None) -> str:
    if lesson and lesson.state == "on":
        return f"This thread is remembered as the known failure {code(lesson.id)}. `/triage forget` switches that off."
    return "No known failure from this thread is switched on."


def refusal_notice(reason: str) -> str:
    return f"This issue cannot be remembered: {reason}. {_CHOOSING}"
