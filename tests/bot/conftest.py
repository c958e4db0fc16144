import time
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest


@pytest.fixture
def travel(monkeypatch):
    """Moves the bot's clock, which the fake GitHub's follows."""

    class Later(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + cls.ahead

    def move(**duration):
        Later.ahead += timedelta(**duration)

    monkeypatch.setattr("rocm_triage.data.times.datetime", Later)
    pacers_clock = SimpleNamespace(time=lambda: Later.now().timestamp(), sleep=time.sleep)
    monkeypatch.setattr("rocm_triage.bot.github.pacing.time", pacers_clock)
    return move
