"""Issues that need a person, dated back from now."""

from datetime import timedelta

from rocm_triage.bot.config import Config
from rocm_triage.bot.today.listing import list_today, read_filters
from rocm_triage.bot.today.refresh import refresh
from rocm_triage.data.store.issues import extend_thread, save_issue
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Author, Comment, Issue

REPO = "acme/rocm"
STAFF = Author("maintainer", "MEMBER")
ADVICE = "The crash comes from the fused attention path; set the backend to math to avoid it."
CRASH = ("PyTorch crashes with a segmentation fault", "With ROCm 7.1 on my MI210, my script crashes when it starts.")
NAN = ("Training gives NaN on gfx1201", "With ROCm 7.1 the loss is NaN after ten steps. On the CPU it is right.")


def ago(days):
    return now() - timedelta(days=days)


def add(db, number, text=CRASH, days=3, *, repo=REPO, **fields):
    opened = ago(days)
    fields = {"author": Author(f"reporter-{number}"), "created_at": opened, "updated_at": opened, **fields}
    save_issue(db, Issue(f"{repo}#{number}", *text, **fields))
    return f"{repo}#{number}"


def say(db, ref, text, days=0, by=None):
    """By default, as the reporter."""
    extend_thread(db, ref, [Comment(text, by or Author(f"reporter-{ref.partition('#')[2]}"), ago(days))])


def listed(db, config=None, **asked):
    """By ref, the most urgent first."""
    config = config or Config()
    refresh(db, config)
    return {each.ref: each for each in list_today(db, read_filters(db, config, **asked)).items}
