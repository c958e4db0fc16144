"""Fits the extraction's models to labelled threads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rocm_triage.classifiers.answers.extraction import ExtractionModel
from rocm_triage.classifiers.answers.features import piece_documents, remark_documents
from rocm_triage.classifiers.answers.remarks import Remark, read_remarks
from rocm_triage.classifiers.models.features import Document, fit_space
from rocm_triage.classifiers.models.linear import fit_head
from rocm_triage.data.types.issues import Issue

_VIEWS = {"words": 1.0, "marks": 0.7, "place": 0.8}
_STRENGTHS = {"answers": 3.0, "kind": 10.0, "confirms": 10.0, "opens": 3.0}
_NOT_LETTER = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Example:
    issue: Issue
    answers: tuple[int, ...]  # positions of comments, the best first
    kind: str
    confirming: int | None
    passage_at: int | None  # the character of the best comment at which the useful passage begins

    def opening(self, remark: Remark) -> int | None:
        """The piece in which the passage begins."""
        if self.passage_at is None or remark.position != self.answers[0]:
            return None
        start = _NOT_LETTER.sub("", remark.comment.body[self.passage_at :])[:15]
        return next((at for at, each in enumerate(remark.pieces) if start in _NOT_LETTER.sub("", each.text)), None)


def fit_extraction(examples: Sequence[Example]) -> ExtractionModel:
    rows: dict[str, list[tuple[Document, object]]] = {name: [] for name in _STRENGTHS}
    for example in examples:
        remarks = read_remarks(example.issue)
        for remark, document in zip(remarks, remark_documents(example.issue, remarks), strict=True):
            rows["answers"].append((document, remark.position in example.answers))
            if remark.role != "staff":
                rows["confirms"].append((document, remark.position == example.confirming))
            if remark.position in example.answers:
                rows["kind"].append((document, example.kind))
            if (opening := example.opening(remark)) is not None:
                rows["opens"] += [(each, at == opening) for at, each in enumerate(piece_documents(remark))]
    space = fit_space([each for each, _ in rows["answers"] + rows["opens"]], _VIEWS, min_documents=3, max_terms=8000)
    heads = {
        name: fit_head(space.matrix([each for each, _ in pairs]), [str(label) for _, label in pairs], _STRENGTHS[name])
        for name, pairs in rows.items()
    }
    return ExtractionModel(space, **heads)
