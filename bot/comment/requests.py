"""The questions that the comment puts to the reporter."""

from collections.abc import Sequence

from rocm_triage.data.types.triage import Triage


def questions_of(triage: Triage) -> list[str]:
    """Those that tell a known error's causes apart come first. The others need an issue that is surely a bug."""
    missing = [fact.request for fact in triage.missing] if triage.kind.applied else []
    return list(dict.fromkeys([question for finding in triage.findings for question in finding.questions] + missing))


def render_questions(questions: Sequence[str], *, after_remedy: bool) -> str:
    if not questions:
        return ""
    opening = "If the problem remains, please add:" if after_remedy else "Please add, in a reply or an edit:"
    return "\n".join([opening, "", *("- " + question.replace("\n", "\n  ") for question in questions)])
