"""The catalogue's traits: what can be said of an issue only by its shape, or by setting two of its facts side by side.

Those that keep a request back are generous, since asking for what an issue gives is worse than not asking.
"""

import re
from collections.abc import Callable
from datetime import timedelta

from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.tables.catalogue import Trait
from rocm_triage.data.tables.hardware import TARGET, is_integrated, target_of_override
from rocm_triage.data.tables.releases import newest_release, version_key
from rocm_triage.data.types.environment import Environment, Gpu, value_of

GFX = re.compile(TARGET)
_SHORTEST_STEPS = 4  # words
_LONG_ACCOUNT = 1200  # characters of prose; whoever wrote more has said how it came about
_EXCERPT = 60  # lines of a kernel log
_TIME_TO_UPGRADE = timedelta(days=14)
_RELEASE = re.compile(r"(?:rocm|hip)\W{0,3}(\d{1,2}\.\d{1,2})\b")

_NO_ANSWER = re.compile(r"\W*(?:_no response_|amd|radeon|rocm)?\W*")
_ATTACHED = re.compile(
    r"user-attachments/|github\.com/\S{1,100}/files/|githubusercontent\.com|gist\.github|paste|termbin|drive\.google"
    r"|\.(?:txt|log|zip|gz|tgz|xz|zst|7z|pdf|out)\)|!\[|<img |attach(?:ed|ing|ment)"
)
_KERNEL_LINE = re.compile(
    r"^\W{0,4}(?:\[ *\d+\.\d+\]|\[\w{3} \w{3} [ \d]\d |amdgpu[ :]|\[drm)|kernel: |amdgpu(?: [0-9a-f]{4}:|: )|\bkfd kfd",
    re.M,
)
_COMMAND = re.compile(
    r"`[^`\n]{1,300}[ (][^`\n]{1,300}`|^\W{0,4}(?:[$>] |\S{1,80}[$#>] |sudo |\.[/\\])| --?[a-z][\w-]*+[ =]"
    r"|\b(?:python3?|git|cmake|make|docker|podman|pip3?|hipcc|pytest|ollama|apt|dnf) \S|\w\(\w*+[,)]|https?://|#\d{3}"
    r"|^\W{0,3}1[.)] ",
    re.M,
)
_STEPS_HEADING = re.compile(r"repro|steps")
_MESSAGE = re.compile(
    r"error[:\]]|(?:failed|unable) to |failed:|not found|no such |cannot |\b40[34]\b|[\"“`][^\"”`\n]{12,200}[\"”`]"
    r"|\b(?:no|without)\b[^.\n]{0,30}\b(?:error|output|message|traceback|log)|silent|nothing is (?:printed|shown)"
)
_AGENT = re.compile(
    rf"(?:name|arch|device ?#?\d{{1,2}}|compute|gpu_type)\W[^\n]{{0,60}}?{TARGET}|found \d+ rocm devices"
)
_SAID_TO_SEE_GPU = re.compile(
    r"rocminfo\W{1,3}(?:\w+ ){0,3}?(?:works?|shows?|lists?|detects?|sees?|finds?|looks?|reports?|recogni[sz]es?)\b"
    r"(?![^.\n]{0,30}\b(?:only|no|nothing|just|cpu|error)\b)"
)
_DENIAL = re.compile(r"\b(?:not|only|neither|nor)\b|n['’]t")
_BUILD_TARGETS = re.compile(
    r"(?:offload-arch|gpu_targets|rocm_arch|hip_architectures|amdgpu_families)=[\"']?gfx[\w;,:+-]++"
    r"|rocm[\w./-]{0,40}?[-_/]gfx[\w-]++"
)
_TARGET_OR_FAMILY = re.compile(r"gfx\d[0-9a-f]{1,3}")
_TENSILE_TARGET = re.compile(rf"for gpu arch ?: ({TARGET})")
_HAS_GRAPHICS = re.compile(r"ryzen[^\n]{0,12}?\b(?:[79]\d\d0(?:x|x3d)?|\d{4}(?:ge?|h[sx]?|u))\b")
_SERVICE = re.compile(r"systemctl|journalctl -u|\w\.service\b|\b(?:a|the|systemd|ollama) service\b|\bollama\[\d+\]:")


def foreign_overrides(environment: Environment) -> list[tuple[Gpu, str]]:
    """Failing GPUs that are presented as a chip of another generation, each with that chip."""
    override = target_of_override(value_of(environment.variables.get("HSA_OVERRIDE_GFX_VERSION")) or "") or ""
    pairs = [(gpu, gpu.reported_gfx or override) for gpu in environment.gpus if gpu.failing]
    # The generation is the major version. gfx1010 as gfx1030, and gfx1151 as gfx1100, are common and often work.
    return [
        (gpu, shown)
        for gpu, shown in pairs
        if gpu.gfx and GFX.fullmatch(gpu.gfx) and GFX.fullmatch(shown) and gpu.gfx[:-2] != shown[:-2]
    ]


def _has_igpu_beside_card(environment: Environment) -> bool:
    gpus = environment.gpus
    return any(gpu.integrated for gpu in gpus) and any(gpu.failing and not gpu.integrated for gpu in gpus)


def _may_have_second_gpu(text: IssueText, environment: Environment) -> bool:
    """Of another chip than the failing card. Without a list of GPUs, the processor's name is all there is to go by."""
    if not any(gpu.failing and not gpu.integrated for gpu in environment.gpus):
        return False
    chips = {gpu.gfx for gpu in environment.gpus}
    return len(chips) > 1 or bool(_HAS_GRAPHICS.search(text.lines.lower) and not _AGENT.search(text.lines.lower))


def _error_names_igpu(text: IssueText, environment: Environment) -> bool:
    has_card = any(gpu.gfx and not gpu.integrated for gpu in environment.gpus)
    return has_card and any(map(is_integrated, _TENSILE_TARGET.findall(text.lines.lower)))


def _build_has_chip(text: IssueText, environment: Environment) -> bool | None:
    """None where the issue does not say. `gfx110X` is a family, and `gfx11-generic` a wider one."""
    builds = [each for each in _BUILD_TARGETS.findall(text.lines.lower) if "tensile" not in each]
    targets = tuple(_TARGET_OR_FAMILY.findall(" ".join(builds)))
    chips = [chip for gpu in environment.gpus if gpu.failing for chip in (gpu.gfx, gpu.reported_gfx) if chip]
    return any(chip.startswith(targets) for chip in chips) if targets and chips else None


def _is_old_release(text: IssueText, environment: Environment) -> bool:
    """A later series was out when the issue was opened, and the issue names no release of it."""
    stated, opened = environment.rocm, text.issue.created_at
    newest = opened and newest_release(opened.date() - _TIME_TO_UPGRADE)
    if not newest or not stated or stated.inferred:
        return False
    named = [stated.value, *_RELEASE.findall(text.lines.lower)]
    return max(version_key(each)[:2] for each in named) < version_key(newest.version)[:2]


def _sees_gpu(text: IssueText) -> bool:
    said = (found for found in _SAID_TO_SEE_GPU.finditer(text.lines.lower) if not _DENIAL.search(found[0]))
    return bool(_AGENT.search(text.lines.lower)) or any(said)


def _answers(text: IssueText, *headings: str) -> bool:
    """Whatever the answer is: "N/A" and a name that the tables lack are answers too."""
    return any(
        block.heading.startswith(headings) and not _NO_ANSWER.fullmatch(block.text.lower()) for block in text.blocks
    )


def _has_output(text: IssueText) -> bool:
    pasted = any(block.is_pasted and "rocminfo" not in block.heading for block in text.blocks)
    return pasted or bool(_MESSAGE.search(text.lines.lower) or find_signatures(text.whole))


def _has_steps(text: IssueText) -> bool:
    told = [block for block in text.blocks if "rocminfo" not in block.heading]
    prose = "\n".join(block.text for block in told if not block.is_pasted)
    return (
        len(prose) > _LONG_ACCOUNT
        or any(_STEPS_HEADING.search(block.heading) and len(block.text.split()) >= _SHORTEST_STEPS for block in told)
        or any(_COMMAND.search(block.text) for block in told)
        or any(block.kind == "code" and not find_signatures(block.text) for block in told)
    )


TRAITS: dict[Trait, Callable[[IssueText, Environment], object]] = {
    "foreign-override": lambda _, environment: foreign_overrides(environment),
    "igpu-beside-card": lambda _, environment: _has_igpu_beside_card(environment),
    "second-gpu": _may_have_second_gpu,
    "error-names-igpu": _error_names_igpu,
    "built-for-others": lambda text, environment: _build_has_chip(text, environment) is False,
    "built-for-it": _build_has_chip,
    "old-release": _is_old_release,
    "service": lambda text, _: _SERVICE.search(text.lines.lower),
    "gpu-seen": lambda text, _: _sees_gpu(text),
    "gpu-answered": lambda text, _: _answers(text, "gpu", "hardware", "graphics"),
    "rocm-answered": lambda text, _: _answers(text, "rocm version", "rocm /", "hip version"),
    "attachment": lambda text, _: _ATTACHED.search(text.lines.lower),
    "output": lambda text, _: _has_output(text),
    "steps": lambda text, _: _has_steps(text),
    "kernel-log": lambda text, _: _KERNEL_LINE.search(text.lines.lower),
    "long-kernel-log": lambda text, _: len(_KERNEL_LINE.findall(text.lines.lower)) > _EXCERPT,
}
