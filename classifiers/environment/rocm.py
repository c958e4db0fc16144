"""Decides on which ROCm release an issue fails, and keeps the system's, the wheel's and the image's apart."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from rocm_triage.classifiers.environment.release_names import Form, Version, find_versions
from rocm_triage.classifiers.environment.stance import Stance, stance_of
from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.tables.releases import newest_release, releases, version_key
from rocm_triage.data.types.environment import Fact

# Until then ROCm's form made everybody pick a release from a list that lagged behind.
_LAST_DAY_OF_DROP_DOWN = date(2024, 12, 31)

_ORIGINS = {
    "image": pattern(r"(?:rocm|lmsysorg|vllm)/[\w.-]+:\S*$"),
    "wheel": pattern(
        r"(?:(?:\+|%2b|whl/(?:nightly/|test/)?|manylinux/)(?:git\w+\.)?rocm(?:-rel-)?"
        r"|(?:rocm used to build pytorch|rocm[-_]sdk[\w-]*+|rocm\[[^\]]*\])\W+|\brocm==)$"
    ),
    "system": pattern(
        r"(?:(?:/opt/rocm|amdgpu[-_]install|amdrocm|radeon\.com/(?:rocm/(?!manylinux|windows)|amdgpu))\S*"
        r"|rocm-core\W+|amd[\\/]+rocm[\\/]+)$"
    ),
}
_LATEST = pattern(r"latest|newest")
_LATEST_IMAGE = pattern(r"rocm/(?:pytorch|tensorflow|jax|rocm-terminal|dev-[\w.-]{1,30}):latest(?![\w-])")
_FROM_SOURCE = pattern(r"nightl|main|master|source|therock|commit|develop|git")
_BUILT_FOR = pattern(r"\b(?:(?:built|compiled|linked) (?:for|against)|its(?: own)?|bundled|expects) rocm[ -]?v?$")
_MAJOR = pattern(r"rocm[ -]?v?(\d\d?)(?:\.x)?(?!\w|\.\w)")


@dataclass(frozen=True)
class RocmVersions:
    failing: Fact | None
    system: Fact | None
    wheel: Fact | None
    image: Fact | None
    nightly: Fact | None
    working: Fact | None


def read_rocm(thread: Thread) -> RocmVersions:
    versions = find_versions(thread)
    if all(version.form is Form.BARE for version in versions):
        versions = [version for version in versions if version.mention.in_title]
    stances = {version: stance_of(version.mention) for version in versions}
    if not all(map(_is_of_a_library, versions)):
        stances |= {version: Stance.ASIDE for version in versions if _is_of_a_library(version)}
    blamed = {version for version in versions if stances[version] is Stance.FAILS}
    # A release that is said both to work and to fail is a suspect.
    failing_builds = set(map(_build, blamed))
    working = [v for v in versions if stances[v] is Stance.WORKS and _build(v) not in failing_builds]
    cleared = set(map(_build, working))
    suspects = [
        v
        for v in versions
        if (stances[v].may_fail and (_build(v) not in cleared or v.mention.in_title))
        or (v.mention.answers("rocm") and stances[v] is not Stance.WORKS)
    ]
    failing = _choose([v for v in suspects if not v.mention.later], blamed) or _choose(suspects, blamed)
    if failing is None and len(cleared) == 1:
        # "ROCm 7.2 works, but ...": the only release that is named is the reporter's.
        own = (v for v in working if v.form is not Form.BARE and not v.mention.later)
        failing = next((v for v in own if _origin(v) != "image"), None)  # an image that works is another one
    alike = [v for v in suspects if failing and _same_release(v, failing)]
    nightly = next((v for v in (failing, *alike) if v and v.nightly), None)
    last_working = _newest(v for v in working if failing and _is_earlier(v, nightly or failing))
    return RocmVersions(
        failing=_fact(failing) or _latest(_answers_latest(thread)) or _major_only(thread),
        system=_fact(_from("system", alike + suspects) or _installed(suspects)),
        wheel=_fact(_from("wheel", alike + suspects)),
        image=_fact(_from("image", alike + suspects)) or _latest(next(thread.find(_LATEST_IMAGE), None)),
        nightly=_fact(nightly, in_full=True),
        working=_fact(last_working, in_full=True),
    )


def _is_of_a_library(version: Version) -> bool:
    """The release that something was built for is not the one that runs."""
    return bool(_BUILT_FOR.search(version.mention.before[-40:]))


def _fact(version: Version | None, *, in_full: bool = False) -> Fact | None:
    if version is None:
        return None
    value = version.nightly if in_full and version.nightly else version.release
    return version.mention.fact(value, inferred=version.form is Form.HIP)


def _build(version: Version) -> tuple[tuple[int, int, int], str]:
    """Two nightlies of one release are different builds, ordered by their dates."""
    return version_key(version.release), (version.nightly or "")[-8:]


def _newest(versions: Iterable[Version]) -> Version | None:
    return max(versions, key=lambda version: (version.form is not Form.HIP, _build(version)), default=None)


def _is_earlier(working: Version, failing: Version) -> bool:
    if working.nightly and failing.nightly:
        return _build(working) < _build(failing)
    return version_key(working.release) < version_key(failing.release)


def _same_release(one: Version, other: Version) -> bool:
    """7.2 may be short for 7.2.3."""
    return all(a == b for a, b in zip(one.release.split("."), other.release.split("."), strict=False))


def _origin(version: Version) -> str | None:
    before = version.mention.before[-100:]
    found = next((origin for origin, sign in _ORIGINS.items() if sign.search(before)), None)
    return found or ("system" if version.form is Form.PACKAGE else None)


def _from(origin: str, versions: list[Version]) -> Version | None:
    return next((version for version in versions if _origin(version) == origin), None)


def _installed(versions: list[Version]) -> Version | None:
    """The answer to "ROCm version" is the system's when it is neither the wheel's nor the image's."""
    bundled = [version for version in versions if _origin(version)]
    answers = (v for v in versions if v.mention.answers("rocm") and v.form is Form.NAMED)
    return next((v for v in answers if bundled and not any(_same_release(v, other) for other in bundled)), None)


def _choose(versions: list[Version], blamed: set[Version]) -> Version | None:
    """The newest release in the most telling place, in the most exact words that the issue has for it."""
    picked = _newest(filter(_was_picked, versions))
    typed = [version for version in versions if not _was_picked(version)]
    chosen = _stated(typed, blamed) or _shown(typed)
    if chosen is None or (picked and not _overrules(chosen, picked)):
        chosen = picked
    if chosen and (chosen.release.count(".") == 1 or chosen.form is Form.HIP):
        exact = (v for v in versions if v.release.count(".") == 2 and v.form in (Form.NAMED, Form.PACKAGE))
        return next((version for version in exact if _same_release(version, chosen)), chosen)
    return chosen


def _was_picked(version: Version) -> bool:
    mention = version.mention
    is_early = mention.thread.day is not None and mention.thread.day <= _LAST_DAY_OF_DROP_DOWN
    return is_early and mention.form_field == "rocm" and mention.before.endswith("rocm ")


def _overrules(typed: Version, picked: Version) -> bool:
    is_newer = _build(typed) > _build(picked)
    return typed.mention.in_title or (is_newer and typed.form is not Form.HIP and not typed.mention.in_url)


def _stated(versions: list[Version], blamed: set[Version]) -> Version | None:
    """What the reporter says in their own words."""
    prose = [v for v in versions if not v.mention.in_log and not v.mention.in_url and v.form is not Form.HIP]
    named = [v for v in prose if v.form is not Form.BARE]
    failing = [v for v in prose if v in blamed]
    answers = [v for v in versions if v.mention.in_title or v.mention.form_field == "rocm"]
    answers += [v for v in named if v.mention.label == "rocm"]
    # A nightly is spelled out only by someone who ran it, whatever the form says.
    nightlies = [v for v in versions if v.nightly and (v in prose or _origin(v) == "wheel")]
    return _newest(answers + failing + nightlies if answers else failing or named)


def _shown(versions: list[Version]) -> Version | None:
    """What the logs and commands show most often. Links to the manual show nothing."""
    shown = [v for v in versions if "docs" not in v.mention.before.rpartition(" ")[2]]
    counts = Counter(version.release for version in shown)

    def weight(v: Version) -> tuple[object, ...]:
        return v.form is not Form.BARE, v.form is not Form.HIP, not v.mention.in_url, counts[v.release], _build(v)

    return max(shown, key=weight, default=None)


def _answers_latest(thread: Thread) -> Mention | None:
    """The word in the answer to "ROCm version", unless it means the latest nightly or commit, as it does at TheRock."""
    if thread.repo.lower().endswith("/therock"):
        return None
    found = (mention for mention in thread.find(_LATEST) if mention.answers("rocm") and not mention.later)
    return next((mention for mention in found if not _FROM_SOURCE.search(mention.context)), None)


def _latest(mention: Mention | None) -> Fact | None:
    release = newest_release(mention.thread.day) if mention and mention.thread.day else None
    return mention.fact(release.version, inferred=True) if mention and release else None


def _major_only(thread: Thread) -> Fact | None:
    """`ROCm 7` names one series only until 7.1 is out."""
    for mention in thread.find(_MAJOR):
        out = (r for r in releases() if r.date and (thread.day is None or r.date <= thread.day))
        series = {r.version.rpartition(".")[0] for r in out if r.version.startswith(f"{mention[1]}.")}
        if len(series) == 1 and not mention.in_log and stance_of(mention).may_fail:
            return mention.fact(series.pop(), inferred=True)
    return None
