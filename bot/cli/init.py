"""`rocm-triage init`"""

import re
import tomllib
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, printable
from rocm_triage.bot.config import DEFAULT_CONFIG, repository_named
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.decoding import read_text
from rocm_triage.data.tables.trackers import Trackers, rocm_trackers

WORKFLOWS = ("triage.yml", "weekly-report.yml", "gpu-runner.yml")
WORKFLOW_FOLDER = Path(".github/workflows")
_ACTION = r"[\w-]+/[\w.-]+@[\w./-]+"
_STYLES = {"ok": "green", "note": "yellow", "missing": "bold red"}


def command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="OWNER/REPO", help="What to watch; by default ROCm's trackers.")
    ] = None,
    read_rocm: Annotated[
        bool, typer.Option("--read-rocm", help="Also read ROCm's own trackers, to offer the answers given there.")
    ] = False,
    app_id: Annotated[int | None, typer.Option(min=1, help="Work as this GitHub App, not with a token.")] = None,
    workflows: Annotated[bool, typer.Option(help="Write GitHub Actions workflows; `serve` needs none.")] = True,
    action: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO@REF", help="Where the workflows get rocm-triage from.")
    ] = None,
    check: Annotated[bool, typer.Option(help="Check credentials, permissions, labels and runners.")] = True,
    config_path: options.Config = None,
) -> None:
    """Write the configuration and workflows that are not there yet, then check the set-up. Overwrites nothing."""
    if action and not re.fullmatch(_ACTION, action, re.ASCII):
        raise InputError(f"--action {action}: not of the form OWNER/REPO@REF")
    path = config_path or DEFAULT_CONFIG
    if path.exists() and (names or app_id or read_rocm):
        raise InputError(f"{path} is there already; edit it, and run `rocm-triage init` alone to check it")
    is_new = not path.exists()
    _write(path, _config_text(names or [], app_id, read_rocm=read_rocm))
    config = configure(path)
    if is_new and not all(map(config.repository, rocm_trackers())):
        offer = f"ROCm's own trackers hold many answers; to read them, uncomment their entries in {path}"
        out.print(f"offer   {offer}", soft_wrap=True)
    if config.mode == "draft":
        advice = f'set mode = "review" in {path}: `serve` then applies labels, and each comment waits for approval'
        out.print(f"next    when the drafts look right, {advice}", soft_wrap=True)
    elif config.mode == "review" and (workflows or _action_in_use()):
        out.print("note    in review mode the Action only labels; `serve` posts approved drafts", soft_wrap=True)
    if workflows:
        owner = config.handled[0].name.partition("/")[0] if config.handled else "OWNER"
        action = action or f"{owner}/rocm-triage@v{version('rocm-triage')}"
        for name in WORKFLOWS:
            _write(WORKFLOW_FOLDER / name, _template(name).replace("OWNER/rocm-triage@REF", action))
    if not check:
        return

    from rocm_triage.bot.cli.readiness import check_setup

    results = set()
    for each in check_setup(config, _action_in_use()):
        out.print(Text.assemble((f"{each.result:8}", _STYLES[each.result]), printable(each.text)), soft_wrap=True)
        results.add(each.result)
    raise typer.Exit(1 if "missing" in results else 0)


def _template(name: str) -> str:
    return (files("rocm_triage.data") / "templates" / name).read_text(encoding="utf-8")


def _config_text(names: list[str], app_id: int | None, *, read_rocm: bool) -> str:
    text = _template("rocm-triage.toml")
    if names:
        tables = "".join(
            f'[[repositories]]\nname = "{repository_named(name).name}"\n\n' for name in dict.fromkeys(names)
        )
        text = re.sub(r"(?m)(?:^\[\[repositories]]\n.*\n\n)+", tables, text)
    watched = {Trackers().key(each["name"]) for each in tomllib.loads(text)["repositories"]}
    others = [name for name in rocm_trackers() if Trackers().key(name) not in watched]
    entries = "\n".join(f'[[repositories]]\nname = "{name}"\nread_only = true\n' for name in others)
    entries = entries if read_rocm else "".join(f"# {line}".rstrip() + "\n" for line in entries.splitlines())
    text = re.sub(r"(# ROCm's own trackers.*\n#\n)\n", lambda head: f"{head[1]}{entries}\n" if others else "", text)
    return re.sub(r"# app_id = \d+", f"app_id = {app_id}", text) if app_id else text


def _write(path: Path, text: str) -> None:
    if path.exists():
        out.print(f"kept    {path}", soft_wrap=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    out.print(f"wrote   {path}", soft_wrap=True)


def _action_in_use() -> str | None:
    path = WORKFLOW_FOLDER / WORKFLOWS[0]
    found = path.exists() and re.search(rf"uses: (?!actions/)({_ACTION})", read_text(path))
    return found[1] if found else None
