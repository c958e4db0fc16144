"""Tells the project's own notices and tasks from users' complaints."""

import re

from rocm_triage.classifiers.ci import telling
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.text.ci_links import linked_runs
from rocm_triage.data.types.issues import POST_MARKER, REPORT_MARKER
from rocm_triage.data.types.triage import Prediction

_NOTICE_LABELS = {"verified issue"}
# The wording of release notes. A user writes "I" and asks; these promise.
_NOTICE_TEXT = re.compile(
    r"(?:will be|planned to be|to be) (?:fixed|addressed|resolved|available|removed|included) in (?:an?|the) "
    r"(?:future|upcoming|next)(?: rocm)? release|(?:is|currently) under investigation",
    re.I,
)


def is_internal(reading: Reading, kind: Prediction, area: Prediction) -> bool:
    """An internal issue gets no answer and waits for nobody, so whatever is in doubt is a complaint."""
    issue, digest = reading.issue, reading.digest
    if POST_MARKER in issue.body:  # a user's complaint on X, whoever opened the issue for it
        return False
    if issue.author.is_bot or issue.body.startswith(REPORT_MARKER) or telling.is_own_chore(issue):
        return True
    marked = bool(_NOTICE_LABELS.intersection(map(str.lower, issue.labels)))
    promises = not telling.FIRST_PERSON.search(digest.prose) and bool(_NOTICE_TEXT.search(digest.prose))
    if not issue.author.is_staff:
        # Anyone can choose a tone, so it takes the project's label too.
        return (marked and promises) or telling.is_private_members(reading)
    own_work = kind.label == "other" or (kind.label != "bug" and area.label == "build-infra")
    about_ci = telling.is_about_ci(digest) or (linked_runs(reading.text.body) and not telling.is_own_use(reading))
    return bool(marked or promises or telling.NOTICE_TITLE.match(digest.title) or about_ci or own_work)
