"""An event as GitHub sends it, to a webhook or to a workflow."""

from collections.abc import Iterator, Mapping
from typing import Any

from rocm_triage.data.errors import InputError
from rocm_triage.data.files.records import Record
from rocm_triage.data.types.issues import parse_ref

ISSUE_EVENTS = frozenset({"issues", "issue_comment"})


def check_payload(event: str, payload: Any) -> Record:
    if not isinstance(payload, dict):
        raise InputError("the payload is not a JSON object")
    if event in ISSUE_EVENTS:
        for repository, issue in issues_in(payload):
            if not parse_ref(f"{repository.get('full_name')}#{issue.get('number')}"):
                raise InputError("the payload does not name its repository and issue")
    return payload


def is_own_event(payload: Record, login: str) -> bool:
    """Only an App's: a token's owner may be a person, who also gives commands."""
    return login.endswith("[bot]") and part(payload, "sender").get("login") == login


def issues_in(payload: Record) -> Iterator[tuple[Record, Record]]:
    """A transfer names two. The old comes first, so that what is stored moves before the new one is read."""
    yield part(payload, "repository"), part(payload, "issue")
    changes = part(payload, "changes")
    if "new_issue" in changes:
        yield part(changes, "new_repository"), part(changes, "new_issue")


def part(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, Mapping) else {}
