"""`rocm-triage x`."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer
from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, print_error, print_json, printable, progress
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.config import Config, XSettings
from rocm_triage.bot.core.lock import exclusive
from rocm_triage.bot.github.client import connect
from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.x.budget import MICRODOLLARS, Budget, Purpose
from rocm_triage.bot.x.client import READING_SECRET, require_secrets
from rocm_triage.bot.x.drafts import Draft, draft_for, review_queue
from rocm_triage.bot.x.facts import classify_posts
from rocm_triage.bot.x.ids import is_real_id, parse_id
from rocm_triage.bot.x.promotion import deliver_promotions, issue_for, request_promotion
from rocm_triage.bot.x.reply_text import repository_for_posts
from rocm_triage.bot.x.retention import expire_posts
from rocm_triage.bot.x.service import work
from rocm_triage.classifiers.intent import training
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.actions import LoggedAction, log_action, logged_actions
from rocm_triage.data.store.ledger import keep_ledger
from rocm_triage.data.store.post_handling import Reply, Spending, load_promotion, month_spending, opt_out, save_reply
from rocm_triage.data.store.posts import StoredPost, count_posts, delete_post, find_post
from rocm_triage.data.times import now, to_text
from rocm_triage.data.types.issues import Issue, parse_ref

command = typer.Typer()

PostArgument = Annotated[str, typer.Argument(metavar="POST", help="Its id, x:ID or its URL.")]
_RECENT_ACTIONS = 1000


@command.command()
def poll(db: options.Db = options.DEFAULT_DB, config: options.Config = None) -> None:
    """Read mentions and searches once, follow deletions, and in live mode reply."""
    settings = configure(config)
    _x_settings(settings)
    require_secrets(READING_SECRET)
    store, at = open_store(db), now()
    with exclusive(db), closing(connect(settings.github)) as github:
        errors = work(settings, store, github, Classifier(settings, store), at, force=True)
    print(f"Posts stored: {count_posts(store, at)} new. Drafts waiting: {len(review_queue(settings, store, at))}.")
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
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 20,
    as_json: options.Json = False,
) -> None:
    """List draft replies for a person to send, the most useful first."""
    settings = configure(config)
    drafts = review_queue(settings, _read_store(settings, db), now())
    for draft in drafts[:limit]:
        if as_json:
            print_json(_draft_json(draft))
            continue
        facts, post = draft.facts, draft.post
        about = filter(None, (facts.intent, *facts.gfx, facts.rocm and f"ROCm {facts.rocm}", post.source))
        print(printable(f"{post.ref}  {post.created_at:%Y-%m-%d}  {', '.join(about)}  {post.url}"))
        for each in draft.posts:
            print(f"  > {one_line(each.text or '', 400)}")
        print(printable(f"  Reply ({draft.wording.reason}):\n  {draft.wording.text}\n"))
    if not as_json:
        print(f"{min(limit, len(drafts))} of {len(drafts)} shown." if drafts else "No drafts are waiting.")


@command.command()
def sent(post: PostArgument, db: options.Db = options.DEFAULT_DB, config: options.Config = None) -> None:
    """Note that a person has sent the draft."""
    _close_draft(configure(config), db, post, "sent")


@command.command()
def dismiss(post: PostArgument, db: options.Db = options.DEFAULT_DB, config: options.Config = None) -> None:
    """Drop a thread from the queue for good. The bot will not reply to it either."""
    _close_draft(configure(config), db, post, "dismissed")


@command.command()
def promote(
    post: PostArgument,
    repo: Annotated[str | None, typer.Option(help="owner/repo; by default x.repository.")] = None,
    db: options.Db = options.DEFAULT_DB,
    config: options.Config = None,
) -> None:
    """Open a GitHub issue that links to the post and states its facts. In draft mode, show it."""
    settings = configure(config)
    repo = repo or repository_for_posts(settings)
    if not repo or not parse_ref(f"{repo}#1") or "://" in repo:
        raise InputError("name the repository as owner/repo, with --repo or x.repository")
    if (named := settings.repository(repo)) and named.read_only:
        raise InputError(f"{repo} is read_only, so no issue is opened there")
    store = _read_store(settings, db)
    found = _find(store, post)
    if not request_promotion(settings, store, found, repo, now()):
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
    found = _find(store, post)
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


def _find(db: Database, name: str) -> StoredPost:
    post = find_post(db, parse_id(name))
    if not post:
        raise InputError(f"{name[:100]}: no such post in the store; `x poll` or `import` adds posts")
    return post


def _try_lock(stack: ExitStack, path: Path) -> bool:
    try:
        stack.enter_context(exclusive(path))
    except TriageError:
        return False
    return True


def _close_draft(config: Config, path: Path, name: str, state: Literal["sent", "dismissed"]) -> None:
    db, at = _read_store(config, path), now()
    with transaction(db):
        draft = draft_for(config, db, _find(db, name).thread)
        if not draft:
            raise InputError(f"{name[:100]}: no draft is waiting for this post")
        save_reply(db, Reply(draft.post.id, draft.post.thread, "person", draft.wording.kind, state, at))
        log_action(db, LoggedAction(draft.post.ref, f"x-{state}", draft.wording.text, "a person said so", False, at))
    keep_ledger(db)
    print(printable(f"{draft.post.ref} is marked as {state}."))


def _draft_json(draft: Draft) -> dict[str, Any]:
    facts, post = draft.facts, draft.post
    return {
        "ref": post.ref,
        "url": post.url,
        "source": post.source,
        "created_at": to_text(post.created_at),
        "score": round(draft.score(now()), 2),
        "intent": facts.intent,
        "environment": {"gfx": facts.gfx, "rocm": facts.rocm, "os": facts.os},
        "known_failures": facts.known_failures,
        "reply": {"kind": draft.wording.kind, "text": draft.wording.text, "reason": draft.wording.reason},
    }


def _exit_with(errors: Sequence[TriageError]) -> None:
    for message in dict.fromkeys(map(str, errors)):
        print_error(message)
    if errors:
        raise typer.Exit(max(error.exit_code for error in errors))
