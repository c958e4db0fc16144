"""Tells a CI failure from a task, a notice and a user's bug."""

import re

from rocm_triage.classifiers.text.ci_links import linked_runs
from rocm_triage.classifiers.text.digest import Digest
from rocm_triage.classifiers.text.issue_text import IssueText

_FAILS = re.compile(r"fail|flak|error|time[sd]? ?out|crash|hang|broken", re.I)


def is_ci_failure(text: IssueText, digest: Digest) -> bool:
    author = text.issue.author
    return author.is_staff and not author.is_bot and bool(linked_runs(text.whole) and _FAILS.search(digest.title))
