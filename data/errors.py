"""Errors whose message is one line, fit to show a user."""


class TriageError(Exception):
    """Something failed that the user did not cause: an unreachable host, a broken runner."""

    exit_code = 1


class InputError(TriageError):
    """A file, a setting, a credential or an argument is wrong."""

    exit_code = 2


class Mistakes(InputError):
    """All that is wrong in a file, so that one round of editing mends it. Each argument is one line."""

    def __str__(self) -> str:
        return "\n".join(self.args)
