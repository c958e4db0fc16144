"""Small reports and environments, for tests of what the bot says about them."""

from datetime import UTC, datetime

from rocm_triage.data.types.environment import Environment, Fact, Gpu
from rocm_triage.data.types.issues import Author, Comment, Issue

REPORTER = Author("reporter")


def thread(body, *comments, title="", author=REPORTER, year=2025):
    """A comment is a text, which is the reporter's, or a (login, text) pair."""
    pairs = [(author.login, comment) if isinstance(comment, str) else comment for comment in comments]
    replies = tuple(Comment(text, Author(login), id=number) for number, (login, text) in enumerate(pairs, 1))
    return Issue("o/r#1", title, body, author, datetime(year, 3, 1, tzinfo=UTC), comments=replies)


def machine(gfx=None, *, shown_as=None, name=None, igpu=False, variables=None, **facts):
    gpus = [Gpu(gfx, "", name, reported_gfx=shown_as)] if gfx else []
    gpus += [Gpu("gfx1036", "", integrated=True, failing=False)] if igpu else []
    return Environment(
        tuple(gpus),
        variables={key: Fact(value, "") for key, value in (variables or {}).items()},
        **{key: Fact(value, "") for key, value in facts.items() if value},
    )
