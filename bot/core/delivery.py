"""Makes the writes that were decided, and logs them. In draft mode it only logs."""

from collections.abc import Iterator, Sequence

from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.decide import Write, body_hash, withdrawals
from rocm_triage.bot.core.memory import remember
from rocm_triage.bot.core.own_comment import first_by_bot
from rocm_triage.bot.core.thread import Thread
from rocm_triage.bot.github.errors import Unsettled
from rocm_triage.data.store.standing import Written, save_written
from rocm_triage.data.types.issues import Issue


def deliver(bot: Bot, thread: Thread, writes: Sequence[Write]) -> Iterator[Write]:
    """Gives those that were made. A post is checked before and after, since another instance may be at work too."""
    github, ref, live = bot.github, thread.issue.ref, bot.config.writes
    for write in writes:
        is_post = live and write.kind == "create-comment"
        if is_post and first_by_bot(github.comments(ref), github.login, thread.role_of):
            continue
        if live:
            _send(bot, thread.issue, write)
        remember(bot.db, ref, write, draft=not live)
        yield write
        if is_post and (first := first_by_bot(comments := github.comments(ref), github.login, thread.role_of)):
            yield from deliver(bot, thread, withdrawals(comments, first, github.login))


def _send(bot: Bot, issue: Issue, write: Write) -> None:
    db, github, repo, comment_id = bot.db, bot.github, issue.repo or "", write.comment_id or 0
    if write.kind == "add-labels":
        github.add_labels(issue.ref, write.detail.split("\n"))
    elif write.kind == "remove-label":
        github.remove_label(issue.ref, write.detail)
    elif write.kind == "create-comment":
        save_written(db, issue.ref, Written(None, None))
        comment_id = github.create_comment(issue.ref, write.detail)
        save_written(db, issue.ref, Written(comment_id, body_hash(write.detail)))
    elif write.kind == "delete-comment":
        github.delete_comment(repo, comment_id)
    else:
        github.pacer.wait()  # before the last look, since GitHub has no conditional edit
        present = github.comment(repo, comment_id)
        if not present or (present.id, present.body) not in {(each.id, each.body) for each in issue.comments}:
            raise Unsettled("someone is changing the bot's comment")
        save_written(db, issue.ref, Written(comment_id, None))
        github.edit_comment(repo, comment_id, write.detail)
        save_written(db, issue.ref, Written(comment_id, body_hash(write.detail)))
