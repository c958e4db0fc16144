"""The bot's manners, as one pure function: from what is on an issue to the writes that make it what it should be."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Literal

from rocm_triage.bot.comment.answers import read_shown
from rocm_triage.bot.comment.edits import around_edits, without_fallen_answer
from rocm_triage.bot.comment.known import told_lead, without_fallen_line
from rocm_triage.bot.comment.markers import is_as_stamped, read_boxes, read_stamp, stamp_of, stamped
from rocm_triage.bot.comment.render import Draft, Extras, render_comment
from rocm_triage.bot.comment.subjects import without_lessons
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.chosen_labels import chosen_changes
from rocm_triage.bot.core.label_policy import LabelChanges, LabelHistory, label_changes
from rocm_triage.bot.core.labels import Vocabulary, earned_labels
from rocm_triage.bot.core.orders import Orders
from rocm_triage.bot.core.preview import why_not_ours
from rocm_triage.data.store.desk_orders import LabelChoice
from rocm_triage.data.store.standing import Click
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.answers import Answer
from rocm_triage.data.types.incidents import KnownProblem
from rocm_triage.data.types.issues import Comment, Issue
from rocm_triage.data.types.triage import Triage

WriteKind = Literal["add-labels", "remove-label", "create-comment", "edit-comment", "delete-comment", "start-run"]


@dataclass(frozen=True)
class Write:
    kind: WriteKind
    detail: str  # label names, one a line; the comment; or the run's key
    reason: str
    comment_id: int | None = None


@dataclass(frozen=True)
class OwnComment:
    comment: Comment
    edited: bool = False  # a person changed its text
    pasted: bool = False  # under a person's name and with no stamp, so it may be a draft among their own words
    written: str | None = None  # the hash of what this store last wrote, unless that write's fate is unknown


@dataclass(frozen=True)
class Situation:
    """All that `decide` needs beyond the issue and its triage."""

    now: datetime
    judged_at: datetime  # the moment at which the issue's age counts
    labels: LabelHistory
    vocabulary: Vocabulary
    orders: Orders = field(default_factory=Orders)
    operator_asked: bool = False  # like `/triage`, except that it brings back no deleted comment
    extras: Extras = field(default_factory=Extras)
    own: OwnComment | None = None
    ticks: Sequence[Click] = ()  # whose runs are under way
    titles: Mapping[str, str | None] = field(default_factory=dict)  # of other issues; None if one may not be named
    sources: Mapping[str, bool | None] = field(default_factory=dict)  # whether each quoted comment still stands
    unanswered: bool = False  # GitHub failed to give one of those titles
    lapsed: frozenset[str] = frozenset()  # the ids of lessons whose source may no longer be quoted
    parted: frozenset[str] = frozenset()  # the leads that the comment names, and that have left its incident
    deleted_at: datetime | None = None  # when the bot's comment was deleted
    comments_today: int = 0
    choices: Sequence[LabelChoice] = ()  # the labels that people corrected at the desk


@dataclass(frozen=True)
class Decision:
    writes: Sequence[Write] = ()
    silence: str | None = None  # why no comment is written
    retry_at: datetime | None = None
    draft: Draft | None = field(default=None, compare=False)  # all that the bot would say


def decide(issue: Issue, triage: Triage, situation: Situation, config: Config) -> Decision:
    """As if no words had to wait for approval. `gate.py` holds back those that do."""
    chosen = _as_writes(chosen_changes(situation.choices, situation.labels, situation.vocabulary))
    if situation.orders.muted:
        return Decision([*chosen, *([] if issue.locked else _taking_back(situation))], "the bot is muted here")
    if issue.locked:
        return Decision(chosen, "the issue is locked")
    existing = situation.own.comment if situation.own else None
    is_asked = situation.orders.asked_at or (situation.operator_asked and not situation.deleted_at)
    unwelcome = None if is_asked else reason_to_stay_out(issue, triage, config, situation.judged_at)
    labels = chosen + ([] if unwelcome else _label_writes(triage, situation, config.repro.label))
    extras = replace(situation.extras, may_ask=issue.state == "open" and not _staff_have_asked(issue, existing))
    extras = replace(extras, is_asked=bool(is_asked))
    titled = ((each, situation.titles.get(each.ref)) for each in triage.related)
    related = tuple(replace(each, title=title) for each, title in titled if title is not None)
    if triage.prose and any(situation.titles.get(ref, "") is None for ref in triage.prose.refs):
        triage = triage.without_prose()
    checked = replace(triage, related=related, answers=_checked(triage, situation), known=_known(triage, situation))
    draft = render_comment(issue, checked, extras)
    body = stamped(draft.body, stamp_of(draft.body, draft.section), situation.ticks)
    if own := situation.own:
        extra = withdrawals(issue.comments, own.comment, situation.labels.bot_login)
        return Decision([*labels, *_edit(own, draft, body, situation), *extra], draft=draft)
    if silence := unwelcome or _reason_not_to_post(draft, situation):
        return Decision(labels, silence, draft=draft)
    post = Write("create-comment", body, "there is something specific to say")
    return within_cap(Decision([*labels, post], draft=draft), situation, config)


def within_cap(decision: Decision, situation: Situation, config: Config) -> Decision:
    others = [each for each in decision.writes if each.kind != "create-comment"]
    if situation.comments_today < config.manners.daily_comments or len(others) == len(decision.writes):
        return decision
    return Decision(others, "the daily cap on comments is reached", situation.now + timedelta(hours=1))


def _checked(triage: Triage, situation: Situation) -> tuple[Answer, ...]:
    """The shown answer, if its source was just seen to stand. Where GitHub fails to say, the comment stays as it is."""
    if not (answer := triage.answer):
        return ()
    shown = read_shown(situation.own.comment.body) if situation.own else None
    stands = situation.sources.get(answer.resolution.fingerprint)
    if not (stands or (stands is None and shown and shown.fingerprint == answer.resolution.fingerprint)):
        return ()
    titles = {**dict.fromkeys(shown.refs if shown else (), ""), **situation.titles}
    return (replace(answer, agreeing=tuple(ref for ref in answer.agreeing if titles.get(ref) is not None)),)


def _known(triage: Triage, situation: Situation) -> KnownProblem | None:
    """A line that was written stays on weaker evidence than it took, and where GitHub fails to give the lead."""
    if not (known := triage.known):
        return None
    is_told = told_lead(situation.own.comment.body if situation.own else "") == known.lead
    title = situation.titles.get(known.lead, known.title if is_told else None)
    return None if title is None else replace(known, title=title, shown=known.shown or is_told)


def without_fallen_quotations(body: str, situation: Situation) -> str:
    body = without_fallen_line(body, situation.titles, situation.parted)
    return without_lessons(without_fallen_answer(body, situation.titles, situation.sources), situation.lapsed)


def _taking_back(situation: Situation) -> list[Write]:
    """The one write of a muted bot."""
    comment = situation.own.comment if situation.own else None
    if not comment or (body := without_fallen_quotations(comment.body, situation)) == comment.body:
        return []
    return [Write("edit-comment", body, "what it quotes has changed or is gone", comment.id)]


def withdrawals(comments: Sequence[Comment], first: Comment, bot_login: str) -> list[Write]:
    """Two instances can post in the same moment, and GitHub has no lock. The later one takes its comment back."""
    later = [each for each in comments if (each.id or 0) > (first.id or 0)] if is_as_stamped(first.body) else ()
    return [
        Write("delete-comment", each.body, "another instance of the bot posted first", each.id)
        for each in later
        if each.author.login == bot_login and is_as_stamped(each.body)
    ]


def body_hash(body: str) -> str:
    """Of the text as it would be read back."""
    return hashlib.sha256(clean_text(body).strip().encode()).hexdigest()


def reason_to_stay_out(issue: Issue, triage: Triage, config: Config, now: datetime) -> str | None:
    """Why the bot should not start on an issue unless it is asked."""
    if reason := why_not_ours(triage):
        return reason
    if issue.state != "open":
        return "the issue is closed"
    if issue.created_at and now - issue.created_at > timedelta(hours=config.manners.max_age_hours):
        return f"the issue is more than {config.manners.max_age_hours:g} hours old"
    return None


def _edit(own: OwnComment, draft: Draft, body: str, situation: Situation) -> list[Write]:
    comment, triage_at = own.comment, situation.orders.triage_at
    handed_back = triage_at and comment.updated_at and triage_at > comment.updated_at and not own.pasted
    if own.edited and not handed_back:
        body = without_fallen_quotations(comment.body, situation)
        body = around_edits(body, draft, situation.extras.round, situation.ticks, situation.titles)
    # Only a change of our own mind is written, so two instances that disagree do not take turns for ever.
    elif body_hash(body) == own.written and not own.edited and not any(box.ticked for box in read_boxes(comment.body)):
        return []
    # A comment from before there were stamps gets one with its next change.
    if body_hash(comment.body) in {body_hash(body), None if read_stamp(comment.body) else body_hash(draft.body)}:
        return []
    return [Write("edit-comment", body, "what it says has changed", comment.id)]


def was_deleted(situation: Situation) -> bool:
    """The bot's comment, and nobody has called it since."""
    asked_at = situation.orders.asked_at
    return bool(situation.deleted_at and not (asked_at and asked_at > situation.deleted_at))


def _reason_not_to_post(draft: Draft, situation: Situation) -> str | None:
    if was_deleted(situation):
        return "the bot's comment was deleted"
    return None if draft.specific else "nothing specific to say"


def _label_writes(triage: Triage, situation: Situation, trigger: str) -> list[Write]:
    # A repository's own model may have learned the label that starts a run.
    earned = [
        each for each in earned_labels(triage) if (situation.vocabulary.name_of(each) or "").lower() != trigger.lower()
    ]
    corrected = {each.family for each in situation.choices}
    return _as_writes(label_changes(earned, situation.labels, situation.vocabulary, corrected))


def _as_writes(changes: LabelChanges) -> list[Write]:
    writes = [Write("remove-label", name, reason) for name, reason in changes.remove.items()]
    if changes.add:
        reasons = "\n".join(f"{name}: {reason}" for name, reason in changes.add.items())
        writes.append(Write("add-labels", "\n".join(changes.add), reasons))
    return writes


def _staff_have_asked(issue: Issue, existing: Comment | None) -> bool:
    """A person who questioned the reporter before the bot did is handling it."""
    before = takewhile(lambda each: not existing or each.id != existing.id, issue.comments)
    return any(
        each.author.is_staff and each.author.login != issue.author.login and not each.is_automated and "?" in each.body
        for each in before
    )
