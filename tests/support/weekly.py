"""Issues with a history, for tests of the weekly report. Days count from Monday of WEEK."""

from datetime import timedelta

from rocm_triage.bot.config import Config
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.read.weeks import parse_week
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.types.issues import COMMENT_MARKER, Author, Comment, Event, Issue

WEEK = parse_week("2025-W45")
REPO = "acme/rocm"
STAFF = Author("maintainer", "MEMBER")
ROBOT = Author("nightly[bot]", is_bot=True)
BOT = Author("rocm-triage[bot]", is_bot=True)
ADVICE = f"{COMMENT_MARKER}\nSet `HIP_VISIBLE_DEVICES=0`.\n\n<!-- shows answer:abc; withdrawn -->"
ANSWER = "The crash comes from the fused attention path; set the backend to math to avoid it."
TICKET = "Thanks! An internal ticket has been created to investigate this."
HANG = "Training freezes.\n\n```\nHW Exception by GPU node-1 (Agent handle: 0x55) reason :GPU Hang\n```"


def day(number):
    return WEEK.start + timedelta(days=number)


def ref(number):
    return f"{REPO}#{number}"


def refs(*numbers):
    return tuple(map(ref, numbers))


def form(problem, gpu="Radeon RX 7900 XTX", rocm="7.0.2"):
    fields = {"Problem Description": problem, "Operating System": "Ubuntu 24.04", "GPU": gpu, "ROCm Version": rocm}
    return "\n\n".join(f"### {heading}\n\n{text}" for heading, text in fields.items())


def add(db, number, opened=0, closed=None, *, says=(), events=(), outcome=None, **fields):
    """`says` holds (day, author, text), with None for the reporter; `events` holds (day, kind) and maybe a label."""
    reporter = fields.pop("author", Author(f"reporter-{number}"))
    last = max([opened, closed or opened, *(each[0] for each in (*says, *events))])
    defaults = {
        "title": f"PyTorch crashes with a segmentation fault, case {number}",
        "body": "My training script crashes with a segmentation fault when I start it. How can I fix this?",
        "state": "open" if closed is None else "closed",
        "created_at": day(opened),
        "updated_at": day(last),
        "closed_at": None if closed is None else day(closed),
        "comments": tuple(
            Comment(text, Author(by) if isinstance(by, str) else by or reporter, day(at)) for at, by, text in says
        ),
        "events": tuple(Event(kind, day(at), STAFF, *label) for at, kind, *label in events),
    }
    save_issue(db, Issue(ref(number), author=reporter, **defaults | fields))
    if outcome:
        correct(db, number, outcome, closed)


def ci_failure(db, number, *days, **fields):
    body = (
        f"The nightly job fails: https://github.com/{REPO}/actions/runs/100{number}/job/7\n\n```\n"
        "FAILED test/test_tiles.py::TestTiles::test_wide - RuntimeError: the tile cache lost its anchor block\n```"
    )
    add(db, number, *days, author=STAFF, title="[CI] test_wide fails on gfx94X", body=body, **fields)


def correct(db, number, outcome, at):
    save_correction(db, Correction(ref(number), "outcome", None, outcome, STAFF.login, day(at)))


def report_of(db, weeks_later=0, **settings):
    return build_report(db, WEEK.earlier(-weeks_later), Config(weekly=settings))


def busy_week(db, title="Training hangs"):
    """Something for every section of the page."""
    for number in range(1, 9):
        says = [(number - 39, STAFF, TICKET), (1, f"neighbour-{number}", "The same hang here, on every run.")]
        add(db, number, number - 40, says=says, title=title, body=form(HANG), labels=("survey",), assignees=(title,))
    for number, outcome in enumerate(("fixed", "workaround", "silent"), 10):
        add(db, number, -3, 2, says=[(1, STAFF, ANSWER)], outcome=outcome, title=title, labels=("survey",))
    for number in range(20, 24):
        problem = f"It worked on ROCm 6.4.1 and fails since I upgraded. {HANG}"
        add(db, number, 1, title=title, body=form(problem, "Radeon RX 6700 XT", "7.1.0"))
    for number in (25, 26):
        ci_failure(db, number, 1)
    add(db, 27, -15, -13, says=[(-15, BOT, ADVICE), (-14, None, "That fixed it.")])
    add(db, 30, 2, author=ROBOT, title="Nightly build failed")
    return report_of(db, campaigns=[{"name": title, "label": "survey"}])
