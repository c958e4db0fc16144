"""`rocm-triage images`."""

from dataclasses import asdict
from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, print_error, print_result, progress
from rocm_triage.bot.config import TABLES_VARIABLE
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.tables.images import BASE, GONE, Image, images, repositories
from rocm_triage.data.tables.releases import version_key
from rocm_triage.repro.planning.stacks import same_release

command = typer.Typer()


@command.command("list")
def list_images(
    rocm: Annotated[str | None, typer.Option("--rocm", help="Only this release or series.")] = None,
    framework: Annotated[str | None, typer.Option("--framework", help="pytorch, vllm, sglang, jax, hip, ...")] = None,
    config_path: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """List the images that a plan can choose from."""
    configure(config_path)
    for image in sorted(images(), key=lambda each: (version_key(each.rocm), each.name)):
        if image.framework == BASE or (rocm and not same_release(image.rocm, rocm)):
            continue
        if framework and image.framework != framework.lower():
            continue
        record = {name: value or None for name, value in asdict(image).items()}
        print_result(as_json, record, f"{image.rocm or '?':8} {image.framework:11} {image.name}")


@command.command()
def refresh(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="REPOSITORY", help="Such as rocm/pytorch; by default all.")
    ] = None,
    registry: Annotated[str | None, typer.Option("--registry", metavar="URL", help="Ask this mirror instead.")] = None,
    config_path: options.Config = None,
) -> None:
    """Add the registry's new tags to images.csv in your tables folder, and retire those that are gone."""
    from rocm_triage.repro.planning.registry import list_tags, table_changes, write_changes

    folder = configure(config_path).tables
    if folder is None:
        raise InputError(
            f"there is no tables folder to write to; set `tables` in the configuration, or {TABLES_VARIABLE}"
        )
    known = repositories()
    chosen = list(dict.fromkeys(names or [name for name in known if known[name].registry]))
    for name in chosen:
        if name not in known or not (registry or known[name].registry):
            raise InputError(f"{name}: image-repositories.csv names no registry for it")
    changes: dict[str, list[Image]] = {}
    for name in chosen:
        with progress(f"Reading the tags of {name}"):
            try:
                changes[name] = table_changes(name, list_tags(registry or known[name].registry, name))
            except TriageError as error:
                print_error(error)
    if rows := [image for found in changes.values() for image in found]:
        write_changes(folder / "images.csv", rows)
    for name, found in changes.items():
        gone = sum(image.evidence == GONE for image in found)
        print(f"{name}: {len(found) - gone} new, {gone} gone")
    raise typer.Exit(0 if len(changes) == len(chosen) else 1)
