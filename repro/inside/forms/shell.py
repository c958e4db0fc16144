"""Commands. Every line runs, as in the reporter's terminal, yet a failure in the middle is not forgotten."""

from __future__ import annotations

import re

from ..trial import Ending, Trial

# Before each command, the DEBUG trap notes how the one before ended: a pipe or an `||` hides that from ERR.
_SHELL = r"""
_note() { printf 'command\t%s\t%s\n' "$1" "${2%%$'\n'*}" >>"$ROCM_TRIAGE_WITNESS/notes"; }
trap '_failed=$?' ERR
set -T
trap '_note "$((_step += 1)) ${PIPESTATUS[*]}" "$BASH_COMMAND"' DEBUG
. ./reproducer.sh
exit "${_failed:-$?}"
"""
_OUR_EXIT = 'exit "${_failed:-$?}"'
_HARMLESS = {"0", "141"}  # a reader such as `head` closed the pipe
_QUESTION = re.compile(r"(?:\[\[?|\(\(|test|grep|which|command) ")


def run(trial: Trial) -> Ending:
    with trial.source.open("a") as copy:  # so that the last command, too, has one after it
        copy.write(f"\n\n{_OUR_EXIT}\n")
    finished = trial.run(["bash", "-c", _SHELL, trial.source.name])
    commands = trial.notes("command")
    errors = [text for _, text in trial.notes("raised")]
    for (_, command), (following, _) in zip(commands, commands[1:]):
        statuses = following.split()[1:]
        # That a question was answered with "no" is no error.
        failed = set(statuses[:-1] if _QUESTION.match(command) else statuses) - _HARMLESS
        errors += [f"a command exited with {status}" for status in sorted(failed)]
    last_line = trial.code.strip().split("\n")[-1].strip()
    ended = bool(commands) and commands[-1][1] in (_OUR_EXIT, last_line)
    return Ending(
        finished,
        shortfall=None if ended else "stopped-early",
        errors=errors,
        waiting="sleep" in trial.code,
    )
