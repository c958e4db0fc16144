"""A job's result file, which is untrusted, to a bounded JobResult."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, ValidationError

from rocm_triage.data.text import clean_text
from rocm_triage.data.types.evidence import Evidence
from rocm_triage.repro.inside.step import SUITE_REFUSED
from rocm_triage.repro.inside.trial import MAX_ERRORS, MAX_PLACES
from rocm_triage.repro.runners.job import FAILURES, CaseResult, JobResult, ReproducerResult, RunnerError
from rocm_triage.repro.runners.pins import read_pins

MAX_RESULT_BYTES = 8 * 2**20
_SUITE_FACTS = ("hip", "torch", "triton", "driver")


def _shortened(limit: int) -> AfterValidator:
    def shorten(text: str) -> str:
        text = clean_text(text)
        return text if len(text) <= limit else f"{text[: limit // 4]}\n[…]\n{text[-(limit * 3 // 4 - 5) :]}"

    return AfterValidator(shorten)


Name = Annotated[str, AfterValidator(lambda text: " ".join(clean_text(text[:200]).split()))]
Line = Annotated[str, AfterValidator(lambda text: " ".join(clean_text(text[:800]).split()))]
Gfx = Annotated[str, StringConstraints(pattern=r"^gfx[0-9a-f]{3,4}$")]


class _Case(BaseModel):
    id: Name
    op: Name
    status: Literal["pass", "marginal", "wrong", "error", "crash", "timeout", "skipped"]
    reason: Line | None = None
    log: Annotated[str, _shortened(8_000)] = Field("", alias="stderr")


class _Saved(BaseModel):
    version: Literal[1] = Field(alias="schema")
    system: dict[str, Any] = {}
    complete: bool = True
    cases: list[_Case] = Field(max_length=5_000)


class _Pass(BaseModel):
    mode: Literal["gpu", "cpu", "compile"]
    saved: _Saved | None = Field(None, alias="report")
    exit_code: int | None = None
    problem: Line = "it saved no result"


class _Suite(BaseModel):
    error: Line | None = None
    ops: list[Name] = Field([], max_length=200)
    passes: list[_Pass] = Field([], max_length=2)
    gfx: Gfx | None = None
    versions: dict[Name, Name] = Field({}, max_length=30)
    manifest: Any = None  # read apart, so that a strange one cannot spoil the rest


class _Evidence(BaseModel):
    gpu: Literal["opened", "untouched", "missing"]
    reached: dict[Name, int] = Field(max_length=MAX_PLACES)
    errors: dict[Line, int] = Field(max_length=MAX_ERRORS)
    failed_children: tuple[Name, ...] = Field(max_length=MAX_ERRORS)
    left_work: bool
    unfinished: bool
    stalled: bool
    failed_tests: int = 0
    lacking: Name | None = None


class _Reproducer(BaseModel):
    status: Literal["pass", "fail", "crash", "timeout", "build-failed"]
    exit_code: int | None = Field(ge=0, le=255)
    log: Annotated[str, _shortened(50_000)]
    evidence: _Evidence | None = None


class _Result(BaseModel):
    version: Literal[1] = Field(alias="schema")
    error: Line | None = None
    image_digest: Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")] | None = None
    gfx: Gfx | None = None
    suite: _Suite | None = None
    reproducer: Any = None  # judged apart, so that the reporter's code cannot spoil the rest


def parse_result(data: bytes) -> JobResult:
    """Raises RunnerError if the file is unusable, or says that the job could not be run."""
    if len(data) > MAX_RESULT_BYTES:
        raise RunnerError(f"the job's result is larger than the limit of {MAX_RESULT_BYTES // 2**20} MiB")
    try:
        result = _Result.model_validate_json(data)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        where = clean_text(".".join(map(str, problem["loc"])))[:80] or "file"
        raise RunnerError(f"the job's result is malformed ({where!r}: {problem['msg']})") from error
    if result.error or not result.suite:
        raise RunnerError(result.error or "the job's result is malformed (it has no part for the suite)")
    if result.suite.error:
        raise RunnerError(result.suite.error)
    reproducer = _reproducer(result.reproducer)
    return JobResult(
        cases=_cases(result.suite, reproducer is not None),
        reproducer=reproducer,
        image_digest=result.image_digest,
        gfx=result.gfx or result.suite.gfx,
        versions=_versions(result.suite),
        pins=read_pins(result.suite.manifest),
    )


def _cases(suite: _Suite, has_reproducer: bool) -> tuple[CaseResult, ...]:
    cases: list[CaseResult] = []
    broken = None
    for each in suite.passes:
        found = [CaseResult(mode=each.mode, **case.model_dump()) for case in (each.saved.cases if each.saved else ())]
        if each.saved and each.saved.complete:
            cases += found
            continue
        # Of a run that was cut short the failures stand, but its passes must not pass for a sound stack.
        reason = f"the suite did not {'finish' if each.saved else 'run'}: {each.problem}"
        cases += [case for case in found if case.status in FAILURES]
        cases += [CaseResult(op, op, each.mode, "skipped", reason) for op in suite.ops]
        if each.exit_code != SUITE_REFUSED:
            broken = reason
    if broken and not has_reproducer and not any(case.status in FAILURES for case in cases):
        raise RunnerError(broken)
    return tuple(cases)


def _reproducer(part: Any) -> ReproducerResult | None:
    if part is None:
        return None
    if isinstance(part, dict) and isinstance(part.get("error"), str):
        raise RunnerError(" ".join(clean_text(part["error"][:800]).split()))
    try:
        ran = _Reproducer.model_validate(part)
    except ValidationError:
        return ReproducerResult("crash", None, "[the sandbox ended without a result, probably at its memory limit]")
    evidence = Evidence(**ran.evidence.model_dump()) if ran.evidence else None
    return ReproducerResult(ran.status, ran.exit_code, ran.log, evidence)


def _versions(suite: _Suite) -> dict[str, str]:
    versions: dict[str, str] = {}
    for saved in (each.saved for each in suite.passes if each.saved):
        found = {name: saved.system.get(name) for name in _SUITE_FACTS}
        versions |= {
            name: " ".join(clean_text(text[:200]).split()) for name, text in found.items() if isinstance(text, str)
        }
    return suite.versions | versions
