"""Reads what failed in CI, and where."""

import re

from rocm_triage.classifiers.snippets.forms import library_test, test_id
from rocm_triage.classifiers.snippets.forms.post import Post
from rocm_triage.classifiers.text.ci_links import linked_runs
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.types.ci import CiFailure
from rocm_triage.data.types.environment import Environment, value_of

_FAMILY = re.compile(r"\bgfx[0-9]{2,3}[0-9aX]-(?:dcgpu|dgpu|igpu|all)\b")


def read_facts(text: IssueText, environment: Environment) -> CiFailure:
    system = value_of(environment.os)
    return CiFailure(
        run=next(iter(linked_runs(text.whole)), None),
        tests=failed_tests(text),
        families=tuple(dict.fromkeys(_FAMILY.findall(text.whole))) or environment.gfx,
        platforms=(("Windows" if system == "windows" else "Linux"),) if system else (),
        ecosystem={"pytorch": "PyTorch", "jax": "JAX"}.get(value_of(environment.framework) or ""),
        nightly=value_of(environment.rocm_nightly),
    )


def failed_tests(text: IssueText) -> tuple[str, ...]:
    """The ids of pytest, GoogleTest and CTest, with no folder, so that two machines give the same."""
    post = Post(text.title, text.blocks, text.whole)
    return tuple(dict.fromkeys([*test_id.failed_ids(post), *library_test.failed_ids(post.text)]))
