"""The ways a request to X fails. What matters most is whether it may have taken effect."""

from datetime import datetime

from rocm_triage.data.errors import TriageError


class XError(TriageError):
    """X did nothing, and charged nothing."""

    def __init__(self, message: str, retry_at: datetime | None = None) -> None:
        super().__init__(message)
        self.retry_at = retry_at


class BadCredentials(XError):
    exit_code = 2


class Refused(XError):
    """X will not take this request, however often it is sent."""


class FieldsNotUnderstood(XError):
    """X refused the names by which the posts' fields were asked for, or ignored them."""


class OverBudget(XError):
    """The request was not sent."""


class Unanswered(XError):
    """The exception to the rule: after a 5xx, a time-out or a broken answer, a write may have taken effect."""

    def __init__(self, message: str, *, billed: bool = True) -> None:
        super().__init__(message)
        self.billed = billed
