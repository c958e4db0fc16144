"""Finds ROCm releases in text, and decodes the HIP, package, wheel and image versions that stand for them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from rocm_triage.classifiers.environment.forms import follows_rocm_label
from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.tables import cached_table
from rocm_triage.data.tables.releases import find_release, release_of_hip, releases, version_key

_FIRST_NIGHTLY = (6, 4)
_LAST_YEAR_OF_ROCM_3 = 2023  # in issues: the table starts at 4.0
_HIGHEST_MINOR = 20
_DAYS_IN_USE = 730  # how far from its release a bare number is still taken for it

_NUMBER = pattern(
    r"(?P<series>[1-9]\d?\.(?:[1-9]\d|\d))(?!\d)(?:\.(?P<third>\d{1,8}+))?(?:\.(?P<fourth>\d{1,8}+))?"
    r"(?P<build>\.?dev0\+[0-9a-f]{7,40}|[.-]?(?:a|rc|dev)\d{1,14}|[.~-]20\d{6})?"
)
_SQUEEZED = pattern(r"-rocm([5-9]|1\d)(\d)(\d)(?![\d.])")  # SGLang's tags: rocm720 is 7.2.0
_PAIR = pattern(r"rocm version: \((\d\d?), (\d\d?)\)")  # ComfyUI prints HIP's first two numbers

_GAP = r"[-_ :：=/|*`'\"(\[@~>]{0,40}+"
_ROCM_BEFORE = pattern(
    r"(?:amdrocm[a-z-]{0,40}|amd\\+rocm\\+|rocm|\broc(?=-)|the ?rock|hip[ _-]sdk(?: for windows)?"
    r"|amdgpu[-_]install(?:er)?|radeon\.com/(?:amdgpu|graphics))(?:\[[\w, -]{1,80}\])?"
    r"(?:[-_ /.]{0,2}(?:version|ver|release|rel|sdk|core|libs|libraries|devel|dev|dkms|stack|runtime|nightly|nightlies"
    r"|build|stable|preview|apt|yum|zyp|el\d+|rhel\d+|hip|opencl|device|gfx\d{2,4}[acx]?|dcgpu|dgpu|igpu|all|dist|linux"
    rf"|windows|multiarch|tarball|wheels?|packages?|installed|is|to|from|版本|为|是)){{0,5}}{_GAP}v?\.?$"
    r"|rocm/(?:dev-[\w.-]{1,30}|rocm-terminal):$"
)
_ROCM_AFTER = pattern(r"(?: version)? (?:of |from (?:amd )?)?rocm\b(?! ?v?\d)| nightl| (?:tarball|wheel)")
_PLAINLY_ROCM = pattern(r"(?<![a-z_-])rocm(?: version)?[ :-]{0,2}v?$")
_HIP_BEFORE = pattern(rf"\bhip(?:[ _](?:runtime|version)){{0,2}}{_GAP}v?$")
_OTHER_BEFORE = pattern(
    r"(?:kernel|linux|ubuntu|debian|rhel|rocky|centos|windows|win|cuda|torch|python|gcc|clang|llvm|driver|dkms|amdgpu"
    r"|mesa|gfx|fedora|os|hsa|opencl|smi|cmake|firmware|vbios|triton|adrenalin|module)"
    rf"(?:[ _]?(?:version|ver))?{_GAP}v?$"
)
_KERNEL_BEFORE = pattern(r"(?:kernel|linux \d)(?:(?!rocm).){0,60}$")
_LEADS_TO_RELEASE = pattern(
    r"(?:\b(?:on|in|with|to|from|since|and|or|but|while|for|under|of|using|version|vs\.?|than|until|install(?:ed|ing)?"
    r"|latest|actually)|->|→|[,.]) [`*v]{0,3}$"
)
_UNIT_AFTER = pattern(
    r" ?(?:%|[kmgt]i?b\b|[gm]hz|[mu]?s\b|sec|it/s|tok|t/s|tflop|x\b|w\b|fps|times|min|hours|kernel)|-\d+-[a-z]|-arch"
)


class Form(Enum):
    NAMED = auto()  # `ROCm 6.4.1`, `/opt/rocm-6.4.1`, `+rocm6.4`, a nightly
    PACKAGE = auto()  # `6.4.3.60403`
    HIP = auto()  # `6.4.43484`
    BARE = auto()  # a number in a sentence that could be a release


@dataclass(frozen=True, eq=False)
class Version:
    mention: Mention
    release: str  # two or three parts
    form: Form
    nightly: str | None = None


def find_versions(thread: Thread) -> list[Version]:
    """In the order of the text."""

    def may_be_in_words(match: re.Match[str]) -> bool:
        passage = thread.passage_at(match.start())
        return not _is_promising(match) and (passage.kind != "code" or "rocm v" in passage.heading)

    # Searched apart, so that a log's timings cannot use up the matches that one search may have.
    numbers = (m for where in (_is_promising, may_be_in_words) for m in thread.find(_NUMBER, word=False, where=where))
    found = [*filter(None, map(_decode, numbers)), *_spelled_without_dots(thread)]
    return sorted(found, key=lambda version: version.mention.start)


def _is_promising(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 70) : match.start()].rpartition("\n")[2]
    return len(match[0]) > 8 or "roc" in before or "hip" in before or "amdgpu" in before


def _spelled_without_dots(thread: Thread) -> Iterator[Version]:
    for mention in thread.find(_SQUEEZED, word=False):
        if find_release(release := ".".join(mention.match.groups())):
            yield Version(mention, release, Form.NAMED)
    for mention in thread.find(_PAIR):
        if version := _of_hip(mention, ".".join(mention.match.groups())):
            yield version


@cached_table
def _series() -> frozenset[tuple[int, int]]:
    return frozenset(version_key(release.version)[:2] for release in releases())


def _could_be_release(version: str) -> bool:
    """In a series of the table or the one after, which nightlies use, or newer than the table.

    Drivers and kernels have numbers in the gaps: 6.10.5, 6.16.6.
    """
    major, minor, patch = version_key(version)
    last = max(_series())
    is_newer = last < (major, minor) and major <= last[0] + 1 and minor <= _HIGHEST_MINOR
    return patch < 10 and (is_newer or not _series().isdisjoint({(major, minor), (major, minor - 1)}))


def _unpack(digits: str) -> str | None:
    """60304 is 6.3.4, and 100100 is 10.1.0."""
    if len(digits) not in (5, 6) or digits[-2] != "0":
        return None
    release = f"{int(digits[:-4])}.{int(digits[-4:-2])}.{int(digits[-2:])}"
    return release if version_key(release)[:2] in _series() else None


def _of_package(mention: Mention) -> str | None:
    """Of `hipblas 3.2.0.70201`, `amdgpu-install_6.3.60304` or `libamdhip64.so.6.4.60401`."""
    if release := _unpack(mention["fourth"]):
        return release
    release = _unpack(mention["third"])
    return (
        release
        if release and (release.startswith(f"{mention['series']}.") or mention.before.endswith(".so."))
        else None
    )


def _of_hip(mention: Mention, hip: str) -> Version | None:
    release = release_of_hip(hip) or ".".join(hip.split(".")[:2])
    return Version(mention, release, Form.HIP) if _could_be_release(release) else None


def _is_called_rocm(mention: Mention) -> bool:
    before = mention.before[-90:]
    if _ROCM_BEFORE.search(before) or follows_rocm_label(mention):
        return True
    if (before[-1:].isalpha() and before[-2:].strip() != "v") or _OTHER_BEFORE.search(before[-50:]):
        return False
    return mention.answers("rocm") or (not mention.in_log and bool(_ROCM_AFTER.match(mention.after)))


def _decode(mention: Mention) -> Version | None:
    series, third, before = mention["series"], mention["third"], mention.before[-50:]
    if before[-1:].isdigit():
        return None
    if release := _of_package(mention):
        return Version(mention, release, Form.PACKAGE)
    if before.endswith(".") and not before.endswith(("v.", "ver.", "rocm.")):
        return None
    if version_key(series)[:2] < min(_series()):
        # Other packages end in the word, and have low numbers of their own: `triton-rocm 3.5.0`.
        is_early = mention.thread.day is None or mention.thread.day.year <= _LAST_YEAR_OF_ROCM_3
        is_old = is_early and len(third) < 2 and _PLAINLY_ROCM.search(before)
        return Version(mention, f"{series}.{third}".rstrip("."), Form.NAMED) if is_old else None
    is_rocm, is_hip = _is_called_rocm(mention), bool(_HIP_BEFORE.search(before))
    if len(third) > 4:
        # Windows 10.0.26100 has the same shape.
        is_build_number = is_rocm or is_hip or ("hip" in before and series != "10.0")
        return _of_hip(mention, f"{series}.{third}") if is_build_number else None
    release = f"{series}.{int(third)}" if third else series
    if _is_nightly(mention, is_rocm):
        return Version(mention, release, Form.NAMED, mention[0])
    if is_rocm and _could_be_release(release) and not _is_hip_of_a_release(mention, release):
        return Version(mention, release, Form.NAMED)
    if is_hip or (is_rocm and not third):
        return _of_hip(mention, release) if not find_release(release) else Version(mention, release, Form.HIP)
    return Version(mention, release, Form.BARE) if _is_bare_release(mention, release) else None


def _is_hip_of_a_release(mention: Mention, number: str) -> bool:
    """Once ROCm 10.0 is out, "ROCm 7.15" is its HIP version, copied from a log."""
    if mention["third"] or find_release(number):
        return False
    release, day = find_release(release_of_hip(number) or ""), mention.thread.day
    return bool(release and release.date and (day is None or release.date <= day))


def _is_nightly(mention: Mention, is_rocm: bool) -> bool:
    """A date in the version is enough, since nothing else near ROCm has such high numbers and a date."""
    is_in_range = _FIRST_NIGHTLY <= version_key(mention["series"])[:2] <= (max(_series())[0] + 1, _HIGHEST_MINOR)
    if not (mention["build"] and len(mention["third"]) == 1 and is_in_range):
        return False
    return is_rocm or (len(mention["build"]) > 8 and not _OTHER_BEFORE.search(mention.before[-50:]))


def _is_bare_release(mention: Mention, release: str) -> bool:
    if mention.in_log or mention.in_url or mention.form_field or mention.label or mention["fourth"]:
        return False
    known, day = find_release(release), mention.thread.day
    if not known or (known.date and day and abs((known.date - day).days) > _DAYS_IN_USE):
        return False
    before = mention.before[-70:]
    if _OTHER_BEFORE.search(before) or _KERNEL_BEFORE.search(before) or _UNIT_AFTER.match(mention.after):
        return False
    return mention.in_title or not before.strip("-*[| ") or bool(_LEADS_TO_RELEASE.search(before[-20:]))
