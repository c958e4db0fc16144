"""Cuts a comment down to the few sentences and commands that are worth quoting."""

import re
from collections.abc import Sequence

from rocm_triage.classifiers.text.replies import read_reply
from rocm_triage.data.types.answers import Piece

MOST_CHARACTERS = 650
_MOST_CODE_LINES = 12
_ENOUGH_PROSE = 380
_NEARLY_AS_GOOD = 0.6
# Said to that reporter about that ticket, so of no use to the next.
_HOUSEKEEPING = re.compile(
    r"^\W*+(?:feel free|hope (?:this|that)|thanks|thank you|sorry for|apologies|if (?:you|there) (?:\w++ ){1,4}"
    r"(?:questions|issues|concerns))|let (?:me|us) know|\bclos(?:e|ing) (?:out |off )?(?:this|the (?:issue|ticket))",
    re.I,
)
_WANTS_FACTS = re.compile(
    r"\b(?:you|please|kindly) (?:\w++ ){0,2}(?:provide|share|attach|post|send|paste|upload)\b|\boutputs? (?:of|from)\b",
    re.I,
)
_ADVISES = re.compile(r"\b(?:try|tried|set|add|use|install|upgrade|update|disable|remove)", re.I)
_STEP = re.compile(r"[-*] |\d++\. ")
_LONGEST_HOUSEKEEPING = 130


def choose_passage(pieces: Sequence[Piece], openings: Sequence[float]) -> tuple[tuple[Piece, ...], bool]:
    """Neighbouring pieces, each whole, and whether steps follow that they leave out.

    `openings` has each piece's chance of being where the useful part begins.
    """
    least = _NEARLY_AS_GOOD * max(openings)
    start = next(at for at, chance in enumerate(openings) if chance >= least)
    if pieces[start].is_code and start and not pieces[start - 1].is_code:
        start -= 1  # the sentence that says what the code is for
    passage: list[Piece] = []
    size = prose = 0
    end = len(pieces)
    for at, piece in enumerate(pieces[start:], start):
        size += len(piece.text)
        leads_in = any(each.is_code for each in pieces[at : at + 2])
        is_full = size > MOST_CHARACTERS or piece.text.count("\n") >= _MOST_CODE_LINES
        if is_full or (prose > _ENOUGH_PROSE and not leads_in) or (passage and not leads_in and _says_nothing(piece)):
            end = at
            break
        passage.append(piece)
        prose += 0 if piece.is_code else len(piece.text)
    has_more = any(each.is_code or _STEP.match(each.text) for each in pieces[end:])
    return tuple(passage), has_more or any(each.text.endswith(":") for each in passage[-1:])


def says_something(passage: Sequence[Piece]) -> bool:
    """More than a request for facts, a promise to look, or "try the latest"."""
    said = []
    is_request = False
    for piece in passage:
        if not piece.is_code:  # code goes with the sentence before it
            asks = piece.text.endswith("?") and not _ADVISES.search(piece.text)
            is_request = asks or bool(_WANTS_FACTS.search(piece.text))
        if not is_request:
            said.append(f"```\n{piece.text}\n```" if piece.is_code else piece.text)
    return read_reply("\n".join(said)).kind == "substantive"


def _says_nothing(piece: Piece) -> bool:
    return bool(_HOUSEKEEPING.search(piece.text)) and len(piece.text) < _LONGEST_HOUSEKEEPING and "`" not in piece.text
