"""`rocm-triage today` and `snooze`"""

from typing import Annotated, Any

import typer
from rich.padding import Padding
from rich.text import Text

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, err, out, print_json, print_result, progress
from rocm_triage.bot.markdown import issue_url, one_line
from rocm_triage.bot.today import snoozing
from rocm_triage.bot.today.listing import list_today, read_filters
from rocm_triage.bot.today.refresh import refresh
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.deeds import operator_name
from rocm_triage.data.store.weekly import stored_repositories
from rocm_triage.data.times import optional_text, to_text
from rocm_triage.data.types.issues import make_ref, parse_ref
from rocm_triage.data.types.today import Item, Listing

PAGE = 25


def today(
    words: Annotated[list[str] | None, typer.Argument(help="Only issues with all these words.")] = None,
    since: Annotated[str, typer.Option(help="Only those with news since then: 12h, 3d, 2w, or a day.")] = "",
    owner: Annotated[str, typer.Option(help='Only this login\'s; "none" for those with no owner.')] = "",
    suggested: Annotated[str, typer.Option(help="Only those for which this login is suggested first.")] = "",
    area: Annotated[str, typer.Option(help="Only this area's, such as driver.")] = "",
    gpu: Annotated[str, typer.Option(help="Only those on this target, family or product.")] = "",
    repo: Annotated[str, typer.Option(help="Only this repository's.")] = "",
    need: Annotated[str, typer.Option(help="Only those with this need, such as no-reply.")] = "",
    snoozed: Annotated[bool, typer.Option("--snoozed", help="List the snoozed ones instead.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, help=f"So many; {PAGE}, or all with --json.")] = None,
    db: options.Db = options.DEFAULT_DB,
    as_json: options.Json = False,
    config_path: options.Config = None,
) -> None:
    """List what needs a person, most urgent first, with the reason. Writes nothing to GitHub."""
    config = configure(config_path)
    with open_store(db, create=False) as store, progress("Reading issues") as advance:
        filters = read_filters(
            store,
            config,
            since=since,
            owner=owner,
            suggested=suggested,
            area=area,
            gpu=gpu,
            repo=repo,
            need=need,
            words=" ".join(words or ()),
            snoozed=snoozed,
        )
        refresh(store, config, advance)
        listing = list_today(store, filters, limit=limit or (None if as_json else PAGE))
        is_empty = not stored_repositories(store)
    if is_empty:
        err.print("The store holds no issue. `sync` or `import` fills it.", style="yellow", soft_wrap=True)
        return
    if listing.is_stale:
        note = (
            f"The store ends on {listing.as_of:%Y-%m-%d}, so this is the list of that day. `sync` brings it up to date."
        )
        err.print(note, style="yellow", soft_wrap=True)
    for item in listing.items:
        print_json(_record(item, listing)) if as_json else _show(item)
    if not as_json:
        err.print(_summary(listing, snoozed=snoozed), soft_wrap=True)


def snooze(
    issue: Annotated[str, typer.Argument(metavar="ISSUE", help="An issue's URL, or owner/repo#123.")],
    length: Annotated[str, typer.Option("--for", help="How long: 12h, 3d or 2w.")] = "3d",
    wake: Annotated[bool, typer.Option("--wake", help="End its snooze now.")] = False,
    author: Annotated[str | None, typer.Option("--by", help="Who does it; by default your account.")] = None,
    db: options.Db = options.DEFAULT_DB,
    as_json: options.Json = False,
    config_path: options.Config = None,
) -> None:
    """Take an issue off `today` for everyone, until the time is up or there is news on it."""
    if not (found := parse_ref(issue)):
        raise InputError(f"{issue} is not an issue such as owner/repo#123")
    ref, who, config, until = make_ref(*found), author or operator_name(), configure(config_path), None
    with open_store(db, create=False) as store:
        if wake:
            snoozing.wake(store, ref, who)
        else:
            refresh(store, config)
            until = snoozing.snooze(store, ref, length, who)
    said = f"is snoozed until {until:%Y-%m-%d %H:%M} UTC, or until there is news" if until else "is back on the list"
    print_result(as_json, {"ref": ref, "snoozed_until": optional_text(until)}, f"{ref} {said}.")


def _record(item: Item, listing: Listing) -> dict[str, Any]:
    return {
        "ref": item.ref,
        "title": item.title,
        "priority": item.priority,
        "why": item.why,
        "quote": item.quote,
        "need": item.need,
        "since": to_text(item.since),
        "owners": item.owners,
        "suggested_owner": item.suggested_owner and item.suggested_owner.login,
        "suggestions": [vars(each) for each in item.suggestions],
        "incident": item.incident,
        "area": item.area,
        "gfx": item.gpus,
        "ci": item.is_ci,
        "snoozed_until": optional_text(item.snoozed_until),
        "as_of": to_text(listing.as_of),
    }


def _show(item: Item) -> None:
    url = issue_url(item.ref, backlink=True)
    ref = (one_line(item.ref), f"bold link {url}" if url else "bold")
    out.print(Text.assemble(f"{item.priority:>3}  ", ref, "  ", item.title), no_wrap=True, overflow="ellipsis")
    if item.owners:
        notes = [f"Owner: {', '.join(item.owners)}."]
    else:
        first = item.suggested_owner
        notes = [f"No owner. Suggested: {first.login} ({first.why})." if first else "No owner."]
    if item.incident:
        notes.append(f"Incident {item.incident}.")
    if item.snoozed_until:
        notes.append(f"Snoozed until {item.snoozed_until:%Y-%m-%d %H:%M} UTC.")
    lines = [Text(f"{item.why[0].upper()}{item.why[1:]}.")]
    if item.quote:
        lines.append(Text(f"“{item.quote}”", style="italic"))
    lines.append(Text(one_line(" ".join(notes), 400), style="dim"))
    out.print(Padding(Text("\n").join(lines), (0, 0, 1, 5), expand=False))


def _summary(listing: Listing, *, snoozed: bool) -> str:
    total, shown = listing.total, len(listing.items)
    state = ("is snoozed", "are snoozed") if snoozed else ("needs a person", "need a person")
    sentences = [f"1 issue {state[0]}." if total == 1 else f"{total:,} issues {state[1]}."]
    if shown < total:
        sentences.append(f"These are the first {shown:,}; --limit shows more.")
    if listing.snoozed and not snoozed:
        sentences.append(f"--snoozed lists {listing.snoozed:,} more.")
    return " ".join(sentences)
