"""All that is read from an issue's text for the list. It is slow, so it is kept until the thread changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.threads.turns import Turns, read_turns
from rocm_triage.classifiers.owners.codeowners import named_paths
from rocm_triage.classifiers.text.digest import make_digest
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.classifiers.urgency.happened import Happening, what_the_reporter_did, what_was_promised
from rocm_triage.classifiers.urgency.harm import read_signs
from rocm_triage.data.redaction import redact_issue
from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage


@dataclass(frozen=True)
class Case:
    reads_as_complaint: bool
    is_ci: bool
    kind: str
    area: str
    symptom: str
    signs: tuple[str, ...]  # of harm
    regression: str | None  # the last release on which it worked, or "yes"
    gpus: tuple[str, ...]
    components: tuple[str, ...]
    paths: tuple[str, ...]
    turns: Turns
    happening: Happening | None  # where the reporter has written since the staff last did
    promise: str | None  # untrusted


def read_cases(classifier: Classifier, issues: list[Issue]) -> Iterator[Case]:
    return map(_case, map(redact_issue, issues), classifier.triage(issues, related=False))


def _case(issue: Issue, triage: Triage) -> Case:
    text, environment, turns = assemble(issue), triage.environment, read_turns(issue)
    digest = make_digest(text)

    def since(reason: str) -> datetime | None:
        return turns.wait.since if turns.wait and turns.wait.reason == reason else None

    return Case(
        reads_as_complaint=triage.scope.about_rocm and not triage.internal,
        is_ci=triage.ci is not None,
        kind=triage.kind.label,
        area=triage.area.label,
        symptom=triage.symptom.label,
        signs=read_signs(digest),
        regression=value_of(environment.regression),
        gpus=environment.gfx,
        components=tuple(each.value for each in environment.components),
        paths=named_paths(f"{text.title}\n{text.body}"),
        turns=turns,
        happening=what_the_reporter_did(issue, at) if (at := turns.reporter_wrote_at) else None,
        promise=what_was_promised(issue, at) if (at := since("follow-up-overdue")) else None,
    )
