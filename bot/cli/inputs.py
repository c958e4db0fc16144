"""The INPUT arguments of a command, as issues and posts."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sqlite_utils import Database

from rocm_triage.bot.cli.common import print_error, warn
from rocm_triage.bot.config import Config, repository_named
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.files import read_stream
from rocm_triage.data.files.decoding import open_binary
from rocm_triage.data.files.problems import Problem
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.types.issues import Issue, Post, make_ref, parse_ref

if TYPE_CHECKING:
    from rocm_triage.bot.github.client import GitHub


class Inputs:
    """Reads lazily and in order. What cannot be read is named on standard error, and the rest goes on."""

    def __init__(self, names: Sequence[str], config: Config, db: Database | None, repo: str | None) -> None:
        self._names, self._config, self._db, self._repo = names, config, db, repo
        self._exit_code = 0

    def __iter__(self) -> Iterator[Issue | Post]:
        for name in self._names:
            try:
                for item in self._read(name):
                    if isinstance(item, Problem):
                        self.skip(InputError(f"{'stdin' if name == '-' else name}, {item}"))
                    else:
                        yield item
            except TriageError as error:
                self.skip(error)

    def raise_if_incomplete(self) -> None:
        """End the command with a failure if anything was skipped. Each cause has had its line already."""
        if self._exit_code:
            raise SystemExit(self._exit_code)

    def skip(self, error: TriageError) -> None:
        print_error(error)
        self._exit_code = max(self._exit_code, error.exit_code)

    def _read(self, name: str) -> Iterator[Issue | Post | Problem]:
        if name == "-":
            yield from read_stream(sys.stdin.buffer, "stdin", self._repo)
        elif (issue := parse_ref(name)) and not Path(name).exists():
            ref = make_ref(*issue)
            if stored := self._db and load_issue(self._db, ref):
                warn(f"{ref} is read from the store, not from GitHub; `rocm-triage import {ref}` refreshes it")
            yield stored or replace(self._fetch(ref), ref=ref)  # under the name asked for, if it moved
        elif "://" in name:
            raise InputError(f"{name}: not the URL of an issue, such as https://github.com/ROCm/TheRock/issues/1234")
        else:
            with open_binary(Path(name)) as file:
                yield from read_stream(file, name, self._repo)

    def _fetch(self, ref: str) -> Issue:
        from rocm_triage.bot.github.attachments import with_attachments

        return with_attachments(self._github, self._github.fetch_thread(ref))

    @cached_property
    def _github(self) -> "GitHub":
        from rocm_triage.bot.github.client import connect

        return connect(self._config.github)


def read_inputs(names: Sequence[str], config: Config, db: Database | None = None, repo: str | None = None) -> Inputs:
    """An issue named by its ref or URL comes from the store if it is there, else from GitHub."""
    return Inputs(names, config, db, repo and repository_named(repo).name)
