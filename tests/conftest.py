import os
import signal
from contextlib import ExitStack

import pytest
from hypothesis import settings

from rocm_triage.bot.cli.main import main
from rocm_triage.data.store import open_store
from rocm_triage.data.tables import using_tables
from support.browser import browser  # noqa: F401
from support.desk import open_desk  # noqa: F401
from support.fake_github import hub  # noqa: F401

os.environ["ROCM_TRIAGE_ENCODER"] = "none"  # only the tests that are about it download it
# A shell starts a background job with interrupts ignored, and the tests that send one would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    """No test may pick up a developer's credentials or tables."""
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_API_URL", "GITHUB_REPOSITORY", "ROCM_TRIAGE_TABLES"):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def no_progress(monkeypatch):
    """What is on standard error must not depend on how busy the machine is."""
    monkeypatch.setattr("rocm_triage.bot.cli.common.QUIET_SECONDS", 3600)


@pytest.fixture
def use_tables(monkeypatch):
    """Call it with a folder of tables, which then holds for direct calls and for commands."""
    with ExitStack() as stack:

        def use(folder):
            monkeypatch.setenv("ROCM_TRIAGE_TABLES", str(folder))
            stack.enter_context(using_tables(folder))

        yield use


@pytest.fixture
def db(tmp_path):
    store = open_store(tmp_path / "store.db")
    yield store
    store.close()


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in this process, in an empty folder: gives (exit code, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code, *capsys.readouterr())

    return run
