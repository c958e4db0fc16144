"""What the store has to say about an issue: its nearest issues, and their answers."""

import math
from functools import partial

import numpy as np

from rocm_triage.classifiers.answers.matching import find_answers
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.ranking import NEAREST, StoredIssues, shortlist, weigh
from rocm_triage.classifiers.related.sameness import find_neighbours
from rocm_triage.classifiers.text.citations import cited_key, cited_refs
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.answers import Answer
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.objections import LONE_STRANGER
from rocm_triage.data.types.triage import Related

MAX_SHOWN = 2
LEAST_SAMENESS = 0.8  # from this an earlier issue is worth a comment, even without an answer
_LEAST_IN_PASSING = 0.45  # the sameness from which an issue is named in a comment that is posted anyway
_EVEN_SCORE = 7.0  # the ranking's sum that is reported as 0.5


def consult(stored: StoredIssues, reading: Reading) -> tuple[tuple[Related, ...], tuple[Answer, ...]]:
    refs, signals = shortlist(stored, reading)
    if not refs:
        return (), ()
    hidden = partial(why_hidden, stored.index.trackers, reading.issue)
    neighbours = find_neighbours(stored, reading, refs, signals)
    answers = find_answers(stored, reading, neighbours, hidden)
    # A bare link to a thread whose answer people have disputed would offer that answer again.
    disputed = {
        each.resolution.ref for each in answers if stored.objections().get(each.resolution.id, 0) > LONE_STRANGER
    }
    same = [each.issue for each in neighbours if each.sameness >= _LEAST_IN_PASSING]
    doubtful = {each.issue.ref for each in neighbours if each.sameness < LEAST_SAMENESS}
    shown = [each for each in same if not hidden(each.ref) and each.ref not in disputed][:MAX_SHOWN]
    endings = {each.ref: "open" if each.state == "open" else stored.ending(each) for each in shown}
    sums = weigh(signals)
    ranked = np.argsort(-sums, kind="stable").tolist()
    kept = sorted(ranked, key=lambda at: refs[at] not in endings)[:NEAREST]
    related = tuple(
        Related(refs[at], title, score(sums[at]), refs[at] in endings, endings.get(refs[at]), refs[at] in doubtful)
        for at in ranked
        if at in kept and (title := stored.title(refs[at])) is not None
    )
    return related, answers


def why_hidden(trackers: Trackers, issue: Issue, ref: str) -> str:
    if not trackers.may_show(ref, issue.repo):
        return "its repository is not known to be public"
    cited = {cited_key(trackers, each, issue.ref, issue.created_at) for each in cited_refs(issue.body)}
    return "the reporter links that issue" if trackers.key(ref) in cited else ""


def score(total: float) -> float:
    return round(1 / (1 + math.exp((_EVEN_SCORE - total) / 2)), 3)
