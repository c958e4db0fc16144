"""The comment: the most useful thing first, and nothing when there is nothing specific to say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rocm_triage.bot.comment import answers, ci, facts, known
from rocm_triage.bot.comment.attachments import attachments_note
from rocm_triage.bot.comment.drafted import prose_note, render_prose
from rocm_triage.bot.comment.folding import folded, visible_length
from rocm_triage.bot.comment.markers import SettledRuns, header, sealed
from rocm_triage.bot.comment.offer import Offer, render_offer, render_rerun
from rocm_triage.bot.comment.requests import questions_of, render_questions
from rocm_triage.bot.comment.subjects import WITHDRAWN, marked_if_taught, subjects_line
from rocm_triage.bot.comment.supplied import invitation, supplied_result
from rocm_triage.bot.comment.support import support_line
from rocm_triage.bot.markdown import code, issue_link, plain
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Run
from rocm_triage.data.types.triage import Finding, Related, Triage

MOST_VISIBLE = 2_000  # characters
MOST_FINDINGS = 2
HEADLINE = "**Automated triage**"
LAST_WORDS = "Reply if any of this is wrong."
NOTHING_RUN = "Nothing was run on hardware."
RELATED_HEADING = "Earlier issues that look alike:"
TITLE_CHARACTERS = 120
_FOLDS = {
    "rerun": "How to run these tests again",
    "offer": "For maintainers: start a run",
    "supplied": "The suite's result",
    "conflicts": "The build does not fit the GPU",
    "notice": "For maintainers: the reply to your command",
}
_GPU_SYMPTOMS = {"crash", "hang", "wrong-result", "not-detected"}
_ENDINGS = {
    "open": "still open",
    "fixed": "closed as fixed",
    "workaround": "closed with a workaround",
    "setup-corrected": "closed after a change to the set-up",
    "answered": "answered",
    "duplicate": "closed as a duplicate",
    "unsupported": "closed as unsupported",
    "declined": "closed without a change",
    "silent": "closed with no confirmed fix",
}


@dataclass(frozen=True)
class Extras:
    """What the comment holds beyond the triage."""

    runs: Sequence[Run] = ()
    earlier_runs: SettledRuns | None = None  # from the present comment, shown when the store has lost them
    offer: Offer | None = None
    round: int = 0
    may_ask: bool = True
    is_asked: bool = False  # a person asked the bot to look
    notice: str | None = None  # for the maintainer whose last command was wrong
    suite_url: str | None = None
    withdrawn: frozenset[str] = frozenset()  # the answers and known failures that objections took out
    left_out: frozenset[str] = frozenset()  # the parts that wait for approval, or were rejected


@dataclass(frozen=True)
class Draft:
    body: str
    specific: bool  # worth a notification; otherwise it only keeps an existing comment true
    section: str = ""  # the part of `body` that is about runs
    parts: Mapping[str, str] = field(default_factory=dict)  # each needs a kind in kinds.py


def render_comment(issue: Issue, triage: Triage, extras: Extras) -> Draft:
    if triage.ci:
        return _for_ci_failure(triage, extras)
    is_bug = triage.kind.label == "bug" and not triage.internal
    is_welcome = is_bug or not (issue.author.is_staff or triage.internal)  # staff know their own backlog
    findings = triage.findings[:MOST_FINDINGS] if is_bug else ()
    answer = triage.answer if is_welcome else None
    if answer and any(each.remedy for each in findings) and not answer.is_sure:
        answer = None  # a guess must not blur a known remedy
    conflicts = facts.target_conflicts(triage.environment) if is_bug else []
    support = support_line(triage) if is_bug else ""
    may_ask = is_bug and extras.may_ask and not (answer and answer.is_sure)
    is_unsupported = support or (answer and answer.resolution.kind == "unsupported")  # no detail would change that
    requests = questions_of(triage) if may_ask and not is_unsupported else []
    # An error with several causes is worth showing only while it leads somewhere, and nothing more exact is known.
    is_explained = bool(answer and answer.is_sure) or any(each.remedy for each in findings)
    findings = tuple(
        each
        for each in findings
        if each.remedy or (each.causes and not is_explained) or (requests and each.questions and not answer)
    )
    has_advice = bool(answer) or any(each.remedy or each.causes for each in findings)
    prose = triage.prose if is_bug and triage.prose and (may_ask or triage.prose.kind != "question") else None
    settled, runs = _runs(extras)
    supplied = supplied_result(issue)
    offer = extras.offer if is_bug else None
    wants_suite = may_ask and not supplied and triage.symptom.label in _GPU_SYMPTOMS
    told = [_finding(each, issue.ref, first=each is findings[0]) for each in findings]
    named = [answer.resolution.ref, *answer.agreeing] if answer else []
    problem = triage.known if "incident" not in extras.left_out else None
    line = known.render_known(problem, triage.environment, named, may_guess=is_bug and not is_explained)
    content = {
        "finding": "".join(told[:1]),
        "answer": answers.render_answer(answer, triage.environment) if answer else "",
        "more findings": "\n\n".join(told[1:]),
        "incident": line,
        "reading": render_prose(prose) if prose else "",
        "runs": runs,
        "rerun": render_rerun(triage.rerun) if triage.rerun else "",
        "supplied": supplied,
        "conflicts": "\n\n".join(conflicts),
        "support": support,
        "requests": render_questions(requests, after_remedy=has_advice),
        "related": _related(triage, besides=known.told_lead(line)) if is_welcome and not answer else "",
        "withdrawn": WITHDRAWN if extras.withdrawn else "",
        "notice": extras.notice or "",
    }
    content = {name: "" if name in extras.left_out and name != "runs" else text for name, text in content.items()}
    answer, requests = answer if content["answer"] else None, requests if content["requests"] else []
    findings = (findings[:1] if content["finding"] else ()) + (findings[1:] if content["more findings"] else ())
    lead = f": {answers.headline(answer)}" if answer and not findings else ""
    lead = lead or (f": {known.headline(problem)}" if problem and line and not findings else "")
    lead = lead or _headline(findings, () if runs or conflicts or support else requests)
    parts = {
        "headline": f"**Automated triage{lead}**",
        **content,
        "invitation": invitation(extras.suite_url) if wants_suite and extras.suite_url else "",
        "offer": render_offer(offer, triage.reproducer, extras.round) if offer else "",
        "footer": _footer(triage, is_bug=is_bug, has_runs=bool(runs)),
    }
    plainest = {"headline": HEADLINE, "footer": f"<sub>{LAST_WORDS}</sub>", "invitation": "", "offer": ""}
    parts |= {name: text for name, text in plainest.items() if name in extras.left_out}
    offer = None if "offer" in extras.left_out else offer
    link = answers.render_answer(answer, triage.environment, quoted=False) if answer else ""
    cuts = [
        *((name, "") for name in ("invitation", "related", "more findings", "support", "requests")),
        *((name, folded(summary, parts[name])) for name, summary in _FOLDS.items()),
        ("answer", link),
        ("runs", folded("Reproduction", runs)),
        ("finding", folded("The cause and the remedy", parts["finding"])),
    ]
    parts = _fitted(parts, cuts)
    notes = answers.hidden_line(answer) + prose_note(parts["reading"])
    body = f"{header(settled)}\n{notes}" + "\n\n".join(filter(None, parts.values()))
    is_guess = bool(line and problem and not problem.is_decided)
    body += subjects_line(answer, findings, extras.withdrawn, guesses_lead=is_guess)
    is_sure = any(each.shown and not each.doubtful for each in triage.related)
    has_news = any(text for name, text in content.items() if name != "related" or is_sure)
    return Draft(body, has_news or bool(offer and (offer.on_gpu or offer.without_gpu)), runs, parts)


def _for_ci_failure(triage: Triage, extras: Extras) -> Draft:
    """Its engineers need no advice and no questions. The command for a rerun comes along, but is no news itself."""
    earlier = [each for each in triage.related if each.shown and "same error" not in extras.left_out]
    same = earlier[0].same_error if earlier else None
    settled, runs = _runs(extras)
    problem = triage.known if "incident" not in extras.left_out else None
    line = known.render_known(problem, triage.environment, [each.ref for each in earlier if same], may_guess=False)
    parts = {
        "same error": ci.render_same_error(same, list(map(_issue_line, earlier))) if same else "",
        "incident": line,
        "runs": runs,
        "rerun": render_rerun(triage.rerun) if triage.rerun and "rerun" not in extras.left_out else "",
        "notice": extras.notice if extras.notice and "notice" not in extras.left_out else "",
        "footer": ci.FOOTER if same else _footer(triage, is_bug=False, has_runs=bool(runs)),
    }
    parts = {"headline": "" if same else HEADLINE, **parts}
    cuts = [(name, folded(_FOLDS[name], parts[name])) for name in ("rerun", "notice")]
    parts = _fitted(parts, [*cuts, ("runs", folded("Reproduction", runs))])
    has_news = same or line or runs or parts["notice"] or (extras.is_asked and parts["rerun"])
    return Draft(f"{header(settled)}\n" + "\n\n".join(filter(None, parts.values())), bool(has_news), runs, parts)


def _fitted(parts: dict[str, str], cuts: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Each cut is a part and what replaces it. They are made in order, until the comment is short enough."""
    for name, shorter in cuts:
        if visible_length("\n\n".join(filter(None, parts.values()))) >= MOST_VISIBLE:
            parts = parts | {name: shorter}
    return parts


def _headline(findings: Sequence[Finding], requests: Sequence[str]) -> str:
    if findings and findings[0].remedy:
        return f": this looks like {findings[0].title}."
    if findings:
        return ": this has several known causes."
    if requests:
        return f": {'one more detail' if len(requests) == 1 else 'two more details'} would help."
    return ""


def _finding(finding: Finding, ref: str, *, first: bool) -> str:
    opening = "" if first else f"The report also shows {finding.title}."
    others = [issue_link(each) for each in finding.evidence if issue_key(each) != issue_key(ref)][:3]
    seen = f"Also seen in {', '.join(others)}." if others else ""
    explanation = f"{finding.explanation} {seen}" if finding.remedy else finding.explanation
    quoted = f"> {code(finding.line)}" if finding.line else ""
    causes = "\n".join(["Worth checking:", "", *(f"- {each}" for each in finding.causes)]) if finding.causes else ""
    parts = [opening, quoted, explanation.strip(), finding.remedy, causes]
    return marked_if_taught(finding, "\n\n".join(filter(None, parts)))


def _runs(extras: Extras) -> tuple[SettledRuns | None, str]:
    """The keys of ended runs are never dropped: without them, a bot that lost its store would run them again."""
    runs = () if "runs" in extras.left_out else extras.runs
    earlier = extras.earlier_runs or SettledRuns(frozenset(), "")
    keys = earlier.keys | {run.key for run in runs if not run.active}
    if not runs and not keys:
        return None, ""
    from rocm_triage.bot.comment.run_section import refusal, render_runs  # slow to load, and most issues have no run

    if any(run.active for run in runs):
        return SettledRuns(keys, "") if keys else None, sealed(render_runs(runs).strip())
    # After a restore, the comment can hold a newer result than the store does.
    started = {run.key for run in runs if run.plan}
    is_behind = earlier.markdown and started <= earlier.keys and earlier.keys - {run.key for run in runs}
    if started and not is_behind:
        settled = SettledRuns(keys, render_runs(runs).strip())
        return settled, sealed(settled.markdown)
    settled = SettledRuns(keys, earlier.markdown)
    return settled, "\n\n".join(filter(None, [sealed(refusal(runs)), sealed(settled.markdown)]))


def _related(triage: Triage, besides: str | None) -> str:
    has_remedy = any(each.remedy or each.causes for each in triage.findings)
    others = (each for each in triage.related if each.ref != besides)
    lines = [_issue_line(each) for each in others if each.shown and not (each.doubtful and has_remedy)]
    return "\n".join([RELATED_HEADING, "", *lines]) if lines else ""


def _issue_line(earlier: Related) -> str:
    ending = _ENDINGS.get(earlier.ending or "", "closed")
    return f"- {issue_link(earlier.ref)} {plain(earlier.title, TITLE_CHARACTERS)} ({ending})"


def _footer(triage: Triage, *, is_bug: bool, has_runs: bool) -> str:
    stated = facts.stated_facts(triage.environment) if is_bug else []
    sentences = [
        f"Read from your report: {plain(', '.join(fact.value for fact in stated), 400)}." if stated else "",
        attachments_note(triage.attachments) if is_bug else "",
        NOTHING_RUN if is_bug and not has_runs else "",
        LAST_WORDS,
    ]
    footer = f"<sub>{' '.join(filter(None, sentences))}</sub>"
    if not stated:
        return footer
    sources = f"<details><summary>Where each fact came from</summary>\n\n{facts.facts_table(stated)}\n\n</details>"
    return f"{footer}\n\n{sources}"
