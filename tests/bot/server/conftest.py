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
