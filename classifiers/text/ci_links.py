"""Links to runs of GitHub Actions."""

import re

from rocm_triage.data.types.ci import CiRun

REPO = r"[\w-]{1,100}/(?!\.\.?/)[\w.-]{1,100}"
RUN_PATH = (
    rf"(?P<repo>{REPO})/actions/runs/(?P<run>\d{{1,20}})"
    r"(?:/attempts/(?P<attempt>\d{1,3})|/job/(?P<job>\d{1,20}))?"
)
_RUN = re.compile(rf"github\.com/{RUN_PATH}", re.ASCII)


def linked_runs(text: str) -> list[CiRun]:
    """In the order of the text, each once."""
    return list(dict.fromkeys(CiRun(*found.group("repo", "run", "job")) for found in _RUN.finditer(text)))
