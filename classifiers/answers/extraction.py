"""Finds the passage that resolved a thread, who gave it, and whether it was confirmed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rocm_triage.classifiers.answers.features import piece_documents, remark_documents
from rocm_triage.classifiers.answers.passages import choose_passage, says_something
from rocm_triage.classifiers.answers.remarks import Remark, read_remarks
from rocm_triage.classifiers.endings.cues import statements
from rocm_triage.classifiers.models.features import Row, Space
from rocm_triage.classifiers.models.linear import Head, load_arrays, save_arrays
from rocm_triage.data.tables.releases import find_release
from rocm_triage.data.types.answers import Resolution, fingerprint
from rocm_triage.data.types.issues import Issue

BUNDLED = Path(__file__).parents[2] / "data" / "models" / "answers.npz"
HEADS = ("answers", "kind", "confirms", "opens")

_LEAST_STRENGTH = 0.12
_SURE_CONFIRMATION = 0.3
_QUOTABLE = 1.5  # a maintainer's words can be shown, so they win over slightly better ones of an outsider's
_RELEASE = r"(?:the )?(?:(?:upcoming|latest|next|new|future) )?(?:release,? (?:of )?)?"
_RELEASE += r"\(?(rocm[ -]?)?v?(\d{1,2}\.\d{1,2}(?:\.\d)?)\b"
_FIXED_IN = re.compile(
    r"\b(?:fixed|resolved|addressed|(?:fix|patch)\b[^.]{0,60}? (?:available|included|released|present|merged|landed"
    rf"|live|validated|a? ?part|is|be)) (?:in|with|as of|as part of|since|of|into) {_RELEASE}(?![.-]\d)"
)
_DOUBT = re.compile(r"\b(?:not|never|may|might|should|hope\w*+|expect\w*+|think|believe|likely|probably|aim\w*+)\b|n't")
_OTHER_SOFTWARE = re.compile(r"kernel|linux|torch|tensorflow|python|blender|triton|driver|sdk")
_PULL_REQUEST = re.compile(r"github\.com/([\w-]{1,40}/[\w.-]{1,100})/pull/(\d{1,9})\b")


@dataclass(frozen=True)
class ExtractionModel:
    space: Space
    answers: Head  # is this remark the thread's answer?
    kind: Head
    confirms: Head  # does it say that an earlier one worked?
    opens: Head  # does the useful passage begin with this sentence?

    def save(self, path: Path) -> None:
        heads = {key: value for name in HEADS for key, value in getattr(self, name).to_arrays(name).items()}
        save_arrays(path, {**self.space.to_arrays(), **heads})


@cache
def bundled_model() -> ExtractionModel:
    arrays = load_arrays(BUNDLED)
    return ExtractionModel(Space.from_arrays(arrays), *(Head.from_arrays(arrays, name) for name in HEADS))


def find_resolution(issue: Issue, model: ExtractionModel | None = None) -> Resolution | None:
    """None while nobody has said more than a request, a promise or "me too". The issue may be open."""
    remarks = read_remarks(issue)
    if not remarks:
        return None
    model = model or bundled_model()
    rows = [model.space.row(document) for document in remark_documents(issue, remarks)]
    strengths = [_chance(model.answers, row) for row in rows]
    ranked = sorted(range(len(rows)), key=lambda at: -strengths[at] * (_QUOTABLE if remarks[at].role == "staff" else 1))
    for at in (each for each in ranked if strengths[each] >= _LEAST_STRENGTH):
        remark, kinds = remarks[at], model.kind.probabilities(rows[at])
        kind = max(kinds, key=kinds.__getitem__)
        openings = [_chance(model.opens, model.space.row(document)) for document in piece_documents(remark)]
        passage, is_partial = choose_passage(remark.pieces, openings)
        if says_something(passage) and (kind in {"unsupported", "known"} or not _is_refuted(remarks[at:])):
            break
    else:
        return None
    author = remark.comment.author
    pull = _PULL_REQUEST.search(" ".join(piece.text for piece in passage)) if kind == "fix" else None
    return Resolution(
        issue.ref,
        passage,
        kind,
        strengths[at],
        fingerprint(issue.title, remark.comment),
        author=author.login,
        by="maintainer" if author.is_staff else "reporter" if remark.role == "reporter" else "outsider",
        comment_id=remark.comment.id,
        said_at=remark.comment.created_at,
        confirmed=_is_confirmed(remarks[at:], [_chance(model.confirms, row) for row in rows[at:]]),
        fixed_in=_fixed_in(remarks[at:]),
        pull_request=f"{pull[1]}#{pull[2]}" if pull else None,
        is_partial=is_partial,
    )


def _chance(head: Head, row: Row) -> float:
    return head.probabilities(row)["True"]


def _is_confirmed(remarks: Sequence[Remark], chances: Sequence[float]) -> bool:
    """From the answer on. The reporter says that it works, before any other advice, and never takes that back."""
    replies = [(each, chance) for each, chance in zip(remarks, chances, strict=True) if each.role == "reporter"]
    advice = remarks[0].comment
    edited_at = advice.updated_at if remarks[0].role == "other" and advice.was_edited else None
    for at, (reply, chance) in enumerate(replies[:2]):
        if edited_at and (reply.comment.created_at or edited_at) <= edited_at:
            continue  # an outsider could swap the words that were confirmed
        if "works" in reply.cues and (chance >= _SURE_CONFIRMATION or reply is remarks[0]):
            return not any("still" in each.cues for each, _ in replies[: at + 1] + replies[-1:])
    return False


def _is_refuted(remarks: Sequence[Remark]) -> bool:
    """From the answer on. The reporter's next words, and their last, are that the problem remains."""
    replies = [each for each in remarks[1:] if each.role == "reporter"]
    return bool(replies) and all(
        "still" in each.cues and "works" not in each.cues for each in (replies[0], replies[-1])
    )


def _fixed_in(remarks: Sequence[Remark]) -> str | None:
    """A maintainer's last plain statement of it."""
    stated = (each for remark in remarks if remark.comment.author.is_staff for each in statements(remark.prose))
    plain = (each for each in stated if not _DOUBT.search(each))
    # A bare number may be a kernel's or a framework's, so it counts only in a sentence that names neither.
    found = [hit[2] for each in plain if (hit := _FIXED_IN.search(each)) and (hit[1] or _is_rocms(hit[2], each))]
    return found[-1] if found else None


def _is_rocms(version: str, sentence: str) -> bool:
    return bool(find_release(version)) and not _OTHER_SOFTWARE.search(sentence)
