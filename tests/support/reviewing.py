"""An issue whose draft has two kinds: a request for details, and with a runner, an offer of a run."""

from functools import partial

from support.bot_setup import crash_issue

vague_issue = partial(crash_issue, rocm="")
