"""The one core of the command line, the server and the Action: bring an issue to the state that it should have.

An event only says that an issue may have changed. Each pass reads GitHub and decides afresh, so a repeated, late or
lost event is harmless, and a retry respects what a person did meanwhile.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.chosen_labels import as_corrected
from rocm_triage.bot.core.consulting import consult_reader
from rocm_triage.bot.core.decide import Write
from rocm_triage.bot.core.delivery import deliver
from rocm_triage.bot.core.drafting import drop_if_unhandled, note_posted, store_draft
from rocm_triage.bot.core.gate import decide_with_review
from rocm_triage.bot.core.objections import hear, withdrawn_by, without
from rocm_triage.bot.core.preview import offer_for
from rocm_triage.bot.core.remembering import lapsed_lessons, obey_lesson_orders, only_teaching
from rocm_triage.bot.core.runs import drive_runs, stop_runs
from rocm_triage.bot.core.sameness import obey_sameness_orders
from rocm_triage.bot.core.situation import read_situation
from rocm_triage.bot.core.thread import read_thread, store_thread
from rocm_triage.bot.github.attachments import with_attachments
from rocm_triage.bot.github.errors import Deleted, Unsettled
from rocm_triage.bot.github.repositories import watched_repository
from rocm_triage.bot.github.staff import with_staff_marked
from rocm_triage.bot.github.transfers import follow_transfer
from rocm_triage.bot.scope import passes_filter
from rocm_triage.data import times
from rocm_triage.data.store.attachments import load_attachments
from rocm_triage.data.store.desk_orders import load_label_choices, note_applied
from rocm_triage.data.store.drafts import StoredDraft
from rocm_triage.data.store.issues import delete_issue, save_issue
from rocm_triage.data.store.standing import save_silence
from rocm_triage.data.types.runs import RunRequest

_SOON = timedelta(minutes=10)


@dataclass
class Reconciled:
    ref: str  # its present name, after any transfer or rename
    writes: list[Write] = field(default_factory=list)  # delivered, or in draft mode only logged
    silence: str | None = None  # why no comment was written
    retry_at: datetime | None = None  # for work that was put off
    waiting: StoredDraft | None = None  # for a person's approval


def reconcile(
    bot: Bot, ref: str, *, asked: bool = False, run: RunRequest | None = None, due_since: datetime | None = None
) -> Reconciled:
    """`asked` and `run` come from the operator's command line, which stands for a maintainer's command.

    Ages are judged at `due_since`, when this look became due, so that nothing grows too old while it waits.
    """
    result = Reconciled(ref)
    for _ in range(2):  # at once, since nothing comes back for an Action's job
        try:
            result.silence, result.retry_at = _trip(bot, result, asked, run, due_since)
            break
        except Unsettled as doubt:
            result.silence, result.retry_at = str(doubt), times.now() + _SOON
    save_silence(bot.db, result.ref, result.silence)
    return result


def _trip(
    bot: Bot, result: Reconciled, asked: bool, run: RunRequest | None, due_since: datetime | None
) -> tuple[str | None, datetime | None]:
    """Gives the reason for silence, and when to come back. The name and the writes go to `result` as they happen."""
    db, github, now = bot.db, bot.github, times.now()

    # Fetch the issue under its present name, with the bot's comment and what people with a role have asked.
    try:
        issue = github.fetch_thread(result.ref)
    except Deleted:
        stop_runs(bot, result.ref, now)
        delete_issue(db, result.ref)
        return "the issue was deleted", None
    repository = watched_repository(db, github, bot.config, issue.repo or "")
    follow_transfer(db, github, result.ref, issue)
    result.ref = issue.ref
    if not repository or repository.read_only:
        drop_if_unhandled(db, bot.config, issue.ref)
    if not repository:
        return f"{issue.repo} is not one of the configured repositories", None
    if repository.read_only:
        save_issue(db, issue, whole_thread=True)
        return f"{issue.repo} is only read", None
    thread = read_thread(bot, issue, judged_at=min(due_since or now, now))
    is_drafted = thread.reviews.draft and thread.reviews.draft.is_open
    if not (asked or thread.own or thread.orders.asked_at or is_drafted or passes_filter(repository, issue)):
        return "it does not pass the repository's filter", None

    # Store it, and then what it links.
    store_thread(bot, thread)
    issue = with_attachments(github, issue, load_attachments(db, issue.ref))
    if issue.attachments:
        save_issue(db, issue)
    thread = replace(thread, issue=issue)
    unfollowed = obey_sameness_orders(bot, thread)

    # Read and judge it.
    issue = with_staff_marked(db, github, issue)
    [triage] = bot.classifier.triage([issue], own_model=repository.model)
    by_rules, read_again_at = triage, None
    if bot.reader:
        consulted = consult_reader(bot.reader, bot.config, thread, issue, triage, asked=asked)
        if consulted.is_waiting:
            return "the language model is reading it", consulted.retry_at
        triage, read_again_at = consulted.triage, consulted.retry_at
    triage = as_corrected(triage, choices := load_label_choices(db, issue.ref))
    offer = offer_for(issue, triage, bot.config, bot.fleet)

    # Start and advance its runs, whose news the comment gives.
    result.writes += drive_runs(bot, thread, triage, as_corrected(by_rules, choices), offer, run, now)

    # Hear what people have objected to, or want taught.
    objections = hear(db, github, issue, thread.own.comment, thread.role_of) if thread.own else []
    withdrawn, taught = withdrawn_by(objections), obey_lesson_orders(bot, issue, thread.orders.lessons, triage)
    lapsed = lapsed_lessons(bot, thread, triage)
    triage = without(triage, withdrawn, lapsed)
    if only_teaching(thread):
        triage, offer = replace(triage.without_guesses().without_prose(), findings=(), missing=()), None

    # Decide.
    situation = read_situation(bot, repository, thread, triage, offer, choices, asked=asked, now=now)
    extras = replace(situation.extras, withdrawn=withdrawn, notice=situation.extras.notice or unfollowed or taught)
    situation = replace(situation, extras=extras, lapsed=lapsed)
    gated = decide_with_review(issue, triage, situation, bot.config, thread.reviews)
    decision, draft = gated.decision, store_draft(db, thread.reviews, gated.draft)
    result.waiting = draft if draft and draft.state == "waiting" else None

    # Write.
    for write in deliver(bot, thread, decision.writes):
        result.writes.append(write)  # one by one, since a later one may be overtaken
        if draft and gated.sends_draft and write.kind in {"create-comment", "edit-comment"}:
            note_posted(db, draft)
    for choice in choices if bot.config.writes else ():
        note_applied(db, choice)
    is_in_doubt = thread.orders.unchecked or situation.unanswered
    retries = [decision.retry_at, now + _SOON if is_in_doubt else None, *(each.retry_at for each in issue.attachments)]
    return decision.silence, min(filter(None, [*retries, read_again_at]), default=None)
