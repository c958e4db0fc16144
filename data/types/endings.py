"""The ways in which a complaint can end, as a thread can show them."""

ENDINGS = (
    "fixed",
    "workaround",
    "setup-corrected",
    "answered",
    "duplicate",
    "unsupported",
    "declined",
    "silent",
    "unknown",
)
# The reporter's need was met. The others are merely closed; a duplicate counts only once its parent does.
RESOLVED = frozenset({"fixed", "workaround", "setup-corrected", "answered"})
