"""The bot's manners, as one pure function: from what is on an issue to the writes that make it what it should be."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

from rocm_triage.bot.comment.markers import own_comment
from rocm_triage.bot.comment.render import Draft, Extras, render_comment
from rocm_triage.bot.config import Config
from rocm_triage.bot.label_policy import LabelHistory, label_changes
from rocm_triage.bot.labels import Vocabulary, earned_labels
from rocm_triage.data.reports import Comment, Report
from rocm_triage.data.text import clean_text
from rocm_triage.data.verdict import Verdict

ActionKind = Literal["add-labels", "remove-label", "create-comment", "edit-comment", "start-run"]


@dataclass(frozen=True)
class Action:
    kind: ActionKind
    detail: str  # label names, one a line; the comment; or the run's key
    reason: str
    comment_id: int | None = None


@dataclass(frozen=True)
class Situation:
    """All that `decide` needs beyond the report and its verdict."""

    now: datetime
    judged_at: datetime  # the moment at which the age counts
    labels: LabelHistory
    vocabulary: Vocabulary
    extras: Extras = field(default_factory=Extras)
    muted: bool = False
    asked_at: datetime | None = None  # when someone with a role last called the bot here
    deleted_at: datetime | None = None  # when the bot's comment was deleted
    comments_today: int = 0


@dataclass(frozen=True)
class Decision:
    actions: Sequence[Action] = ()
    silence: str | None = None  # why no comment is written
    retry_at: datetime | None = None


def decide(report: Report, verdict: Verdict, situation: Situation, config: Config) -> Decision:
    if situation.muted:
        return Decision(silence="the bot is muted here")
    if report.locked:
        return Decision(silence="the issue is locked")
    existing = own_comment(report, situation.labels.bot_login)
    unwelcome = None if situation.asked_at else reason_to_stay_out(report, verdict, config, situation.judged_at)
    labels = [] if unwelcome else _label_actions(verdict, situation, config.repro.label)
    extras = replace(situation.extras, may_ask=report.state == "open" and not _staff_have_asked(report, existing))
    draft = render_comment(report, verdict, extras)
    if existing:
        changed = existing.body.strip() != clean_text(draft.body).strip()  # as it would be read back
        edit = Action("edit-comment", draft.body, "what it says has changed", existing.id)
        return Decision([*labels, edit] if changed else labels)
    if silence := unwelcome or _reason_not_to_post(draft, situation):
        return Decision(labels, silence)
    if situation.comments_today >= config.manners.daily_comments:
        return Decision(labels, "the daily cap on comments is reached", situation.now + timedelta(hours=1))
    return Decision([*labels, Action("create-comment", draft.body, "there is something specific to say")])


def reason_to_stay_out(report: Report, verdict: Verdict, config: Config, now: datetime) -> str | None:
    """Why the bot should not start on an issue unless it is asked."""
    if verdict.internal:
        return "a staff notice or a CI chore"
    if report.state != "open":
        return "the issue is closed"
    if report.created_at and now - report.created_at > timedelta(hours=config.manners.max_age_hours):
        return f"the issue is more than {config.manners.max_age_hours:g} hours old"
    return None


def _reason_not_to_post(draft: Draft, situation: Situation) -> str | None:
    if situation.deleted_at and not (situation.asked_at and situation.asked_at > situation.deleted_at):
        return "the bot's comment was deleted"
    return None if draft.specific else "nothing specific to say"


def _label_actions(verdict: Verdict, situation: Situation, trigger: str) -> list[Action]:
    # A repository's own model may have learned the label that starts a run.
    earned = [
        each for each in earned_labels(verdict) if (situation.vocabulary.name_of(each) or "").lower() != trigger.lower()
    ]
    changes = label_changes(earned, situation.labels, situation.vocabulary)
    actions = [Action("remove-label", name, reason) for name, reason in changes.remove.items()]
    if changes.add:
        reasons = "\n".join(f"{name}: {reason}" for name, reason in changes.add.items())
        actions.append(Action("add-labels", "\n".join(changes.add), reasons))
    return actions


def _staff_have_asked(report: Report, existing: Comment | None) -> bool:
    """A person who questioned the reporter before the bot did is handling it."""
    before = report.comments[: report.comments.index(existing)] if existing else report.comments
    return any(
        each.author.is_staff and each.author.login != report.author.login and not each.is_automated and "?" in each.body
        for each in before
    )
