import time
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from support.bot_setup import LABELS, REPO, HeldRunner, make_bot
from support.serving import Service


@pytest.fixture
def runner():
    return HeldRunner()


@pytest.fixture
def service(hub, db, runner):
    hub.add_repo(REPO, labels=LABELS)
    return Service(make_bot(hub, db, runner))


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
