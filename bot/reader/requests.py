"""What the model is sent. Every text in it has been redacted."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from rocm_triage.bot.config import ReaderSettings
from rocm_triage.bot.reader.folding import cut, folded_report, size, whole_report
from rocm_triage.bot.reader.replies import Reply, Summary, schema_of
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.redaction import redact
from rocm_triage.data.tables.releases import find_release, newest_release
from rocm_triage.data.tables.support import first_supporting_release, support_status
from rocm_triage.data.types.answers import Answer
from rocm_triage.data.types.environment import Environment, value_of
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import SUPPORT, Finding, Triage

Task = Literal["issue", "summary"]
SHAPES: Mapping[str, type[BaseModel]] = {"issue": Reply, "summary": Summary}
LONG_THREAD = 6  # comments by people
BYTES_PER_TOKEN = 2.5  # logs are this dense; prose is nearer 4
_PROMPT_BYTES_PER_TOKEN = 3.7
_REPORT_BYTES = 8_000
_ITEM_BYTES = 1_000
_MOST_ANSWERS = 4


@dataclass(frozen=True)
class Earlier:
    """A near issue, and what its thread came to."""

    ref: str
    title: str
    said: str


@dataclass(frozen=True)
class Request:
    ref: str
    task: Task
    basis: str  # a hash of the model, the prompt and the issue's own text, without what the store adds
    body: dict[str, Any]
    offered: Mapping[str, str]  # our name for each item, by the short id that the model knows

    @property
    def key(self) -> str:
        return digest(self.ref.lower(), self.basis, self.body, self.offered)

    @property
    def tokens(self) -> int:
        """An estimate for the prompt."""
        system, user = (size(each["content"]) for each in self.body["messages"])
        return round(system / _PROMPT_BYTES_PER_TOKEN + user / BYTES_PER_TOKEN)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def name_of(what: str, identity: str) -> str:
    return f"{what}:{digest(identity)[:8] if what == 'request' else identity}"


def answer_name(answer: Answer) -> str:
    return name_of("answer", f"{answer.resolution.ref}:{answer.resolution.id}")


def wants_reproducer(triage: Triage) -> bool:
    """Its run counts only by the issue's own error, so there must be one."""
    return bool(triage.signatures) and not (triage.reproducer or triage.install)


def issue_basis(settings: ReaderSettings, text: IssueText) -> str:
    """Labels, and comments by the bot or by others, are no part of it."""
    return _basis(settings, "issue", whole_report(text))


def guessed_leads(triage: Triage) -> list[str]:
    """The lead that the comment would name as the same problem, unless a person decided that."""
    known = triage.known
    return [known.lead] if known and known.shown and not known.is_decided else []


def in_the_comment(triage: Triage) -> set[str]:
    """The items that a reading must have seen if it is to stand."""
    shown = {answer_name(each) for each in triage.answers if each.shown}
    shown |= {name_of("issue", lead) for lead in guessed_leads(triage)}
    return shown | {name_of("failure", each.id) for each in triage.findings}


def issue_request(settings: ReaderSettings, text: IssueText, triage: Triage, earlier: Sequence[Earlier]) -> Request:
    room, offered, lines = _room(settings, "issue"), dict[str, str](), []
    items = list(_items(triage, earlier, text.issue.created_at.date() if text.issue.created_at else None))
    for letter, name, words in items:
        short = letter if name == SUPPORT else f"{letter}{1 + sum(each[0] == letter for each in offered)}"
        offered[short] = name
        lines.append(f"{short}: {cut(' '.join(redact(words).split()), min(_ITEM_BYTES, room // 2 // len(items)))}")
    context = "\n".join([_rules_read(text.issue, triage), "", _fenced("items", "\n".join(lines) or "none")])
    report = _fenced("report", folded_report(text, min(_REPORT_BYTES, room - size(context))))
    body = _body(settings, "issue", f"{report}\n\n{context}")
    return Request(triage.ref, "issue", issue_basis(settings, text), body, offered)


def summary_request(settings: ReaderSettings, text: IssueText) -> Request | None:
    """A call of its own, so that what bystanders write can sway nothing that the bot does."""
    issue = text.issue
    said = [each for each in issue.comments if not each.is_automated]
    if len(said) < LONG_THREAD:
        return None
    room, kept = min(_REPORT_BYTES, _room(settings, "summary")), said if len(said) <= 20 else said[:5] + said[-15:]
    lines = [folded_report(text.as_filed, room // 4)]
    for each in kept:
        who = "reporter" if each.author.login == issue.author.login else "staff" if each.author.is_staff else "other"
        own = " ".join(line for line in redact(each.body).split("\n") if not line.startswith(">"))
        lines.append(f"{who}: {cut(' '.join(own.split()), room * 3 // 4 // len(kept) - 20)}")
    thread = _fenced("thread", "\n".join(lines))
    return Request(issue.ref, "summary", _basis(settings, "summary", thread), _body(settings, "summary", thread), {})


@cache
def _prompt(task: Task) -> tuple[str, dict[str, Any]]:
    return (Path(__file__).parent / "prompts" / f"{task}.md").read_text(encoding="utf-8"), schema_of(SHAPES[task])


def _basis(settings: ReaderSettings, task: Task, text: str) -> str:
    return digest(settings.model, settings.parameters, settings.context_tokens, _prompt(task), text)


def _room(settings: ReaderSettings, task: Task) -> int:
    prompt = size(_prompt(task)[0]) / _PROMPT_BYTES_PER_TOKEN
    return int((settings.context_tokens - settings.answer_tokens - prompt - 150) * BYTES_PER_TOKEN)


def _body(settings: ReaderSettings, task: Task, content: str) -> dict[str, Any]:
    prompt, schema = _prompt(task)
    # Servers turn the text of a chat template's own tokens into those tokens.
    content = content.replace("<|", "< |").replace("<｜", "< ｜").encode(errors="replace").decode()
    return settings.parameters | {
        "model": settings.model,
        "messages": [{"role": "system", "content": prompt}, {"role": "user", "content": content}],
        "response_format": {"type": "json_schema", "json_schema": {"name": task, "strict": True, "schema": schema}},
    }


def _fenced(name: str, text: str) -> str:
    """No text can hold its own hash, so none can close its tag."""
    tag = f"{name}-{digest(text)[:8]}"
    return f"<{tag}>\n{text}\n</{tag}>"


def _rules_read(issue: Issue, triage: Triage) -> str:
    """Not the labels: a model that sees them tends to agree."""
    environment, day = triage.environment, issue.created_at and issue.created_at.date()
    gpus = ", ".join(" ".join(filter(None, [gpu.name, gpu.gfx])) for gpu in environment.gpus if gpu.failing)
    facts = {"gpu": gpus, "rocm": value_of(environment.rocm), "os": value_of(environment.os)}
    read = "; ".join(f"{name} {value or 'unknown'}" for name, value in facts.items())
    newest = newest_release(day) if day else None
    lines = [
        f"Filed on {day}, when the newest release was {newest.version}." if newest else "",
        f"The rules read: {read}.",
        "A reproducer is wanted." if wants_reproducer(triage) else "No reproducer is wanted.",
    ]
    return "\n".join(filter(None, lines))


def _items(triage: Triage, earlier: Sequence[Earlier], day: date | None) -> Iterator[tuple[str, str, str]]:
    """Each one's letter, our name for it, and its words."""
    for finding in triage.findings:
        yield "K", name_of("failure", finding.id), f"known failure: {_failure(finding)}"
    asked = [*(q for each in triage.findings for q in each.questions), *(each.request for each in triage.missing)]
    for question in dict.fromkeys(asked):
        yield "Q", name_of("request", question), f"request: {question}"
    if support := _support(triage.environment, day):
        yield "S", SUPPORT, f"AMD's support table: {support}"
    sendable = {each.ref for each in earlier}
    answers = sorted((each for each in triage.answers if each.resolution.ref in sendable), key=lambda a: not a.shown)
    answers = [each for each in answers if not each.withheld][:_MOST_ANSWERS]
    for answer in answers:
        found = answer.resolution
        when = f"{found.said_at:%Y-%m}" if found.said_at else "undated"
        about = f"“{cut(redact(answer.title), 130)}” ({found.by}, {when}{', confirmed' * found.confirmed})"
        yield "A", answer_name(answer), f"answer to {about}: {found.text}"
    shown, answered = {each.ref for each in triage.related if each.shown}, {each.resolution.ref for each in answers}
    for each in earlier:
        said = "" if each.ref in answered else f": {cut(each.said, 420)}"
        if each.ref in shown or each.ref in guessed_leads(triage):
            yield "R", name_of("issue", each.ref), f"earlier issue to link, “{cut(each.title, 130)}”{said}"
        elif said and each.said:
            yield "N", name_of("issue", each.ref), f"near issue, as background, “{cut(each.title, 130)}”{said}"


def _failure(finding: Finding) -> str:
    """With all that the comment would advise: without its causes, an entry seems only to repeat the error."""
    causes = f"Causes to check: {' '.join(finding.causes)}".replace("**", "") if finding.causes else ""
    advice = finding.remedy or causes
    return f"{finding.title}, matched on `{cut(finding.line, 120)}`. {finding.explanation} {advice}"


def _support(environment: Environment, day: date | None) -> str:
    """As it stood on that day."""
    system, rocm, sentences = value_of(environment.os) or "linux", value_of(environment.rocm), []
    platform = system if system in {"wsl", "windows"} else "linux"
    for gpu in [each for each in environment.gpus if each.failing][:2]:
        entry = support_status(gpu, rocm, system) if rocm else None
        release = find_release(first_supporting_release(gpu, system) or "")
        is_out = release and not (day and release.date and release.date > day)
        status = f"{entry.status} in ROCm {rocm}" if entry else "not stated for the reported release"
        if not (entry and entry.status in {"supported", "deprecated"}):
            status += f"; ROCm {release.version} supports it" if release and is_out else "; no release supports it yet"
        sentences.append(f"{gpu.name or gpu.gfx} on {platform}: {status}.")
    return " ".join(sentences)
