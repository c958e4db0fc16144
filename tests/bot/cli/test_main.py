"""What all commands share: the entry point, the configuration, progress and errors."""

import io
import os
import re
import subprocess
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import pytest
from rich.console import Console

from rocm_triage.bot import api
from rocm_triage.bot.cli import common
from rocm_triage.bot.cli.main import COMMANDS

NAMES = [name for commands in COMMANDS.values() for name in commands if name != "check"]
X_NAMES = ["poll", "budget", "queue", "sent", "dismiss", "promote", "forget", "opt-out"]
NEW_GPU = "My RX 12345 XT hangs"


def test_version(cli):
    assert cli("--version") == (0, f"rocm-triage {version('rocm-triage')}\n", "")


def test_help_groups_the_commands_by_job(cli):
    assert re.search("Get started.*demo.*Triage.*waiting.*Run the bot.*serve", cli("-h")[1], re.DOTALL)


@pytest.mark.parametrize("command", NAMES + [f"x {name}" for name in X_NAMES])
def test_every_command_has_short_help_and_takes_config_where_it_takes_db(cli, command):
    code, text, _ = cli(*command.split(), "-h")
    assert (code, f"rocm-triage {command} " in text) == (0, True)
    assert "--config" in text or "--db" not in text


def test_help_imports_nothing_heavy():
    program = "import sys\nfrom rocm_triage.bot.cli.main import main\ntry: main(['-h'])\nfinally: print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in loaded and not {"numpy", "pydantic", "github", "sqlite_utils"} & set(loaded)


def test_bash_completes_commands_subcommands_and_options():
    script = """
        eval "$(_ROCM_TRIAGE_COMPLETE=source_bash rocm-triage)"
        for line in "wai" "x qu" "status --ret"; do
            COMP_WORDS=(rocm-triage $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _rocm_triage_completion rocm-triage; echo "${COMPREPLY[@]}"
        done"""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.stdout.split() == ["waiting", "queue", "--retry"]


def test_mistakes_are_printed_one_a_line(cli, tmp_path):
    (tmp_path / "rocm-triage.toml").write_text('mode = "loud"\n"mo\\ndel" = "a"\n')
    code, _, errors = cli("triage", "-")
    assert code == 2
    assert errors.splitlines() == [
        "error: rocm-triage.toml: unknown key mo del",
        "error: rocm-triage.toml: mode: Input should be 'draft', 'review' or 'live'",
    ]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/gpus.csv").write_text("name,gfx\nRadeon RX 12345 XT,gfx1400\n")
    (tmp_path / "issue.md").write_text(NEW_GPU)
    return tmp_path / "tables"


def test_a_tables_folder_holds_for_one_command_and_leaves_the_environment_alone(cli, folder, tmp_path):
    (tmp_path / "own.toml").write_text(f'tables = "{folder}"')
    before = dict(os.environ)
    assert "gfx1400" in cli("triage", "issue.md", "--json", "--config", "own.toml")[1]
    assert api.triage(NEW_GPU)["environment"]["gfx"] == []
    assert dict(os.environ) == before


def test_the_variable_names_the_folder_unless_the_configuration_does(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("ROCM_TRIAGE_TABLES", str(folder))
    assert api.triage(NEW_GPU)["environment"]["gfx"] == ["gfx1400"]
    assert "gfx1400" in cli("triage", "issue.md", "--json")[1]
    (tmp_path / "rocm-triage.toml").write_text(f'tables = "{tmp_path}"')
    assert "gfx1400" not in cli("triage", "issue.md", "--json")[1]


def test_no_command_reads_the_configuration_without_its_tables():
    readers = [path.name for path in Path(common.__file__).parent.glob("*.py") if "load_config" in path.read_text()]
    assert readers == ["common.py"]


class Screen(io.StringIO):
    def __init__(self):
        super().__init__()
        self.counted = threading.Event()

    def write(self, text):
        if "1,200 of 3,000" in text:
            self.counted.set()
        return super().write(text)


@pytest.mark.parametrize("terminal", [False, True])
def test_long_work_shows_progress(monkeypatch, terminal):
    screen = Screen()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(common, "err", Console(file=screen, force_terminal=terminal, highlight=False))
    monkeypatch.setattr(common, "QUIET_SECONDS", 0)
    monkeypatch.setattr(common, "SECONDS_BETWEEN_LINES", 0.01)
    with common.progress("Indexing") as advance:
        advance(1200, 3000)
        assert screen.counted.wait(60)
    assert "Indexing: 1,200 of 3,000" in screen.getvalue()
    assert ("\x1b" in screen.getvalue()) == terminal


def test_a_log_gets_no_line_of_progress_twice(monkeypatch):
    screen = Screen()
    monkeypatch.setattr(common, "err", Console(file=screen, force_terminal=False, highlight=False))
    monkeypatch.setattr(common, "QUIET_SECONDS", 0)
    monkeypatch.setattr(common, "SECONDS_BETWEEN_LINES", 0.001)
    with common.progress("Indexing") as advance:
        advance(1200, 3000)
        assert screen.counted.wait(60)
        threading.Event().wait(0.1)
    assert screen.getvalue().count("1,200") == 1


def test_quick_work_shows_none(capsys):
    with common.progress("Indexing") as advance:
        advance(1, 2)
    assert capsys.readouterr() == ("", "")
