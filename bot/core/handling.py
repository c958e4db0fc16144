"""What all that a person does to an issue has in common, at the desk and on the command line."""

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.scope import configured_as
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.deeds import Deed, save_deed
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue

OPERATOR = "the operator"  # in a public comment, in place of the name of a machine's account


def why_not_handled(db: Database, config: Config, issue: Issue) -> str | None:
    """With no repository configured, every stored one counts."""
    if not issue.repo:
        return "it has no address on GitHub"
    if repository := configured_as(config, load_trackers(db), issue.repo):
        return f"{issue.repo} is only read" if repository.read_only else None
    return f"{issue.repo} is not one of the configured repositories" if config.repositories else None


def handled_issue(db: Database, config: Config, ref: str) -> Issue:
    if not (issue := load_issue(db, ref)):
        raise InputError(f"{ref} is not in the store")
    if reason := why_not_handled(db, config, issue):
        raise InputError(f"the bot does nothing on {issue.ref}: {reason}")
    return issue


def hand_over(db: Database, ref: str, who: str, did: str) -> None:
    """Notes who did it, and wakes the core."""
    save_deed(db, Deed(now(), who, did, ref))
    enqueue(db, ref, f"someone {did}")
