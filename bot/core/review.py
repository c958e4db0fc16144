"""What a person does with a draft. Each only stores a fact, which the core takes in on its next pass.

`code` is that of the draft which they read. Each gives a sentence for them, and the caller has checked their role.
"""

from dataclasses import dataclass, replace

from sqlite_utils import Database

from rocm_triage.bot.comment.kinds import KINDS
from rocm_triage.bot.comment.rewriting import rewritten
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.handling import hand_over, handled_issue
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import drafts, transaction
from rocm_triage.data.store.deeds import Deed, save_deed
from rocm_triage.data.store.drafts import StoredDraft, Trust
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.times import now


class Overtaken(InputError):
    """Someone else was first, or the draft is no longer the one that they read."""


@dataclass(frozen=True)
class Record:
    """What people made of the drafts that held one kind."""

    kind: str
    title: str
    unchanged: int
    edited: int
    rejected: int
    trust: Trust | None
    may_trust: bool

    @property
    def total(self) -> int:
        return self.unchanged + self.edited + self.rejected

    @property
    def words(self) -> str:
        return f"{self.unchanged} of {self.total} approved unchanged" if self.total else "none reviewed yet"


def approve(db: Database, config: Config, ref: str, code: str, who: str, text: str | None = None) -> str:
    """With `text`, that is kept first as an edit, even if the approval is then overtaken."""
    with transaction(db):
        draft = _unsettled(db, config, ref)
        is_current = draft.code == code
        if text is not None:
            draft = _keep_edit(db, draft, code, text, who)
        if is_current:
            verdict: drafts.Verdict = "edited" if draft.edited else "unchanged"
            draft = replace(draft, state="approved", verdict=verdict, who=who, at=now(), note=None)
            drafts.save_draft(db, replace(draft, is_practice=not config.writes))
            hand_over(db, draft.ref, who, "approved the draft")
    if not is_current:
        raise Overtaken(_has_changed(draft, who))
    if not config.writes:
        return "Approved, but nothing will be posted: the bot is in draft mode."
    return "Approved. The bot posts it on its next pass, unless the issue has moved on."


def edit(db: Database, config: Config, ref: str, code: str, who: str, text: str) -> str:
    """The draft stays in the queue. Giving the bot's own text takes an edit back."""
    with transaction(db):
        _keep_edit(db, _unsettled(db, config, ref), code, text, who)
    return "Your text is kept, and waits for approval."


def reject(db: Database, config: Config, ref: str, code: str, who: str) -> str:
    with transaction(db):
        draft = _unsettled(db, config, ref)
        if draft.code != code:
            raise Overtaken(_has_changed(draft, who))
        drafts.save_draft(db, replace(draft, state="rejected", verdict="rejected", who=who, at=now(), note=None))
        hand_over(db, draft.ref, who, "rejected the draft")
    return "Rejected. The bot comes back only with something new to say."


def reopen(db: Database, config: Config, ref: str, who: str) -> str:
    """Takes back a rejection, or an approval that the bot has not begun to post."""
    with transaction(db):
        issue, draft = handled_issue(db, config, ref), drafts.load_draft(db, ref)
        if not draft:
            raise InputError(f"{issue.ref} has no draft")
        if not draft.may_take_back:
            too_late = {"posted": "the bot has posted it", "approved": "the bot is posting it"}
            why = too_late.get(draft.state, "it is neither approved nor rejected")
            raise Overtaken(f"the draft of {issue.ref} cannot be taken back: {why}")
        drafts.save_draft(db, draft.returned(None))
        verdict = "rejection" if draft.state == "rejected" else "approval"
        hand_over(db, draft.ref, who, f"took back the {verdict} of the draft")
    return "The draft waits for approval again."


def trust(db: Database, kind: str, who: str, *, on: bool = True) -> str:
    """It holds for every repository, and for the drafts that wait now."""
    if kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of comment; use one of: {', '.join(KINDS)}")
    title = KINDS[kind].title
    if KINDS[kind].always_waits:
        raise InputError(f"{title} always wait for a person, and cannot be trusted")
    with transaction(db):
        save_deed(db, Deed(now(), who, f"{'trusted' if on else 'stopped trusting'} {title}"))
        if not on:
            drafts.forget_trust(db, kind)
            return f"Waits for approval in review mode: {title}."
        drafts.save_trust(db, Trust(kind, who, now()))
        for draft in drafts.list_drafts(db):
            if kind in draft.kinds:
                enqueue(db, draft.ref, "its kind of comment is now trusted")
    return f"Goes out without approval in review mode: {title}."


def records(db: Database) -> list[Record]:
    counts, trusts = drafts.count_verdicts(db), drafts.load_trusts(db)
    return [
        Record(
            name,
            kind.title,
            counts[name, "unchanged"],
            counts[name, "edited"],
            counts[name, "rejected"],
            trusts.get(name),
            not kind.always_waits,
        )
        for name, kind in KINDS.items()
    ]


def _unsettled(db: Database, config: Config, ref: str) -> StoredDraft:
    issue = handled_issue(db, config, ref)
    if not (draft := drafts.load_draft(db, ref)):
        raise InputError(f"{issue.ref} has no draft")
    if draft.may_act:
        return draft
    if draft.state == "dropped":
        raise Overtaken(f"the draft of {issue.ref} is no longer needed: {draft.note}")
    if not draft.who:
        raise Overtaken(f"the draft of {issue.ref} needed no approval, and the bot has sent it")
    did = "rejected" if draft.state == "rejected" else "approved"
    raise Overtaken(f"nothing was done: {draft.who} already {did} the draft of {issue.ref}, {draft.at:%m-%d %H:%M} UTC")


def _keep_edit(db: Database, draft: StoredDraft, code: str, text: str, who: str) -> StoredDraft:
    """A change of the bot's does not cost someone their words, but another person's words are not overwritten."""
    if draft.code != code and draft.edited and draft.edited_by != who:
        raise Overtaken(_has_changed(draft, who))
    text = text.replace("\r\n", "\n").strip()
    if text == draft.text:
        return draft
    edited = None
    if not text or text != draft.bot_text:
        edited = rewritten(draft.edited or draft.body, text, draft.body, has_read=draft.code == code)
    hand_over(db, draft.ref, who, "edited the draft")
    return drafts.save_draft(db, replace(draft, state="waiting", edited=edited, edited_by=edited and who))


def _has_changed(draft: StoredDraft, who: str) -> str:
    if draft.edited and draft.edited_by != who:
        return f"{draft.edited_by} has edited this draft since you read it; read it again"
    kept = "your text is kept, but " if draft.edited else ""
    return f"{kept}the draft or its issue has changed since you read it; read it again"
