"""The host's operating system."""

from dataclasses import dataclass
from enum import IntEnum, auto

from rocm_triage.classifiers.environment.names import Names
from rocm_triage.classifiers.environment.stance import Stance, stance_of
from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.tables import cached_table, matching, one_of, read_table
from rocm_triage.data.tables.hardware import list_items
from rocm_triage.data.types.environment import Fact

_SYSTEMS = ("ubuntu", "debian", "rhel", "fedora", "suse", "arch", "linux", "wsl", "windows")
_ALSO_WORDS = {"resolute", "focal", "noble", "buster", "rocky", "mint", "alma"}
_FIRST_BUILD_OF_WINDOWS_11 = 22000

_VERSION = pattern(
    r"(?:[\s\"'(:_-]|gnu/linux|linux|server|desktop|workstation|lts|release|version(?:_id)?=?|v){0,12}?"
    r"(\d{1,2}(?:\.\d{1,2}){0,2})(?!\d|\.\d|[ -]?bit|h[12])"
)
_UBUNTU_NUMBER = pattern(r"(?:1[68]|2[0-9])\.(?:04|10)(?:\.\d)?(?!\d)")
_WINDOWS_BUILD = pattern(r"10\.0\.([12]\d{4})(?!\d)")
_BEFORE_ARCH = pattern(r"(?:\b(?:on|using|running|use|under|in|with) |[\[(])$")
_CONTAINER_BEFORE = pattern(
    r"(?:^\W*from |\w/[\w.-]+:\S*|docker run.*"
    r"|(?:container|image|docker)(?: is| image| os)?[:( `*]{1,5}(?:based on |with |running )?)$"
)
_CONTAINER_AFTER = pattern(r":\d|[ \d.-]{0,9}(?:lts )?\(?(?:based |in )?(?:docker|container|image|podman|distrobox)")
# A compiler's banner has its own version, and the system on which the program was built.
_COMPILER_BEFORE = pattern(r"(?:\b(?:gcc|cc|clang|[gc]\+\+)(?:-\d+)? (?:\(|version)|built with ).{0,80}$")
_DESCRIBES_HOST = pattern(r"\W{0,4}(?:(?:pretty_)?name=|description:|distributor id:|os:|operating system:)")
_WSL_SIGN = pattern(r"microsoft-standard|wsl environment detected|/usr/lib/wsl|/dev/dxg|librocdxg|usecase=wsl|/mnt/c/")
_NATIVE_KERNEL = pattern(r"\d-(?:arch\d|generic|oem)|\.(?:fc|el)\d")
_DENIED = pattern(r"\b(?:not|no|without|non|never)[ -](?:(?:using|use|a|an|the) )?$")
# Traces that a system leaves in logs, the most specific first.
_TRACES = {
    "windows": pattern(
        r":[\\/](?<=[\s\"'`(=][a-z]:.)[\\/]?\w|\.dll\b|\.exe(?![\w\"])|win_amd64|msvc|visual studio|powershell"
        r"|adrenalin|winerror"
    ),
    "arch": pattern(r"-arch\d-\d|pacman -s"),
    "fedora": pattern(r"\.fc\d\d\b"),
    "ubuntu": pattern(r"~2\d\.04|-\d{1,3}-generic"),
    "rhel": pattern(r"\.el(?:[789]|10)[._]"),
    "suse": pattern(r"\.\d\d?-150[3-7]00\."),
    "linux": pattern(
        r"/home/|/opt/(?:rocm|venv|conda)|/usr/(?:lib|bin|local|include)|\.so\b|/__w/|/dev/kfd|/therock/(?:src|output)"
        r"|/lib/python3|dmesg|sudo |manylinux|dkms|core dumped|drivers/gpu|lspci|amdgpu \d{4}:|\.deb\b"
        r"|apt(?:-get)? install|ld_library_path|rocm-smi|memory access fault by gpu"
    ),
}


class _Place(IntEnum):
    """From the most telling to the least."""

    ANSWER = auto()  # to the form, or said of the host
    TITLE_OR_LABEL = auto()
    SYSTEM_OUTPUT = auto()
    PROSE = auto()
    LOG = auto()
    CONTAINER = auto()
    LINK = auto()


@dataclass(frozen=True)
class _Sighting:
    mention: Mention
    os: str
    version: str  # that a code name stands for
    stance: Stance
    place: _Place

    @property
    def is_vague(self) -> bool:
        return self.mention[0] == "linux"

    def fact(self) -> Fact:
        """A log's or a container's system only stands in for a host that the issue does not name."""
        return self.mention.fact(self.os, inferred=self.place >= _Place.LOG)


@cached_table
def _names() -> Names[tuple[str, str]]:
    version = matching("[0-9.]*", "a version such as 24.04")
    rows = read_table("systems.csv", "os", "names", os=one_of(_SYSTEMS), version=version)
    return Names({name: (row["os"], row["version"]) for row in rows for name in list_items(row["names"])})


def read_system(thread: Thread) -> tuple[Fact | None, Fact | None]:
    """The system and its version. Under WSL the version is the distribution's."""
    sightings = [
        _Sighting(mention, os, version, stance_of(mention), _place(mention))
        for mention, (os, version) in _names().find(thread)
        if _is_system(mention)
    ]
    opening = [seen for seen in sightings if not seen.mention.later]
    chosen = _choose(opening)
    if wsl := _wsl(thread, opening, chosen):
        guests = (seen for seen in sightings if seen.os not in {"windows", "wsl", "linux"})
        return wsl, _version(sorted(guests, key=lambda seen: seen.place))
    if chosen is None or chosen.is_vague:
        if numbered := _from_number_alone(thread):
            return numbered
        later = [seen for seen in sightings if seen.mention.later and seen.stance.may_fail]
        chosen = _choose([seen for seen in later if not chosen or seen.os != "windows"]) or chosen
    if chosen is None:
        return _trace(thread, *_TRACES), None
    if chosen.is_vague:
        return _trace(thread, *(os for os in _TRACES if os not in {"windows", "linux"})) or chosen.fact(), None
    same = (s for s in sightings if s.os == chosen.os and s.stance.may_fail and s.place <= _Place.PROSE)
    return chosen.fact(), _version([chosen, *same])


def find_systems(thread: Thread) -> list[tuple[Mention, str, bool]]:
    """Every system that is named, and whether it may be the host's."""
    named = ((mention, os) for mention, (os, _) in _names().find(thread) if _is_system(mention))
    return [(each, os, _place(each) < _Place.LOG and not _DENIED.search(each.before[-30:])) for each, os in named]


def _is_system(mention: Mention) -> bool:
    """`arch` is more often an architecture, and `windows` may be on a screen or slide over tokens."""
    name = mention[0]
    if mention.answers("os"):
        return True
    if _COMPILER_BEFORE.search(mention.before[-110:]) and mention.before.endswith(("(", "-")):
        return False
    if name == "win":
        return mention.after.lstrip().startswith(("10", "11")) and not mention.in_log
    if name == "arch":
        return mention.as_written() == "Arch" and not mention.in_log and bool(_BEFORE_ARCH.search(mention.before[-12:]))
    if name in _ALSO_WORDS:
        return mention.in_log or mention.in_url or bool(_VERSION.match(mention.after))
    return not mention.before.endswith(("sliding ", "context ", "terminal ", "browser ", "time "))


def _place(mention: Mention) -> _Place:
    if _CONTAINER_BEFORE.search(mention.before[-100:]) or _CONTAINER_AFTER.match(mention.after):
        return _Place.CONTAINER
    if mention.form_field == "os" or ("host" in mention.before[-20:] and not mention.in_log):
        return _Place.ANSWER
    if mention.in_title or (mention.label == "os" and not mention.in_log):
        return _Place.TITLE_OR_LABEL
    if _DESCRIBES_HOST.match(mention.context):
        return _Place.SYSTEM_OUTPUT
    if mention.in_url:
        return _Place.LINK
    return _Place.LOG if mention.in_log else _Place.PROSE


def _choose(sightings: list[_Sighting]) -> _Sighting | None:
    """The most telling one that is not said to work. Plain Linux gives way to a distribution."""
    native = [s for s in sightings if s.os != "wsl" and (s.stance is not Stance.ASIDE or s.place is _Place.ANSWER)]
    working = {s.os for s in native if s.stance is Stance.WORKS} - {s.os for s in native if s.stance is Stance.FAILS}
    suspects = [
        seen
        for seen in native
        if seen.os not in working or (seen.place <= _Place.TITLE_OR_LABEL and seen.stance is not Stance.WORKS)
    ]
    # With no suspect, "it installs fine on Ubuntu" still names the machine; "it works on Windows" is a comparison.
    ranked = sorted(suspects or [seen for seen in native if seen.os != "windows"], key=lambda seen: seen.place)
    if not ranked or not ranked[0].is_vague:
        return next(iter(ranked), None)
    limit = max(_Place.LOG, ranked[0].place)
    return next((s for s in ranked if not s.is_vague and s.os != "windows" and s.place <= limit), ranked[0])


def _wsl(thread: Thread, sightings: list[_Sighting], otherwise: _Sighting | None) -> Fact | None:
    """WSL is usually filed as plain Ubuntu, but the word alone may be a comparison or a package's name."""
    named = sorted((seen for seen in sightings if seen.os == "wsl"), key=lambda seen: seen.place)
    denials = [seen for seen in named if _DENIED.search(seen.mention.before[-30:])]
    if denials and denials[0].place <= _Place.TITLE_OR_LABEL:
        return None
    best = next((seen for seen in named if seen.stance.may_fail and seen not in denials), None)
    if best and best.place <= _Place.TITLE_OR_LABEL:
        return best.fact()
    for sign in thread.find(_WSL_SIGN, word=False):
        if not sign.later or otherwise is None or sign[0] == "microsoft-standard":
            return sign.fact("wsl", inferred=True)
    is_about_windows = otherwise and otherwise.os == "windows" and otherwise.mention.in_title
    is_native = otherwise and otherwise.place is _Place.ANSWER and _NATIVE_KERNEL.search(otherwise.mention.context)
    return best.fact() if best and best.place <= _Place.PROSE and not (is_about_windows or is_native) else None


def _from_number_alone(thread: Thread) -> tuple[Fact, Fact] | None:
    """The form's own commands print `24.04.3 LTS` or `10.0.26100`, and people paste only that."""
    if number := next((m for m in thread.find(_UBUNTU_NUMBER) if m.answers("os")), None):
        return number.fact("ubuntu", inferred=True), number.fact(number[0])
    if build := next((m for m in thread.find(_WINDOWS_BUILD) if m.answers("os")), None):
        return build.fact("windows", inferred=True), build.fact(_windows_version(build[1]), inferred=True)
    return None


def _trace(thread: Thread, *systems: str) -> Fact | None:
    traces = (mention.fact(os, inferred=True) for os in systems for mention in thread.find(_TRACES[os], word=False))
    return next(traces, None)


def _windows_version(build: str) -> str:
    return "11" if int(build) >= _FIRST_BUILD_OF_WINDOWS_11 else "10"


def _version(sightings: list[_Sighting]) -> Fact | None:
    return next(filter(None, map(_version_beside, sightings)), None)


def _version_beside(seen: _Sighting) -> Fact | None:
    mention = seen.mention
    if seen.version:
        number = _UBUNTU_NUMBER.search(mention.context)
        is_spelled_out = number and number[0].startswith(seen.version)
        return mention.fact(number[0]) if number and is_spelled_out else mention.fact(seen.version, inferred=True)
    # /etc/os-release gives the version on the line after the name.
    following = mention.thread.lowered[mention.end : mention.end + 60] if "name=" in mention.before else mention.after
    if seen.os == "windows" and (build := _WINDOWS_BUILD.search(following[:24])):
        return mention.fact(_windows_version(build[1]), inferred=True)
    found = _VERSION.match(following)
    # Mint 22 counts as Ubuntu, but is not Ubuntu 22, and Proxmox 9 is not Debian 9.
    if not found or seen.os in {"arch", "linux"} or (seen.os == "ubuntu" and not _UBUNTU_NUMBER.fullmatch(found[1])):
        return None
    return None if seen.os == "debian" and mention[0] != "debian" else mention.fact(found[1])
