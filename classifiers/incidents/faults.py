"""Whether an issue tells of a fault. Tasks, notices, requests and plain questions make no incident."""

from collections.abc import Callable

from rocm_triage.classifiers.ci.telling import NOTICE_TITLE, is_ci_failure
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.scope import is_rocm_tracker, read_scope
from rocm_triage.data.types.incidents import IncidentKind
from rocm_triage.data.types.issues import REPORT_MARKER
from rocm_triage.data.types.triage import Prediction, Scope


def fault_kind(
    reading: Reading,
    kind: Prediction,
    *,
    is_complaint: bool = False,
    is_claimed: Callable[[Scope], bool] = lambda _: False,
) -> IncidentKind | None:
    """`is_complaint` is a person's word that it is no CI failure, and is about ROCm.

    `is_claimed` tells whether the configuration vouches for an issue that does not show that by itself.
    """
    issue = reading.issue
    if issue.author.is_bot or issue.body.startswith(REPORT_MARKER) or NOTICE_TITLE.match(reading.digest.title):
        return None
    if not is_complaint:
        if is_ci_failure(reading):
            return "ci"
        scope = None if is_rocm_tracker(issue.repo) else read_scope(reading.text, presumed=False)
        if scope and not scope.about_rocm and not is_claimed(scope):
            return None
    may_be_bug = kind.label in {"question", "docs"} and (not kind.applied or bool(reading.signatures))
    return "complaint" if kind.label == "bug" or may_be_bug else None
