"""The ways a request to GitHub fails, each with a different remedy."""

from datetime import datetime

from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.times import to_text


class BadCredentials(InputError):
    """The token or the App's key is missing or wrong."""


class Unavailable(TriageError):
    """No answer, or a 5xx. If the request was a write, it may have taken effect."""


class Unreachable(Unavailable):
    """No connection could be made, so the fault is not one issue's."""


class Unsettled(Unavailable):
    """What GitHub gave is incomplete, or has changed since, so nothing more may be written on it."""


class RateLimited(TriageError):
    def __init__(self, limit: str, retry_at: datetime, hint: str = "") -> None:
        super().__init__(f"{limit} is reached; try again at {to_text(retry_at)}{hint}")
        self.retry_at = retry_at


class WritesPaced(RateLimited):
    """The bot's own count of its writes is full. GitHub has not complained, so reading may go on."""


class Refused(TriageError):
    """GitHub answered, and did nothing."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class NotFound(Refused):
    """404: it does not exist, or these credentials may not see it."""

    exit_code = 2


class Gone(Refused):
    """410: the repository has turned issues off, or something else is no more."""

    exit_code = 2


class Deleted(Gone):
    """410, and GitHub says that this issue was deleted."""


class Moved(Refused):
    """307: the repository was renamed or the issue transferred. Fetch it again to learn its name."""
