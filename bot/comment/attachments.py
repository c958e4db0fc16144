"""What the comment says of the attachments that it rests on."""

from collections.abc import Sequence

from rocm_triage.bot.markdown import code
from rocm_triage.data.types.issues import Attachment

_MOST_NAMED = 2


def attachments_note(attachments: Sequence[Attachment]) -> str:
    """A failure that may pass is not named, since the comment would then change twice."""
    read = list(dict.fromkeys(_name(each) for each in attachments if not each.problem))
    unread = [each for each in attachments if each.problem and not each.retry_at and each.kind != "screenshot"]
    more = f" and {len(read) - _MOST_NAMED} more" if len(read) > _MOST_NAMED else ""
    sentences = [f"Also read: {', '.join(read[:_MOST_NAMED])}{more}."] if read else []
    return " ".join(sentences + [f"Not read: {_name(each)}, since {each.problem}." for each in unread[:1]])


def _name(attachment: Attachment) -> str:
    if attachment.kind == "screenshot":
        return "a screenshot (its text may be misread)"
    return f"the log of {attachment.name}" if attachment.kind == "job" else code(attachment.name, 60)
