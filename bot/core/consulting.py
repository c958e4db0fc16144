"""When a pass asks the reader, and which of its words the comment keeps."""

from dataclasses import replace
from itertools import dropwhile
from typing import TYPE_CHECKING

from rocm_triage.bot.comment.drafted import prose_note, read_prose_note, render_prose
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.decide import reason_to_stay_out
from rocm_triage.bot.core.thread import Thread
from rocm_triage.data.types.issues import Comment, Issue
from rocm_triage.data.types.triage import Prose, Triage

if TYPE_CHECKING:
    from rocm_triage.bot.reader.second import Consulted, Reader


def consult_reader(
    reader: "Reader", config: Config, thread: Thread, issue: Issue, triage: Triage, *, asked: bool
) -> "Consulted":
    """Tokens are spent only where the bot may speak."""
    orders, own, is_open = thread.orders, thread.own, issue.state == "open"
    is_welcome = asked or orders.asked_at or not reason_to_stay_out(issue, triage, config, thread.judged_at)
    ask = bool(is_welcome or (is_open and (own or thread.reviews.unsettled))) and not (orders.muted or issue.locked)
    consulted = reader.consult(issue, triage, ask=ask, summarise=is_open and not (orders.muted or triage.internal))
    read = consulted.triage
    if own and read.reading and (posted := _still_standing(reader, issue, own.comment)):
        return replace(consulted, triage=replace(read, reading=replace(read.reading, prose=posted)))
    return consulted


def _still_standing(reader: "Reader", issue: Issue, own: Comment) -> Prose | None:
    """A new reading does not undo what a person approved: a diagnosis stays, and a question until it is answered."""
    if not (note := read_prose_note(own.body)):
        return None
    posted = next((each for each in reader.all_prose(issue) if prose_note(render_prose(each)) == note), None)
    later = dropwhile(lambda each: each.id != own.id, issue.comments)
    is_answered = any(each in issue.reporter_comments for each in later)
    return None if posted and posted.kind == "question" and is_answered else posted
