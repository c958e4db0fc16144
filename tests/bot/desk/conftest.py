from datetime import timedelta

import pytest

from rocm_triage.bot.config import Config, Repository
from rocm_triage.data import times
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.repositories import save_repository
from rocm_triage.data.types.issues import Issue
from support.fake_x import x  # noqa: F401


@pytest.fixture
def team(hub, db):
    """The configuration of two repositories with an issue each. Only `lead` has a role in the private acme/secret."""
    hub.add_repo("acme/rocm", roles={"lead": "admin"})
    secret = hub.add_repo("acme/secret", roles={"lead": "admin", "triager": "read", "maintainer": "read"})
    secret.private = True
    opened = times.now() - timedelta(days=7)
    for name, title in (("acme/rocm", "ROCm crashes in matmul"), ("acme/secret", "ROCm hangs on Moonshot")):
        save_repository(db, name, hub.repo(name).id, name, public=not hub.repo(name).private)
        save_issue(db, Issue(f"{name}#1", title=title, body="It fails on my MI210.", created_at=opened))
    return Config(mode="review", repositories=[Repository(name="acme/rocm"), Repository(name="acme/secret")])


@pytest.fixture
def later(monkeypatch):
    """Moves the desk's clock on."""

    def move(**span):
        moment = times.now() + timedelta(**span)
        monkeypatch.setattr(times, "now", lambda: moment)

    return move
