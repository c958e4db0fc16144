"""Attachments, from the loopback GitHub to the comment."""

import gzip
import io
import json
import tarfile
import zipfile
from pathlib import Path

import pytest

from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.github import attachments
from rocm_triage.bot.github.attachments import download, unpacking, with_attachments
from rocm_triage.bot.github.attachments.download import GITHUB, Unread, is_own_host, site_of
from rocm_triage.bot.github.attachments.links import links_in
from rocm_triage.classifiers.text.logs import excerpt, failing_step
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.types.issues import Issue
from support.bot_setup import LABELS, REPO, SNIPPET, make_bot
from support.fake_github import FakeGitHub
from support.github_routes import Reply
from support.testbed import program

ERROR = "ImportError: libhiprand.so.1: cannot open shared object file: No such file or directory"
LOG = f"GPU: AMD Instinct MI210\nROCm version: 6.4.1\n{ERROR}\nPCI rejects atomics\n".encode()
UUID = "0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f"
PICTURE = Path(__file__).with_name("terminal.png").read_bytes()
JOB_LOG = "".join(
    f"2026-01-05T10:00:00.1234567Z {line}\n"
    for line in (
        *("##[group]Run make", "make", "##[endgroup]", "error: a warning that was survived"),
        *("##[group]Run pytest", "echo 'fatal error: only in the script'", "##[endgroup]", ERROR),
        *("##[error]Process completed with exit code 1.", "##[group]Run tidy", "##[endgroup]", "error: while tidying"),
    )
).encode()


@pytest.fixture
def bot(hub, db):
    hub.add_repo(REPO, labels=LABELS)
    return make_bot(hub, db)


def redirect(hub, path, data, to=None):
    stored = f"/storage{path.replace('/repos/', '/')}"
    hub.route("GET", path, lambda _: Reply(302, None, {"Location": to or hub.url + stored}), checked=False)
    hub.route("GET", stored, lambda _: Reply(200, data), checked=False)
    return hub.url + path


def upload(hub, name, data, to=None):
    return redirect(hub, f"/user-attachments/files/7/{name}", data, to)


def job(hub, repo=REPO, number=9):
    redirect(hub, f"/repos/{repo}/actions/jobs/{number}/logs", JOB_LOG)
    return f"{hub.url}/{repo}/actions/runs/5/job/{number}"


def report(hub, *urls):
    links = "\n".join(f"[log]({url})" for url in urls)
    return hub.open_issue(REPO, "[Issue]: PyTorch crashes at import", f"It crashes every time, see:\n\n{links}")


def downloads(hub):
    return [each for each in hub.requests if each.path.startswith(("/storage", "/user-attachments"))]


def triaged(bot, ref):
    reconcile(bot, ref)
    return next(bot.classifier.triage([load_issue(bot.db, ref)]))


def zipped(**files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tarred(**files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def unpacked(data):
    return unpacking.texts_in("a", data, lambda: None)


def test_a_log_reaches_every_reader_and_is_fetched_once_without_credentials(hub, bot, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password secret")
    ref = report(hub, upload(hub, "run.log", LOG))
    issue = bot.github.fetch_thread(ref)
    with monkeypatch.context() as patch:
        patch.setenv("NETRC", str(tmp_path / "netrc"))
        with_attachments(bot.github, issue)
    triage = triaged(bot, ref)
    assert (triage.environment.gfx, triage.environment.rocm.value) == (("gfx90a",), "6.4.1")
    assert "libhiprand" in triage.signatures[0].text
    assert "Also read: `run.log`." in hub.comments(ref)[0].body
    assert reconcile(bot, ref).writes == []
    assert [each.headers.get("Authorization") for each in downloads(hub)] == [None] * 4


def test_a_script_keeps_its_name_and_text_and_a_credential_is_blotted_out(hub, bot):
    key = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3o"
    archive = zipped(**{"repro.py": SNIPPET, "out.txt": f"RuntimeError: login failed with \x1b[1m{key}\x1b[0m"})
    triage = triaged(bot, ref := report(hub, upload(hub, "all.zip", archive)))
    assert triage.reproducer.code.strip() == SNIPPET
    assert {each.name: each.text for each in load_issue(bot.db, ref).attachments}["all.zip/repro.py"] == SNIPPET
    assert "login failed" in triage.signatures[0].line
    assert key not in repr(triage)


def test_only_the_reporters_own_links_are_read_and_a_removed_one_is_forgotten(hub, bot):
    ref = report(hub)
    theirs = f"Here is what I see on my own machine at home: {upload(hub, 'theirs.log', LOG)}"
    hub.comment(ref, theirs, by="bystander")
    hub.comment(ref, f"> {theirs}\n\nThanks.")
    own = hub.comment(ref, upload(hub, "mine.log", LOG))
    assert [each.name for each in triaged(bot, ref).attachments] == ["mine.log"]
    hub.edit_comment(own, "Removed.", by="reporter")
    assert triaged(bot, ref).signatures == ()
    assert bot.db.table("attachments").count == 0


def test_a_failed_download_loses_nothing_else_and_is_tried_again_later(hub, bot, travel):
    gone = f"{hub.url}/user-attachments/files/7/gone.log"
    ref = report(hub, upload(hub, "late.log", b"Segmentation fault"), gone, upload(hub, "run.log", LOG))
    hub.fail("GET", "late.log", "drop")
    assert reconcile(bot, ref).retry_at
    assert "MI210" in hub.comments(ref)[0].body
    assert "Not read: `gone.log`, since it is gone, or not public." in hub.comments(ref)[0].body
    before = len(downloads(hub))
    assert (reconcile(bot, ref).writes, len(downloads(hub))) == ([], before)
    travel(minutes=11)
    assert reconcile(bot, ref).retry_at is None
    assert [each.problem is None for each in load_issue(bot.db, ref).attachments] == [True, False, True]
    assert len(downloads(hub)) == before + 2


def test_a_link_that_keeps_failing_is_given_up(hub, bot, travel):
    ref = report(hub, upload(hub, "run.log", LOG))
    hub.fail("GET", "run.log", 503, times=9)
    for _ in range(5):
        reconcile(bot, ref)
        travel(hours=2)
    assert len(downloads(hub)) == 3


def test_nothing_is_asked_of_another_host(hub, bot):
    with FakeGitHub() as other:
        foreign = upload(other, "run.log", LOG)
        triage = triaged(bot, report(hub, foreign, upload(hub, "moved.log", LOG, to=foreign)))
        assert other.requests == []
    assert [each.problem for each in triage.attachments] == ["it leads away from GitHub"]


@pytest.mark.parametrize(
    ("url", "is_own"),
    [
        ("https://objects.githubusercontent.com/github-production-repository-file-5c1aeb/1/2?x=1", True),
        ("https://github-production-user-asset-6210df.s3.amazonaws.com/1/2.png", True),
        ("https://productionresultssa12.blob.core.windows.net/actions-results/a", True),
        ("http://github.com/user-attachments/files/1/a.log", False),
        ("https://github.com.example.com/a", False),
        ("https://github.com@example.com/a", False),
        ("https://github.com:8443/a", False),
        ("https://example.s3.amazonaws.com/a", False),
        ("https://example.blob.core.windows.net/a", False),
        ("https://raw.githubusercontent.com/a/b/main/c", False),
    ],
)
def test_which_addresses_are_githubs(url, is_own):
    assert is_own_host(url, site_of("https://api.github.com")) == is_own
    assert not is_own_host(url, site_of("https://git.example.org/api/v3"))


def test_the_forms_of_a_link():
    body = f"""<img src="{GITHUB}/user-attachments/assets/{UUID}" /> ![]({GITHUB}/a/b/assets/1/{UUID})
        https://user-images.githubusercontent.com/1/2-{UUID}.png {GITHUB}/a/b/files/1/my%20log.txt.
        [x]({GITHUB}/user-attachments/files/2/slides.pdf) <!-- {GITHUB}/user-attachments/files/3/example.log -->
        {GITHUB}/a/b/actions/runs/5 {GITHUB}/a/b/actions/runs/5/job/6?pr=1#step:2:3 {GITHUB}/a/b/actions/runs/7
        {GITHUB}/a/../actions/runs/8 {GITHUB}/a/b/pull/1/files/abc"""
    names = [link.name for link in links_in(Issue("a/b#1", body=body), GITHUB)]
    assert names == ["my log.txt", "job 6", "run 7", *["screenshot"] * 3]


def test_limits_of_count_size_and_time(hub, bot, monkeypatch):
    monkeypatch.setattr(download, "MOST_BYTES", 2**20)
    urls = [upload(hub, "big.log", b"x" * (2**20 + 1)), *(upload(hub, f"{n}.log", LOG) for n in range(10))]
    issue = bot.github.fetch_thread(report(hub, *urls))
    read = with_attachments(bot.github, issue).attachments
    assert [each.problem for each in read] == ["it is larger than 1 MB", *[None] * 7]
    monkeypatch.setattr(attachments, "SECONDS", 0)
    assert {each.problem for each in with_attachments(bot.github, issue).attachments} == {"it took too long"}


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(LOG),
        LOG.decode().encode("utf-16"),
        zipped(**{"a.bin": bytes(range(256)), "__MACOSX/._a": b"x", "a.log": LOG}),
        tarred(a=LOG),
        zipped(a=tarred(b=gzip.compress(LOG))),
    ],
    ids=["gzip", "utf-16", "zip", "tar", "nested"],
)
def test_a_log_is_found_however_it_is_packed(data):
    assert [text for _, text in unpacked(data)] == [LOG.decode()]


def test_limits_of_an_archive(monkeypatch):
    monkeypatch.setattr(unpacking, "MOST_UNPACKED_BYTES", 2**20)
    assert len(unpacked(zipped(**{f"f{n}": LOG for n in range(30)}))) == 20
    assert unpacked(zipped(small=LOG, huge=b"x" * 2**21)) == [("a/small", LOG.decode())]
    for data, problem in [
        (gzip.compress(b"x" * 2**21), "more than 1 MB"),
        (zipped(a=zipped(b=zipped(c=LOG))), "no text"),
        (zipped(**{f"f{n}": b"" for n in range(501)}), "more than 500 files"),
        (zipped(a=LOG)[:-30], "damaged"),
        (tarred(a=LOG)[:-30], "damaged"),
    ]:
        with pytest.raises(Unread, match=problem):
            unpacked(data)


def test_a_long_log_keeps_its_start_its_errors_and_its_end():
    noise = [f"[{n}] compiling unit {n}\n[{n}] probe failed on port {n}" for n in range(3000)]
    kept = excerpt("\n".join(["first line", *noise, ERROR, *noise, "last line"]), 4000)
    assert len(kept) <= 4000
    assert (kept.split("\n")[0], ERROR in kept, kept.split("\n")[-1]) == ("first line", True, "last line")


def test_an_excerpt_holds_no_part_of_a_private_key():
    key = ["-----BEGIN RSA PRIVATE KEY-----", *["QUJDREVGR0hJSktMTU5PUA"] * 80, "-----END RSA PRIVATE KEY-----"]
    assert "QUJD" not in excerpt("\n".join(["line"] * 500 + key), 1000)


def test_only_the_failed_steps_output_is_taken():
    assert failing_step(JOB_LOG.decode()) == f"{ERROR}\n##[error]Process completed with exit code 1."
    assert failing_step("##[group]Run make\n##[endgroup]\nerror: survived") == ""


def test_a_run_gives_its_failed_job_and_the_token_stays_with_the_api(hub, bot):
    job(hub)
    jobs = [{"id": n, "conclusion": end, "completed_at": None} for n, end in ((8, "success"), (9, "failure"))]
    hub.route("GET", f"/repos/{REPO}/actions/runs/5/jobs", lambda _: {"jobs": jobs}, checked=False)
    triage = triaged(bot, report(hub, f"{hub.url}/{REPO}/actions/runs/5"))
    assert [each.name for each in triage.attachments] == ["job 9"]
    assert "libhiprand" in triage.signatures[0].text
    assert [each.headers.get("Authorization") for each in downloads(hub)] == [None]


def test_a_private_repositorys_log_stays_there(hub, bot):
    hub.add_repo("acme/other")
    earlier = report(hub, job(hub, "acme/other"))
    assert triaged(bot, earlier).signatures
    hub.repo("acme/other").private = hub.repo(REPO).private = True
    assert triaged(bot, earlier).signatures == ()
    assert triaged(bot, report(hub, job(hub, "acme/other"))).signatures == ()
    assert len(downloads(hub)) == 1
    assert triaged(bot, report(hub, job(hub))).signatures


def test_a_screenshot_only_fills_gaps(hub, bot):
    program("tesseract")
    url = redirect(hub, f"/user-attachments/assets/{UUID}", PICTURE)
    alone = triaged(bot, report(hub, url))
    assert "invalid device function" in alone.signatures[0].text
    assert (alone.environment.gfx, alone.environment.rocm.inferred) == (("gfx1100",), True)
    beside = triaged(bot, report(hub, url, upload(hub, "run.log", LOG)))
    assert (beside.environment.gfx, beside.environment.rocm.value) == (("gfx90a",), "6.4.1")
    assert ["libhiprand" in each.text for each in beside.signatures] == [True]
    damaged = redirect(hub, f"/{REPO}/assets/1/{UUID}", PICTURE[:60])
    assert triaged(bot, report(hub, damaged)).attachments[0].problem


def test_without_tesseract_no_screenshot_is_fetched(hub, bot, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert triaged(bot, report(hub, redirect(hub, f"/user-attachments/assets/{UUID}", PICTURE))).attachments == ()
    assert downloads(hub) == []


def test_a_file_fetches_nothing_and_an_imported_issue_keeps_its_attachments(hub, bot, cli):
    url = upload(hub, "run.log", LOG)
    Path("issue.md").write_text(f"# It crashes\n{url}")
    assert (json.loads(cli("triage", "issue.md", "--json")[1])["attachments"], hub.requests) == ([], [])
    cli("import", ref := report(hub, url))
    shown = json.loads(cli("triage", ref, "--json")[1])
    assert shown["attachments"] == [{"name": "run.log", "kind": "file", "problem": None}]
    assert len(downloads(hub)) == 2


def tar_header(kind, size=0, *, goes_on=False):
    entry = tarfile.TarInfo("a")
    entry.type, entry.size = kind, size
    header = bytearray(entry.tobuf(tarfile.GNU_FORMAT))
    header[482], header[148:156] = goes_on, b" " * 8
    header[148:155] = b"%06o\0" % sum(header)
    return bytes(header)


@pytest.mark.parametrize(
    "data",
    [
        tar_header(tarfile.GNUTYPE_SPARSE, goes_on=True),
        tar_header(tarfile.GNUTYPE_LONGNAME, 2**80),
        gzip.compress(tar_header(tarfile.XHDTYPE, 2**21) + b"1" * 2**21),
    ],
    ids=["cut short", "impossible size", "endless header"],
)
def test_a_malformed_archive_loses_nothing_else(hub, bot, data):
    ref = report(hub, upload(hub, "logs.tar", data))
    assert reconcile(bot, ref).writes
    assert [each.problem for each in load_issue(bot.db, ref).attachments] == ["it is damaged"]


def test_an_endless_name_or_list_is_not_read():
    assert len(unpacked(zipped(**{"n" * 5000: "text", "short": "text"}))) == 1
    with pytest.raises(Unread, match="more than 500 files"):
        unpacked(b"PK\x03\x04" + b"PK\x01\x02" * 30_000)


def test_only_the_ends_of_an_endless_log_are_read():
    gap = "\n" * 250_000
    assert excerpt(f"first error{gap}middle error{gap}last error", 1000).split() == ["first", "error", "last", "error"]
