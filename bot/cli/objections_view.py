"""Objections, as `status` and `waiting` show them."""

from collections.abc import Sequence
from typing import Any

from sqlite_utils import Database

from rocm_triage.bot.cli.common import out, printable
from rocm_triage.data.store.objections import load_held_back, load_objections, recent_objections
from rocm_triage.data.times import to_text
from rocm_triage.data.types.objections import Objection


def objection_json(objection: Objection) -> dict[str, Any]:
    return {
        "ref": objection.ref,
        "login": objection.login,
        "role": objection.role,
        "kind": "reply" if objection.reply_id else "thumbs-down",
        "at": to_text(objection.at),
        "said": objection.said or None,
        "against": objection.against.split(),
    }


def read_objections(db: Database, ref: str | None, limit: int) -> tuple[list[Objection], list[str]]:
    """The latest, and the ids of the known failures that they hold back."""
    return load_objections(db, ref) if ref else recent_objections(db)[-limit:], sorted(load_held_back(db))


def show_objections(objections: Sequence[Objection], held_back: Sequence[str]) -> None:
    if objections:
        out.print("\nObjections (UTC)", style="bold")
    for each in objections:
        what = f"wrote “{each.said}”" if each.reply_id else "gave a thumbs-down"
        against = f", against {', '.join(each.against.split())}"
        line = f"{each.at:%m-%d %H:%M} {each.ref}: {each.login} ({each.role}) {what}{against if each.against else ''}"
        out.print(printable(line), soft_wrap=True)
    if held_back:
        out.print(f"Known failures that objections hold back: {', '.join(held_back)}", style="yellow", soft_wrap=True)
