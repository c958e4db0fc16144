"""Writes the pages of docs/reference/ that come from the code. `make docs` runs it, and a test keeps them fresh."""

import argparse
import ast
import dataclasses
import inspect
import json
import os
import re
import textwrap
import typing
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import typer
import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from rocm_triage.bot.cli.main import COMMANDS, load_command
from rocm_triage.bot.config import Config
from rocm_triage.kernels import cli as suite
from rocm_triage.kernels.catalog import LADDER, LAYERS
from rocm_triage.repro.inside import drive

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by `make docs` from the code and docs/templates/. Edit those, not this page. -->"
SHARED_OPTIONS = ("--db", "--config", "--json")  # the page explains them once, at its top


def pages() -> dict[Path, str]:
    """The text that each generated page should have."""
    with mock.patch.dict(os.environ, clear=True):  # some defaults come from variables
        parts = {
            "commands": _blocks(_commands()),
            "run_sh": _flags(drive._parser()),
            "operations": _blocks(_operations()),
            "keys": _blocks(_table(Config, "")),
            "inputs": _action_inputs(),
        }
    return {
        DOCS / "reference" / template.name: f"{NOTICE}\n\n{template.read_text(encoding='utf-8').format(**parts)}"
        for template in sorted((DOCS / "templates").glob("*.md"))
    }


def _blocks(blocks: Iterator[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def _item(name: str, meaning: str, *notes: str) -> str:
    aside = "; ".join(filter(None, notes))
    return f"- `{name}`{f' ({aside})' if aside else ''}: {meaning}"


def _one_of(choices: typing.Iterable[object]) -> str:
    listed = ", ".join(f"`{choice}`" for choice in choices)
    return listed and f"one of {listed}"


def _commands() -> Iterator[str]:
    for job, summaries in COMMANDS.items():
        yield f"## {job}"
        for name, summary in summaries.items():
            if name == "check":  # it hands its arguments to the suite's own parser
                parser = suite._parser()
                yield from (
                    "### check",
                    summary,
                    _flags(parser),
                    parser.epilog.rpartition("\n\n")[2].capitalize() + ".",
                )
                continue
            yield from _command(name, load_command(name, summary))


def _command(name: str, command: typing.Any) -> Iterator[str]:
    subcommands = getattr(command, "commands", {})
    if not subcommands or command.invoke_without_command:
        yield from _usage(name, command)
    for word, subcommand in subcommands.items():
        yield from _command(f"{name} {word}", subcommand)


def _usage(name: str, command: typing.Any) -> Iterator[str]:
    usage, items = [], []
    for param in command.params:
        if param.param_type_name == "argument":
            shown = (param.metavar or param.name.upper()) + ("..." if param.nargs == -1 else "")
            usage.append(shown if param.required else f"[{shown}]")
            items.append(_item(shown, param.help))
        elif param.opts[0] in SHARED_OPTIONS:
            usage.append(f"[{param.opts[0]}{'' if param.is_flag else ' PATH'}]")
        else:
            items.append(_option(param, typer.Context(command)))
    yield f"### {name}"
    yield f"```text\n{' '.join(['rocm-triage', name, *usage])}\n```"
    yield command.help
    yield "\n".join(items)


def _option(param: typing.Any, context: typer.Context) -> str:
    shown, described = param.get_help_record(context)
    shown = re.sub(r"<(.*)>", lambda found: _placeholder(found[1], param.opts[0]), shown)
    default = re.search(r"\[default: ([^;\]]+)", described)
    return _item(shown, param.help, "required" if param.required else "", f"default `{default[1]}`" if default else "")


def _placeholder(type_name: str, flag: str) -> str:
    """Typer shows a value by its type, as in `<int range>`."""
    if "|" in type_name:
        return type_name
    words = {"int": "N", "float": "N", "path": "PATH", "%y-%m-%d": "YYYY-MM-DD"}
    return next((word for part, word in words.items() if part in type_name.lower()), flag.lstrip("-").upper())


def _flags(parser: argparse.ArgumentParser) -> str:
    items = []
    for action in parser._actions:
        if action.dest == "help":
            continue
        values = action.metavar if isinstance(action.metavar, tuple) else [action.metavar or action.dest.upper()]
        shown = " ".join([*action.option_strings, *(values if action.nargs != 0 else [])])
        items.append(_item(shown, action.help % vars(action), _one_of(action.choices or ())))
    return "\n".join(items)


def _operations() -> Iterator[str]:
    for layer, meaning in LAYERS.items():
        yield f"The **{layer}** layer checks {meaning}."
        yield "\n".join(_item(rung.op, rung.summary) for rung in LADDER if rung.layer == layer)


def _action_inputs() -> str:
    inputs = yaml.safe_load((DOCS.parent / "action.yml").read_text(encoding="utf-8"))["inputs"]
    return "\n".join(
        _item(name, each["description"], each["default"] and f"default `{each['default']}`")
        for name, each in inputs.items()
    )


def _table(section: type, path: str) -> Iterator[str]:
    """The keys of one TOML table, and then the tables inside it."""
    yield _keys(section)
    for name, field in _fields(section).items():
        if inner := _sections_in(field.annotation):
            header = f"[[{path}{name}]]" if typing.get_origin(field.annotation) is tuple else f"[{path}{name}]"
            yield f"##{'#' * path.count('.')} `{header}`"
            yield _meaning(section, name)
            yield from _table(inner[0], f"{path}{name}.") if len(inner) == 1 else _kinds(inner, f"{path}{name}.")


def _kinds(kinds: list[type], path: str) -> Iterator[str]:
    """A table whose keys depend on its `kind`. The tables inside it are the same for each."""
    inner = {}
    for kind in kinds:
        yield f'### `kind = "{_fields(kind)["kind"].default}"`'
        yield _keys(kind)
        inner |= {name: (kind, found) for name, f in _fields(kind).items() for found in _sections_in(f.annotation)}
    for name, (kind, section) in inner.items():
        yield f"### `[{path}{name}]`"
        yield _meaning(kind, name)
        yield from _table(section, f"{path}{name}.")


def _fields(section: type) -> dict[str, FieldInfo]:
    if issubclass(section, BaseModel):
        return section.model_fields
    types = typing.get_type_hints(section)
    return {f.name: FieldInfo.from_annotated_attribute(types[f.name], f.default) for f in dataclasses.fields(section)}


def _sections_in(annotation: typing.Any) -> list[type]:
    if inspect.isclass(annotation) and (issubclass(annotation, BaseModel) or dataclasses.is_dataclass(annotation)):
        return [annotation]
    return [found for part in typing.get_args(annotation) for found in _sections_in(part)]


def _keys(section: type) -> str:
    return "\n".join(
        _item(name, _meaning(section, name), *_values(field))
        for name, field in _fields(section).items()
        if name != "kind" and not _sections_in(field.annotation)
    )


def _values(field: FieldInfo) -> Iterator[str]:
    default = field.get_default(call_default_factory=True)
    if field.is_required():
        yield "required"
    elif default not in (None, (), {}):
        yield f"default `{json.dumps(default, ensure_ascii=False, default=str)}`"
    if typing.get_origin(field.annotation) is typing.Literal:
        yield _one_of(typing.get_args(field.annotation))
    yield from (f"at most {limit.le}" for limit in field.metadata if hasattr(limit, "le"))


def _meaning(section: type, name: str) -> str:
    """The `#:` comment above the key, or after it. Unlike a docstring, it costs a starting program nothing."""
    owner = next(each for each in section.__mro__ if name in inspect.get_annotations(each))
    source = textwrap.dedent(inspect.getsource(owner))
    [node] = [
        each for each in ast.parse(source).body[0].body if isinstance(each, ast.AnnAssign) and each.target.id == name
    ]
    lines, first = source.splitlines(), node.lineno - 1
    while lines[first - 1].lstrip().startswith("#:"):
        first -= 1
    if meaning := " ".join(re.findall(r"#: (.*)", "\n".join(lines[first : node.end_lineno]))):
        return meaning
    raise ValueError(f"{owner.__name__}.{name} needs a `#:` comment that tells users what it means")


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
