"""Commands, each a place. Every line runs, as in the reporter's terminal, yet a failure in the middle is remembered."""

from __future__ import annotations

import re

from ..capture import Finished
from ..trial import Trial

# Before each command, the DEBUG trap notes how the one before ended: a pipe or an `||` hides that from ERR.
_SHELL = r"""
_note() { printf '%s\t%s\n' "$1" "${2%%$'\n'*}" >>"$ROCM_TRIAGE_WITNESS/commands"; }
trap '_failed=$?' ERR
set -T
trap '_note "${PIPESTATUS[*]}" "$BASH_COMMAND"' DEBUG
. ./reproducer.sh
exit "${_failed:-$?}"
"""
_OUR_EXIT = 'exit "${_failed:-$?}"'
_HARMLESS = {"0", "141"}  # a reader such as `head` closed the pipe
_QUESTION = re.compile(r"(?:\[\[?|\(\(|test|grep|which|command) ")
_MESSAGE = re.compile(r"(?:echo|printf|exit|true)\b")


def run(trial: Trial) -> Finished:
    with trial.source.open("a") as copy:  # so that the last command, too, has one after it
        copy.write(f"\n\n{_OUR_EXIT}\n")
    finished = trial.run(["bash", "-c", _SHELL, trial.source.name])
    commands = trial.rows("commands")
    for (_, command), (ended, following) in zip(commands, commands[1:]):
        statuses = ended.split()
        is_doubled = command == following and ended != "0"  # our ERR trap runs under the failed command's name
        if not _MESSAGE.match(command) and not is_doubled:
            trial.note("reached", command)
        if _QUESTION.match(command) and statuses and statuses.pop() != "0":
            trial.note("errors", "a condition was false")  # which may have turned work away
        for status in set(statuses) - _HARMLESS:
            trial.note("exits", status)
    if not commands or commands[-1][1] not in (_OUR_EXIT, trial.code.strip().split("\n")[-1].strip()):
        trial.note("planned", "the rest")
    # Only Python has a pulse, so any other command may be silent and well.
    trial.stalled &= trial.is_unfinished()
    return finished
