"""`rocm-triage teach`."""

import json
import re
from datetime import date
from typing import Annotated, Any

import typer
from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, print_json, printable, progress, warn
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.cli.triage_view import show_comment
from rocm_triage.bot.comment.lessons import conditions_in_words
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.lessons import state_of, would_match
from rocm_triage.bot.core.teaching import propose_lesson, switch_lesson
from rocm_triage.bot.markdown import one_line
from rocm_triage.classifiers.failures.drafting import Unteachable
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.deeds import operator_name
from rocm_triage.data.store.issues import is_stored, save_issue
from rocm_triage.data.store.lessons import Lesson, taught_lessons
from rocm_triage.data.store.repositories import may_show
from rocm_triage.data.times import to_text
from rocm_triage.data.types.issues import Issue, make_ref, parse_ref


def command(
    issue: Annotated[str | None, typer.Argument(metavar="[ISSUE]", help="A URL, or owner/repo#123.")] = None,
    match: Annotated[str | None, typer.Option(help="Recognise it by this phrase, and not by its first error.")] = None,
    comment: Annotated[int | None, typer.Option(help="Quote the maintainer's comment with this number.")] = None,
    on: Annotated[bool, typer.Option("--on", help="Switch on the draft that was last shown.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Switch off what this issue taught.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List all that was taught.")] = False,
    export: Annotated[bool, typer.Option("--export", help="Print what is on as a known-failures.toml.")] = False,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Draft a known failure from a solved issue, and show which stored issues it would match. Posts nothing."""
    if sum([on, off, listing, export, match is not None or comment is not None]) > 1:
        raise InputError("--on, --off, --list and --export each go alone; draft with --match or --comment first")
    if bool(issue) == (listing or export):
        raise InputError("name an issue, or else give --list or --export")
    found = parse_ref(issue or "")
    if issue and not found:
        raise InputError(f"{issue}: not an issue; give its URL, or owner/repo#123")
    config, ref = configure(config_path), make_ref(*found) if found else ""
    with open_store(db, create=False) as store:
        if export:
            _export(store)
        elif listing:
            _list(store, taught_lessons(store), as_json)
        elif on or off:
            _list(store, [switch_lesson(store, ref, operator_name(), on=on)], as_json)
        else:
            _show_draft(store, _draft(store, config, ref, match, comment), as_json)


def _draft(db: Database, config: Config, ref: str, phrase: str | None, comment_id: int | None) -> Lesson:
    if not is_stored(db, ref):
        inputs = read_inputs([ref], config)
        for fetched in inputs:
            assert isinstance(fetched, Issue)
            save_issue(db, fetched, whole_thread=True)
        inputs.raise_if_incomplete()
    try:
        return propose_lesson(db, Classifier(config, db), ref, operator_name(), phrase, comment_id)
    except Unteachable as reason:
        raise InputError(f"{ref} cannot be taught: {reason} (see --match and --comment)") from None


def _show_draft(db: Database, draft: Lesson, as_json: bool) -> None:
    with progress("Matching the stored issues"):
        found = would_match(db, draft)
        matches = [{"ref": each.ref, "title": one_line(each.title), "line": line} for each, line in found]
    if as_json:
        print_json(_lesson_json(db, draft) | {"matches": matches})
        return
    failure = draft.failure
    lines = [
        f"Draft {draft.id}",
        f"Fires on: {failure.when[0].match[0]}",
        f"Only: {conditions_in_words(failure.when[0])}",
    ]
    out.print(printable("\n".join(lines)), soft_wrap=True)
    show_comment(f"{failure.explanation} {failure.remedy}\n\n{failure.quotation}", "It would say")
    out.print(f"It would match {len(matches) or 'none'} of the other stored issues.")
    for each in matches:
        out.print(printable(f"  {each['ref']} {each['title']}\n    {one_line(each['line'])}"), soft_wrap=True)
    if not may_show(db, draft.ref, None):
        out.print("Its repository is not known to be public, so it would be offered only there.")
    out.print(f"To switch it on: rocm-triage teach {draft.ref} --on", soft_wrap=True)


def _list(db: Database, lessons: list[Lesson], as_json: bool) -> None:
    for lesson in lessons:
        if as_json:
            print_json(_lesson_json(db, lesson))
        else:
            line = f"{state_of(db, lesson):<10}{lesson.ref} ({lesson.login}, {lesson.at:%Y-%m-%d})"
            out.print(printable(f"{line}: {lesson.failure.when[0].match[0]}"), soft_wrap=True)
    if not lessons and not as_json:
        out.print("Nothing has been taught.")


def _lesson_json(db: Database, lesson: Lesson) -> dict[str, Any]:
    about = {"id": lesson.id, "ref": lesson.ref, "state": state_of(db, lesson), "by": lesson.login}
    return about | {"at": to_text(lesson.at), "failure": json.loads(lesson.entry)}


def _export(db: Database) -> None:
    for lesson in (each for each in taught_lessons(db) if state_of(db, each) == "on"):
        if may_show(db, lesson.ref, None):
            keys = lesson.failure.model_dump(exclude_defaults=True)
            print(
                f'[failures."{lesson.id}"]', *(f"{key} = {_toml(value)}" for key, value in keys.items()), "", sep="\n"
            )
        else:  # a table file holds for every repository
            warn(f"{lesson.ref} is left out, because its repository is not known to be public")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, date):
        return value.isoformat()
    # Escaped, so that it is right in whatever encoding a shell saves it.
    return re.sub(r"[^ -~]", lambda found: f"\\U{ord(found[0]):08x}", json.dumps(value, ensure_ascii=False))
