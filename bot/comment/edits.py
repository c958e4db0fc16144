"""A comment that a person has edited is theirs.

The bot only keeps the runs' section and the boxes in it working, and takes back what it must not name.
"""

import re
from collections.abc import Mapping, Sequence

from rocm_triage.bot.comment import markers
from rocm_triage.bot.comment.answers import read_shown, without_answer
from rocm_triage.bot.comment.render import NOTHING_RUN, RELATED_HEADING, TITLE_CHARACTERS, Draft
from rocm_triage.bot.markdown import plain
from rocm_triage.data.store.standing import Click

NOT_OURS = "0" * 16  # matches no text, so the comment stays the person's
_BOX = re.compile(r"(?m)^- \[[ xX]\] (.*<!-- box )[0-9]+")
# A title's own brackets are escaped, so the first bare one opens the ending.
_RELATED_LINE = re.compile(
    r"(?m)^- (?P<link>\[(?P<ref>[^\]\s]+)\]\(https://redirect\.[^)\s]+\))(?P<title>(?:\\.|[^\\(\n])*?)"
    r"(?P<ending> \([a-z -]+\))(?P<added>.*\n?)"
)


def named_issues(body: str) -> set[str]:
    return {line["ref"] for line in _RELATED_LINE.finditer(body)}


def around_edits(body: str, draft: Draft, round_: int, ticks: Sequence[Click], titles: Mapping[str, str | None]) -> str:
    """`body` itself unless there is news of a run, a box to clear or a title to take back."""
    body = _without_withdrawn(body, titles)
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
    return markers.stamped(f"{header}\n{text}", markers.Stamp(NOT_OURS, section), ticks)


def ready_to_post(body: str, round_: int, titles: Mapping[str, str | None]) -> str:
    """With clear boxes of this round, and no title that must not be shown."""
    return _BOX.sub(rf"- [ ] \g<1>{round_}", _without_withdrawn(body, titles))


def without_fallen_answer(body: str, titles: Mapping[str, str | None], sources: Mapping[str, bool | None]) -> str:
    """A quotation goes when its source is edited or deleted, or when an issue that it names must not be named."""
    shown = read_shown(body)
    if shown and (sources.get(shown.fingerprint) is False or any(titles.get(ref, "") is None for ref in shown.refs)):
        return without_answer(body, shown)
    return body


def _without_withdrawn(body: str, titles: Mapping[str, str | None]) -> str:
    def mended(line: re.Match[str]) -> str:
        if line["ref"] not in titles:
            return line[0]
        if (title := titles[line["ref"]]) is None:
            return f"-{line['added']}" if line["added"].strip() else ""
        # A new title is not put in, since the person may have taken the old one out on purpose.
        is_current = line["title"].strip() == plain(title, TITLE_CHARACTERS)
        return line[0] if is_current else f"- {line['link']}{line['ending']}{line['added']}"

    text = _RELATED_LINE.sub(mended, body)
    return text if text == body else re.sub(rf"{RELATED_HEADING}\s++(?!-)", "", text)
