"""The ways in which the desk turns a request down. Each message is shown to the person."""

from starlette.exceptions import HTTPException


class NotHere(HTTPException):
    """What a person may not see gets the same answer as what does not exist."""

    def __init__(self) -> None:
        super().__init__(404, "It does not exist, or it belongs to a repository where you have no role.")


class NotAllowed(HTTPException):
    def __init__(self, why: str) -> None:
        super().__init__(403, why)
