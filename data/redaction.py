"""Blots out whatever looks like a credential. Everything that the bot publishes passes through here."""

import re
from dataclasses import replace
from functools import cache

from rocm_triage.data.types.issues import Issue

BLOT = "[redacted]"

_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\\n|[\w\s+/=:,]|-(?!----))*+")
# The library's rules are tried on long words only, which keeps a large log quick.
_LONG_WORD = re.compile(r"[^\s\"'`]{16,2000}+")
_UNBROKEN = re.compile(r"@|(?<![^\W_])(?![A-Za-z][a-z]*+(?![^\W_]))[^\W_]{10}")  # and not just a plain word
_REST_OF_TOKEN = re.compile(r"[\w+/=.-]*+")
# Services that ROCm's users log in to, and that the library does not know.
_PREFIXED = re.compile(
    r"(?<![\w-])(?:hf_[A-Za-z0-9]{20}|sk-(?=[\w-]{0,80}[0-9A-Z])[\w-]{16}|github_pat_|gh[opsur]_\w{16})"
)
_SECRET_NAME = re.compile(r"token|secret|(?<!/)passw(?:or)?d|(?:api|access|private|secret)[-_ ]?key|bearer|basic", re.I)
_ASSIGNED = re.compile(r"""(?:\\?["']\]?)?[ \t]{0,40}(?P<sign>[=:]?)[ \t]{0,4}(?:\\?["'])?(?P<value>[^\s"'`\\]++)""")
_OPTION = re.compile(r"(?<![\w-])--[\w-]{0,40}\Z")
_STAND_IN = re.compile(r"[$<{\[%*=:-].*|.*[(\[].*|(?:[a-z_]+\.)+[a-z_]+\W*|(?:none|null|true|false|empty|str)\W*", re.I)
_RANDOM = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w+/=.~-]{12,}|(?=.*[a-z][A-Z].*[a-z][A-Z])[A-Za-z]{24,}")


def redact(text: str) -> str:
    text = _KEY_BLOCK.sub(f"{BLOT}\n", text)
    pieces, kept_from = [], 0
    for start, end in sorted([*_named_values(text), *_known_forms(text)]):
        if start >= kept_from:
            pieces += [text[kept_from:start], BLOT]
        kept_from = max(kept_from, end)
    return "".join([*pieces, text[kept_from:]])


def redact_issue(issue: Issue) -> Issue:
    """Before it is read, since a line that is cut short could keep a key and lose what marks it as one."""
    own = set(issue.reporter_comments)
    comments = tuple(replace(each, body=redact(each.body)) if each in own else each for each in issue.comments)
    return replace(issue, title=redact(issue.title), body=redact(issue.body), comments=comments)


def _named_values(text: str) -> list[tuple[int, int]]:
    spans, done = [], 0
    for name in _SECRET_NAME.finditer(text):
        found = _ASSIGNED.match(text, name.end()) if name.start() >= done else None
        if not found or found.start("value") == name.end():
            continue
        value, word = found["value"], name[0].lower()
        is_assigned = found["sign"] or _OPTION.search(text[max(0, name.start() - 43) : name.start()])
        # Language models' logs are full of other tokens, so a token, like a key in a sentence, must look random.
        is_plain_secret = is_assigned and word not in {"token", "basic"} and len(value) >= 4
        if not _STAND_IN.fullmatch(value[:200]) and (is_plain_secret or _RANDOM.match(value[:200])):
            spans.append(found.span("value"))
            done = found.end()
    return spans


def _known_forms(text: str) -> list[tuple[int, int]]:
    spans = []
    for word in _LONG_WORD.finditer(text):
        for rule in _rules() if _UNBROKEN.search(word[0]) else ():
            for found in rule.finditer(word[0]):
                if found[0].startswith("://"):  # only the password of an address
                    start, end = found.span(1)
                else:
                    rest = _REST_OF_TOKEN.match(word[0], found.end())
                    start, end = found.start(), rest.end() if rest else found.end()
                spans.append((word.start() + start, word.start() + end))
    return spans


@cache
def _rules() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    kinds: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = (each() for each in kinds.values())
    # An address is no credential, and a version such as 6.4.43482.1 looks like one.
    secrets = (each for each in detectors if isinstance(each, RegexBasedDetector) and "IP" not in each.secret_type)
    return [_PREFIXED, *(rule for detector in secrets for rule in detector.denylist)]
