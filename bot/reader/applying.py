"""A reading's effect on a triage, as a pure function. It assumes a model that is weak, or that obeys the report."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.reader.evidence import Report, corrected, letters
from rocm_triage.bot.reader.replies import HEADS, Assembled, Drafted, Reply
from rocm_triage.bot.reader.requests import answer_name, name_of, wants_reproducer
from rocm_triage.classifiers.failures.conditions import open_requests
from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.snippets.python import python_program
from rocm_triage.data.store.lessons import ID_PREFIX
from rocm_triage.data.tables.catalogue import load_catalogue
from rocm_triage.data.types.answers import Answer
from rocm_triage.data.types.environment import Environment, value_of
from rocm_triage.data.types.triage import SUPPORT, MissingFact, Prediction, Prose, Reproducer, SecondReading, Triage

LEAST_PICKED = 0.15  # our own model's chance that an answer helps, below which the reader cannot raise it
SURE_LABEL = 0.9  # from this, our own label stands whatever the reader says
_UNRATED = 0.5  # the confidence of a label that the reader chose, since a model gives none
_LONGEST_PROSE = 900
_LONGEST_CODE = 6_000
_REQUEST_FOR = {"gpu": "gpu", "rocm": "rocm-version"}
_TABLES = {SUPPORT: "the support table", "failure": "the known failures"}


def is_invented(reply: Reply, report: Report) -> bool:
    """A model that makes up half of its quotations is not trusted with the rest either."""
    claims = [reply.kind, reply.area, reply.symptom, *reply.facts, reply.answer, reply.draft]
    real = [report.holds(each.quote, least=2) for each in claims if each.quote.strip()]
    return 2 * sum(real) <= len(real)


def apply_reading(
    triage: Triage, reply: Reply, offered: Mapping[str, str], report: Report, model: str, disputed: Collection[str] = ()
) -> Triage:
    """`disputed` are the ids of the answers that people have objected to."""
    before = triage
    environment, refused = corrected(triage.environment, reply.facts, report)
    triage = _in_environment(triage, environment, report)
    triage, unproven = _relabelled(triage, reply, report)
    struck = {offered[each] for each in reply.strike if each in offered}
    triage = _without(triage, struck, report)
    name = offered.get(reply.answer.id, "")
    picked = None if name in struck or not report.holds(reply.answer.quote) else _pickable(triage, name, disputed)
    if picked:
        triage = replace(triage, answers=tuple(replace(each, shown=each is picked) for each in triage.answers))
    prose, program = prose_of(reply.draft, offered, report), _reproducer(reply.reproducer, triage, report)
    lost = {
        "answer": reply.answer.id and not picked,
        "draft": reply.draft.kind != "none" and not prose,
        "reproducer": reply.reproducer.language != "none" and not program,
    }
    labels = [head for head in HEADS if _stated(getattr(triage, head)) != _stated(getattr(before, head))]
    reading = SecondReading(
        model,
        corrected=(*labels, *_changed(before.environment, environment)),
        struck=tuple(sorted(struck)),
        picked=picked.resolution.id if picked else None,
        refused=(*unproven, *refused, *(what for what, is_lost in lost.items() if is_lost)),
        prose=prose,
        reproducer=program,
    )
    return replace(triage, reading=reading)


def _stated(prediction: Prediction) -> tuple[str, bool]:
    return prediction.label, prediction.applied


def _changed(old: Environment, new: Environment) -> list[str]:
    facts = [{"gpu": set(each.gfx), "rocm": value_of(each.rocm), "os": value_of(each.os)} for each in (old, new)]
    return [field for field in facts[0] if facts[0][field] != facts[1][field]]


def _in_environment(triage: Triage, environment: Environment, report: Report) -> Triage:
    """What was concluded from a misread fact goes with it."""
    changed = _changed(triage.environment, environment)
    if not changed:
        return triage
    holding = {each.id: each for each in match_failures(report.text, environment, None)}
    findings = (each if each.id.startswith(ID_PREFIX) else holding.get(each.id) for each in triage.findings)
    given = {_REQUEST_FOR.get(field) for field in changed}
    return replace(
        triage,
        environment=environment,
        findings=tuple(filter(None, findings)),
        missing=tuple(each for each in triage.missing if each.id not in given),
        # Whether an answer fits, and what the comment says the two issues share, rested on the old facts.
        answers=tuple(replace(each, shown=False, shared=_errors(each), other_gpu=False) for each in triage.answers),
    )


def _errors(answer: Answer) -> tuple[str, ...]:
    return tuple(each for each in answer.shared if each == "error")


def _relabelled(triage: Triage, reply: Reply, report: Report) -> tuple[Triage, list[str]]:
    chosen, unproven = {}, []
    for head in HEADS:
        ours, claim = getattr(triage, head), getattr(reply, head)
        agrees, chosen[head] = claim.value == ours.label, ours
        if agrees and ours.applied:
            continue
        if report.holds(claim.quote) and (agrees or not (ours.applied and ours.confidence >= SURE_LABEL)):
            chosen[head] = Prediction(claim.value, ours.confidence if agrees else _UNRATED, True, one_line(claim.quote))
        elif not agrees and claim.value != "none":
            unproven.append(head)
    kind, symptom = chosen["kind"], chosen["symptom"]
    if kind.label != "bug" and symptom.label != "none":
        symptom = Prediction("none", kind.confidence, kind.applied)
    elif kind.label == "bug" and reply.kind.value != "bug":
        symptom = triage.symptom  # its "none" only followed from a kind that was refused
    return replace(triage, kind=kind, area=chosen["area"], symptom=symptom), unproven


def _without(triage: Triage, struck: set[str], report: Report) -> Triage:
    def is_kept(what: str, identity: str) -> bool:
        return name_of(what, identity) not in struck

    findings = (
        replace(each, questions=tuple(q for q in each.questions if is_kept("request", q)))
        for each in triage.findings
        if is_kept("failure", each.id)
    )
    answers = (
        replace(each, shown=False, withheld="the reader struck it") if answer_name(each) in struck else each
        for each in triage.answers
    )
    # The model judged each question by itself, so one that it kept outlives the known failure that asked it.
    orphans = (
        MissingFact(key, question)
        for each in triage.findings
        if not is_kept("failure", each.id) and (failure := load_catalogue().failures.get(each.id))
        for key, question in open_requests(failure.ask, report.text, triage.environment).items()
        if question in each.questions
    )
    return replace(
        triage,
        findings=tuple(findings),
        missing=tuple(each for each in (*orphans, *triage.missing) if is_kept("request", each.request)),
        answers=tuple(answers),
        related=tuple(replace(each, shown=each.shown and is_kept("issue", each.ref)) for each in triage.related),
        known=known if (known := triage.known) and (known.is_decided or is_kept("issue", known.lead)) else None,
    )


def _pickable(triage: Triage, name: str, disputed: Collection[str]) -> Answer | None:
    """Only a maintainer's words, which the rules found plausible and no reason to hold back. It makes none surer."""
    answer = next((each for each in triage.answers if answer_name(each) == name), None)
    if not answer or answer.shown:
        return answer
    is_taught = any(each.id.startswith(ID_PREFIX) for each in triage.findings)
    is_barred = answer.withheld or is_taught or answer.resolution.id in disputed or not answer.resolution.may_quote
    return None if is_barred or answer.confidence < LEAST_PICKED else answer


def prose_of(draft: Drafted, offered: Mapping[str, str], report: Report) -> Prose | None:
    """Its sources are links that we make, and only to what it was given."""
    text = draft.text.strip()
    if draft.kind == "none" or not text or len(text) > _LONGEST_PROSE:
        return None
    if not report.holds(draft.quote) or not all(each in offered for each in draft.sources):
        return None
    names = [offered[each].split(":") for each in draft.sources]
    refs = dict.fromkeys(name[1] for name in names if name[0] in {"answer", "issue"})
    tables = dict.fromkeys(_TABLES[name[0]] for name in names if name[0] in _TABLES)
    return Prose(draft.kind, text, one_line(draft.quote), tuple(refs), tuple(tables))


def _reproducer(assembled: Assembled, triage: Triage, report: Report) -> Reproducer | None:
    """It must be made from the report, and must not spell out the error that it is to be judged by."""
    code = assembled.code.strip("\n") + "\n"
    if assembled.language == "none" or not wants_reproducer(triage) or triage.kind.label != "bug":
        return None
    is_visible = all(char.isprintable() or char in "\n\t" for char in code)
    if len(code) > _LONGEST_CODE or not is_visible:
        return None
    errors = [letters(words)[:30] for each in triage.signatures for words in (each.text, each.line)]
    if any(error and error in letters(code) for error in errors):
        return None
    if not any(report.holds(line) for line in code.split("\n") if not re.match(r"\s*(?:import|from|#)", line)):
        return None
    is_whole = assembled.language != "python" or python_program(code)
    return Reproducer(assembled.language, code, by_model=True) if is_whole else None
