"""Whether an issue reports a regression. That something used to work is not enough: wishes and pleas say so too."""

import re

from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage

_OPENING = 3000  # characters
_ASKING = re.compile(
    r"\b(?:please|pls|plz|kindly|(?:can|could|will|would) (?:you|amd|we)|i (?:wish|hope|beg)|any (?:plans?|chance))\b"
    r"[^.!?\n]{0,40}?\b(?:(?:add|keep|continue|extend|restore|re-?add|re-?enable|drop|remov|abandon)\w*+"
    r"[^!?\n]{0,40}?\bsupport|bring\w*+ (?:\S++ ){0,4}back|reconsider)"
)
_ASKING_IN_TITLE = re.compile(
    r"^\W*+(?:(?:issue|bug)\W++)?(?:feature|request|wish|plea|proposal|rfc|bring back|restore|re-?add|keep"
    r"|add|support|(?:do not|don.?t|stop) (?:drop|remov|abandon)\w*+|please(?! (?:fix|help)))\b"
)


def is_regression(issue: Issue, triage: Triage) -> bool:
    """A sure bug, with a failure to show, that is said to have worked before and does not ask for support."""
    environment, kind = triage.environment, triage.kind
    failing, working = value_of(environment.rocm), value_of(environment.rocm_working)
    if failing and working and version_key(working)[:2] > version_key(failing)[:2]:
        return False  # an upgrade cured it
    is_failure = kind.label == "bug" and kind.applied and (triage.symptom.label != "none" or bool(triage.signatures))
    return bool(environment.regression or working) and is_failure and not is_plea(issue)


def is_plea(issue: Issue) -> bool:
    title = issue.title.lower()
    return bool(_ASKING_IN_TITLE.match(title) or _ASKING.search(f"{title}\n{issue.body[:_OPENING].lower()}"))
