"""The labels that a triage earns, and their names in a given repository."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rocm_triage.data.tables.suites import therock_families
from rocm_triage.data.types.ci import CiFailure
from rocm_triage.data.types.environment import Environment, Fact
from rocm_triage.data.types.triage import Prediction, Triage

MAX_NAME_CHARACTERS = 50  # GitHub's limit
MAX_PER_FAMILY = 3  # an issue that names more is listing, not reporting
KINDS = ("bug", "feature", "question", "docs")
ONE_OF = ("kind", "area", "symptom")  # the families of which an issue has one label
LEARNED = "learned"  # the family of a repository's own labels, from its own model

_PREFIXED = ("area", "symptom", "platform", "framework", "ecosystem", "component")
_PLATFORMS = {"windows": "Windows", "wsl": "WSL"}
# Names that GitHub's defaults and ROCm's trackers already use.
_USUAL_NAMES = {
    "feature": ("Feature Request", "enhancement"),
    "docs": ("documentation",),
    "symptom: performance": ("performance",),
    "platform: Windows": ("Windows",),
    "platform: WSL": ("WSL",),
}


@dataclass(frozen=True)
class Label:
    family: str
    value: str
    reason: str = ""
    also: tuple[str, ...] = ()  # names that a repository may have for it, tried before the bot's own
    may_create: bool = True

    @property
    def name(self) -> str:
        """The bot's own name for it."""
        if self.family in _PREFIXED:
            return f"{self.family}: {self.value}"
        return f"ROCm {self.value}" if self.family == "rocm" else self.value


UNLABELLED = (Label("kind", "other"), Label("area", "general"), Label("symptom", "none"))


@dataclass(frozen=True)
class Vocabulary:
    """How one repository names labels."""

    renamed: Mapping[str, str]  # from the configuration
    existing: Sequence[str] | None = None  # None when unknown, as for a file
    may_create: bool = False  # GitHub silently creates any label that it is asked to add

    def name_of(self, label: Label) -> str | None:
        renamed = {ours.lower(): theirs for ours, theirs in self.renamed.items()}.get(label.name.lower())
        names = [renamed] if renamed is not None else [*label.also, label.name, *_other_names(label)]
        existing = {name.lower(): name for name in self.existing or ()}
        if known := next((existing[name.lower()] for name in names if name.lower() in existing), None):
            return known
        may_use = self.existing is None or (self.may_create and label.may_create)
        new = label.name if renamed is None else renamed
        return new if may_use and 0 < len(new) <= MAX_NAME_CHARACTERS else None

    def meaning_of(self, name: str) -> Label | None:
        """What one of the repository's labels says, if it belongs to a family that the bot also labels."""
        known = {theirs.lower(): ours for ours, names in _USUAL_NAMES.items() for theirs in names}
        known |= {theirs.lower(): ours for ours, theirs in self.renamed.items()}
        name = known.get(name.lower(), name).lower()
        family, _, value = name.replace("project: ", "component: ").partition(": ")
        if family in _PREFIXED and value:
            return Label(family, value)
        if name in KINDS:
            return Label("kind", name)
        if name == "regression":
            return Label("regression", name)
        if re.fullmatch(r"gfx[0-9a-fx]{3,4}(?:-[a-z]+)?", name):
            return Label("gfx", name)
        release = re.fullmatch(r"rocm ([0-9][0-9.]*)", name)
        return Label("rocm", release[1]) if release else None


def earned_labels(triage: Triage) -> list[Label]:
    """Only what the bot is confident of."""
    if triage.ci:
        return [replace(each, may_create=False) for each in _ci_labels(triage.ci)]
    labels = [_predicted(LEARNED, each) for each in triage.own_labels if each.applied]
    kind = triage.kind.label if triage.kind.applied else None
    if kind == "other":
        return labels
    if kind:
        labels.append(_predicted("kind", triage.kind))
    if triage.area.applied and triage.area.label != "general":
        labels.append(_predicted("area", triage.area))
    if kind != "bug":
        return labels
    if triage.symptom.applied and triage.symptom.label != "none":
        labels.append(_predicted("symptom", triage.symptom))
    # The form makes people name a GPU even when a package fails to install.
    return [*labels, *_fact_labels(triage.environment, gpu_matters=triage.symptom.label != "install-failure")]


def _predicted(family: str, prediction: Prediction) -> Label:
    return Label(family, prediction.label, f"predicted with confidence {prediction.confidence:.2f}")


def _fact_labels(environment: Environment, *, gpu_matters: bool) -> Iterator[Label]:
    def read(family: str, value: str, fact: Fact) -> Label:
        return Label(family, value, f"read from: {fact.line[:120]}")

    if gpu_matters and len(environment.gfx) <= MAX_PER_FAMILY:
        lines = {gpu.gfx: gpu.line for gpu in environment.gpus if gpu.failing}
        yield from (read("gfx", gfx, Fact(gfx, lines[gfx])) for gfx in environment.gfx)
    if (rocm := environment.rocm) and not rocm.inferred and "." in rocm.value:
        yield read("rocm", rocm.value, rocm)
    if (system := environment.os) and not system.inferred:
        yield read("platform", _PLATFORMS.get(system.value, "Linux"), system)
    if (framework := environment.framework) and not framework.inferred:
        yield read("framework", framework.value, framework)
    if len(environment.components) <= MAX_PER_FAMILY:
        yield from (read("component", component.value, component) for component in environment.components)
    if environment.regression:
        yield read("regression", "regression", environment.regression)


def _ci_labels(failure: CiFailure) -> Iterator[Label]:
    reason = "read from the report of the CI failure"
    yield from (Label("platform", platform, reason) for platform in failure.platforms)
    gpus = [_gpu_label(target, reason) for target in failure.families]
    if len({each.value for each in gpus}) <= MAX_PER_FAMILY:
        yield from gpus
    if ecosystem := failure.ecosystem:
        yield Label("ecosystem", ecosystem, reason)


def _gpu_label(target: str, reason: str) -> Label:
    """A family outlives its suffix: gfx110X-dgpu became gfx110X-all, and the label stayed."""
    families = [target] if "-" in target else therock_families(target) or [target]
    stem = families[0].partition("-")[0]
    renamed = (f"{stem}{suffix}" for suffix in ("-all", "-dgpu", "-dcgpu", "-igpu", ""))
    return Label("gfx", families[0], reason, also=(target, *families, *renamed))


def _other_names(label: Label) -> tuple[str, ...]:
    if label.family == "component":
        return (f"project: {label.value}",)
    if label.family == "ecosystem":
        return (f"framework: {label.value}",)
    if label.family == "rocm":
        parts = label.value.split(".")
        return (f"{label.name}.0",) if len(parts) == 2 else (label.name.removesuffix(".0"),)
    return _USUAL_NAMES.get(label.name, ())
