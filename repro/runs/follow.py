"""Waiting for an issue's runs to end, for the commands and the Action. The server never waits."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from itertools import count
from typing import Protocol, TypeVar

from sqlite_utils import Database

from rocm_triage.data.store.runs import keys_with_work, load_runs
from rocm_triage.data.times import now
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runs.advance import advance_runs
from rocm_triage.repro.runs.requests import cancel_run


class _OfIssue(Protocol):
    @property
    def ref(self) -> str: ...


Seen = TypeVar("Seen", bound=_OfIssue)


def follow_runs(
    db: Database,
    fleet: Fleet,
    settings: PlanSettings,
    ref: str,
    look: Callable[[str], Seen],
    *,
    longest_pause: float = 10,
    quiet_polls: float = math.inf,
    deadline: datetime | None = None,
    waiting: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> Iterator[Seen]:
    """What `look` sees at first, whenever a run has news, and after `quiet_polls` without any.

    A look gives the issue's present name, and may request or cancel runs. At the deadline they are all stopped.
    """
    pauses = (min(0.2 + polls**2 / 50, longest_pause) for polls in count())
    yield (seen := look(ref))
    while keys_with_work(db, ref := seen.ref):
        if deadline and now() >= deadline:
            for run in load_runs(db, ref):
                cancel_run(db, run)
            yield look(ref)
            return
        with waiting(ref):
            for polls in count(1):
                time.sleep(next(pauses))
                is_due = polls >= quiet_polls or (deadline and now() >= deadline)
                if advance_runs(db, fleet, settings, ref) or is_due or not keys_with_work(db, ref):
                    break
        yield (seen := look(ref))
