import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.text.digest import make_digest
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.errors import InputError
from rocm_triage.data.types.issues import Author, Comment, Issue
from support.encoders import use_real_encoder

STAFF = Author("maintainer", "MEMBER")
CASES = [
    (
        "hipBLASLt gives wrong numbers for a batched matmul",
        "The output of hipblasLtMatmul is incorrect and has NaNs on my MI300X. The CPU result is right.",
        ("bug", "math-libs", "wrong-result"),
    ),
    (
        "Desktop freezes, then a GPU reset",
        "The screen hangs under load.\n```\n[ 91.2] amdgpu: ring gfx_0.0.0 timeout\namdgpu: GPU reset begin!\n```",
        ("bug", "driver", "hang"),
    ),
    (
        "apt cannot install rocm",
        "I get this:\n```\nThe following packages have unmet dependencies:\nE: Unable to correct problems\n```",
        ("bug", "install", "install-failure"),
    ),
    (
        "[Feature]: Please add support for the RX 6600",
        "It would be great to have this card officially supported.",
        ("feature", "hardware-support", "none"),
    ),
]
ISSUES = [Issue(f"a/b#{at}", title, body) for at, (title, body, _) in enumerate(CASES, 1)]


@pytest.fixture(params=["words alone", "encoder"])
def either_way(request, monkeypatch):
    if request.param == "encoder":
        use_real_encoder(monkeypatch)


def triage_issues(issues, **settings):
    return Classifier(Config(**settings)).triage(issues)


def triage(issue):
    return next(triage_issues([issue]))


def labels_of(triage):
    return triage.kind, triage.area, triage.symptom


def test_plain_issues_get_their_labels(either_way):
    found = [labels_of(triage) for triage in triage_issues(ISSUES)]
    assert [tuple(each.label for each in labels) for labels in found] == [expected for _, _, expected in CASES]
    assert sum(each.applied for labels in found for each in labels) >= 10


def test_a_triage_does_not_depend_on_its_neighbours(either_way):
    assert list(triage_issues(ISSUES * 4)) == [triage(issue) for issue in ISSUES] * 4


def test_labels_ignore_the_thread_the_author_and_the_repository():
    issue = ISSUES[0]
    changed = replace(issue, ref="c/d#9", author=STAFF, labels=("docs",), comments=(Comment("dkms hangs", STAFF),))
    assert labels_of(triage(changed)) == labels_of(triage(issue))


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("", ""),
        ("[Issue]: error", "### Problem Description\n\n![a long caption of words](https://example.org/a.png)"),
        ("Help", '<img width="600" alt="Image" src="https://example.org/a.png" />'),
        ("显卡无法识别", "安装驱动之后，运行 rocminfo 时找不到显卡。"),
        ("Ошибка при установке ROCm", "После обновления пакеты не устанавливаются."),
        ("Fehler bei der Installation", "Ich kann das Paket nicht installieren, und der Treiber wird nicht geladen."),
        ("Error al instalar", "Cuando instalo el paquete con apt, la instalación falla por una dependencia."),
    ],
)
def test_abstains_on_what_it_cannot_read(title, body):
    assert not any(each.applied for each in labels_of(triage(Issue("a/b#1", title, body))))


@pytest.mark.parametrize("filler", [" ", "`", "7", "a/", "<!--", "![", "[", "<img ", "\n", "# a\n"])
def test_a_huge_issue_is_cut_to_size(filler):
    digest = make_digest(assemble(Issue("a/b#1", filler * 2_000, filler * 250_000)))
    assert len(digest.prose + digest.code + digest.errors + digest.form) < 10_000


@given(st.text(max_size=80), st.text(max_size=400))
def test_only_a_bug_has_a_symptom(title, body):
    kind, _, symptom = labels_of(triage(Issue("a/b#1", title, body)))
    assert kind.label == "bug" or symptom.label == "none"


def test_the_digest_drops_the_form_and_keeps_the_failure():
    body = (
        "### Problem Description\n\nIt dies, @someone, see https://example.org/log <!-- be polite -->\n"
        "```\nloading\n2025-01-02T03:04:05.6Z /home/me/src/run.py: error: no kernel at 0x7f00\n```\n"
        "### Operating System\n\nUbuntu\n\n### ROCm Component\n\nrocFFT\n\n### Steps to Reproduce\n\n_No response_"
    )
    digest = make_digest(assemble(Issue("a/b#1", "[Issue]: FFT dies", body)))
    assert (digest.title, digest.prose, digest.component) == ("FFT dies", "It dies, , see", "rocFFT")
    assert digest.errors.endswith("run.py: error: no kernel at")


@pytest.mark.parametrize(
    ("issue", "internal"),
    [
        (Issue("a/b#1", "Nightly failed", "See the log.", Author("ci[bot]", is_bot=True)), True),
        (Issue("a/b#1", "rocFFT may crash", "Large plans may crash.", STAFF, labels=("Verified Issue",)), True),
        (Issue("a/b#1", "FFT crash", "This will be fixed in a future release.", labels=("Verified Issue",)), True),
        (Issue("a/b#1", "[CI] Windows runners are out of disk", "Three machines are affected.", STAFF), True),
        (Issue("a/b#1", "rocblas tests fail", "https://github.com/a/b/actions/runs/12", STAFF), True),
        (Issue("a/b#1", "Refactor the upload scripts", "We should move the shared code to one module.", STAFF), True),
        (replace(ISSUES[0], body="<!-- rocm-triage weekly 2025-W45 -->\nHangs on gfx1151."), True),
        (Issue("a/b#1", "Crash on gfx1151", "<!-- rocm-triage:post 77 -->", Author("a[bot]", is_bot=True)), False),
        (replace(ISSUES[0], author=STAFF), False),
        (replace(ISSUES[0], labels=("Verified Issue",)), False),
        (Issue("a/b#1", "No new wheels", "I cannot update since https://github.com/a/b/actions/runs/12 fails"), False),
        (Issue("a/b#1", "ComfyUI workflow crashes", "The sampler ends in a segfault.", STAFF), False),
        (Issue("a/b#1", "Still crashes", "You told me it will be fixed in a future release, and it is not."), False),
    ],
)
def test_notices_and_chores_are_internal_and_complaints_are_not(issue, internal):
    assert triage(issue).internal is internal


@pytest.mark.parametrize(("content", "message"), [(None, "no such model"), (b"text", "not a model file")])
def test_a_bad_model_file_is_named(tmp_path, content, message):
    path = tmp_path / "model.npz"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(triage_issues(ISSUES, model=path))


def test_triage_imports_no_training_library():
    code = (
        "import sys; from rocm_triage.bot.api import triage;"
        "triage('It crashes'); print({'sklearn', 'scipy', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
