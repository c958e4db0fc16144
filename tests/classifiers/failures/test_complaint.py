import pytest

from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.text.issue_text import assemble
from support.threads import machine, thread

ERROR = "PCI rejects atomics"
FAULT = "Memory access fault by GPU node-1"


def found(body, *replies, title=""):
    return [finding.id for finding in match_failures(assemble(thread(body, *replies, title=title)), machine())]


@pytest.mark.parametrize(
    "body",
    [
        f"It is slow. A colleague once saw `{ERROR}`.",
        f"It is slow.\n- #1234: {ERROR}",
        f"It is slow.\n\n## Related issues\n\n```\n{ERROR}\n```",
        f"It is slow.\n\n**Possibly related**\n\n- {ERROR}",
        f"It is slow.\n```python\nif failed:\n    print('Is it `{ERROR}`?')\n```",
        f"It is slow. I do not see `{ERROR}` anywhere.",
        f"It is slow. At first I had this, which I fixed:\n```\n{ERROR}\n```",
        f"[  2.1] kfd: {ERROR}\n[400.5] amdgpu: ring gfx timeout",
        f"```\nKeyError: 'tile size'\n```\nWith another flag it may end in `{FAULT}`.",
        "```\nKeyError: 'tile size'\n```\n### Output of rocminfo\n```\nROCk module is NOT loaded\n```",
    ],
)
def test_an_error_in_an_aside_is_not_the_complaint(body):
    assert found(body) == []


@pytest.mark.parametrize(
    "body",
    [
        f"The log says `{ERROR}`.",
        f"Other users report it too. I get {ERROR}.",
        f"Unlike #12, this is a new card:\n\nThe log:\n```\n{ERROR}\n```",
        f"## Related issues\n\n- #12\n\n## Log\n\n```\n{ERROR}\n```",
        f"[  2.1] kfd: {ERROR}\n[400.5] usb 1-1: new device",
        f"```\nSegmentation fault\n```\nThe kernel logs `{ERROR}`.",
    ],
)
def test_the_reporters_own_error_is(body):
    assert found(body) == ["pcie-atomics"]


def test_the_title_and_a_reply_complain_too():
    assert found("## Related\n\n#12", title=ERROR) == ["pcie-atomics"]
    assert found("## Related\n\n#12", ERROR) == ["pcie-atomics"]


def test_an_error_of_a_stage_that_the_leading_error_has_passed_is_not_the_complaint():
    build = "```\nError! Bad return status for module build on kernel: 6.8.0\n```"
    assert found(f"```\n{FAULT}\n```\nThe install printed:\n{build}") == ["memory-fault"]
    assert "dkms-build-failed" in found(f"```\n{FAULT}\n```", f"Now I get:\n{build}")
