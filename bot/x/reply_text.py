"""What there is to say to a thread. Every reply is fixed wording around checked facts; no model writes any."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.bot.classify.incident_posts import shows_error_of
from rocm_triage.bot.config import Config
from rocm_triage.bot.markdown import issue_url
from rocm_triage.bot.x.issue_text import new_issue_url
from rocm_triage.bot.x.support_reply import support_text
from rocm_triage.data.store.incidents import incident_of
from rocm_triage.data.store.issues import is_stored
from rocm_triage.data.store.post_handling import Promotion
from rocm_triage.data.store.post_links import linked_issues, named_issues
from rocm_triage.data.store.posts import PostFacts, StoredPost
from rocm_triage.data.store.repositories import load_trackers, may_show
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.types.incidents import Incident

OPT_OUT_NOTE = " Reply STOP to opt out."
DEFAULT_REPOSITORY = "ROCm/TheRock"

_MARKDOWN_LINK = re.compile(r"\[([^\[\]]{1,200})\]\((https://[^\s()]{1,500})\)")
_INVITATIONS = {
    "problem": "Sorry about that. Could you file it, so that it can be reproduced? We started the report for you:",
    "request": "Thanks. Requests are weighed on GitHub; we started one for you:",
    "question": "The maintainers answer questions on GitHub:",
    "complaint": "Sorry that it has been rough. If something specific fails, tell us the GPU, release and error:",
}

LIMIT = 280
LINK_LENGTH = 23

_LINK = re.compile(r"https?://\S+")
# X also links `setup.py` and `libamdhip64.so`. Which endings are domains changes, so any may be.
_BARE_DOMAIN = re.compile(r"(?<![a-z0-9-])[a-z0-9-]++\.[a-z]{2}", re.IGNORECASE)
_NARROW = ((0, 0x10FF), (0x2000, 0x200D), (0x2010, 0x201F), (0x2032, 0x2037))


@dataclass(frozen=True)
class ReplyText:
    kind: str  # result, tracked, linked, support, remedy, answer, incident, issue or link
    text: str  # the bot's own leaves room for OPT_OUT_NOTE
    reason: str
    issues: tuple[str, ...] = ()  # those that it links, which must be public when it is sent
    is_sure: bool = False  # its evidence is enough for the bot to send it by itself


def repository_for_posts(config: Config) -> str | None:
    return (config.x and config.x.repository) or next((each.name for each in config.handled), None)


def best_reply(
    config: Config,
    db: Database,
    facts: PostFacts,
    promotion: Promotion | None,
    posts: Sequence[StoredPost],
    at: datetime,
) -> ReplyText | None:
    if promotion and promotion.issue:
        return _news_of(db, promotion.issue) if _may_link(db, promotion.issue) else None
    if facts.intent not in _INVITATIONS:
        return None
    if posts and linked_issues(db, posts[0].thread):
        return _to_a_filer(facts)
    if (facts.intent == "question" or facts.asks_plainly) and (support := support_text(facts, at.date())):
        text, is_current = support
        return ReplyText("support", text, "a question about support", is_sure=facts.asks_plainly and is_current)
    if facts.intent == "problem" and (known := _remedy(facts) or _answer(db, facts) or _incident(db, facts, posts)):
        return known
    is_clear = facts.intent in {"problem", "request"} and facts.confident
    if (ref := facts.matching_issue) and _may_link(db, ref):
        text = f"This may be the same as an existing issue. If so, your details would help: {_url(ref)}"
        return ReplyText("issue", text, f"resembles {ref}", (ref,), is_clear)
    if "ignored" in facts.harms:
        text = "Sorry that you have had to wait. Could you send us the link to your issue, or your ticket's number?"
        return ReplyText("linked", text, "it says that an earlier report was ignored")
    url = new_issue_url(repository_for_posts(config) or DEFAULT_REPOSITORY, facts)
    if "production" in facts.harms and facts.intent == "problem":
        text = f"Sorry that this is hitting production. Is there an issue or a ticket? If not, we started one: {url}"
        return ReplyText("link", text, "a problem in production")
    text = f"{_INVITATIONS[facts.intent]} {url}"
    return ReplyText("link", text, f"a {facts.intent} with no known answer", is_sure=is_clear)


def incident_of_posts(db: Database, posts: Sequence[StoredPost]) -> Incident | None:
    return next(filter(None, (incident_of(db, post.ref) for post in posts)), None)


def our_issues_in(db: Database, text: str) -> tuple[str, ...]:
    """Those of the repositories that the bot knows, stored or not: one that was deleted no longer is."""
    if not (named := named_issues(text)):
        return ()
    trackers = load_trackers(db)
    return tuple(ref for ref in named if is_stored(db, ref) or trackers.holder(ref.partition("#")[0]))


def _may_link(db: Database, ref: str) -> bool:
    return is_stored(db, ref) and may_show(db, ref, None)


def _to_a_filer(facts: PostFacts) -> ReplyText:
    """Only a person can make this promise. It is the same for a private issue, a closed one and an unknown one."""
    opening = "Sorry that you have had to wait." if "ignored" in facts.harms else "Thanks for the link."
    return ReplyText("linked", f"{opening} We will look at the issue, and follow up there.", "it links an issue")


def _answer(db: Database, facts: PostFacts) -> ReplyText | None:
    if not (ref := facts.answer_issue) or not _may_link(db, ref):
        return None
    text = f"A maintainer answered what may be the same problem here: {_url(ref)}"
    return ReplyText("answer", text, f"{ref} has an answer", (ref,), facts.answer_is_sure and facts.confident)


def _incident(db: Database, facts: PostFacts, posts: Sequence[StoredPost]) -> ReplyText | None:
    """It never says "fixed": the post may be the first sign that the fault is back."""
    whole = incident_of_posts(db, posts)
    incident = whole and whole.only(lambda ref: _may_link(db, ref))
    if not incident or not (lead := next((each for each in incident.issues if each.ref == incident.lead), None)):
        return None
    if lead.is_open:
        text = f"This looks like a known problem. It is followed here, and your details would help: {_url(lead.ref)}"
    else:
        text = f"This looks like a problem that was reported before. That issue is closed: {_url(lead.ref)}"
    is_sure = lead.is_open and facts.confident and shows_error_of(db, lead.ref, facts)
    return ReplyText("incident", text, f"belongs to {incident.id}", (lead.ref,), is_sure)


def _news_of(db: Database, ref: str) -> ReplyText:
    from rocm_triage.repro.runs.words import explain

    telling = [run for run in load_runs(db, ref) if run.outcome not in {None, "no-hardware", "runner-error"}]
    if not telling:
        text = f"Thanks. This is now tracked here: {_url(ref)}"
        return ReplyText("tracked", text, f"promoted to {ref}", (ref,), is_sure=True)
    run = telling[-1]
    text = _first_that_fits(f"{explain(run)} Details: {_url(ref)}") or f"Our run has a result: {_url(ref)}"
    return ReplyText("result", text, f"a run for {ref} ended as {run.outcome}", (ref,), is_sure=True)


def _remedy(facts: PostFacts) -> ReplyText | None:
    """Whole or by a link: cutting a remedy short could drop its warning."""
    if not facts.remedy:
        return None
    opening, remedy = f"This looks like {_plain(facts.diagnosis or '')}.", _plain(facts.remedy)
    link = _url(facts.remedy_issue) if facts.remedy_issue else None
    choices = []
    # X would turn a file name into a link to a stranger's site, and an @ into a mention.
    if "\n" not in remedy and "@" not in remedy:
        choices += [f"{opening} {remedy} {link}"] if link else []
        choices += [f"{opening} {remedy}", f"A likely fix: {remedy}"]
    if link:
        choices += [f"{opening} This thread has the remedy: {link}"]
        choices += [f"This looks like a known failure. This thread has the remedy: {link}"]
    text = _first_that_fits(*(choice for choice in choices if not has_bare_domain(choice)))
    return ReplyText("remedy", text, f"matches {facts.known_failures[0]}", is_sure=True) if text else None


def _first_that_fits(*texts: str) -> str | None:
    return next((text for text in texts if weighted_length(text + OPT_OUT_NOTE) <= LIMIT), None)


def _plain(markdown: str) -> str:
    return _MARKDOWN_LINK.sub(r"\1 ( \2 )", markdown.strip()).replace("`", "").replace("**", "")


def _url(ref: str) -> str | None:
    return issue_url(ref, backlink=True)


def weighted_length(text: str) -> int:
    """A post's length: never less than X's count, and more only for joined emoji and for words that may be domains."""
    return sum(map(_word_length, re.split(r"(\s)", unicodedata.normalize("NFC", text))))


def has_bare_domain(text: str) -> bool:
    return bool(_BARE_DOMAIN.search(_LINK.sub("", text)))


def _word_length(word: str) -> int:
    if _LINK.fullmatch(word):
        return LINK_LENGTH + len(word) - len(word.rstrip(".,;:!?)'\""))
    width = sum(1 if any(low <= ord(char) <= high for low, high in _NARROW) else 2 for char in word)
    # The shortest domain has four characters.
    return width + len(_BARE_DOMAIN.findall(word)) * (LINK_LENGTH - 4)
