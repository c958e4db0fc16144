"""TheRock's own command for running a failed CI test again. It is shown, and never run: it needs the network."""

import re
import shlex

from rocm_triage.classifiers.snippets.forms.library_test import has_failed_tests, tested_library
from rocm_triage.classifiers.snippets.forms.post import Post
from rocm_triage.classifiers.snippets.typed import Command, typed_commands
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.tables.suites import therock_families
from rocm_triage.data.types.environment import Environment

_TOOLS = "build_tools/github_actions"
_REPOSITORY = r"ROCm/(?:TheRock|rocm-libraries|rocm-systems)"  # all public
_RUN = re.compile(rf"github\.com/({_REPOSITORY})/actions/runs/([0-9]{{6,15}})")
_FAMILY = re.compile(r"\bgfx[0-9]{2,3}[0-9aX]-(?:dcgpu|dgpu|igpu|all)\b")
_PRINTED = re.compile(r"reproduce_test_failure\.py")
_TEST_FAILS = re.compile(r"(?i)\b[cg]?tests?\b")
_NOT_A_LIBRARY_TEST = re.compile(r"(?i)torch|\bjax\b|\bbuild(?:s|ing)?\b|compil|\blink")
_SANITY = re.compile(r"FAILED tests/test_rocm_sanity\.py::|ERROR +test_rocm_sanity:")
_SHARD = re.compile(r"\(shard ([0-9]{1,2})(?:/| of )([0-9]{1,2})\)")
# The log's own command is repeated only if every word of it has a known form.
_VALUES = {
    "--run-id": r"[0-9]{6,15}",
    "--repository": _REPOSITORY,
    "--amdgpu-family": r"gfx[0-9a-zX-]{3,12}",
    "--test-script": rf"(?:python|pytest) (?:\./)?{_TOOLS}/test_executable_scripts/\w{{1,60}}\.py",
    "--shard-index": r"[0-9]{1,2}",
    "--total-shards": r"[0-9]{1,2}",
    "--test-type": r"[a-z]{1,20}",
    "--fetch-artifact-args": r"(?:--[a-z-]{1,40}+ ?){1,10}",
}
_REQUIRED = set(list(_VALUES)[:4])


def find_rerun(text: IssueText, environment: Environment) -> str | None:
    if "/actions/runs/" not in text.whole and "reproduce_test_failure" not in text.whole:
        return None
    printed = map(_checked, typed_commands(text.blocks, _PRINTED))
    values = next(filter(None, printed), None) or _worked_out(text, environment)
    if not values:
        return None
    options = (f"{name}={shlex.quote(value)}" for name, value in values.items())
    return " \\\n  ".join([f"python {_TOOLS}/reproduce_test_failure.py", *options])


def _checked(command: Command) -> dict[str, str] | None:
    values = {name: value for name in _VALUES if (value := command.option(name))}
    is_known = all(re.fullmatch(_VALUES[name], value, re.ASCII) for name, value in values.items())
    return values if is_known and set(values) >= _REQUIRED else None


def _worked_out(text: IssueText, environment: Environment) -> dict[str, str] | None:
    """For a library's test or the sanity tests, on Linux, from the first run that is linked."""
    post = Post(text.title, text.blocks, text.whole)
    is_test = has_failed_tests(post.text) or (
        _TEST_FAILS.search(text.title)
        and not _NOT_A_LIBRARY_TEST.search(text.title)
        and re.search(r"(?i)fail|flak|hang|time[sd]? ?out|crash|fault|abort|error", text.title)
        and tested_library(Post(text.title, (), ""))
    )
    on_windows = environment.os and environment.os.value == "windows" and "linux" not in text.title.lower()
    run, library = _RUN.search(text.whole), tested_library(post)
    named = _FAMILY.findall(f"{text.title}\n{post.text}")
    families = named or [family for gfx in environment.gfx for family in therock_families(gfx)]
    if not (run and families) or on_windows:
        return None
    build = {"--run-id": run[2], "--repository": run[1], "--amdgpu-family": families[0]}
    if _SANITY.search(post.text):
        script = f"AMDGPU_FAMILIES={families[0]} python {_TOOLS}/test_executable_scripts/test_sanity.py"
        return {**build, "--test-script": script, "--fetch-artifact-args": "--sanity"}
    if not (is_test and library):
        return None
    # The runner reads these two, which CI sets and the rerun does not.
    variables = f"TEST_COMPONENT={library.name.lower()} AMDGPU_FAMILIES={families[0]}"
    shard = _SHARD.search(text.whole)
    return {
        **build,
        "--test-script": f"{variables} python {_TOOLS}/test_executable_scripts/test_runner.py",
        **({"--shard-index": shard[1], "--total-shards": shard[2]} if shard else {}),
        "--fetch-artifact-args": library.artifacts,
    }
