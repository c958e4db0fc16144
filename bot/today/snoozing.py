"""Putting an issue off. It comes back when the time is up, or as soon as there is news on it."""

from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.today.listing import read_length
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.deeds import Deed, save_deed
from rocm_triage.data.store.issues import is_stored
from rocm_triage.data.store.today import end_snooze, save_snooze
from rocm_triage.data.times import now

LONGEST = timedelta(days=365)


def snooze(db: Database, ref: str, length: str, who: str) -> datetime:
    """Gives the moment when it ends. Whatever its stored row does not show yet counts as news."""
    if not (duration := read_length(length)) or duration > LONGEST:
        raise InputError(f"{one_line(length, 40)!r} is not a length such as 12h, 3d or 2w, of at most a year")
    if not is_stored(db, ref):
        raise InputError(f"{ref} is not in the store; `rocm-triage sync` or `import` stores it")
    until = now() + duration
    with transaction(db):
        if not save_snooze(db, ref, until, who):
            raise InputError(f"{ref} needs nobody now, so there is nothing to snooze")
        save_deed(db, Deed(now(), who, f"snoozed it until {until:%Y-%m-%d %H:%M} UTC", ref))
    return until


def wake(db: Database, ref: str, who: str) -> None:
    with transaction(db):
        if not end_snooze(db, ref):
            raise InputError(f"{ref} is not snoozed")
        save_deed(db, Deed(now(), who, "ended its snooze", ref))
