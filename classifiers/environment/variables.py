"""The ROCm-related environment variables that the reporter has set."""

from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.tables.hardware import target_of_override
from rocm_triage.data.types.environment import Fact

_MOST_VARIABLES = 20
_PREFIXES = (
    "hsa|hip|hipblaslt|hipcc|rocr|rocm|roc|rocblas|rocfft|rocprofiler|rocshmem|miopen|migraphx|tensile|rccl|nccl|amd"
    "|amdgpu|gpu"
    "|aiter|triton|flash_attention|vllm_rocm|vllm_use|sglang_use|torch_rocm|torch_blas|pytorch|ggml_cuda|hcc"
)
_FIRST_WORDS = {prefix.partition("_")[0] for prefix in _PREFIXES.split("|")} | {"cuda"}
_ASSIGNMENT = pattern(
    rf"(?P<name>(?:{_PREFIXES})_[a-z0-9_]{{2,60}}+|cuda_visible_devices)"
    r"(?:[\"']\] ?= ?| ?= ?|`? (?:is |was )?(?:set )?to `?|: (?=[\"'\d]))[\"']?(?P<value>[\w.,:;/+-]{1,120}+)"
    r"(?![$\\{@]|(?<=/)`)"
)
_OVERRIDE = pattern(r"hsa_override_gfx_version(?:_\d)?\W{1,6}(?:to |is )?(\d\d?\.\d\.\w\w?)")
_SECRET_NAME = pattern(r"token|secret|passw|key|credential|auth|licen[sc]e|rocm_triage")
_NOT_SET_BEFORE = pattern(
    r"(?:\b(?:without|unset\w*|remov\w+|not|no|never|if|whether|tried|try|trying|you can|workaround|consider|should"
    r"|suggest\w*|recommend\w*|e\.g)\b|n['’]t)"
    r"(?:(?!\bbut\b|\bunless\b|[.;,] ).){0,70}$"
)
_COMMENTED_OUT = pattern(r"^\s*+(?:#|//|rem |--)[ #]*+(?:export |set |env |os\.environ\W+)?$|\bunset ")
_NOT_SET_AFTER = pattern(
    r"[`\"']{0,2},? (?:(?:is|was) (?:not |un)set|(?:does|did)(?: not|n['’]t) (?:help|work|change|fix|make)|"
    r"(?:has|had|makes|made) no )"
)
# What PyTorch's own error messages advise, and what build tools print about their own variables.
_ADVICE = pattern(
    r"\b(?:consider|try|compile with|enable it with|please|re-?run|set the env\w*|to enable"
    r"|you can)\b[\w ,]{0,40} [`'\"]?$|-d ?$|#define |^\s*(?:\[[^\]]*\] *)?-- "
)
_SETS = pattern(r"(?:export|set|setx|env|-e|--env|environ\[|\$env:|environment=)[ =\"']{0,2}$")


def read_variables(thread: Thread) -> dict[str, Fact]:
    variables: dict[str, Fact] = {}
    for mention in thread.find_at_words(dict.fromkeys(_FIRST_WORDS & thread.words, _ASSIGNMENT)):
        name, value = mention.as_written("name"), mention.as_written("value").rstrip(".,:;")
        if name.isupper() and value and len(variables) < _MOST_VARIABLES and _is_set(mention):
            variables.setdefault(name, mention.fact(value))
    return variables


def _is_set(mention: Mention) -> bool:
    if _SECRET_NAME.search(mention["name"]) or mention.before.endswith(("_", ".", "$", "{")):
        return False
    if _COMMENTED_OUT.search(mention.before) or _ADVICE.search(mention.before):
        return False
    is_command = mention.in_log and not mention.before.lstrip().startswith("#")
    if not is_command and (_NOT_SET_BEFORE.search(mention.before[-90:]) or _NOT_SET_AFTER.match(mention.after)):
        return False
    # A shell allows no spaces round the sign, so these are a program's constants or a dump of its settings.
    joint = mention[0][len(mention["name"]) :]
    if joint.startswith((" =", ":")) and mention.in_log:
        return bool(_SETS.search(mention.before[-20:])) or mention["name"].startswith("hsa_override")
    return " to " not in joint or mention["value"][0].isdigit()


def imitated_targets(thread: Thread) -> list[str]:
    """The targets of every override that was set or tried: a log may come from either run."""
    targets = (target_of_override(mention[1]) for mention in thread.find(_OVERRIDE))
    return list(dict.fromkeys(filter(None, targets)))
