"""A draft in a person's own words. It is posted as a comment that they have edited, so the bot leaves it theirs."""

import re

from rocm_triage.bot.comment import markers
from rocm_triage.bot.comment.answers import read_shown
from rocm_triage.bot.comment.drafted import MARKING
from rocm_triage.bot.comment.edits import NOT_OURS
from rocm_triage.bot.comment.kinds import sentences
from rocm_triage.data.errors import InputError
from rocm_triage.data.redaction import redact
from rocm_triage.data.store.drafts import split_body, text_of
from rocm_triage.data.text import clean_text

MOST_CHARACTERS = 44_000  # GitHub takes 65,536, and a run's result may join it
_OWN_WORDS = 5  # anyone might write a shorter sentence

_HIDDEN = re.compile(r"<!-- (?:rocm-triage|(?:runs|written|answer|drafted|quoted|shows|box|known)\b)[^\n]*?-->")
# A box's line, and for one that approves code, all that shows the code.
_BOX = re.compile(r"(?m)^[^\n]*<!-- box [0-9]+ (?:suite -->$|(?P<hash>[0-9a-f]{64}) -->(?s:.*?)approve=(?P=hash))")


def rewritten(body: str, text: str, bots_body: str, *, has_read: bool) -> str:
    """`body` with `text` between its hidden first and last lines. Parts may be copied from `bots_body`.

    A run's result that the person has not read will join their text.
    """
    text, known = clean_text(text).strip(), f"{text_of(body)}\n{text_of(bots_body)}"
    _check(text, known)
    # The hidden line that lets a quotation be taken back goes with the quotation.
    source = next((each for each in (body, bots_body) if _quotes(each, text)), body)
    before, _, after = split_body(source)
    answer = markers.without_header(before) if _quotes(source, text) else ""
    stamp = markers.Stamp(NOT_OURS, ((has_read and markers.read_stamp(body)) or markers.stamp_of("")).section)
    return markers.stamped(f"{markers.header(markers.read_settled(body))}\n{answer}{text}{after}", stamp, ())


def _quotes(body: str, text: str) -> bool:
    shown = read_shown(body)
    return bool(shown and shown.fingerprint in text)


def _check(text: str, known: str) -> None:
    if not text:
        raise InputError("the text is empty; to say nothing, reject the draft")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, and a comment may have {MOST_CHARACTERS:,}")
    if redact(text) != text and (redact(known) == known or redact(own := _added(text, known)) != own):
        raise InputError("the text holds something that looks like a credential; take that out")
    if MARKING not in text and any(each in text for each in _models_sentences(known)):
        raise InputError(f"keep the line {MARKING} while the text has the model's sentences")
    # A tick in the bot's own comment starts a run, and approves the code that stands below it.
    rest = text
    for box in _BOX.finditer(known):
        rest = re.sub(rf"(?m)^{re.escape(box[0])}", "", rest)
    if "<!-- box " in rest:
        raise InputError("a box that starts a run, and the code that it approves, must stay as they are or go")
    if forged := [each for each in _HIDDEN.findall(text) if each not in known]:
        raise InputError(f"only the bot writes hidden lines such as {forged[0][:40]!r}")
    if broken := [each for each in _HIDDEN.findall(text) if each.startswith("<!-- quoted") and text.count(each) != 2]:
        raise InputError(f"keep both {broken[0]} lines around the quotation, so that the bot can take it back")


def _models_sentences(known: str) -> set[str]:
    quoted = re.findall(rf"(?m)^{re.escape(MARKING)}\n\n> (.*)", known)
    return {each for each in sentences("\n".join(quoted)) if len(each.split()) >= _OWN_WORDS}


def _added(text: str, known: str) -> str:
    lines = set(known.split("\n"))
    return "\n".join(line for line in text.split("\n") if line not in lines)
