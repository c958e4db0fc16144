"""The pipeline: reports in, verdicts out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import tee
from pathlib import Path

from sqlite_utils import Database

from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.failures.missing import missing_facts
from rocm_triage.classifiers.labelling.internal import is_internal
from rocm_triage.classifiers.labelling.model import NO_LABEL, LabelModel, load_model
from rocm_triage.classifiers.models.encoder import DEFAULT_ENCODER
from rocm_triage.classifiers.reading import Reading, embed, read_issues, thread_signatures
from rocm_triage.classifiers.related.entries import index_issues, stored_vector
from rocm_triage.classifiers.related.index import Index
from rocm_triage.classifiers.related.ranking import find_related
from rocm_triage.classifiers.snippets.reproducers import find_reproducer
from rocm_triage.data.errors import InputError
from rocm_triage.data.redaction import redact_issue
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Prediction, Reproducer, Triage

__all__ = ["index_issues", "triage_issues"]


def triage_issues(
    issues: Iterable[Issue],
    db: Database | None = None,
    *,
    model: Path | None = None,
    own_model: Path | None = None,
    related: bool = True,
) -> Iterator[Triage]:
    """A verdict for each issue, in order. `model` replaces the bundled one; `own_model` adds a repository's labels."""
    labeller = load_model(model)
    own = load_model(own_model) if own_model else None
    if labeller.card.repo:
        raise InputError(f"{model}: holds a repository's own labels, so it belongs under [[repositories]]")
    if own and not own.card.repo:
        raise InputError(f"{own_model}: holds kind, area and symptom, so it belongs in the top-level `model` setting")
    index = None
    if db and related:
        index_issues(db)
        index = Index(db)
    overruled = {each.ref.lower() for each in load_corrections(db) if each.field == "internal"} if db else set()
    originals, to_read = tee(issues)
    readings = read_issues(map(redact_issue, to_read), known_vector=partial(stored_vector, db) if db else None)
    for reading, original in zip(readings, originals, strict=True):
        own_labels = _predict(own, reading).values() if own else ()
        # What is approved and run is the reporter's exact text.
        triage = _triage(reading, labeller, find_reproducer(original))
        yield replace(
            triage,
            related=find_related(index, reading) if index else (),
            own_labels=tuple(each for each in own_labels if each.label != NO_LABEL),
            internal=triage.internal and original.ref.lower() not in overruled,
        )


def _predict(model: LabelModel, reading: Reading) -> dict[str, Prediction]:
    if model.card.encoder != DEFAULT_ENCODER:
        reading = replace(reading, vector=embed(reading.digest, model.card.encoder))
    return model.predict(reading)


def _triage(reading: Reading, model: LabelModel, reproducer: Reproducer | None) -> Triage:
    issue = reading.issue
    kind, area, symptom = _predict(model, reading).values()
    environment = read_environment(issue) if issue.comments else reading.environment
    findings = match_failures(issue, environment)
    return Triage(
        ref=issue.ref,
        kind=kind,
        area=area,
        symptom=symptom,
        environment=environment,
        signatures=thread_signatures(reading),
        findings=findings,
        missing=missing_facts(issue, environment, kind.label, area.label, symptom.label, reproducer, findings),
        reproducer=reproducer,
        internal=is_internal(issue, reading.digest, kind, area),
    )
