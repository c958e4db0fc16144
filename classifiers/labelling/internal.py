"""Tells the project's own notices, tasks and CI failures from users' complaints."""

import re

from rocm_triage.classifiers.environment.forms import is_chore
from rocm_triage.classifiers.scope import is_rocm_tracker
from rocm_triage.classifiers.text.digest import Digest
from rocm_triage.data.types.issues import POST_MARKER, REPORT_MARKER, Issue
from rocm_triage.data.types.triage import Prediction

_NOTICE_LABELS = {"verified issue"}
_NOTICE_TITLE = re.compile(r"\W*+(?:announcement|known issues?|tracking|tracker|epic)\W*[\]:]", re.I)
# The wording of release notes. A user writes "I" and asks; these promise.
_NOTICE_TEXT = re.compile(
    r"(?:will be|planned to be|to be) (?:fixed|addressed|resolved|available|removed|included) in (?:an?|the) "
    r"(?:future|upcoming|next)(?: rocm)? release|(?:is|currently) under investigation",
    re.I,
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me)\b|\?", re.I)
# Of another team, of a build that was fetched from a run, or of a wish for help.
_USERS_WORDS = re.compile(
    r"\b(?:we|our|us|please|help|thanks?|using|used|install(?:ed|ing)?|download\w*|artifacts?|tarballs?"
    r"|(?:wheels?|builds?|built|packages?|nightly|nightlies|taken|came|comes?) (?:\w+ )?(?:from|of|by))\b|from\W*$",
    re.I | re.M,
)
_CI_TAG = re.compile(r"\[[^\][]{0,20}\b(?:ci|infra)\b[^\][]{0,20}\]|^ci:", re.I)
_CI_TITLE = re.compile(r"\b(?:ci|runners?|(?:release|reusable|test) workflows?|pre-?submit|post-?submit)\b", re.I)
_TESTS = re.compile(r"\btests?\b|\btest_", re.I)
_RUN_OWNER = re.compile(r"/([\w-]++)/[\w.-]++/actions/runs/\d")
_JOB = re.compile(r"/actions/runs/\d++/job/")  # its log shows a failure; a build is fetched from the run's own page


def is_internal(issue: Issue, digest: Digest, kind: Prediction, area: Prediction) -> bool:
    """An internal issue gets no answer and waits for nobody, so whatever is in doubt is a complaint."""
    if POST_MARKER in issue.body:  # a user's complaint on X, whoever opened the issue for it
        return False
    if issue.author.is_bot or issue.body.startswith(REPORT_MARKER):
        return True
    # On ROCm's tracker, another project's failing test is that project's complaint.
    if is_chore(issue.title) and (issue.author.is_staff or not issue.repo or not is_rocm_tracker(issue.repo)):
        return True
    impersonal = not _FIRST_PERSON.search(digest.prose)
    marked = bool(_NOTICE_LABELS.intersection(map(str.lower, issue.labels)))
    promises = impersonal and bool(_NOTICE_TEXT.search(digest.prose))
    about_ci = bool(_CI_TAG.search(digest.title) or _CI_TITLE.search(digest.title))
    run_owners = {owner.lower() for owner in _RUN_OWNER.findall(digest.links)}
    if issue.author.is_staff:
        own_work = kind.label == "other" or (kind.label != "bug" and area.label == "build-infra")
        return bool(marked or promises or _NOTICE_TITLE.match(digest.title) or about_ci or run_owners or own_work)
    # This may be a private member, whom GitHub shows as an outsider. Anyone can choose a title or a tone, so it takes
    # something of the project's too: its label on a release note, or a failing job of its own CI and of nobody else's.
    projects_job = run_owners == {(issue.repo or "").partition("/")[0].lower()} and bool(_JOB.search(digest.links))
    speaks_for_nobody = impersonal and not _USERS_WORDS.search(f"{digest.title}\n{digest.prose}")
    return (marked and promises) or (
        projects_job and speaks_for_nobody and bool(about_ci or _TESTS.search(digest.title))
    )
