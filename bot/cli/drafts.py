"""`rocm-triage drafts`: the twins of the desk's Drafts pages."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, print_result, printable, progress
from rocm_triage.bot.cli.handing_over import Ref, ref_of, say_done
from rocm_triage.bot.cli.triage_view import show_comment
from rocm_triage.bot.comment.kinds import kind_titles
from rocm_triage.bot.config import Config
from rocm_triage.bot.core import review
from rocm_triage.bot.core.handling import handled_issue
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.bot.core.stored_drafts import draft_of, fill_queue
from rocm_triage.bot.markdown import one_line
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.decoding import join_pieces, read_text, text_pieces
from rocm_triage.data.store import open_store
from rocm_triage.data.store.deeds import operator_name
from rocm_triage.data.store.drafts import StoredDraft, is_only_imported, list_drafts
from rocm_triage.data.store.issues import load_title
from rocm_triage.data.times import to_text

Code = Annotated[str, typer.Argument(metavar="CODE", help="From `drafts show`. It names the exact text that you read.")]

command = typer.Typer()


@command.command("list")
def list_(
    days: Annotated[
        int | None, typer.Option(min=1, max=3650, help="First draft the open issues of the store's last N days.")
    ] = None,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """List the drafts that wait, oldest first. A store that was only imported gets those of its last week."""
    with _opened(db, config_path) as (store, config):
        if days or is_only_imported(store):
            with progress("Drafting") as advance:
                classifier, fleet = Classifier(config, store), fleet_for(config, db)
                fill_queue(store, config, classifier, fleet, days=days or 7, progress=advance)
        for draft in (waiting := list_drafts(store)):
            about = f"{', '.join(kind_titles(draft.kinds))}; {draft.standing}"
            title = one_line(load_title(store, draft.ref) or "")
            print_result(as_json, draft_json(draft), f"{draft.ref} {title}\n    {about}")
    if not as_json:
        out.print(f"{len(waiting):,} waiting. To read one: rocm-triage drafts show ISSUE" if waiting else "None waits.")


@command.command()
def show(
    issue: Ref,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print only its Markdown, to edit.")] = False,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Show an issue's draft, and the code that approves it. It reads only the store."""
    with _opened(db, config_path) as (store, config):
        ref = handled_issue(store, config, ref_of(issue)).ref
        if not (draft := draft_of(store, config, Classifier(config, store), ref, fleet_for(config, db))):
            raise InputError(f"{ref} has no draft; `rocm-triage status {ref}` says why the bot is silent")
    if as_json or markdown:
        print_result(as_json, draft_json(draft), draft.text)
    else:
        show_draft(draft)


@command.command()
def approve(issue: Ref, code: Code, db: options.Db = options.DEFAULT_DB, config_path: options.Config = None) -> None:
    """Approve the exact text that you read. The bot posts it on its next pass."""
    with _opened(db, config_path) as (store, config):
        say_done(store, config, issue, review.approve(store, config, ref_of(issue), code, operator_name()))


@command.command()
def edit(
    issue: Ref,
    code: Code,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Your Markdown, or - for standard input.")],
    approving: Annotated[bool, typer.Option("--approve", help="Approve it too.")] = False,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
) -> None:
    """Put your own text in a draft's place. It is kept whatever happens to the issue."""
    text = join_pieces(text_pieces(sys.stdin.buffer, "-"), "-") if str(file) == "-" else read_text(file)
    with _opened(db, config_path) as (store, config):
        if approving:
            say_done(store, config, issue, review.approve(store, config, ref_of(issue), code, operator_name(), text))
        else:
            out.print(review.edit(store, config, ref_of(issue), code, operator_name(), text))


@command.command()
def reject(issue: Ref, code: Code, db: options.Db = options.DEFAULT_DB, config_path: options.Config = None) -> None:
    """Reject a draft. The bot comes back only with something new to say."""
    with _opened(db, config_path) as (store, config):
        out.print(review.reject(store, config, ref_of(issue), code, operator_name()))


@command.command()
def reopen(issue: Ref, db: options.Db = options.DEFAULT_DB, config_path: options.Config = None) -> None:
    """Take back a rejection, or an approval that has not been posted."""
    with _opened(db, config_path) as (store, config):
        out.print(review.reopen(store, config, ref_of(issue), operator_name()))


@command.command()
def kinds(db: options.Db = options.DEFAULT_DB, _: options.UnreadConfig = None, as_json: options.Json = False) -> None:
    """Show each kind of comment, with what people made of its drafts and whether it is trusted."""
    with open_store(db, create=False) as store:
        records = review.records(store)
    for each in records:
        trusted_by = each.trust.who if each.trust else None
        counts = {"unchanged": each.unchanged, "edited": each.edited, "rejected": each.rejected}
        state = f"; trusted by {trusted_by}" if trusted_by else "" if each.may_trust else "; always waits"
        record = {"kind": each.kind, **counts, "trusted_by": trusted_by}
        print_result(as_json, record, f"{each.kind:<10}{each.title}: {each.words}{state}")


@command.command()
def trust(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="A name from `drafts kinds`.")],
    off: Annotated[bool, typer.Option("--off", help="Make it wait for approval again.")] = False,
    db: options.Db = options.DEFAULT_DB,
    _: options.UnreadConfig = None,
) -> None:
    """Let a kind of comment go out without approval in review mode, the drafts that wait now included."""
    with open_store(db, create=False) as store:
        out.print(review.trust(store, kind, operator_name(), on=not off))


def show_draft(draft: StoredDraft) -> None:
    show_comment(draft.text, f"{draft.ref}: {', '.join(kind_titles(draft.kinds))}")
    edited = f", edited by {draft.edited_by}" if draft.edited else ""
    out.print(printable(f"The draft{edited}: {draft.standing}."), soft_wrap=True)
    if draft.may_act:
        out.print(printable(f"To approve it: rocm-triage drafts approve {draft.ref} {draft.code}"), soft_wrap=True)


def draft_json(draft: StoredDraft) -> dict[str, Any]:
    names = ("ref", "state", "code", "kinds", "text", "edited_by", "who", "note")
    return {name: getattr(draft, name) for name in names} | {"drafted_at": to_text(draft.drafted_at)}


@contextmanager
def _opened(db: Path, config_path: Path | None) -> Iterator[tuple[Database, Config]]:
    config = configure(config_path)
    with open_store(db, create=False) as store:
        yield store, config
