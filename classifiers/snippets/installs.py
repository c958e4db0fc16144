"""An install that fails, or whose first use does. Many issues show how they installed, and are about something else."""

import re
from collections.abc import Iterator, Sequence

from rocm_triage.classifiers.snippets.roles import role_of
from rocm_triage.classifiers.snippets.typed_commands import calls_of
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.types.installs import PYTHON_TOOLS, WHEEL_TOOLS, Install, InstallStep
from rocm_triage.data.types.triage import Signature

_INSTALLER = re.compile(
    r"\b(?:(uv) (?:pip install|add)|(pip)(?:3(?:\.[0-9]{1,2})?)?(?:\.exe)?['\"]? install"
    r"|(apt|dnf|yum|zypper)(?:-get)?(?: -[\w-]{1,30}){0,3} (?:install|in))(?= )"
)
_LONG_NAMES = {"-i": "--index-url", "-f": "--find-links", "-U": "--upgrade", "--index": "--extra-index-url"}
_KEPT = ("--index-url", "--extra-index-url", "--find-links", "--prerelease", "--index-strategy")
_KEPT_SWITCHES = ("--pre", "--upgrade", "--no-deps", "--force-reinstall", "--no-install-recommends")
_OTHERS_WITH_A_VALUE = re.compile(
    r"-[rectpo]|--(?:requirement|editable|constraint|target|prefix|python|cache-dir|timeout|retries|trusted-host|log"
    r"|only-binary|no-binary|proxy|upgrade-strategy|root)"
)
_TOOLING = re.compile(r"pip|uv|setuptools|wheel|\./amdgpu-install.*|.*amdgpu-install_.*|.*/amdgpu-install-.*")
_OF_ROCM = re.compile(
    r"(?i)rocm|torch|jax|triton|miopen|migraphx|rccl|vllm|tensorflow|\b(?:lib)?(?:roc|hip|hsa|amd(?!64))"
)
_REPOSITORY = re.compile(
    r"\bdeb (?:\[[^\]\n]{0,200}\] ?)?(https?://[^\s\"']{1,200}(?: [a-z./][\w./-]{0,30}){1,3})|baseurl=(https?://\S{1,200})"
)

_PYTHON_ERROR = re.compile(
    r"No matching distribution|ResolutionImpossible|conflicting dependencies|No solution found when resolving"
    r"|not a supported wheel|requires a different Python|HTTP error 40[34] while|Could not install (?:req|pack)"
    r"|DO NOT MATCH THE HASHES|Getting requirements to build wheel did not|has inconsistent (?:version|name)"
    r"|Failed to (?:download and build|install:)"
)
_SYSTEM_ERROR = re.compile(
    r"[Uu]nmet dependencies|Unable to locate package|held broken packages|has no installation candidate|NO_PUBKEY"
    r"|trying to overwrite '|dpkg: error processing|Depends: .{1,200} but |nothing provides|No match for argument"
    r"|Unable to find a match|conflicts with file from|No provider of|Transaction test error|conflicting requests"
)
_DRIVER = re.compile(
    r"(?i)Bad return status for module build|error processing package amdgpu-dkms|dkms.{0,40}make\.log"
)
_FROM_SOURCE = re.compile(
    r"(?i)\bninja: build stopped|CMake Error|\bcmake (?:-B|--build)|\[[\w-]{2,30} configure\]|fetch_sources|setup\.py "
)
# What only the running of work on a GPU gives.
_AT_WORK = re.compile(r"Memory access fault|HW Exception|HIP error|HSA_STATUS|[Mm][Ii][Oo]pen(?: error|Status)|amdgpu:")
_TROUBLE = (
    r"fail|error|broke|can(?:no|')t|unable|could ?n[o']t|does ?n[o']t|\bnot\b|missing|conflict|mismatch|crash|segfault"
    r"|wrong|incompatib|out of date|\bold\b|\bno\b|problem"
)
_ABOUT_INSTALLING = re.compile(
    r"install|\bpip\b|\buv\b|\bapt\b|\bdnf\b|zypper|wheel|\bwhl\b|packag|dependenc|\bindex\b(?! [0-9])|\.so\b|\.dll\b"
)
_ABOUT_THE_SDK = re.compile(r"rocm[-_ ]sdk")
_ABOUT_BUILDING = re.compile(r"\bbuil(?:t|ds?|ing)\b(?! wheel)")
_THEROCK = re.compile(
    r"rocm[-_]sdk|_rocm_init|\+rocm[0-9.]{5,8}(?:a|rc)20|rocm\.nightlies\.amd\.com/(?:v2|whl)"
    r"|pytorch[/\\]smoke-tests"  # its CI runs these on the wheels that it has just installed
)
_GUIDE = re.compile(
    r"(?i)quick.?start|install(?:ation)? (?:guide|instruction|doc|step|page)|RELEASES\.md|install-on-linux"
    r"|amdgpu-install .{0,60}--usecase=\S{0,80}\brocm\b"
    r"|follow\w{0,3} .{0,40}(?:guide|instructions?|docs|documentation|steps)"
)
_WHEELS = re.compile(r"(?i)\bpip\b|wheel|RELEASES\.md|rocm[-_]sdk|\+rocm[0-9.]{5,8}(?:a|rc)20")

_SDK_CALL = re.compile(r"\brocm[-_]sdk (test|init|targets|version|path --(?:root|bin|cmake))\b")
_TOOL_CALL = re.compile(rf"(?m)(?:^|[$#>λ] |`)({WHEEL_TOOLS})( --version| --help| version)?[ \t]*+(?:$|`)")
# An import that was typed before an error, or that is a frame of its traceback.
_FAILED_IMPORT = re.compile(
    r"(?:>>> |-c [\"'])(?:import|from) (\w{1,40})[^\n]{0,200}\n(?:[^\n]{0,200}\n){0,5}?"
    r"[^\n]{0,40}(?:Traceback|Error|Segmentation)"
    r"|most recent call last\):\s{1,40}File [^\n]{1,300}\n\s{0,40}(?:import|from) (\w{1,40})"
    r"|  import (\w{1,40})\n[^\n]{1,340}[/\\]\3[/\\]__init__"
)
_NAMED_IMPORT = re.compile(
    r"\bimport(?:ing)? `?(torch\w{0,6}|jax|triton|rocm_sdk|amdsmi)\b|\b(torch\w{0,6}|jax) import"
)
_MISSING_PART = re.compile(r"No module named '(torch\w{0,6}(?:\.\w{1,40}){1,3})'")
_FAILED_SDK_TEST = re.compile(
    r"\b(?:FAIL|ERROR): test\w+ \(rocm_sdk\.|\(rocm_sdk\.tests\..{0,200} \.\.\. (?:FAIL|ERROR)"
)
# The wheel's rocminfo started, and met an error of the runtime's. Without a GPU it would fail for want of one.
SDK_TEST_ON_THE_GPU = re.compile(r"rocminfo'\)?\]' returned non-zero exit status [2-9]\b")
_INDEXES = re.compile(r"Looking in indexes: ([^\s,]{1,200}(?:, [^\s,]{1,200}){0,3})")
_ASKED_FOR = re.compile(r"(?m)(?:\bCollecting|satisfies the requirement) (\w\S{0,200}+)(?: \(from versions|[ \t]*+$)")
_MAX_STEPS = 8


def find_install(text: IssueText, signatures: Sequence[Signature], symptom: str) -> Install | None:
    """From the opening post: a reply's commands are mostly attempts at a cure."""
    title, blocks = text.title.lower(), text.posts[0][1]
    is_troubled, is_labelled = re.search(_TROUBLE, title), symptom == "install-failure"
    if not (is_troubled or is_labelled or signatures) or fails_at_work(signatures):
        return None
    body = "\n".join(block.text for block in blocks)
    if SDK_TEST_ON_THE_GPU.search(body):
        return None
    by_python, by_system = _PYTHON_ERROR.search(body), _SYSTEM_ERROR.search(body)
    checks = tuple(dict.fromkeys([*_sdk_calls(title, body), *_imports(title, body), *_tool_in(title, body)]))
    said = is_troubled and _ABOUT_INSTALLING.search(title) and not _ABOUT_BUILDING.search(title)
    is_shown = by_python or by_system or checks or said
    # The label alone says too little to follow a guide on, and enough to replay the reporter's own commands.
    if (
        not (is_shown or (is_labelled and not _ABOUT_BUILDING.search(title)))
        or _DRIVER.search(body)
        or _FROM_SOURCE.search(body)
    ):
        return None

    told = (block for at, block in enumerate(blocks[:60]) if role_of(blocks, at) != "remedy")
    steps = list(dict.fromkeys(step for block in told for step in _steps(block.text)))
    if by_python and not any(map(_is_of_rocm, steps)):
        steps += _logged_step(body)
    wheels = tuple(step for step in steps if step.tool in PYTHON_TOOLS)[:_MAX_STEPS]
    packages = tuple(step for step in steps if step.tool not in PYTHON_TOOLS and _is_of_rocm(step))[:_MAX_STEPS]
    has_wheels, followed = any(map(_is_of_rocm, wheels)), is_shown and _GUIDE.search(text.body)
    if not by_python and (by_system or (packages and not has_wheels and not checks)):
        repositories = tuple(dict.fromkeys(deb or rpm for deb, rpm in _REPOSITORY.findall(body)))[:_MAX_STEPS]
        guide = None if packages else "packages"
        return Install(packages, guide, repositories, is_whole=bool(by_system)) if packages or followed else None
    if has_wheels:
        return Install(wheels, checks=checks, is_whole=bool(by_python or (checks and (is_troubled or signatures))))
    is_therocks = _THEROCK.search(f"{title}\n{body}")
    if _ABOUT_BUILDING.search(title) or not (is_therocks or _WHEELS.search(f"{title}\n{text.body}")):
        return None
    is_documented = (checks and (is_therocks or text.issue.repo == "ROCm/TheRock")) or (
        followed and (checks or by_python or said)
    )
    return Install(guide="wheels", checks=checks, is_whole=bool(by_python or checks)) if is_documented else None


def fails_at_work(signatures: Sequence[Signature]) -> bool:
    """Then it was installed and built well enough."""
    return any(_AT_WORK.match(each.text) for each in signatures)


def _imports(title: str, body: str) -> list[str]:
    named = _NAMED_IMPORT.findall(title) if re.search(_TROUBLE, title) else []
    failed = _FAILED_IMPORT.findall(body) if "import" in body else []
    modules = (next(filter(None, groups)) for groups in [*failed, *named])
    blamed = re.findall(r"\w++", title)
    parts = [name for name in _MISSING_PART.findall(body) if name.lower() in title]
    return [f"import {name}" for name in [*modules, *parts] if _OF_ROCM.search(name) or name in blamed][:3]


def _sdk_calls(title: str, body: str) -> list[str]:
    """Many scripts call it in passing. Its own test makes all the other calls."""
    tested = _FAILED_SDK_TEST.search(body)
    calls = ["test"] if tested else _SDK_CALL.findall(f"{title}\n{body}") if _ABOUT_THE_SDK.search(title) else []
    return [f"rocm-sdk {call}" for call in (["test"] if "test" in calls else calls[:4])]


def _tool_in(title: str, body: str) -> list[str]:
    """A tool that the title blames, and that a wheel's launcher cannot even start."""
    calls = _TOOL_CALL.findall(body) if "rocm_sdk" in body else []
    return [tool + (option or " --help") for tool, option in calls if tool in title]


def _is_of_rocm(step: InstallStep) -> bool:
    return any(map(_OF_ROCM.search, [*step.packages, *(value for _, value in step.options)]))


def _steps(text: str) -> Iterator[InstallStep]:
    for found, words in calls_of(_INSTALLER, text) if "install" in text or "zypper" in text or "uv " in text else ():
        tool = next(filter(None, found.groups())).replace("yum", "dnf")
        if (step := _step(tool, words)).packages:
            yield step


def _logged_step(log: str) -> list[InstallStep]:
    """pip's output names its indexes, and what it was asked for: a dependency has "(from ...)" after it."""
    indexes, packages = _INDEXES.search(log), tuple(dict.fromkeys(_ASKED_FOR.findall(log)))
    if not indexes or not packages:
        return []
    first, *others = indexes[1].split(", ")
    # The default index is left unnamed, so that only the packages on the allowlist may come from it.
    options = [] if first.startswith("https://pypi.org/") else [("--index-url", first)]
    return [InstallStep("pip", packages, (*options, *(("--extra-index-url", each) for each in others)))]


def _step(tool: str, words: list[str]) -> InstallStep:
    packages: list[str] = []
    options: list[tuple[str, str]] = []
    remaining = iter(words)
    for word in remaining:
        name, has_value, value = word.partition("=")
        name = _LONG_NAMES.get(name, name) if tool in PYTHON_TOOLS else name
        if not word.startswith("-"):
            packages += [] if _TOOLING.fullmatch(word) else _expanded(word.rstrip(",:"))
        elif name in _KEPT_SWITCHES:
            options.append((name, ""))
        elif name in _KEPT or _OTHERS_WITH_A_VALUE.fullmatch(name):
            value = value if has_value else next(remaining, "")
            options += [(name, value)] if name in _KEPT else []
    return InstallStep(tool, tuple(packages), tuple(options))


def _expanded(word: str) -> list[str]:
    """As the shell reads torch{,vision}."""
    found = re.fullmatch(r"([^{}]*+)\{([^{}]*,[^{}]*)\}([^{}]*+)", word[:200])
    return [f"{found[1]}{part}{found[3]}" for part in found[2].split(",")] if found else [word]
