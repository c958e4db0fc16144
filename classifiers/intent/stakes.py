"""What is at stake in a post: a fault's harm, weighed as an issue's is, and two things that only posts say."""

from rocm_triage.classifiers.intent.escalation import hits_production, says_ignored
from rocm_triage.classifiers.intent.model import folded, readable
from rocm_triage.classifiers.text.digest import make_digest
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.classifiers.urgency.harm import Harm, judge_harm, read_signs
from rocm_triage.classifiers.urgency.priority import HARMS, Stakes, prioritise
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Prediction, Triage

_ESCALATIONS = {
    "production": (30, "in production", hits_production),
    "ignored": (20, "says it was ignored", says_ignored),
}
_BY_INTENT: dict[str, Harm] = {"problem": "fault", "complaint": "fault", "request": "feature", "question": "question"}
_WORDS: dict[str, str] = {name: words for name, (_, words) in HARMS.items()}
_WORDS |= {name: words for name, (_, words, _) in _ESCALATIONS.items()} | {"regression": "a regression"}


def read_stakes(text: str, intent: Prediction, as_issue: Triage | None) -> tuple[tuple[str, ...], int]:
    """The names of what is at stake, and their points. `as_issue` is the triage of the post's thread."""
    names, points = list[str](), 0
    if harm := _BY_INTENT.get(intent.label):
        regression = False
        if intent.label == "problem" and as_issue:
            # With no title, since there "garbage" would be taken for wrong results.
            signs = read_signs(make_digest(assemble(Issue(as_issue.ref, body=readable(text)))))
            judged = judge_harm(signs, "bug", as_issue.symptom.label if as_issue.symptom.applied else "")
            harm, regression = harm if judged == "empty" else judged, bool(as_issue.environment.regression)
        points = prioritise(Stakes(harm, "unread", 0, regression=regression))[0]
        names = [harm] * (harm not in _BY_INTENT.values()) + ["regression"] * regression
    if harm or not intent.applied:  # plain praise may say "no hangs in production"
        names += [name for name, (*_, says) in _ESCALATIONS.items() if says(folded(text))]
    return tuple(names), points + sum(_ESCALATIONS[name][0] for name in names if name in _ESCALATIONS)


def in_words(name: str) -> str:
    return _WORDS.get(name, name)


def is_escalation(names: tuple[str, ...]) -> bool:
    """Such an author has tried the usual way, or cannot wait for it. A form letter would be an insult."""
    return any(name in _ESCALATIONS for name in names)
