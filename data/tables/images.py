"""Container images that are known to exist, and what a tag says about its contents."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from rocm_triage.data.tables import cached_table, matching, read_table
from rocm_triage.data.tables.hardware import list_items
from rocm_triage.data.tables.releases import version_key

COLUMNS = ("image", "rocm", "os", "python", "framework", "framework_version", "gpus", "evidence")
BASE = "base"  # the framework of an image that holds no ROCm
GONE = "gone"  # the evidence of a tag that the registry no longer lists

_PART = r"[a-z0-9][a-z0-9._-]{0,99}"
_REPOSITORY = re.compile(rf"{_PART}(?::[0-9]{{1,5}})?(?:/{_PART}){{0,4}}")
_NAME = re.compile(rf"{_REPOSITORY.pattern}:[A-Za-z0-9_][A-Za-z0-9._-]{{0,127}}")
_ROCM = re.compile(r"(?:^|rocm)([0-9]{1,2}\.[0-9]{1,2}(?:\.[0-9]{1,2})?)(?![0-9a-z.])")
_SQUEEZED_ROCM = re.compile(r"rocm(?:([4-7])([0-9])([0-9])|(10))(?![0-9.])")  # SGLang's: rocm720, rocm10
_OS = re.compile(r"(ubuntu|centos|almalinux)-?([0-9]{1,2}(?:\.[0-9]{2})?)")
_PYTHON = re.compile(r"py(3\.[0-9]{1,2})")
_VERSION = r"([0-9]{1,2}(?:\.[0-9]{1,2}){1,3}(?:\.post[0-9]|rc[0-9])?)"
_FRAMEWORK_VERSION = {
    "pytorch": re.compile(rf"pytorch_(?:release[_-])?{_VERSION}"),
    "vllm": re.compile(rf"(?:vllm[_-]?|^v){_VERSION}"),
    "sglang": re.compile(rf"^(?:v|sglang-){_VERSION}"),
    "jax": re.compile(rf"jax(?:_release_)?{_VERSION}"),
    "tensorflow": re.compile(rf"tf{_VERSION}"),
}
_GPUS = {
    "mi30x": "gfx942",
    "mi300": "gfx942",
    "mi35x": "gfx950",
    "instinct": "gfx90a; gfx942",
    "cdna": "gfx9*",
    "rdna": "gfx1*",
    "navi": "gfx1*",
}
# Where neither the table nor the tag says, by framework and the ROCm release before which it holds.
_BUILT_FOR = (
    ("sglang", (7, 0, 0), "gfx942"),
    ("sglang", (7, 9, 0), "gfx942; gfx950"),
    ("vllm", (7, 0, 0), "gfx90a; gfx942"),
    ("vllm", (7, 9, 0), "gfx90a; gfx942; gfx950; gfx1100; gfx1101; gfx1200; gfx1201"),
)


@dataclass(frozen=True)
class Image:
    """Empty means unknown."""

    name: str
    rocm: str = ""
    os: str = ""
    python: str = ""
    framework: str = ""  # pytorch, vllm, sglang, jax, tensorflow, hip, or BASE
    framework_version: str = ""
    gpus: str = ""  # patterns of the targets that it was built for
    evidence: str = ""

    @property
    def repository(self) -> str:
        return self.name.rpartition(":")[0]

    @property
    def has_torch(self) -> bool:
        return self.framework in {"pytorch", "vllm", "sglang"}


@dataclass(frozen=True)
class ImageRepository:
    name: str
    framework: str
    registry: str


def covers(patterns: str, gfx: str) -> bool:
    """Whether a table's cell of target patterns includes the target. An empty cell includes all."""
    return not patterns or any(fnmatchcase(gfx, pattern) for pattern in list_items(patterns))


@cached_table
def images() -> tuple[Image, ...]:
    by_name = {}
    name = matching(_NAME.pattern, "an image such as rocm/pytorch:TAG")
    for row in read_table("images.csv", "image", "rocm", "framework", image=name):
        by_name[row["image"]] = _with_gpus(Image(*(row[column] for column in COLUMNS)))
    return tuple(image for image in by_name.values() if image.evidence != GONE)


@cached_table
def repositories() -> dict[str, ImageRepository]:
    found = {}
    name = matching(_REPOSITORY.pattern, "a name such as rocm/pytorch")
    for row in read_table("image-repositories.csv", "repository", "framework", repository=name):
        found[row["repository"]] = ImageRepository(row["repository"], row["framework"], row["registry"])
    return found


def describe_image(name: str) -> Image | None:
    """The table's row, else what the tag says. None when the text is not the name of an image with a tag."""
    return next((image for image in images() if image.name == name), None) or read_tag(name)


def read_tag(name: str) -> Image | None:
    if not _NAME.fullmatch(name):
        return None
    repository, _, tag = name.rpartition(":")
    known = repositories().get(repository)
    framework = known.framework if known else next((each for each in _FRAMEWORK_VERSION if each in name), "")
    system = _OS.search(name)
    python = _PYTHON.search(tag)
    version = _FRAMEWORK_VERSION[framework].search(tag) if framework in _FRAMEWORK_VERSION else None
    image = Image(
        name,
        rocm=_rocm_of(tag),
        os="".join(system.groups()) if system else "",
        python=python[1] if python else "",
        framework=framework,
        framework_version=version[1] if version else "",
        gpus=next((targets for word, targets in _GPUS.items() if word in tag), ""),
    )
    return _with_gpus(image)


def _with_gpus(image: Image) -> Image:
    if image.gpus or not image.rocm:
        return image
    usual = (gpus for name, before, gpus in _BUILT_FOR if name == image.framework and version_key(image.rocm) < before)
    return replace(image, gpus=next(usual, ""))


def _rocm_of(tag: str) -> str:
    if found := _ROCM.search(tag):
        return ".".join(map(str, version_key(found[1])))
    squeezed = _SQUEEZED_ROCM.search(tag)
    return ".".join(filter(None, squeezed.groups())) if squeezed else ""
