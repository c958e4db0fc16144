from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.bot.schedule import Schedule, Task
from rocm_triage.bot.x.errors import XError

START, MINUTE = datetime(2025, 11, 3, tzinfo=UTC), timedelta(minutes=1)


@pytest.mark.parametrize(
    ("error", "minutes"), [(None, 60), (ValueError(), 10), (XError("limited", START + 90 * MINUTE), 90)]
)
def test_a_task_is_due_again_by_how_it_ended_also_after_a_restart(db, error, minutes):
    def run():
        if error:
            raise error

    assert Schedule(lambda: START, db, retry_within=10 * MINUTE).run(Task("read", 60 * MINUTE, run)) is error
    assert not Schedule(lambda: START + (minutes - 1) * MINUTE, db).is_due("read")
    assert Schedule(lambda: START + minutes * MINUTE, db).is_due("read")


def test_a_task_that_ends_the_process_is_not_repeated_at_once(db):
    def run():
        raise SystemExit

    with pytest.raises(SystemExit):
        Schedule(lambda: START, db).run(Task("read", MINUTE, run))
    assert not Schedule(lambda: START, db).is_due("read")
