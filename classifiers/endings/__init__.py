"""How a closed issue ended, read from its thread, its labels and its state reason."""

import re
from dataclasses import dataclass
from typing import Literal

from sqlite_utils import Database

from rocm_triage.classifiers.endings.claims import sure_claims
from rocm_triage.classifiers.endings.cues import remarks
from rocm_triage.classifiers.endings.model import EndingModel, bundled_model
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.types.endings import ENDINGS, RESOLVED
from rocm_triage.data.types.issues import Issue, make_ref

_REFERENCE = re.compile(
    r"github\.com/([\w-]{1,100}/[\w.-]{1,100})/issues/([0-9]{1,10})|(?<![\w&/])([\w-]{1,100}/[\w.-]{1,100})?#([0-9]{1,10})\b"
)
_DUPLICATE_OF = re.compile(r"(?:duplicate|dup|dupe) of|in favou?r of|same (?:\w+ ){0,2}as", re.IGNORECASE)
_MARKED_DUPLICATE = re.compile(r"duplicate of \S*[#/][0-9]", re.IGNORECASE)  # GitHub's own convention
_LABELS = {
    "duplicate": "duplicate",
    "wontfix": "declined",
    "won't fix": "declined",
    "stale": "silent",
    "fixed": "fixed",
}
VERIFIED = "verified-fixed"
Standing = Literal["fixed", "resolved", "closed", "unsure", "unread"]


@dataclass(frozen=True, slots=True)
class Ending:
    """Everything but `likely` is sure enough to be stated."""

    label: str  # one of ENDINGS, or VERIFIED; "unknown" also where the model is not sure which
    resolved: bool | None  # None when unsure
    confirmed: bool = False  # by the reporter
    parent: str | None = None  # of a duplicate, where the thread names it
    likely: str | None = None  # the model's best guess, only where it is not sure of the label
    source: Literal["thread", "maintainer", "run", "no-thread"] = "thread"
    release: str | None = None  # on which a run saw the fix

    @property
    def standing(self) -> Standing:
        """Each ending has exactly one, so "resolved" here is resolved, but not known to be by a fix."""
        if self.resolved is None:
            return "unread" if self.source == "no-thread" else "unsure"
        if self.label in {"fixed", VERIFIED}:
            return "fixed"
        return "resolved" if self.resolved else "closed"


def read_ending(issue: Issue, model: EndingModel | None = None) -> Ending:
    """GitHub's "completed" is its default, and says nothing. With no word in the thread, the ending is unknown."""
    names = [name.lower().removeprefix("status: ") for name in issue.labels]
    marked = next((_LABELS[name] for name in names if name in _LABELS), None)
    last_words = (each.body for each in issue.comments[-2:] if each.author.is_staff or each in issue.reporter_comments)
    repeats = any(_MARKED_DUPLICATE.match(body) and "?" not in body for body in last_words)
    if issue.state_reason == "duplicate" or marked == "duplicate" or repeats:
        return Ending("duplicate", False, parent=_parent(issue))
    if issue.state_reason == "not_planned" and marked != "silent":
        marked = "declined"
    if not (thread := remarks(issue)):
        if not marked and "fix submitted" in names:  # which is not yet merged, let alone released
            return Ending("unknown", None, likely="fixed")
        return Ending(marked or "unknown", marked in RESOLVED)
    model = model or bundled_model()
    odds = model.odds(issue.title, thread)
    sure, leans_resolved = sure_claims(odds, model.thresholds), odds["resolved"] > 0.5
    if marked and (marked in RESOLVED) != leans_resolved and "confirmed" not in sure:
        sure = set()  # the maintainers' mark and the thread disagree
    elif marked and (marked in RESOLVED) == leans_resolved:
        sure |= {"resolved" if leans_resolved else "unresolved"}
    likely = max((label for label in ENDINGS if (label in RESOLVED) == leans_resolved), key=odds.__getitem__)
    resolved = leans_resolved if sure else None
    if likely in sure or (sure and likely == marked):
        return Ending(likely, resolved, "confirmed" in sure, _parent(issue) if likely == "duplicate" else None)
    return Ending("unknown", resolved, "confirmed" in sure, likely=likely)


def stated_ending(db: Database, issue: Issue) -> str:
    """How a closed issue may be said to have ended today: as a maintainer corrected it, else as its thread shows."""
    reopenings = [event.at for event in issue.events if event.kind == "reopened"]
    for correction in load_corrections(db, "outcome", issue.ref):
        if all(at <= correction.at for at in reopenings):
            return (correction.right or "unknown").partition(" ")[0]
    return read_ending(issue).label


def _parent(issue: Issue) -> str | None:
    """The issue named after "duplicate of"; else the only one that the last comments name."""
    bodies = [comment.body for comment in reversed(issue.comments) if not comment.is_automated]
    for body in bodies:
        if (phrase := _DUPLICATE_OF.search(body)) and (named := _references(body[phrase.end() :][:200], issue)):
            return named[0]
    named = next(filter(None, (_references(body, issue) for body in bodies[:3])), [])
    return named[0] if len(named) == 1 else None


def _references(text: str, issue: Issue) -> list[str]:
    refs = (
        make_ref(repo, int(found[2] or found[4]))
        for found in _REFERENCE.finditer(text)
        if (repo := found[1] or found[3] or issue.repo)
    )
    return [ref for ref in dict.fromkeys(refs) if ref != issue.ref]
