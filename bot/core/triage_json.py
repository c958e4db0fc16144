"""A triage as JSON. These keys are a public interface: add to them, never rename or remove one."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

from rocm_triage.bot.comment.answers import quotation, read_shown, source_url
from rocm_triage.bot.core.preview import Preview, as_shown
from rocm_triage.bot.markdown import issue_link
from rocm_triage.data.types.answers import Answer
from rocm_triage.data.types.ci import CiFailure
from rocm_triage.data.types.environment import Environment, Fact, value_of
from rocm_triage.data.types.triage import Finding, Prediction, Related, SecondReading, Signature, Triage

if TYPE_CHECKING:
    from rocm_triage.classifiers.intent import PostTriage

_LISTS = {"gpus", "variables", "components", "container", "regression"}
SINGLE_FACTS = tuple(each.name for each in fields(Environment) if each.name not in _LISTS)


def issue_json(triage: Triage, preview: Preview) -> dict[str, Any]:
    triage = as_shown(triage)
    reproducer = triage.reproducer
    return {
        "ref": triage.ref,
        "kind": _prediction(triage.kind),
        "area": _prediction(triage.area),
        "symptom": _prediction(triage.symptom),
        "own_labels": [_prediction(each) for each in triage.own_labels],
        "internal": triage.internal,
        "ci": _ci_failure(triage.ci, triage.related, preview) if triage.ci else None,
        "about_rocm": triage.scope.about_rocm,
        **_reading(triage.environment, triage.signatures, triage.findings),
        "missing": [fact.id for fact in triage.missing],
        "reproducer": {"language": reproducer.language, "sha256": reproducer.sha256} if reproducer else None,
        "lacking": triage.lacking,
        "rerun": triage.rerun,
        "related": [_related(each, preview) for each in triage.related],
        "answers": [_answer(each, preview) for each in triage.answers],
        "incident": triage.incident.id if triage.incident else None,
        "attachments": [{"name": each.name, "kind": each.kind, "problem": each.problem} for each in triage.attachments],
        "reading": _second_reading(triage.reading) if triage.reading else None,
        "labels": preview.labels,
        "comment": preview.comment,
    }


def post_json(triage: "PostTriage", incident: str | None) -> dict[str, Any]:
    reading = _reading(triage.environment, triage.signatures, triage.findings)
    return {"ref": triage.ref, "intent": _prediction(triage.intent), **reading, "incident": incident}


def _second_reading(reading: SecondReading) -> dict[str, Any]:
    written = reading.reproducer
    shown = written and {"language": written.language, "code": written.code, "sha256": written.sha256}
    return asdict(reading) | {"reproducer": shown}


def _ci_failure(failure: CiFailure, related: Sequence[Related], preview: Preview) -> dict[str, Any]:
    run = failure.run
    same = [(each.ref, each.same_error) for each in related if each.same_error and _related(each, preview)["shown"]]
    return {
        "run": {**asdict(run), "url": run.url} if run else None,
        "tests": list(failure.tests),
        "families": list(failure.families),
        "platforms": list(failure.platforms),
        "ecosystem": failure.ecosystem,
        "nightly": failure.nightly,
        "same_error": [{"ref": ref, **asdict(error)} for ref, error in same],
    }


def _related(related: Related, preview: Preview) -> dict[str, Any]:
    is_named = related.shown and issue_link(related.ref) in (preview.comment or "")
    return {"ref": related.ref, "score": round(related.score, 3), "shown": is_named}


def _answer(answer: Answer, preview: Preview) -> dict[str, Any]:
    found, in_comment = answer.resolution, read_shown(preview.comment or "")
    return {
        "id": found.id,
        "ref": found.ref,
        "url": source_url(found, backlink=True),
        "quote": quotation(found),
        "confidence": answer.confidence,
        "shown": answer.shown and in_comment is not None,
        "withheld": answer.withheld,
        **{name: getattr(found, name) for name in ("kind", "by", "confirmed", "fixed_in", "pull_request")},
    }


def _prediction(prediction: Prediction) -> dict[str, Any]:
    return {"label": prediction.label, "confidence": round(prediction.confidence, 3), "applied": prediction.applied}


def _reading(environment: Environment, signatures: Sequence[Signature], findings: Sequence[Finding]) -> dict[str, Any]:
    return {
        "environment": _environment(environment),
        "signatures": [signature.text for signature in signatures],
        "known_failures": [finding.id for finding in findings],
    }


def _environment(environment: Environment) -> dict[str, Any]:
    single: dict[str, Fact | None] = {name: getattr(environment, name) for name in SINGLE_FACTS}
    evidence = {
        **single,
        "container": environment.container,
        "regression": environment.regression,
        **{f"variables.{name}": fact for name, fact in environment.variables.items()},
        **{f"components.{fact.value}": fact for fact in environment.components},
    }
    return {
        "gfx": list(environment.gfx),
        **{name: value_of(fact) for name, fact in single.items()},
        "container": environment.container is not None,
        "regression": environment.regression is not None,
        "variables": {name: fact.value for name, fact in environment.variables.items()},
        "components": [fact.value for fact in environment.components],
        "gpus": [asdict(gpu) for gpu in environment.gpus],
        "evidence": {name: {"line": fact.line, "inferred": fact.inferred} for name, fact in evidence.items() if fact},
    }
