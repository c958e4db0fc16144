"""Triages and comments for a terminal."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from rocm_triage.bot.cli.common import out, printable
from rocm_triage.bot.comment.facts import gpu_name
from rocm_triage.bot.core.preview import Preview, as_shown, why_not_ours
from rocm_triage.bot.core.triage_json import SINGLE_FACTS
from rocm_triage.bot.markdown import one_line
from rocm_triage.data.types.ci import CiFailure
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.issues import Issue, Post
from rocm_triage.data.types.triage import Finding, Prediction, SecondReading, Signature, Triage

if TYPE_CHECKING:
    from rocm_triage.classifiers.intent import PostTriage

Row = tuple[str, str, str]  # name, value, and a remark that may be cut short
_HTML_WRAPPER = re.compile(r"^(?:<sub>(.*)</sub>|<details><summary>(.*)</summary>|</details>)$", re.MULTILINE)


def show_issue(issue: Issue, triage: Triage, preview: Preview) -> None:
    triage = as_shown(triage)
    rows = [_predicted(name, getattr(triage, name)) for name in ("kind", "area", "symptom")]
    rows += [_predicted("own label", each) for each in triage.own_labels]
    rows += _reading(triage.environment, triage.signatures, triage.findings)
    rows += _ci_failure(triage.ci) if triage.ci else []
    if triage.missing and not triage.ci:
        rows.append(("missing", ", ".join(fact.id for fact in triage.missing), ""))
    if triage.reproducer:
        rows.append(("reproducer", triage.reproducer.language, f"sha256 {triage.reproducer.sha256}"))
    if incident := triage.incident:
        rows.append(("incident", incident.id, f"{incident.state}, {len(incident.members)} reports: {incident.title}"))
    rows += [("related", each.ref, f"{each.score:.2f} {each.title}") for each in triage.related]
    rows += [
        ("answer", a.resolution.ref, f"{a.confidence:.2f} {a.withheld or a.resolution.kind}") for a in triage.answers
    ]
    _show_rows(issue.ref, issue.title, rows)
    if triage.lacking:
        out.print(f"No reproducer: {triage.lacking}", soft_wrap=True)
    if triage.rerun:
        out.print(f"To run it again, in a checkout of TheRock:\n{triage.rerun}", soft_wrap=True)
    out.print(f"Labels: {printable(', '.join(preview.labels)) or 'none'}")
    if preview.comment:
        show_comment(preview.comment, "The comment that it would post")
    else:
        usual = "a CI failure, with no earlier issue to point to" if triage.ci else "nothing specific to say"
        out.print(f"No comment: {why_not_ours(triage) or usual}.")
    if triage.reading:
        _show_reading(triage.reading)
    out.print()


def show_post(post: Post, triage: "PostTriage") -> None:
    rows = [_predicted("intent", triage.intent), *_reading(triage.environment, triage.signatures, triage.findings)]
    _show_rows(post.ref, post.text, rows)
    out.print()


def show_comment(body: str, title: str) -> None:
    from rich.markdown import Markdown

    # Rich drops HTML with the text inside it.
    text = _HTML_WRAPPER.sub(lambda found: found[1] or found[2] or "", printable(body))
    text = text.partition("\n")[2] if text.startswith("<!--") else text
    out.print(Panel(Markdown(text, hyperlinks=True), title=Text(title), title_align="left"))


def _show_reading(reading: SecondReading) -> None:
    prose, written = reading.prose, reading.reproducer
    fields = {
        "no reading": reading.problem,
        "corrected": ", ".join(reading.corrected),
        "struck out": ", ".join(reading.struck),
        "without evidence": ", ".join(reading.refused),
        "summary": " ".join(reading.summary),
        f"{prose and prose.kind}, if approved": prose and prose.text,
        "reproducer": written and f"{written.language}, sha256 {written.sha256}",
    }
    for name, text in fields.items():
        if text:
            out.print(f"The reader, {name}: {one_line(text, 1000)}", soft_wrap=True)


def _show_rows(ref: str, title: str, rows: Sequence[Row]) -> None:
    out.print(Text.assemble((printable(ref), "bold"), " ", one_line(title)))
    table = Table.grid(padding=(0, 2), expand=True)
    table.add_column(style="cyan", no_wrap=True)
    table.add_column(max_width=40, overflow="fold")
    table.add_column(style="dim", no_wrap=True, overflow="ellipsis", ratio=1)
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    out.print(table)


def _predicted(name: str, prediction: Prediction) -> Row:
    return (
        name,
        prediction.label,
        f"{prediction.confidence:.2f}" + ("" if prediction.applied else ", too unsure to apply"),
    )


def _ci_failure(failure: CiFailure) -> list[Row]:
    run = failure.run
    rows = [
        ("CI failure", f"run {run.id}" if run else "no run is linked", run.repo if run else ""),
        ("CI job", (run and run.job) or "", ""),
        ("CI family", ", ".join(failure.families), ""),
        ("CI platform", ", ".join(failure.platforms), ""),
        ("CI ecosystem", failure.ecosystem or "", ""),
        *(("failed test", test, "") for test in failure.tests),
    ]
    return [row for row in rows if row[1]]


def _reading(environment: Environment, signatures: Sequence[Signature], findings: Sequence[Finding]) -> list[Row]:
    rows = [("gpu" if gpu.failing else "other gpu", gpu_name(gpu), gpu.line) for gpu in environment.gpus]
    rows += [
        (name.replace("_", " "), fact.value, fact.line) for name in SINGLE_FACTS if (fact := getattr(environment, name))
    ]
    rows += [("variable", f"{name}={fact.value}", fact.line) for name, fact in environment.variables.items()]
    rows += [("signature", signature.text, "") for signature in signatures[:2]]
    return rows + [("known failure", finding.id, finding.title) for finding in findings]
