"""Makes the writes that were decided, and logs them. In draft mode it only logs."""

from collections.abc import Sequence

from sqlite_utils import Database

from rocm_triage.bot.core import memory
from rocm_triage.bot.core.decide import Write, body_hash, withdrawals
from rocm_triage.bot.core.own_comment import RoleOf, first_by_bot
from rocm_triage.bot.github.client import GitHub
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.standing import Written, save_written
from rocm_triage.data.types.issues import Issue


def deliver(
    db: Database, github: GitHub, issue: Issue, actions: Sequence[Write], role_of: RoleOf, *, live: bool
) -> list[Write]:
    """Gives those that were made. A post is checked before and after, since another instance may be at work too."""
    done = []
    for action in actions:
        is_post = live and action.kind == "create-comment"
        if is_post and first_by_bot(github.comments(issue.ref), github.login, role_of):
            continue
        if live:
            _write(db, github, issue, action)
        memory.remember(db, issue.ref, action, draft=not live)
        done.append(action)
        if is_post and (first := first_by_bot(comments := github.comments(issue.ref), github.login, role_of)):
            done += deliver(db, github, issue, withdrawals(comments, first, github.login), role_of, live=live)
    return done


def _write(db: Database, github: GitHub, issue: Issue, action: Write) -> None:
    if action.kind == "add-labels":
        github.add_labels(issue.ref, action.detail.split("\n"))
    elif action.kind == "remove-label":
        github.remove_label(issue.ref, action.detail)
    elif action.kind == "create-comment":
        save_written(db, issue.ref, Written(None, None))
        comment_id = github.create_comment(issue.ref, action.detail)
        save_written(db, issue.ref, Written(comment_id, body_hash(action.detail)))
    elif not (issue.repo and action.comment_id):
        raise InputError(f"{issue.ref}: the comment to change has no id")
    elif action.kind == "delete-comment":
        github.delete_comment(issue.repo, action.comment_id)
    else:
        save_written(db, issue.ref, Written(action.comment_id, None))
        github.edit_comment(issue.repo, action.comment_id, action.detail)
        save_written(db, issue.ref, Written(action.comment_id, body_hash(action.detail)))
