"""`rocm-triage report`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, progress
from rocm_triage.bot.weekly.measure.build import WeeklyReport, build_report
from rocm_triage.bot.weekly.read.weeks import parse_week, week_of
from rocm_triage.bot.weekly.render.exports import to_csv, to_json
from rocm_triage.data.store import open_store
from rocm_triage.data.times import now


class Format(StrEnum):
    MD = "md"
    HTML = "html"
    JSON = "json"
    CSV = "csv"


def command(
    db: options.Db = options.DEFAULT_DB,
    week: Annotated[
        str | None, typer.Option(help="An ISO week such as 2025-W45; by default the last full one.")
    ] = None,
    form: Annotated[Format | None, typer.Option("--format", help="By default that of --out, else md.")] = None,
    path: Annotated[Path | None, typer.Option("--out", help="Write to this file, not to standard output.")] = None,
    config_path: options.Config = None,
) -> None:
    """Write the complaint-resolution report for a week in UTC, as things stood at its end. Posts nothing."""
    chosen = week_of(now()).earlier(1) if week is None else parse_week(week)
    config = configure(config_path)
    with open_store(db, create=False) as store, progress("Reading issues") as advance:
        report = build_report(store, chosen, config, advance)
    by_suffix = next((each for each in Format if path and path.suffix.lower() == f".{each}"), Format.MD)
    # Bytes, because a terminal's or a pipe's own encoding may lack the characters of a title.
    content = _render(report, form or by_suffix).encode()
    if path:
        path.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()


def _render(report: WeeklyReport, form: Format) -> str:
    if form == Format.JSON:
        return to_json(report)
    if form == Format.CSV:
        return to_csv(report)
    from rocm_triage.bot.weekly.render.pages import to_html, to_markdown

    return to_html(report) if form == Format.HTML else to_markdown(report)
