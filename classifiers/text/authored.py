"""A comment without what its author did not say to its readers, so that the rest can be quoted in their name."""

import re

_PARTS = (
    r"(?P<code>^ *+(?P<fence>`{3,}+|~{3,}+).*?^ *+(?P=fence)|`[^`\n]++`)",  # stays, whatever marks it holds
    # Hidden, or struck out.
    r"<!--.*?(?:-->|\Z)|^\[[^\]\n]++\]: *+(?:#|<>)[^\n]*+|~~[^~]++~~|<(?P<tag>del|s|strike)>.*?</(?P=tag)>",
    # Someone else's words. A quotation runs on to the end of its paragraph, also over lines with no mark.
    r"<blockquote\b(?:.*</blockquote>|.*)",
    r"^ *+(?:[-*+] ++|\d++\. ++)?>[^\n]*+(?:\n(?! *+(?:```|~~~|[-*+] |\d++\. |#++ )) *+[^\n]++)*+",
    # The mail that a reply carries.
    r"^(?:On [^\n]{5,200}(?:\n[^\n]{0,200})?wrote:$|-++ ?Original Message ?-|From: [^\n]++\n(?:Sent|Date): ).*",
)
_NOT_SAID = re.compile("|".join(_PARTS), re.S | re.M)


def authored(body: str) -> str:
    return _NOT_SAID.sub(lambda found: found["code"] or "", body)
