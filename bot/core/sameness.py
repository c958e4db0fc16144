"""`/triage same` and `/triage different` in a pass over an issue.

The thread is read afresh each time, so each command is noted when it is taken in. It counts from when it was written:
a store that is built again ends up with the last word, in whichever order it meets the threads.
"""

from contextlib import suppress

from rocm_triage.bot.classify.incidents import describe_stale
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.incidents import queue_doubtful_lines
from rocm_triage.bot.core.orders import SamenessOrder, has_role
from rocm_triage.bot.core.thread import Thread, acknowledge
from rocm_triage.bot.github.errors import Refused
from rocm_triage.bot.github.publishable import still_public
from rocm_triage.bot.github.repositories import watched_repository
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import incident_decisions, transaction
from rocm_triage.data.store.incident_upkeep import companions
from rocm_triage.data.store.incident_words import note_taken, taken_commands, was_said_since
from rocm_triage.data.store.issues import is_stored, save_issue
from rocm_triage.data.types.issues import Issue

# One answer for all of these, or it would tell what a private repository holds.
_NO_SUCH = "It must name another issue that existed then, in a repository that the bot follows and you may triage."
_EDITED = "Its comment was edited, so write it in a new one."
_OVERRULED = "A later decision says otherwise."


def obey_sameness_orders(bot: Bot, thread: Thread) -> str | None:
    """Gives what the comment says if the last was not followed. One that is followed gets a thumbs-up."""
    db, issue, notice = bot.db, thread.issue, None
    for order in thread.orders.sameness:
        mistake = None if order.key in taken_commands(db, issue.ref) else _take_in(bot, issue, order)
        is_heard = not (order.is_stale or thread.orders.muted)
        if is_obeyed := taken_commands(db, issue.ref).get(order.key):
            if is_heard:
                acknowledge(bot, issue, order.comment_id)
        elif is_obeyed is False:
            mistake = _OVERRULED
        notice = f"`/triage {order.command.verb}` was not followed. {mistake}" if mistake and is_heard else None
    return notice


def _take_in(bot: Bot, issue: Issue, order: SamenessOrder) -> str | None:
    """Gives why it cannot be."""
    if order.was_edited:  # anyone with write access can edit another's comment
        return _EDITED
    if not (other := _named_issue(bot, issue, order)):
        return _NO_SUCH
    db, ref, is_same = bot.db, issue.ref, order.command.is_same
    bot.classifier.index()  # so that the model has had its say on both
    with transaction(db):
        ours = companions(db, ref) if is_same else [ref]  # a merge brings the incident along
        is_overruled = was_said_since(db, ours, companions(db, other), order.at, is_same=not is_same)
        if is_same and not is_overruled:
            incident_decisions.merge(db, [other, ref], order.login, order.at)
        elif not is_overruled:
            incident_decisions.keep_apart(db, ref, other, order.login, order.at)
        note_taken(db, ref, order.key, is_obeyed=not is_overruled)
    describe_stale(db)
    queue_doubtful_lines(db, besides=ref)
    return None


def _named_issue(bot: Bot, issue: Issue, order: SamenessOrder) -> str | None:
    """Its ref in the store, which now has it. As at the desk, it takes the role in both repositories."""
    db, github, named = bot.db, bot.github, order.command.other
    ref = f"{issue.repo}{named}" if named.startswith("#") else named
    with suppress(Refused, InputError):
        other = github.fetch_thread(ref)
        repository = watched_repository(db, github, bot.config, other.repo or "")
        if repository and not repository.read_only:
            is_allowed = has_role(github.role(repository.name, order.login) or "", bot.config.manners.command_role)
        else:
            is_allowed = bool((repository or is_stored(db, other.ref)) and still_public(db, github, [ref], None))
        # A mistyped number must not come true when an issue gets it.
        if is_allowed and other.ref != issue.ref and other.created_at and other.created_at <= order.at:
            save_issue(db, other, whole_thread=True)
            return other.ref
    return None
