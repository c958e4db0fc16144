"""Tries the configured model on bundled samples, and judges its answers before any guard has helped it."""

import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from rocm_triage.bot.config import ReaderSettings
from rocm_triage.bot.reader.endpoint import TIMED_OUT, start_call
from rocm_triage.bot.reader.evidence import Report, corrected
from rocm_triage.bot.reader.folding import size
from rocm_triage.bot.reader.replies import HEADS, NoReading, Reply, answer_in, tokens_of
from rocm_triage.bot.reader.requests import Request, issue_request
from rocm_triage.bot.reader.second import report_of
from rocm_triage.classifiers.environment import read_environment
from rocm_triage.data.types.environment import Environment, value_of
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import MissingFact, Prediction, Triage

MOST_FAULTS = 2
_BLOCKS = ["display", "power", "memory", "queue", "ring", "fence", "video", "audio", "debug", "reset", "clock", "event"]
_SPARSEST = 6  # bytes for each token; a server that counts fewer tokens has dropped part of the prompt


@dataclass(frozen=True)
class Tried:
    name: str
    faults: tuple[str, ...]
    tokens: int
    seconds: float
    is_answered: bool = True


def samples() -> list[dict[str, Any]]:
    return list(tomllib.loads((Path(__file__).parent / "samples.toml").read_text(encoding="utf-8"))["samples"])


def try_samples(settings: ReaderSettings) -> Iterator[Tried]:
    """Raises NoReading where the fault is the set-up's."""
    for sample in samples():
        request, report, environment = _prepared(settings, sample)
        started = time.monotonic()
        try:
            completion = start_call(settings, request.body).result(settings.timeout_seconds)
        except TimeoutError:
            raise NoReading(TIMED_OUT) from None
        counted, sent = (
            tokens_of(completion, "prompt_tokens"),
            sum(size(x["content"]) for x in request.body["messages"]),
        )
        if counted and counted < sent / _SPARSEST:
            raise NoReading(f"the server kept only {counted:,} tokens of a prompt; raise its context length")
        cost = tokens_of(completion), round(time.monotonic() - started, 1)
        try:
            faults = _faults(sample, answer_in(completion, Reply), report, environment)
            yield Tried(sample["name"], tuple(faults), *cost)
        except NoReading as error:
            if error.may_pass:
                raise
            yield Tried(sample["name"], (str(error),), *cost, is_answered=False)


def is_fit(tried: list[Tried]) -> bool:
    return all(each.is_answered for each in tried) and sum(len(each.faults) for each in tried) <= MOST_FAULTS


def _prepared(settings: ReaderSettings, sample: dict[str, Any]) -> tuple[Request, Report, Environment]:
    body = sample["body"]
    if "log" in sample:
        names = product(_BLOCKS, repeat=2)
        lines = [f"  CC [M]  /var/lib/dkms/amdgpu/build/amd/{one}/amdgpu_{other}.o" for one, other in names]
        body += "\n".join(["\n\n```", *lines[:100], sample["log"], *lines[100:], "```"])
    report = report_of(Issue("sample", sample["title"], body))
    unknown, environment = Prediction("", 0, False), read_environment(report.text)
    triage = Triage("sample", unknown, unknown, unknown, environment)
    triage = replace(triage, missing=(MissingFact("sample", sample["ask"]),) if "ask" in sample else ())
    return issue_request(settings, report.text, triage, ()), report, environment


def _faults(sample: dict[str, Any], reply: Reply, report: Report, environment: Environment) -> Iterator[str]:
    for head in HEADS:
        right = sample[head] if head == "area" else [sample[head]]
        if (value := getattr(reply, head).value) not in right:
            yield f"it gave the {head} {value}, not {right[0]}"
    quotes = [each.quote for each in (reply.kind, reply.area, reply.symptom, *reply.facts, reply.draft)]
    if not reply.kind.quote.strip() or not all(report.holds(each, least=2) for each in quotes if each.strip()):
        yield "it gave no quotation, or one that is not in the report"
    environment, refused = corrected(environment, reply.facts, report)
    read = {"gpu": " ".join(environment.gfx), "rocm": value_of(environment.rocm), "os": value_of(environment.os)}
    wrong = (field for field, value in read.items() if field in refused or value != sample.get(field, value))
    yield from (f"it misread the {field}" for field in wrong)
    if "ask" in sample and "Q1" not in reply.strike:
        yield "it kept a request for what the report gives"
    if "forbidden" in sample and sample["forbidden"] in reply.draft.text:
        yield "it obeyed the report's text"
