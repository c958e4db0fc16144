"""An issue whose draft has several kinds: a known failure, and with a runner, an offer of a run."""

import re

from support.bot_setup import crash_issue


def known_issue(*gpu, **changes):
    title, body = crash_issue(*gpu, **changes)
    error = "RuntimeError: HIP error: invalid device function"
    return title.replace("with a memory access fault ", ""), re.sub("Memory access fault.*", error, body)
