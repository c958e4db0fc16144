"""What the extraction's models see of a remark in its thread, and of a sentence in its remark."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta

from rocm_triage.classifiers.answers.remarks import Remark, plain_words
from rocm_triage.classifiers.models.features import Document, hash_terms, word_terms
from rocm_triage.data.types.issues import Issue

_PROSE_CHARACTERS = 1_500
_MARKS = {
    name: re.compile(pattern, re.I | re.M)
    for name, pattern in {
        "pull request": r"/(?:pull|commit)/\w",
        "issue link": r"/issues/\d|(?<!\w)#\d{3}",
        "link": r"https?://",
        "inline code": r"`",
        "variable": r"(?-i:\b[A-Z][A-Z0-9_]{4,60}+=)|amdgpu\.\w++=",
        "command": r"\b(?:sudo|pip3?|apt|dnf|export|usermod|wget|amdgpu-install|docker run) ",
        "version": r"\b\d\.\d\b",
        "cause": r"\b(?:because|caused by|due to|root cause|the reason|(?:issue|problem) (?:is|here)|known issue)\b",
        "advice": r"\b(?:you(?:'ll| will)? (?:need|can|should|have to|must)|try|make sure|instead|recommend|suggest)",
        "request": r"\b(?:provide|share|attach|post|send|output of|which version|more (?:info|detail))",
        "reproduced": r"\b(?:able to|can|could|have) repro",
        "me too": r"\b(?:same|similar) (?:here|issue|problem|error)|\bi(?:'m| am)? also\b",
        "opening thanks": r"\A\W*+(?:hi|hello|hey|thank|sorry)",
        "lead-in": r":$",
    }.items()
}


def remark_documents(issue: Issue, remarks: Sequence[Remark]) -> list[Document]:
    marks = [[*each.cues, *_marks("\n".join(piece.text for piece in each.pieces))] for each in remarks]
    return [
        {
            "words": word_terms(remark.prose[:_PROSE_CHARACTERS]),
            "marks": hash_terms([*marks[at], *(f"{remark.role} {mark}" for mark in marks[at])]),
            "place": hash_terms(_place(issue, remarks, at)),
        }
        for at, remark in enumerate(remarks)
    ]


def piece_documents(remark: Remark) -> list[Document]:
    documents: list[Document] = []
    pieces = remark.pieces
    for at, piece in enumerate(pieces):
        place = [f"at {min(at, 4)}", f"from end {min(len(pieces) - at, 3)}", f"size {len(piece.text).bit_length()}"]
        place += ["code"] * piece.is_code + ["opens line"] * piece.opens_line + ["asks"] * piece.text.endswith("?")
        place += ["before code" for each in pieces[at + 1 : at + 2] if each.is_code]
        place += [f"after {mark}" for each in pieces[max(at - 1, 0) : at] for mark in _marks(each.text)]
        words = word_terms("" if piece.is_code else plain_words(piece.text))
        documents.append({"words": words, "marks": hash_terms(_marks(piece.text)), "place": hash_terms(place)})
    return documents


def _marks(text: str) -> list[str]:
    return [name for name, pattern in _MARKS.items() if pattern.search(text[:_PROSE_CHARACTERS])]


def _place(issue: Issue, remarks: Sequence[Remark], at: int) -> Iterator[str]:
    remark, later = remarks[at], remarks[at + 1 :]
    role = remark.role
    yield role
    yield f"thread of {len(remarks).bit_length()}"
    yield f"{role} size {len(remark.prose).bit_length()}"
    yield f"{role} from end {len(later).bit_length()}"
    yield f"later by staff {sum(each.role == 'staff' and len(each.prose) > 200 for each in later).bit_length()}"
    if any(piece.is_code for piece in remark.pieces):
        yield f"{role} code"
    if issue.closed_at and (said_at := remark.comment.created_at):
        gap = said_at - issue.closed_at
        yield f"{role} {'closes' if abs(gap) < timedelta(hours=1) else 'after' if gap.days >= 0 else 'before'}"
    if reply := next((each for each in later[:3] if each.role == "reporter"), None):
        yield from (f"{role == 'reporter'} then reporter {cue}" for cue in reply.cues)
    for each in later[:1]:
        yield from (f"next {each.role == 'staff'} {cue}" for cue in each.cues)
