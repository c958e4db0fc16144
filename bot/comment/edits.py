"""A comment that a person has edited is theirs. The bot only keeps the runs' section and the boxes in it working."""

import re
from collections.abc import Sequence

from rocm_triage.bot.comment import markers
from rocm_triage.bot.comment.render import NOTHING_RUN, Draft
from rocm_triage.data.store.clicks import Click

_NOT_OURS = "0" * 16  # matches no text, so the comment stays the person's
_BOX = re.compile(r"(?m)^- \[[ xX]\] (.*<!-- box )[0-9]+")


def around_edits(body: str, draft: Draft, round_: int, ticks: Sequence[Click]) -> str:
    """`body` itself unless there is news of a run, or a box to clear."""
    section = markers.stamp_of("", draft.section).section
    stamp = markers.read_stamp(body)
    shown = [markers.sealed(each) for each in markers.sealed_sections(body).values()]
    has_news = draft.section and (stamp.section != section if stamp else draft.section not in body)
    if not has_news and not any(box.ticked for box in markers.read_boxes(body)):
        return body
    text = _BOX.sub(rf"- [ ] \g<1>{round_}", markers.without_header(body))
    if has_news:
        before, _, after = text.partition(shown[0]) if shown else (f"{text.rstrip()}\n\n", "", "")
        for outdated in [*shown[1:], f"{NOTHING_RUN} "]:
            before, after = before.replace(outdated, ""), after.replace(outdated, "")
        text = before + draft.section + after
    header = markers.header(markers.read_settled(draft.body))
    return markers.stamped(f"{header}\n{text}", markers.Stamp(_NOT_OURS, section), ticks)
