"""Issues in, a triage of each out. Whatever lies outside the issue is passed in."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import tee

from rocm_triage.classifiers.ci import read_ci_failure
from rocm_triage.classifiers.ci.same_error import with_same_errors
from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.failures.missing import missing_facts
from rocm_triage.classifiers.labelling.internal import is_internal
from rocm_triage.classifiers.labelling.model import NO_LABEL, LabelModel
from rocm_triage.classifiers.reading import IssueReader, Reading
from rocm_triage.classifiers.related.choosing import consult
from rocm_triage.classifiers.related.ranking import StoredIssues
from rocm_triage.classifiers.scope import is_rocm_tracker, read_scope, without_idle_graphics
from rocm_triage.classifiers.snippets.builds import find_build
from rocm_triage.classifiers.snippets.ci_rerun import find_rerun
from rocm_triage.classifiers.snippets.installs import find_install
from rocm_triage.classifiers.snippets.reproducers import read_reproducer
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.redaction import redact_issue
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.signatures.rules import WRAPPER
from rocm_triage.data.tables.catalogue import KnownFailure
from rocm_triage.data.types.incidents import Incident, KnownProblem
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Prediction, Signature, Triage


def triage_issues(
    issues: Iterable[Issue],
    reader: IssueReader,
    model: LabelModel,
    own: LabelModel | None,
    stored: StoredIssues | None,
    failures: Callable[[Issue], Mapping[str, KnownFailure]] | None = None,
    is_complaint: Callable[[str], bool] = lambda ref: False,
    incident_for: Callable[[Reading], Incident | None] | None = None,
    known_as: Callable[[Reading], KnownProblem | None] = lambda reading: None,
) -> Iterator[Triage]:
    """In order. `own` is a model of the repository's own labels, and `failures` replace the catalogue's.

    `is_complaint` tells the refs of the issues that a person has declared to be no CI failures.
    """

    def predict(chosen: LabelModel, reading: Reading) -> Iterable[Prediction]:
        return chosen.predict(reader.with_encoder(reading, chosen.card.encoder)).values()

    originals, to_read = tee(issues)
    for reading, original in zip(reader.read(map(redact_issue, to_read)), originals, strict=True):
        text = reading.text
        kind, area, symptom = predict(model, reading)
        environment = read_environment(text) if text.replies else reading.environment
        scope = read_scope(text, presumed=is_rocm_tracker(original.repo))
        environment = without_idle_graphics(environment, scope)
        findings = match_failures(text, environment, failures(original) if failures else None)
        # What is approved and run is the reporter's exact text, with nothing blotted out.
        exact, signatures = text if text.issue == original else assemble(original), _thread_signatures(reading)
        program, lacking = read_reproducer(exact)
        build = find_build(exact, signatures, program)
        install = None if build else find_install(text, signatures, symptom.label)
        is_failure = kind.label == "bug" or not kind.applied
        if program and program.supplies and (install or not is_failure):
            program = None  # a test's log may stand in a proposal, or show only that the install is broken
        reproducer = build or program
        related, answers = consult(stored, reading) if stored else ((), ())
        if (ci := read_ci_failure(reading)) and is_complaint(original.ref):
            ci = None
        if ci and stored:
            related = with_same_errors(related, stored, reading, ci)
            answers = tuple(replace(each, shown=False) for each in answers)
        yield Triage(
            ref=original.ref,
            kind=kind,
            area=area,
            symptom=symptom,
            environment=environment,
            signatures=signatures,
            findings=findings,
            missing=missing_facts(text, environment, kind.label, area.label, symptom.label, reproducer, findings),
            reproducer=reproducer,
            lacking=lacking if is_failure and not build else None,
            rerun=find_rerun(text, environment) if is_failure or ci else None,
            install=install,
            related=related,
            answers=answers,
            incident=incident_for(reading) if incident_for else None,
            known=known_as(reading),
            own_labels=tuple(each for each in predict(own, reading) if each.label != NO_LABEL) if own else (),
            attachments=text.issue.attachments,
            internal=bool(ci) or is_internal(reading, kind, area),
            ci=ci,
            scope=scope,
        )


def _thread_signatures(reading: Reading) -> tuple[Signature, ...]:
    """The opening post's errors, then those of the reporter's replies. One that says only "it failed" comes last."""
    known = {signature.text for signature in reading.signatures}
    replied = find_signatures("\n".join(block.text for block in reading.text.replies))
    later = [signature for signature in replied if signature.text not in known]
    return tuple(sorted([*reading.signatures, *later], key=lambda signature: bool(WRAPPER.match(signature.text))))
