"""What it takes for an issue of someone who seems to be an outsider to count as the project's own work."""

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.data.types.issues import Author, Issue

OWN_RUN, THEIR_RUN = (f"https://github.com/{repo}/actions/runs/12" for repo in ("Acme/libs", "fork/rocm"))
OWN_JOB = f"{OWN_RUN}/job/34"


def is_internal(title, body, labels=()):
    issue = Issue("acme/rocm#1", title, body, Author("someone", "CONTRIBUTOR"), labels=labels)
    return next(Classifier(Config()).triage([issue])).internal


@pytest.mark.parametrize(
    "issue",
    [
        ("[CI] hipcc segfaults since 7.2", "The nightly job compiles for gfx942, and clang crashes."),
        ("[infra] apt repository gives 404", "Installing fails on every runner."),
        ("CI: tests fail with the new wheels", f"See {THEIR_RUN}/job/34"),
        ("Tests fail", f"Broken in {THEIR_RUN} but fine in {OWN_JOB}"),
        ("[CI] Our tests fail", f"The same crash as in {OWN_JOB}"),
        ("No wheels for gfx1151 since Monday", f"The release stopped at {OWN_RUN}"),
        ("[CI] nightly wheel segfaults on import", f"Import of torch segfaults on an MI300X. Build: {OWN_RUN}"),
        ("test_matmul segfaults on RX 7900 XTX", f"Installed the packages that {OWN_JOB} made."),
        ("Ollama runner crashes on gfx1151", f"A memory access fault with the build from {OWN_JOB}. Every model."),
        ("[Tracking] Hangs on gfx1151", "The machine freezes under load."),
        ("Still crashes on 7.1", "The notes said that it will be fixed in a future release. It still crashes."),
        ("The device name is empty", "The name is an empty string on the MI50.", ("Verified Issue",)),
        ("Refactor the upload scripts", "The shared code of the build workflows should move to one module."),
    ],
)
def test_nothing_that_an_outsider_can_type_makes_a_chore(issue):
    assert not is_internal(*issue)


def test_a_failing_job_of_the_projects_own_ci_is_a_chore():
    assert is_internal("Smoke tests fail on gfx942", f"Seen in {OWN_JOB}")
