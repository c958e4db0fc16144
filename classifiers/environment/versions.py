"""The versions of what lies under and above ROCm: kernel, driver, firmware, Python and the frameworks."""

import re
from collections.abc import Iterable

from rocm_triage.classifiers.environment.forms import VERSION, find_in_answer, find_lines
from rocm_triage.classifiers.environment.stance import Stance, stance_of
from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.tables.applications import Application, applications
from rocm_triage.data.types.environment import Fact

_GAP = r"[ :：=|*`'\"(]{0,40}+"
_SAYS_VERSION = rf"(?:[ _.]{{1,3}}ver(?:sion)?(?:__)?)?(?: is)?{_GAP}v?"

_KERNEL_RELEASE = (
    r"(?P<version>[3-7]\.\d\d?(?:\.\d{1,3}){0,2}(?:-[a-z0-9][\w.+-]{0,50})?)"
    r"(?![\dx%]|\.\d| ?(?:[mun]?s|sec\w*|[gm]b|tflops)\b)"
)
_KERNELS = [
    pattern(rf"(?:kernel(?: release| version)?(?: is)?{_GAP}(?:linux )?v?|uname -r\s{{1,4}}){_KERNEL_RELEASE}"),
    pattern(rf"linux(?: version |-(?:image-|headers-)?| [\w.-]{{1,60}} (?=\S+ #)| (?=\d\.\d+\.\d+)){_KERNEL_RELEASE}"),
    pattern(
        r"(?P<version>[3-7]\.\d\d?\.\d{1,3}(?:\.\d)?-"
        r"(?:[\d.]{1,12}-(?:generic|oem|amd64|default|cachyos|manjaro|pve)|(?:arch|zen)\d-\d(?:-zen)?|[\d.]{1,16}\."
        r"(?:fc|el)[\d_]{1,5}\.x86_64|microsoft-standard(?:-wsl2)?))"
    ),
    pattern(r"(?P<version>[4-7]\.\d\d?(?:\.\d{1,3})?) (?:linux |oem |hwe |mainline )?kernel\b"),
]
_DRIVERS = [
    pattern(
        rf"amdgpu(?: (?:driver|module|dkms))? version{_GAP}(?P<version>[5-7]\.\d\d?\.\d\d?|3\d\.\d\d(?:\.\d)?)(?![\d-])"
    ),
    pattern(
        r"(?:rock module version |amdgpu[/-]|amdgpu, |amdgpu-dkms[ (_]{1,40}1:)(?P<version>[5-7]\.\d\d?\.\d\d?)"
        r"(?= is loaded|[-.]\d{5})"
    ),
    pattern(
        rf"(?:adrenalin|radeon software|amd software)[a-z :]{{0,32}}{_GAP}v?(?P<version>2\d\.\d\d?\.\d\d?(?:\.\d\d?)?)"
    ),
    pattern(
        rf"drivers?{_SAYS_VERSION}(?P<version>2\d\.\d\d?\.\d\d?(?:\.\d\d?)?|3[12]\.0\.\d{{5}}\.\d{{1,5}}|3\d\.\d0"
        rf"(?:\.\d)?)(?![\d-])"
    ),
    # With no word to say so, a 6.x is the driver's only where no ROCm release has that number.
    pattern(rf"(?:amdgpu(?:[ -]dkms)?|driver){_GAP}(?P<version>6\.(?:[7-9]|1\d)\.\d\d?)(?![\d-])"),
]
_MES = pattern(
    r"mes(?: feature version: \d{1,3},)?(?: (?:firmware|fw|version|ver)){0,2}(?: is)?[ :=(`*]{1,6}0x0{0,8}"
    r"(?P<version>[1-9a-f][0-9a-f]{1,2})\b"
)
_LINUX_FIRMWARE = pattern(
    rf"(?:linux-firmware(?:-amdgpu)?|amd-gpu-firmware|firmware-amd-graphics)(?:/\S{{1,60}})?[-_]?{_SAYS_VERSION}(?:1:)?"
    rf"(?P<version>20\d{{6}})"
)
_PYTHONS = [
    pattern(
        rf"python(?<!libpython)(?:3 (?:--version|-v)\s{{1,3}}python)?[ -]?{_SAYS_VERSION}"
        rf"(?P<version>3\.\d\d?(?:\.\d\d?)?)(?![\d/\\])"
    ),
    pattern(r"(?:lib(?:64)?/python|python[/\\]{1,2}|_py)(?P<version>3\.\d\d?(?:\.\d\d?)?)(?=[/\\_])"),
]
_ANY_VERSION = pattern(rf"(?<![\w.])v?{VERSION}")
_BUILD = r"(?P<build>\d{4,5})\b(?!\.\d)"
_ANY_BUILD = pattern(rf"(?:\bb|^|(?<=\n)){_BUILD}")
_COMMIT = (
    r"[ ,(`*]{0,3}(?:(?:at|from|on|git|main|master) ){0,3}(?:commit|revision|rev|sha|hash|@)(?: id| hash)?[ :=`*]{0,4}"
    r"(?P<commit>(?=[a-f]{0,39}\d)[0-9a-f]{7})[0-9a-f]{0,33}\b"
)
_NUMBER = pattern(r"\d\.\d\d?(?:\.\d\d?)?(?:-[a-z0-9][\w.+-]{0,50})?(?!\d)")
_REQUIREMENT = pattern(
    r"(?:requires?|needs?|at least|minimum|supports?|only|since|before|after|until|older than|newer than"
    r"|from versions)[\w: ]{0,12}$"
)
_OPEN_ENDED = pattern(r"\+|\.x| (?:or|and) (?:later|newer|above|higher|older|earlier)")


def _best(mentions: Iterable[Mention]) -> Mention | None:
    """The first that is in use. One that is said to fail goes before one that is only named."""
    usable = []
    for mention in mentions:
        stance = stance_of(mention)
        is_bound = _REQUIREMENT.search(mention.before[-30:]) or _OPEN_ENDED.match(mention.after)
        if stance.may_fail and not is_bound:
            usable.append((mention.later, mention.in_url, stance is not Stance.FAILS, mention))
    return min(usable, key=lambda entry: entry[:3])[3] if usable else None


def _version(
    thread: Thread, patterns: list[re.Pattern[str]], *, word: bool = True, majors: tuple[int, ...] = ()
) -> Fact | None:
    """The best match of the patterns, which come in order of trust, in the fullest spelling that the issue has."""
    mentions = [mention for each in patterns for mention in thread.find(each, word=word)]
    mentions = [m for m in mentions if not majors or _major(m) in majors]
    best = _best(mentions)
    if best is None:
        return None
    start = re.compile(re.escape(best["version"].rstrip(".-")) + r"(?!\d)")
    fuller = (m for m in mentions if start.match(m["version"]) and stance_of(m) is not Stance.WORKS)
    best = next((m for m in fuller if len(m["version"]) > len(best["version"]) + 1), best)
    return best.fact(re.sub("%2[bB]", "+", best.as_written("version")).rstrip(".-_+"))


def _answer(thread: Thread, field: str) -> Fact | None:
    """A bare number under a heading such as "Python version"."""
    if not any(field in passage.heading for passage in thread.passages):
        return None
    mention = next((m for m in thread.find(_NUMBER) if m.form_field == field and not m.before.strip("-* `")), None)
    return mention.fact(mention.as_written().rstrip(".-_+")) if mention else None


def read_kernel(thread: Thread) -> Fact | None:
    found = _answer(thread, "kernel") or _version(thread, _KERNELS)
    return found and Fact(re.sub(r"[-.]x86_64.*", "", found.value), found.line)


def read_driver(thread: Thread) -> Fact | None:
    return _version(thread, _DRIVERS)


def read_firmware(thread: Thread) -> Fact | None:
    """`MES 0x83`, or else the package: `linux-firmware 20251125`."""
    if mes := _best(thread.find(_MES)):
        return mes.fact(f"MES 0x{mes['version']}")
    package = _best(thread.find(_LINUX_FIRMWARE))
    return package.fact(f"linux-firmware {package['version']}") if package else None


def read_python(thread: Thread) -> Fact | None:
    return _answer(thread, "python") or _version(thread, _PYTHONS, word=False)


def read_package_version(thread: Thread, name: str) -> Fact | None:
    """Of an application in the table: from its form or its banner, else from beside its name."""
    application = applications()[name]
    own = _own_version(thread, application)
    if own and not own.later:
        return _as_fact(own)
    names = "|".join(re.escape(each.lower()).replace("\\-", "[-_]") for each in application.package or (name,))
    package = f"(?:{names})(?<!aotriton)"
    if not re.search(package, thread.lowered):
        return _as_fact(own) or (_answer(thread, "torch") if name == "pytorch" else None)
    said = rf"(?:[-_@]|(?: releases?| versions| build| tag)?{_SAYS_VERSION})"
    return (
        (_counts_builds(application) and _as_fact(_best(thread.find(pattern(rf"{package}{said}b{_BUILD}")))))
        or _version(thread, [pattern(package + said + VERSION)], word=False, majors=application.majors)
        or (_answer(thread, "torch") if name == "pytorch" else None)
        or _as_fact(own or _best(thread.find(pattern(package + _COMMIT), word=False)))
    )


def _own_version(thread: Thread, application: Application) -> Mention | None:
    field, majors = application.version_field, application.majors
    printed = [m for m in find_lines(thread, application.banner) if {"version", "build"} & m.match.groupdict().keys()]
    printed = [mention for mention in printed if stance_of(mention).may_fail]
    found = [
        *(mention for mention in printed if field and mention.passage.heading == field.lower()),
        *(find_in_answer(thread, field, _ANY_BUILD) if _counts_builds(application) else ()),
        *(m for m in find_in_answer(thread, field, _ANY_VERSION) if not majors or _major(m) in majors),
        *printed,
    ]
    found = [mention for mention in found if mention.match.groupdict().get("version") != "0.0.0"]  # a build from source
    return min(found, key=lambda mention: mention.later, default=None)


def _counts_builds(application: Application) -> bool:
    return any("{build}" in line for line in application.banner)


def _major(mention: Mention) -> int:
    return int(mention["version"].partition(".")[0])


def _as_fact(mention: Mention | None) -> Fact | None:
    if not mention:
        return None
    groups = mention.match.groupdict()
    if "version" in groups:
        return mention.fact(mention.as_written("version").rstrip(".-_+"))
    return mention.fact(f"b{groups['build']}" if "build" in groups else f"commit {groups['commit']}")
