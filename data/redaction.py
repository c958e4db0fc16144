"""Blots out whatever looks like a credential. Everything that the bot publishes passes through here.

A key is known by looking random, so it is found in any syntax. A chosen password is known only by its place.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from rocm_triage.data.text import clean_text
from rocm_triage.data.types.issues import Issue

BLOT = "[redacted]"
Span = tuple[int, int]
_REACH = 100  # characters from one word to the next, which also bounds the work on a huge line

_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\\n|[\w\s+/=:,]|-(?!----))*+")
_WORD = re.compile(r"[\w+/.~%-]++(?:=++(?!\w))?", re.ASCII)
_LONG_WORD = re.compile(r"(?<![\w.-])[\w.-]{19,}+[\w+/=.-]*+", re.ASCII)
_RUN = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[A-Za-z0-9]{12,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_LONG_WITH_DIGITS = re.compile(r"(?=.{24})(?:[A-Za-z]*+[0-9]){3}")
# Too short, a path, a symbol, an address, or the id of a package's signing key.
_NO_KEY = re.compile(r".{0,15}$|(?:.*/)?[a-z._-]{3,}/|[._]+Z[A-Z0-9]|0x|(?:[0-9A-F]{16}|[0-9A-F]{40})\W*$")
_HEX = re.compile(r"[0-9a-f-]+|[0-9A-F]+")
# Keys that the library does not know, or that need not look random.
_PREFIXED = re.compile(
    r"(?:hf|gsk|gh[opsur])_[^\W_]{16}|(?:sk|nvapi|xox.)-.*[0-9A-Z]|(?:github|dckr)_pat_|AIza|A[KS]IA[0-9A-Z]{16}"
)

# Names and places are sought in lower case. A pattern that begins with a fixed word is several times quicker.
_NAMES = [
    re.compile(rf"{name}(?<!cache[ _]key)(?<!input key)(?<!kernel key)s?(?![a-z])")
    for name in (
        "key",
        "token",
        "secret",
        "pass(?:word|wd)?",
        "auth(?:orization)?",
        "bearer",
        "login",
        "sig(?:nature)?",
    )
]
_ENDS_REACH = re.compile(r"(?<![\\:=,(\[])\n|[@\\]\w|commit|sha[0-9]|hash|digest|revision|fingerprint|[ _]ids?\b")
_GIVEN = r"""(?:\\?["']\]?)?(?:: str)? {0,40}[=:] {0,4}"""
_VALUE = r"""(?:\\?["'`](?P<quoted>[^"'`\\\n]{4,200})\\?["'`](?!\w)|["']?(?P<bare>[^\s"'`\\]{4,}))"""
_PLACES = [
    *(re.compile(name + _GIVEN + _VALUE) for name in ("pass(?<!/pass)(?:word|wd|phrase|(?<=_pass))", "_pwd", "secret")),
    re.compile(r"key(?:(?<=apikey)|(?<=api[-_ ]key)|(?<=access[-_]key)|(?<=secret[-_]key))" + _GIVEN + _VALUE),
    re.compile(r"--(?:\w[\w-]{0,40}?)??(?:password|secret|(?:api|access)[-_]key) +" + _VALUE),
    re.compile(r"login (?:[^\n]{0,80}? )??-p *" + _VALUE),
    re.compile(r"curl [^\n]{0,200}?(?<= )(?:-u|--user) *[^\s:]{1,80}:" + _VALUE),
    re.compile(r"""://(?:[^\s/:@"']{0,80}:|(?=[\w-]{20,200}@))(?P<password>[^\s/"']{1,200})@"""),
    re.compile(r"""proxy=["']?[^\s/:@"']{1,80}:(?P<password>[^\s/"']{1,200})@"""),
]
# A template, a variable, or a value that is made only of the words that stand for a key in examples.
_STAND_IN = re.compile(
    r"[<{\[%*=:/~-].*|\$(?:[{(].*|[A-Z0-9_]+|[a-z_]+)(?:/.*|\W*)|(?i:none|null|true|false|empty|dummy|fake|test|example"
    r"|your|my|not?|needed|required|here|ollama|lm-studio|api|key|token|secret|password|sk|abc|123(?:45?)?|x|[\W_])++"
)
_CODE = re.compile(r"[A-Za-z_.]++(?:[(\[](?!.*[)\]]\w).*|[,):;]+)|[A-Za-z]*+[_.][A-Za-z_.]*+")


def redact(text: str) -> str:
    text = without_key_blocks(text)
    lower = text.encode("ascii", "replace").decode().lower()  # of the same length, and quicker than ignoring case
    pieces, kept_from = [], 0
    for start, end in sorted([*_keys_near_names(text, lower), *_evident_keys(text), *_passwords(text, lower)]):
        if start >= kept_from:
            pieces += [text[kept_from:start], BLOT]
        kept_from = max(kept_from, end)
    return "".join([*pieces, text[kept_from:]])


def without_key_blocks(text: str) -> str:
    """The one kind of credential that spans lines."""
    return _KEY_BLOCK.sub(f"{BLOT}\n", text)


def redact_issue(issue: Issue) -> Issue:
    """Before it is read, since a line that is cut short could keep a key and lose what marks it as one."""
    own = set(issue.reporter_comments)
    comments = tuple(replace(each, body=redact(each.body)) if each in own else each for each in issue.comments)
    # A terminal's colour codes could stand between a key and its name.
    files = tuple(
        replace(each, name=redact(each.name), text=redact(clean_text(each.text))) for each in issue.attachments
    )
    return replace(issue, title=redact(issue.title), body=redact(issue.body), comments=comments, attachments=files)


def _keys_near_names(text: str, lower: str) -> Iterator[Span]:
    """Only a secret's name, at most three words earlier, tells a hexadecimal key from a hash."""
    read_to = 0
    for at in sorted(found.end() for name in _NAMES for found in name.finditer(lower)):
        between, at = 0, max(at, read_to)
        while between <= 3 and (word := _WORD.search(text, at, at + _REACH)):
            if _ENDS_REACH.search(lower, at, word.end()):
                break
            if not _NO_KEY.match(word[0]) and _random_runs(word[0]):
                word = _WORD.match(text, word.start()) or word  # to its end, beyond the reach
                yield word.span()
                between, read_to = 0, word.end()
            between, at = between + 1, word.end()


def _evident_keys(text: str) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(text):
        is_odd = not all(map(_HEX.fullmatch, _random_runs(word[0]))) and not _NO_KEY.match(word[0])
        around = (max(0, word.start() - 60), min(word.end(), word.start() + 2000))  # some rules take in a host's name
        found = (each for rule in _rules() for each in rule.finditer(text, *around)) if is_odd else ()
        if _PREFIXED.match(word[0]) or any(each.end() > word.start() for each in found):
            yield word.span()


def _passwords(text: str, lower: str) -> Iterator[Span]:
    for found in (each for place in _PLACES for each in place.finditer(lower)):
        span = found.span(found.lastgroup or 0)
        if not _STAND_IN.fullmatch(text, *span) and not (found.lastgroup == "bare" and _CODE.fullmatch(text, *span)):
            yield span


def _random_runs(word: str) -> list[str]:
    """A name is made of long syllables and few digits. A key changes case, or to digits, every few characters."""
    return [
        run
        for run in _RUN.findall(word)
        if len(set(run)) >= 10 and (len(run) < 3.5 * len(_SYLLABLE.findall(run)) or _LONG_WITH_DIGITS.match(run))
    ]


@cache
def _rules() -> list[re.Pattern[str]]:
    """Slow to import, and few issues hold a word that needs them."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    kinds: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = (each() for each in kinds.values())
    # An address is no credential, and a version such as 6.4.43482.1 looks like one.
    secrets = (each for each in detectors if isinstance(each, RegexBasedDetector) and "IP" not in each.secret_type)
    return [rule for detector in secrets for rule in detector.denylist]
