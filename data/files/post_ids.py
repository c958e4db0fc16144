"""A post's id is too long for a spreadsheet's numbers, and rounding it merges different posts."""

import re
from collections.abc import Iterable, Iterator

from rocm_triage.data.files.problems import Problem
from rocm_triage.data.types.issues import Issue, Post

_ROUNDED = re.compile(r"[0-9.,]+[eE]\+?[0-9]+|[0-9]{16,}[.,][0-9]+|[0-9]{9,12}0{7}")
_FITS_15_DIGITS = re.compile(r"[0-9]{15}0{3,}")  # so does one real id in hundreds
_CURE = "export it again, with the ids as text"


def with_sound_ids(items: Iterable[tuple[int, Issue | Post] | Problem]) -> Iterator[Issue | Post | Problem]:
    """An id that may be rounded waits for the end of the file, which shows whether there are too many for chance."""
    texts: dict[str, int] = {}
    doubtful: list[tuple[int, Post]] = []
    for item in items:
        line, found = (item.line, item) if isinstance(item, Problem) else item
        if not isinstance(found, Post):
            yield found
        elif _ROUNDED.fullmatch(found.id):
            yield Problem(line, f"the id {found.id[:40]} was rounded; {_CURE}")
        elif texts.setdefault(found.id, hash(found.text)) != hash(found.text):
            yield Problem(line, f"the id {found.id[:40]} came with another text above; if it was rounded, {_CURE}")
        elif _FITS_15_DIGITS.fullmatch(found.id):
            doubtful.append((line, found))
        else:
            yield found
    count = len({post.id for _, post in doubtful})
    by_chance = count < len(texts) and count <= 1 + len(texts) / 100
    for line, post in doubtful:
        yield post if by_chance else Problem(line, f"the id {post.id[:40]} was rounded to 15 digits; {_CURE}")
