"""A Markdown or text file that holds one issue."""

import re

from rocm_triage.data.text import clean_text
from rocm_triage.data.types.issues import Issue

MAX_TITLE_CHARACTERS = 256  # GitHub's limit
_TITLE = re.compile(r"(?:#{1,2} +|title:\s)(.*)", re.IGNORECASE)


def parse_text(text: str, ref: str) -> Issue:
    """The title is a top heading, or a short first line that stands alone."""
    text = clean_text(text).strip()
    first, _, rest = text.partition("\n")
    if first.startswith("title:\t") and "\n--\n" in text:  # `gh issue view`: fields, a rule, then the body
        rest = text.partition("\n--\n")[2]
    if len(first) <= MAX_TITLE_CHARACTERS:
        if marked := _TITLE.match(first):
            return Issue(ref, marked[1].strip(), rest.strip())
        if not first.startswith(("#", "```", "~~~", "<", "![")) and not rest.partition("\n")[0].strip():
            return Issue(ref, first.strip(), rest.strip())
    return Issue(ref, "", text)
