"""Whether the failure happens in a container, and from which image."""

from rocm_triage.classifiers.environment.stance import Stance, stance_of
from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.types.environment import Fact

_PART = r"[a-z0-9][a-z0-9._-]{0,80}+"
_TAG = r":[a-z0-9_][a-z0-9._-]{0,127}+(?:@sha256:[0-9a-f]{64})?"
_IMAGE = pattern(
    rf"(?:(?:ghcr\.io|quay\.io|docker\.io)/{_PART}(?:/{_PART}){{1,3}}(?:{_TAG}|@sha256:[0-9a-f]{{64}})"
    rf"|(?:rocm|vllm|lmsysorg|ollama|amdih)/{_PART}{_TAG})(?![$/{{<])"
)
_PUBLISHERS = {"ghcr", "quay", "docker", "rocm", "vllm", "lmsysorg", "ollama", "amdih"}
_UNTAGGED_IMAGE = pattern(
    r"rocm/(?:pytorch|tensorflow|jax|vllm|rocm-terminal)(?:-nightly|-dev|-training)?(?![\w:/#@-])"
)
_BASE_IMAGE = pattern(rf"(?:ubuntu|debian|fedora|almalinux|rockylinux|archlinux){_TAG}")
_NAMES_IMAGE = pattern(r"(?:docker|podman) (?:run|pull) |^from |\bimage\b|\bcontainer\b")
_ENGINE = pattern(r"docker|podman|singularity|apptainer|distrobox|kubernetes|lxc|container")
_STARTS_ONE = pattern(r" (?:run|exec|compose up|enter|shell)\b")
_INSIDE = pattern(
    r"\b(?:in|inside|within|using|use|used|running|run|via|under)(?: of)? (?:(?!host|outside)[\w/.-]+ ){0,3}[`*]?$"
)
_OUTSIDE = pattern(r"\b(?:without|outside|no|not|non)\b[\w -]{0,16}$")


def _is_used(mention: Mention) -> bool:
    return stance_of(mention).may_fail and not _OUTSIDE.search(mention.before[-30:])


def read_image(thread: Thread) -> Fact | None:
    """From the opening post only: an image in a comment is usually one that the reporter was asked to try."""
    tagged = (
        m
        for m in thread.find_at_words(dict.fromkeys(_PUBLISHERS & thread.words, _IMAGE))
        if not m.before.endswith(("/", "\\", "-")) or m.before.endswith("docker://")
    )
    images = [m for m in tagged if m.as_written()[:4].islower()]  # ROCm/pytorch:main is a branch
    for others in (_UNTAGGED_IMAGE, _BASE_IMAGE):
        images += [
            m
            for m in thread.find(others)
            if m.as_written().islower() and not m.in_url and _NAMES_IMAGE.search(m.context)
        ]
    used = [mention for mention in images if not mention.later and _is_used(mention)]
    chosen = next((mention for mention in used if stance_of(mention) is Stance.FAILS), next(iter(used), None))
    return chosen.fact(chosen.as_written().rstrip(".-").removeprefix("docker.io/")) if chosen else None


def read_container(thread: Thread, image: Fact | None) -> Fact | None:
    """The engine's name, or `container` where the issue does not give it."""
    found = [mention for mention in thread.find(_ENGINE) if not mention.later and _runs_in(mention)]
    if mention := min(found, key=lambda mention: mention[0] == "container", default=None):
        return mention.fact(mention[0])
    return Fact("container", image.line, inferred=True) if image else None


def _runs_in(mention: Mention) -> bool:
    if mention.after[:1].isalnum() or mention.after.startswith(" of ") or mention.in_url or not _is_used(mention):
        return False
    if mention[0] != "container" and _STARTS_ONE.match(mention.after):
        return True
    is_stated = mention.form_field == "os" or (not mention.in_log and _INSIDE.search(mention.before[-60:]))
    return bool(is_stated)
