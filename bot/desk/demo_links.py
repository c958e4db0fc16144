"""The samples are on neither GitHub nor X, where their addresses may be a stranger's. So no link leads there."""

import re
from html import unescape
from urllib.parse import urlencode

# Whatever came from an issue is escaped or sanitised, so an attribute has this one spelling.
_OUTWARD = re.compile(r'(<a\b[^<>]*? href=")(https?://[^"]*)"')
_SAMPLE = re.compile(r"https://(?:redirect\.)?github\.com/(example/samples)/issues/([0-9]+)(?:#.*)?")


def kept_inside(page: str) -> str:
    return _OUTWARD.sub(lambda found: f'{found[1]}{_inside(unescape(found[2]))}"', page)


def _inside(url: str) -> str:
    sample = _SAMPLE.fullmatch(url)
    return f"/issues/{sample[1]}/{sample[2]}" if sample else f"/outside?{urlencode({'to': url})}"
