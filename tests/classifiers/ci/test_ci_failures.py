"""Which issues are CI failures, and what is read from them."""

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.data.types.ci import CiFailure, CiRun
from rocm_triage.data.types.issues import POST_MARKER, Author, Issue

RUN = "https://github.com/ROCm/TheRock/actions/runs/1234567"
JOB = f"{RUN}/job/89"
STAFF, OUTSIDER, BOT = Author("dev", "MEMBER"), Author("someone", "NONE"), Author("actions[bot]", "NONE", is_bot=True)
LOG = "```\n2025-03-04T05:06:07.1234567Z OSError: libdemo.so: cannot open shared object file\n```"
BAKED = "```\nRuntimeError: No kernel fits (at /__w/TheRock/TheRock/pytorch/aten/demo.cpp:31)\n```"


def triaged(title, body, author=STAFF):
    return next(Classifier(Config()).triage([Issue("ROCm/TheRock#1", title, body, author)]))


@pytest.mark.parametrize(
    "issue",
    [
        ("rocBLAS tests time out on gfx1151", JOB),
        ("Windows packaging step", f"{JOB}\n{LOG}"),
        ("[CI] Checkout fails on some machines", "It began on Monday."),
        ("Wheels cannot be imported", f"We see this:\n{LOG}"),
        ("[CI Failure] hipSPARSE on gfx950", JOB),
        ("Re-enable the rocFFT tests", f"They were switched off for this:\n{LOG}"),
        ("Publish step fails for nightly wheels", f"{JOB}. To try it locally, use the artifacts from that run."),
        ("gfx1103 runner fails to start Docker", "Since Monday."),
        ("Flaky rocFFT test on gfx1151", "About one time in five."),
        ("rocSPARSE tests fail on Windows", "We took them out until this is fixed."),
        ("Upgrade of the compiler breaks the Windows build", JOB),
        ("libdemo is not packaged", f"Seen in {JOB}\n{LOG}", OUTSIDER),
    ],
)
def test_a_ci_failure_is_internal_too(issue):
    triage = triaged(*issue)
    assert triage.ci and triage.internal


@pytest.mark.parametrize(
    "issue",
    [
        ("[CI] Add a notification for failed nightly jobs", f"Nobody noticed {JOB} for a day."),
        ("[Feature]: Retry flaky tests in CI", "A second attempt would hide most errors."),
        ("[Tracking] Flaky tests in CI", f"{JOB}\n{LOG}"),
        ("[CI] Runners move to a new cluster on Friday", "Expect longer queues."),
        ("DISABLED test_norm (__main__.DemoTest)", f"Platforms: rocm\n{JOB}\n{LOG}"),
        ("UNSTABLE rocm / linux-test", f"It fails: {JOB}"),
        ("Nightly tests failed", f"{JOB}\n{LOG}", BOT),
    ],
)
def test_tasks_notices_and_other_bots_issues_are_none(issue):
    triage = triaged(*issue)
    assert triage.internal and not triage.ci


@pytest.mark.parametrize(
    "issue",
    [
        ("ComfyUI crashes on gfx1151", f"I installed the wheels from {RUN} and it segfaults on my laptop."),
        ("Attention crashes on gfx1151", f"The benchmark stops with this error:\n{BAKED}"),
        ("Import of torch fails", f"I downloaded the build of {JOB}, and get the job's error:\n{LOG}", OUTSIDER),
        ("rocBLAS test crashes on gfx1100", "It segfaults on my workstation. Can we fix that?"),
        ("llama runner process has terminated on gfx1151", "Ollama fails with HIP error: invalid device function."),
        ("vLLM model runner crashes on MI300X", "It segfaults at the first request."),
        ("Our solver's tests crash on gfx942", "We get a segfault since the upgrade.", OUTSIDER),
        ("[CI] tests fail", f"{POST_MARKER}\n{JOB}\n{LOG}"),
    ],
)
def test_a_users_bug_stays_a_complaint(issue):
    triage = triaged(*issue)
    assert not triage.internal and not triage.ci


def test_all_its_facts_are_read():
    body = f"""## Summary
The nightly 7.10.0a20251101 fails in {RUN}, but passes on Linux.
## Affected architectures
- gfx110X-dgpu
- gfx1151
## Not affected
- gfx94X-dcgpu
## Logs
{JOB}
```
Built for gfx906;gfx950
PASSED pytorch\\test\\test_nn.py::TestNN::test_pool
FAILED pytorch\\test\\test_nn.py::TestNN::test_norm - RuntimeError: miopenStatusUnknownError
```
Only on Windows."""
    assert triaged("PyTorch test_norm fails", body).ci == CiFailure(
        run=CiRun("ROCm/TheRock", "1234567", "89"),
        tests=("test_nn.py::TestNN::test_norm",),
        families=("gfx110X-dgpu", "gfx1151"),
        platforms=("Windows",),
        ecosystem="PyTorch",
        nightly="7.10.0a20251101",
    )


@pytest.mark.parametrize(
    ("title", "log", "families", "platforms"),
    [
        ("Tests fail on gfx94X", "family: gfx94X-dcgpu, in /__w/TheRock", ("gfx94X-dcgpu",), ("Linux",)),
        ("Tests fail on MI300X", "", ("gfx942",), ()),
        ("Tests fail on gfx1151 and mi325", "", ("gfx1151", "gfx942"), ()),
        ("Tests fail on MI325 (gfx94X)", "", ("gfx94X",), ()),
        ("Tests fail on MI325", "family: gfx94X-dcgpu; built gfx110X-all", ("gfx94X-dcgpu",), ()),
        ("Tests fail on gfx1151 but pass on MI325", "", ("gfx1151",), ()),
        ("Tests fail on gfx1151 only (Linux OK)", "", ("gfx1151",), ()),
        ("Tests fail on gfx1151, not gfx1201", "", ("gfx1151",), ()),
        ("Tests fail on all targets except gfx1151 and gfx1201", "", (), ()),
        ("Non-Windows builds fail", "", (), ()),
        ("Tests pass on gfx1151 Linux but fail on gfx1201 Windows", "", ("gfx1201",), ("Windows",)),
        ("The build fails", "B:/build/clang.exe --offload-arch=gfx906", (), ("Windows",)),
    ],
)
def test_the_place_is_where_it_fails(title, log, families, platforms):
    failure = triaged(title, f"{JOB}\n```\n{log}\n```").ci
    assert (failure.families, failure.platforms) == (families, platforms)
