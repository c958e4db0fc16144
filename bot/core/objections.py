"""Hears thumbs-downs and disputing replies, and takes out of the comment what its reporter or a maintainer rejects.

A reaction sends no webhook and changes no time, so besides every pass over an issue, `listen` asks about each comment.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, partial

from sqlite_utils import Database

from rocm_triage.bot.comment.markers import is_as_stamped
from rocm_triage.bot.comment.subjects import read_subjects
from rocm_triage.bot.core.orders import has_role
from rocm_triage.bot.core.own_comment import first_by_bot
from rocm_triage.bot.github.client import GitHub, Reaction, RoleOf
from rocm_triage.bot.github.errors import Unsettled
from rocm_triage.bot.github.staff import with_staff_marked
from rocm_triage.bot.markdown import one_line
from rocm_triage.classifiers.text.disputes import Dispute, find_dispute
from rocm_triage.data.redaction import redact
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.objections import load_objections, note_listened, refs_to_listen_to, save_objections
from rocm_triage.data.types.issues import Author, Comment, Issue
from rocm_triage.data.types.objections import ANSWER, FAILURE, INCIDENT, Objection, Role
from rocm_triage.data.types.triage import Triage

MOST_COMMENTS = 100  # that one round asks GitHub about, in each repository
_MOST_REACTIONS = 30  # of one kind on one comment; each may cost a look-up of a role


def listen(
    db: Database, github: GitHub, repo: str, *, only_due: bool = False, progress: Callable[[], None] = lambda: None
) -> list[str]:
    """Goes through the bot's stored comments, and gives the issues on which the objections changed."""
    changed, role_of = [], cache(partial(github.role, repo))
    for ref in [] if github.anonymous else refs_to_listen_to(db, repo, only_due=only_due)[:MOST_COMMENTS]:
        progress()
        issue, before = load_issue(db, ref), load_objections(db, ref)
        with suppress(Unsettled):  # GitHub does not say whose comment it is
            comment = issue and first_by_bot(issue.comments, github.login, role_of)
            if issue and comment and hear(db, github, with_staff_marked(db, github, issue), comment, role_of) != before:
                changed.append(ref)
        if issue:
            note_listened(db, ref)
    return changed


def hear(db: Database, github: GitHub, issue: Issue, comment: Comment, role_of: RoleOf) -> list[Objection]:
    """Stores and gives the objections to the bot's `comment`. The issue has its staff marked."""
    reactions = github.reactions(issue.repo or "", comment.id or 0)
    known = {(each.login, each.reply_id, each.at): each for each in load_objections(db, issue.ref)}

    def role(author: Author) -> Role:
        if author.is_staff or has_role(role_of(author.login) or "", "triage"):
            return "maintainer"
        return "reporter" if author.login == issue.author.login != Author().login else "bystander"

    def objection(author: Author, at: datetime, reply_id: int | None, dispute: Dispute | None) -> Objection:
        said, earlier = one_line(dispute.sentence) if dispute else "", known.get((author.login, reply_id, at))
        is_answered = any(each.created_at and each.created_at >= at for each in _maintainers_replies(issue))
        # It stays an objection to what was shown at first, whatever has taken that place since.
        if earlier and earlier.said == said:
            return replace(earlier, is_answered=is_answered)
        its_role = role(author)
        against = _disputed(_shown_at(db, issue, comment, at, its_role), dispute)
        return Objection(issue.ref, author.login, its_role, at, reply_id, said, " ".join(against), is_answered)

    found = [objection(each.author, each.at, None, None) for each in _people(reactions, "-1")]
    found += [objection(each.author, at, each.id, dispute) for each, at, dispute in _disputes(issue, comment)]
    # A maintainer's thumbs-up overrules the others' objections so far.
    upheld = [each.at for each in _people(reactions, "+1") if found and role(each.author) == "maintainer"]
    standing = [each for each in found if each.role == "maintainer" or not any(at >= each.at for at in upheld)]
    standing.sort(key=lambda each: each.at)
    save_objections(db, issue.ref, standing)
    return standing


def withdrawn_by(objections: Sequence[Objection]) -> frozenset[str]:
    return frozenset(subject for each in objections if each.role != "bystander" for subject in each.against.split())


def without(triage: Triage, withdrawn: frozenset[str], lapsed: frozenset[str]) -> Triage:
    """A rejected answer is not followed by the next best guess, nor by links to the same threads."""
    findings = tuple(each for each in triage.findings if FAILURE + each.id not in withdrawn and each.id not in lapsed)
    return replace(triage.without_guesses() if withdrawn else triage, findings=findings)


def _people(reactions: Sequence[Reaction], content: str) -> list[Reaction]:
    return [each for each in reactions if each.content == content and not each.author.is_bot][:_MOST_REACTIONS]


def _maintainers_replies(issue: Issue) -> Iterator[Comment]:
    return (each for each in issue.comments if each.author.is_staff and not each.is_automated)


def _disputes(issue: Issue, comment: Comment) -> Iterator[tuple[Comment, datetime, Dispute]]:
    """A pointing reply is the first after the bot's comment, and no person may have advised just before that."""
    place = [each.id for each in issue.comments].index(comment.id)
    speakers = {each.author.login for each in issue.comments[:place] if not each.is_automated} - {issue.author.login}
    for reply in issue.comments[place + 1 :]:
        if reply.is_automated or not reply.created_at:
            continue
        comes_next = speakers <= {reply.author.login}
        if dispute := find_dispute(redact(reply.body), comment.body, comment.author.login, comes_next=comes_next):
            yield reply, reply.created_at, dispute
        speakers.add(reply.author.login)


def _shown_at(db: Database, issue: Issue, comment: Comment, at: datetime, role: Role) -> tuple[str, ...]:
    """Nothing where that cannot be told, as after a person's edit."""
    subjects = read_subjects(comment.body)
    if not comment.updated_at or comment.updated_at <= at:
        shown = subjects.shown if is_as_stamped(comment.body) else ()
        return shown or subjects.withdrawn
    writes = (each for each in logged_actions(db, issue.ref) if each.kind in {"create-comment", "edit-comment"})
    if then := [each.detail for each in writes if not each.draft and each.detail and each.at <= at]:
        return read_subjects(then[-1]).shown
    return () if role == "bystander" else subjects.withdrawn  # the pass that heard it first left no store


def _disputed(shown: tuple[str, ...], dispute: Dispute | None) -> tuple[str, ...]:
    if not dispute or dispute.about == "advice":
        return shown
    return tuple(each for each in shown if dispute.about == "link" and each.startswith((ANSWER, INCIDENT)))
