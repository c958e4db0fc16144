"""`rocm-triage x`."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, get_args

import typer
from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, print_error, print_json, printable, progress
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.cli.x_view import mention_json, mention_text
from rocm_triage.bot.config import Config, XSettings
from rocm_triage.bot.core.lock import exclusive
from rocm_triage.bot.github.client import connect
from rocm_triage.bot.x import handling
from rocm_triage.bot.x.budget import MICRODOLLARS, Budget, Purpose
from rocm_triage.bot.x.client import READING_SECRET, require_secrets
from rocm_triage.bot.x.facts import classify_posts
from rocm_triage.bot.x.ids import is_real_id
from rocm_triage.bot.x.mentions import find_mention, list_mentions, named_post
from rocm_triage.bot.x.promotion import deliver_promotions, issue_for
from rocm_triage.bot.x.retention import expire_posts
from rocm_triage.bot.x.service import work
from rocm_triage.classifiers.intent import training
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.store.deeds import operator_name
from rocm_triage.data.store.ledger import keep_ledger
from rocm_triage.data.store.post_handling import Spending, load_promotion, month_spending, opt_out
from rocm_triage.data.store.posts import count_posts, delete_post
from rocm_triage.data.times import now, to_text
from rocm_triage.data.types.issues import Issue

command = typer.Typer()

PostArgument = Annotated[str, typer.Argument(metavar="POST", help="Its id, x:ID or its URL.")]
_RECENT_ACTIONS = 1000


@command.command()
def poll(db: options.Db = options.DEFAULT_DB, config: options.Config = None) -> None:
    """Read mentions and searches once, follow deletions, and send the replies that are due."""
    settings = configure(config)
    _x_settings(settings)
    require_secrets(READING_SECRET)
    store, at = open_store(db), now()
    with exclusive(db), closing(connect(settings.github)) as github:
        errors = work(settings, store, github, Classifier(settings, store), at, force=True)
    print(f"Posts stored: {count_posts(store, at)} new. Waiting: {list_mentions(settings, store, at, limit=1).total}.")
    for action in logged_actions(store, limit=_RECENT_ACTIONS):
        if action.at >= at and action.kind.startswith("x-"):
            kind = f"{action.kind} (draft)" if action.draft else action.kind
            print(printable(f"{action.ref} {kind}: {action.detail} [{action.reason}]"))
    _exit_with(errors)


@command.command()
def budget(db: options.Db = options.DEFAULT_DB, config: options.Config = None, as_json: options.Json = False) -> None:
    """Show what this month's requests have cost, and what is left."""
    settings, store, at = _x_settings(configure(config)), open_store(db, create=False), now()
    keep_ledger(store)
    spending = dict.fromkeys(get_args(Purpose), Spending()) | month_spending(store, at)
    spent = sum(each.microdollars for each in spending.values()) / MICRODOLLARS
    left = round(max(0, settings.monthly_budget_usd - spent), 6)
    searchable = Budget(settings, store, at).affordable("search")
    if as_json:
        uses = {name: {"posts": each.posts, "usd": each.microdollars / MICRODOLLARS} for name, each in spending.items()}
        totals = {"budget_usd": settings.monthly_budget_usd, "spent_usd": spent, "left_usd": left}
        print_json({"month": f"{at:%Y-%m}", **totals, "search_posts_left": searchable, "uses": uses})
        return
    print(f"{at:%B %Y}: ${spent:,.2f} of ${settings.monthly_budget_usd:,.2f} spent, ${left:,.2f} left")
    for name, each in spending.items():
        print(f"  {name:<10} {each.posts:>7,} posts  ${each.microdollars / MICRODOLLARS:,.3f}")
    print(f"Searches may read {searchable:,} more posts for now.")


@command.command()
def queue(
    db: options.Db = options.DEFAULT_DB,
    config: options.Config = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many to show.")] = 20,
    page: Annotated[int, typer.Option(min=1, max=10**6, help="Which page of that length.")] = 1,
    every: Annotated[bool, typer.Option("--all", help="Also those that were dealt with, newest first.")] = False,
    as_json: options.Json = False,
) -> None:
    """List the mentions that nobody has dealt with, by harm and reach, with their draft replies."""
    settings = configure(config)
    listed = list_mentions(
        settings, _read_store(settings, db), now(), None if every else "waiting", limit, (page - 1) * limit
    )
    for mention in listed.mentions:
        if as_json:
            print_json(mention_json(mention))
        else:
            print(mention_text(mention))
    if not as_json:
        print(f"{len(listed.mentions)} of {listed.total} shown." if listed.total else "No mentions are waiting.")


@command.command()
def edit(
    post: PostArgument,
    text: Annotated[str, typer.Argument(help="The whole reply.")],
    db: options.Db = options.DEFAULT_DB,
    config: options.Config = None,
) -> None:
    """Put your own words in place of the draft. Nothing is sent until they are approved."""
    settings = configure(config)
    print(mention_text(handling.edit_reply(settings, _read_store(settings, db), post, text, operator_name(), now())))


@command.command()
def approve(
    post: PostArgument,
    code: Annotated[str, typer.Argument(metavar="CODE", help="From `x queue`. It names the exact text that you read.")],
    text: Annotated[str | None, typer.Option(help="Send this in place of the draft.")] = None,
    db: options.Db = options.DEFAULT_DB,
    config: options.Config = None,
) -> None:
    """Have the bot send the exact reply that you read."""
    settings = configure(config)
    approved = handling.approve_reply(settings, _read_store(settings, db), post, text, operator_name(), now(), code)
    then = "The server or `x poll` will send it." if settings.writes else "Draft mode: it is not sent."
    print(f"{mention_text(approved)}\n{then}")


@command.command()
def compose(
    post: PostArgument,
    text: Annotated[str | None, typer.Option(help="Fill in this in place of the draft.")] = None,
    db: options.Db = options.DEFAULT_DB,
    config: options.Config = None,
) -> None:
    """Take the post over, and print the address of X's own composer. Run `x sent` when you have replied."""
    settings = configure(config)
    mention = handling.take_to_composer(settings, _read_store(settings, db), post, text, operator_name(), now())
    if mention.may_have_reply:
        print_error("X did not confirm the bot's reply to this post. Look for it there before you send another")
    print(mention.composer_url)


@command.command()
def sent(post: PostArgument, db: options.Db = options.DEFAULT_DB, config: options.Config = None) -> None:
    """Note that a person has replied."""
    settings = configure(config)
    mention = handling.mark_replied(settings, _read_store(settings, db), post, operator_name(), now())
    print(printable(f"{mention.post.ref} is marked as sent."))


@command.command()
def dismiss(post: PostArgument, db: options.Db = options.DEFAULT_DB, config: options.Config = None) -> None:
    """Drop a thread from the queue. The bot will not reply to it either."""
    settings = configure(config)
    mention = handling.dismiss(settings, _read_store(settings, db), post, operator_name(), now())
    print(printable(f"{mention.post.ref} is marked as dismissed."))


@command.command()
def reopen(post: PostArgument, db: options.Db = options.DEFAULT_DB, config: options.Config = None) -> None:
    """Take back `x dismiss`, `x sent`, `x compose`, or an approval that has not been sent."""
    settings = configure(config)
    print(mention_text(handling.reopen(settings, _read_store(settings, db), post, operator_name(), now())))


@command.command()
def promote(
    post: PostArgument,
    repo: Annotated[str | None, typer.Option(help="owner/repo; by default x.repository.")] = None,
    db: options.Db = options.DEFAULT_DB,
    config: options.Config = None,
) -> None:
    """Open a GitHub issue that links to the post and states its facts. In draft mode, show it."""
    settings = configure(config)
    repo = handling.promotion_repository(settings, repo)
    store = _read_store(settings, db)
    found = find_mention(settings, store, post, now()).post
    if not handling.promote(settings, store, post, operator_name(), now(), repo):
        title, body = issue_for(settings, store, found)
        print(printable(f"Draft mode: this would be opened in {repo}.\n\n{title}\n\n{body}"))
        return
    errors: list[TriageError] = []
    with ExitStack() as stack:
        if _try_lock(stack, db):
            errors = deliver_promotions(settings, store, stack.enter_context(closing(connect(settings.github))), now())
    promotion = load_promotion(store, found.thread)
    if promotion and promotion.created:
        print(promotion.issue or f"{found.ref} was promoted, and its issue has been deleted.")
    elif promotion and promotion.due_at:
        print(f"Noted. The server or `x poll` will open the issue, from {to_text(promotion.due_at)}.")
    _exit_with(errors)


@command.command()
def forget(post: PostArgument, db: options.Db = options.DEFAULT_DB, _: options.UnreadConfig = None) -> None:
    """Remove a post with its facts and log entries, as when its author deletes it."""
    store = open_store(db, create=False)
    found = named_post(store, post)
    delete_post(store, found)
    keep_ledger(store)
    print(printable(f"{found.ref} is forgotten."))


@command.command("opt-out")
def opt_out_user(
    user_id: Annotated[str, typer.Argument(help="The account's number, not its handle.")],
    db: options.Db = options.DEFAULT_DB,
    _: options.UnreadConfig = None,
) -> None:
    """Never reply to this account, or draft a reply to it."""
    if not is_real_id(user_id):
        raise InputError(f"{user_id[:40]}: not the number of an account on X")
    store = open_store(db, create=False)
    opt_out(store, user_id)
    keep_ledger(store)
    print(f"Account {user_id} gets no replies.")


@command.command()
def train(
    out: Annotated[Path, typer.Option(help="Where to write the model.")],
    issues: Annotated[list[Path] | None, typer.Option(help="A file of ROCm's issues, whose titles are added.")] = None,
    folds: Annotated[int, typer.Option(min=0, max=20, help="First cross-validate on so many folds.")] = 0,
) -> None:
    """Rebuild the model of intent from the posts written for the project."""
    inputs = read_inputs([str(path) for path in issues or ()], Config())
    titles = training.title_examples(each for each in inputs if isinstance(each, Issue))
    inputs.raise_if_incomplete()
    posts = training.read_examples(training.TRAINING_POSTS)
    if folds > 1:
        _print_scores(training.cross_validate(posts, titles, folds))
    training.fit_model([*posts, *titles]).save(out)
    print(f"Trained on {len(posts):,} posts and {len(titles):,} issue titles: {out}")


@command.command()
def evaluate(
    posts: Annotated[Path | None, typer.Argument(help="JSON Lines with text, intent and lang.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure the bundled model of intent, by default on the held-out posts."""
    scores = training.evaluate(training.read_examples(posts or training.HELD_OUT_POSTS))
    (print_json if as_json else _print_scores)(scores)


def _print_scores(scores: dict[str, dict[str, float | None]]) -> None:
    for model, measures in scores.items():
        shown = (f"{name.replace('_', ' ')} {value:.3f}" for name, value in measures.items() if value is not None)
        print(f"{model}: {', '.join(shown)}")


def _x_settings(config: Config) -> XSettings:
    if not config.x:
        raise InputError("X is off: add an [x] table to the configuration")
    return config.x


def _read_store(config: Config, path: Path) -> Database:
    db = open_store(path, create=False)
    keep_ledger(db)
    with progress("Reading posts") as advance:
        classify_posts(db, Classifier(config, db), progress=advance)
    expire_posts(db, config.x, now())
    return db


def _try_lock(stack: ExitStack, path: Path) -> bool:
    try:
        stack.enter_context(exclusive(path))
    except TriageError:
        return False
    return True


def _exit_with(errors: Sequence[TriageError]) -> None:
    for message in dict.fromkeys(map(str, errors)):
        print_error(message)
    if errors:
        raise typer.Exit(max(error.exit_code for error in errors))
