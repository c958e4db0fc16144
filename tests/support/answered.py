"""A problem that a maintainer has solved, and a second report of it."""

from datetime import UTC, datetime, timedelta

from rocm_triage.data.types.issues import Author, Comment, Issue

STAFF, ASKER, STRANGER = Author("maintainer", "MEMBER"), Author("asker"), Author("stranger")
ERROR = "```\nRuntimeError: Bluestein twiddle buffer is too small for the plan\n```"
CURE = "The plan cache is stale. As a workaround, turn it off:\n\n```\nexport ROCFFT_PLAN_CACHE=0\n```"
THANKS = "That worked, thank you! It runs fine now."


def day(number):
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number)


def form(text, gpu="Radeon RX 7900 XTX", rocm="6.4.0", system="Ubuntu 24.04"):
    fields = {"Problem Description": f"{text}\n\n{ERROR}", "Operating System": system, "GPU": gpu, "ROCm Version": rocm}
    return "\n\n".join(f"### {name}\n\n{value}" for name, value in fields.items())


FIRST = ("rocFFT aborts for prime lengths", form("Creating a plan of length 8191 crashes my program."))
SECOND = ("Crash in rocFFT when the length is a prime", form("My solver aborts as soon as it makes an FFT plan."))


def answered(*said, number=10, repo="a/b", **fields):
    """Each of `said` is an author and a comment, an hour apart."""
    comments = tuple(
        Comment(body, author, day(number + at / 24), id=100 * number + at) for at, (author, body) in enumerate(said, 1)
    )
    fields = {"title": FIRST[0], "body": FIRST[1], **fields}
    return Issue(f"{repo}#{number}", author=ASKER, created_at=day(number), comments=comments, **fields)


def new_issue(text="My solver aborts as soon as it makes an FFT plan.", comments=(), **environment):
    return Issue("a/b#20", SECOND[0], form(text, **environment), Author("next"), day(20), comments=comments)
