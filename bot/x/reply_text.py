"""What there is to say to a thread. Every reply is fixed wording around checked facts; no model writes any."""

import re
import unicodedata
from dataclasses import dataclass

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.markdown import issue_url
from rocm_triage.bot.x.issue_text import new_issue_url
from rocm_triage.data.store.issues import is_stored
from rocm_triage.data.store.post_handling import Promotion
from rocm_triage.data.store.posts import PostFacts
from rocm_triage.data.store.repositories import may_show
from rocm_triage.data.store.runs import load_runs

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
    kind: str  # result, tracked, remedy, issue or link
    text: str  # leaves room for OPT_OUT_NOTE
    reason: str
    issue: str | None = None  # the stored issue that it links


def repository_for_posts(config: Config) -> str | None:
    return (config.x and config.x.repository) or next((each.name for each in config.handled), None)


def best_reply(config: Config, db: Database, facts: PostFacts, promotion: Promotion | None) -> ReplyText | None:
    if promotion and promotion.issue:
        return _news_of(db, promotion.issue) if _may_link(db, promotion.issue) else None
    if facts.intent not in _INVITATIONS:
        return None
    if facts.intent == "problem" and (remedy := _remedy(facts)):
        return remedy
    if (ref := facts.matching_issue) and _may_link(db, ref):
        text = f"This may be the same as an existing issue. If so, your details would help: {_url(ref)}"
        return ReplyText("issue", text, f"resembles {ref}", ref)
    url = new_issue_url(repository_for_posts(config) or DEFAULT_REPOSITORY, facts)
    return ReplyText("link", f"{_INVITATIONS[facts.intent]} {url}", f"a {facts.intent} with no known answer")


def _may_link(db: Database, ref: str) -> bool:
    return is_stored(db, ref) and may_show(db, ref, None)


def _news_of(db: Database, ref: str) -> ReplyText:
    from rocm_triage.repro.runs.words import explain

    telling = [run for run in load_runs(db, ref) if run.outcome not in {None, "no-hardware", "runner-error"}]
    if not telling:
        return ReplyText("tracked", f"Thanks. This is now tracked here: {_url(ref)}", f"promoted to {ref}", ref)
    run = telling[-1]
    text = _first_that_fits(f"{explain(run)} Details: {_url(ref)}") or f"Our run has a result: {_url(ref)}"
    return ReplyText("result", text, f"a run for {ref} ended as {run.outcome}", ref)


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
    return ReplyText("remedy", text, f"matches {facts.known_failures[0]}") if text else None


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
