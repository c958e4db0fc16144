"""Puts what /healthz says into the store, where a desk in another process finds it."""

import sqlite3
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from sqlite_utils import Database

from rocm_triage.bot.server.state import STORE, State
from rocm_triage.data.store.health import Pulse, load_pulse, save_pulse
from rocm_triage.data.times import now

EVERY = timedelta(minutes=1)


def note_pulse(db: Database, state: State) -> None:
    """When it has changed, and now and then to show that the server is alive."""
    status, errors = state.health()
    if STORE in errors:  # a write would only wait, and the regular tasks report it
        return
    pulse = Pulse(now(), "stopped" if state.stopping.is_set() else status, errors, state.paused_until)
    with suppress(sqlite3.Error):
        last = load_pulse(db)
        if not last or pulse.at - last.at >= EVERY or replace(last, at=pulse.at) != pulse:
            save_pulse(db, pulse)
