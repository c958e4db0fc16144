import json
import subprocess
import sys

import pytest

from rocm_triage.bot import api
from rocm_triage.bot.cli.demo import SAMPLES
from rocm_triage.bot.cli.main import COMMANDS
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import stored_refs
from support.bot_setup import LABELS, REPO, crash_issue
from support.fake_github import BOT

SAMPLE_COUNT = len(json.loads(SAMPLES.read_text()))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def one_error(result, cause, exit_code=2):
    code, _, err = result
    [line] = [line for line in err.splitlines() if not line.startswith("warning:")]
    assert (code, line.startswith("error: "), cause in line) == (exit_code, True, True), line


@pytest.mark.parametrize("name", [name for commands in COMMANDS.values() for name in commands])
def test_every_command_has_help(cli, name):
    if name == "check":  # the suite prints its own
        assert cli(name, "--help")[0] == 0
    else:
        assert f"rocm-triage {name}" in cli(name, "--help")[1]


def test_help_loads_no_model_and_no_client():
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
        + "from rocm_triage.bot.cli.main import main; main()"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", program, "--help"], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "typer" in loaded
    assert not {"numpy", "sklearn", "onnxruntime", "github", "tweepy", "torch"} & set(loaded)


def test_importing_twice_changes_nothing(cli, tmp_path):
    assert json.loads(cli("import", SAMPLES, "--json")[1]) == {"changed": SAMPLE_COUNT, "unchanged": 0}
    before = list(open_store(tmp_path / "rocm-triage.db").conn.iterdump())
    assert json.loads(cli("import", SAMPLES, "--json")[1]) == {"changed": 0, "unchanged": SAMPLE_COUNT}
    assert list(open_store(tmp_path / "rocm-triage.db").conn.iterdump()) == before
    assert [hit["ref"] for hit in json_lines(cli("search", "amdgpu-dkms", "--json")[1])] == ["example/samples#3"]


def test_a_bad_record_or_file_does_not_lose_the_rest(cli, tmp_path):
    good = [json.dumps({"repository": REPO, "number": number, "title": "T"}) for number in (1, 2)]
    (tmp_path / "in.jsonl").write_text(f"{good[0]}\n{{broken\n{good[1]}\n")
    one_error(cli("import", "in.jsonl", "--db", "s.db"), "in.jsonl, line 2: malformed JSON")
    assert stored_refs(open_store(tmp_path / "s.db")) == [f"{REPO}#1", f"{REPO}#2"]
    one_error(cli("import", "absent.json", "--db", "new.db"), "absent.json: No such file")
    assert not (tmp_path / "new.db").exists()


def test_import_refuses_a_name_that_would_lose_or_misfile_a_report(cli, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "issue.md").write_text(f"# Fault {folder}")
    one_error(cli("import", "a/issue.md", "b/issue.md"), "a second issue named issue.md")
    one_error(cli("import", "a/issue.md", "--repo", "TheRock"), "TheRock is not a repository")


def test_a_stored_copy_is_not_passed_off_as_the_live_issue(cli, hub):
    ref = hub.open_issue(REPO, "Before")
    cli("import", ref)
    hub.edit_issue(ref, title="After")
    _, out, err = cli("triage", ref)
    assert ("Before" in out, f"`rocm-triage import {ref}` refreshes it" in err) == (True, True)
    cli("import", ref)
    assert "After" in cli("triage", ref)[1]


def test_triage_prints_one_line_a_report_in_order(cli, tmp_path):
    (tmp_path / "post.json").write_text('{"id": "123", "text": "rocm 7.1 segfaults on my 7900 xtx every time"}')
    cli("import", SAMPLES, "--db", "s.db")
    code, out, _ = cli("triage", "post.json", SAMPLES, "--db", "s.db", "--json")
    post, *issues = json_lines(out)
    assert (code, post["ref"], post["intent"]["label"], post["environment"]["gfx"]) == (
        0,
        "x:123",
        "problem",
        ["gfx1100"],
    )
    assert [each["ref"] for each in issues] == [f"example/samples#{n}" for n in range(1, SAMPLE_COUNT + 1)]
    override = issues[9]
    assert [override["environment"][key] for key in ("gfx", "rocm", "os")] == [["gfx90a"], "6.4.1", "ubuntu"]
    assert override["environment"]["evidence"]["os"]["line"] == "Ubuntu 24.04"
    assert (override["known_failures"][0], override["labels"][0]) == ("wrong-override", "bug")
    assert "HSA_OVERRIDE_GFX_VERSION" in override["comment"]
    assert issues[0]["related"] == []
    assert issues[8]["related"][0]["ref"] == "example/samples#6"


def test_triage_of_an_issue_needs_no_token_and_writes_nothing(cli, hub, monkeypatch, tmp_path):
    ref = hub.open_issue(REPO, *crash_issue())
    monkeypatch.delenv("GITHUB_TOKEN")
    code, out, _ = cli("triage", ref)
    assert (code, "Instinct MI210 (gfx90a)" in out, "The comment that it would post" in out) == (0, True, True)
    assert (hub.writes, list(tmp_path.iterdir())) == ([], [])


def test_a_report_cannot_drive_the_terminal(cli, tmp_path):
    title = "[bold]x[/] :smile: \x1b]0;owned\x07"
    (tmp_path / "in.json").write_text(json.dumps({"title": title}))
    out = cli("triage", "in.json")[1]
    assert "[bold]x[/] :smile:" in out
    assert not {"\x1b", "\x07"} & set(out)


def test_a_bad_token_and_an_unreachable_host(cli, hub, monkeypatch):
    ref = hub.open_issue(REPO, "T")
    monkeypatch.setenv("GITHUB_TOKEN", "wrong")
    one_error(cli("triage", ref), "rejected the credentials")
    hub.fail("GET", "", "drop", times=99)
    monkeypatch.delenv("GITHUB_TOKEN")
    one_error(cli("triage", ref), "127.0.0.1", exit_code=1)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('mdoe = "live"', "unknown key mdoe"),
        ('[[repositories]]\nname = "a/b"\nnmae = "a/b"', "unknown key repositories.0.nmae"),
        ('mode = "loud"', "mode: Input should be 'draft', 'review' or 'live'"),
        ("mode = ", "not valid TOML"),
        ('tables = "nowhere"', "nowhere: the tables folder does not exist"),
    ],
)
def test_a_bad_configuration(cli, tmp_path, config, cause):
    (tmp_path / "rocm-triage.toml").write_text(config)
    one_error(cli("triage", SAMPLES), cause)


def test_reconcile_drafts_by_default_and_posts_when_live(cli, hub, tmp_path):
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, *crash_issue())
    hub.close_issue(ref)
    hub.reopen_issue(ref)
    settings = f'[github]\r\nseconds_between_writes = 0\r\n[[repositories]]\r\nname = "{REPO}"\r\n'
    (tmp_path / "rocm-triage.toml").write_bytes(settings.encode("utf-16"))
    assert "draft, nothing written" in cli("reconcile", ref)[1]
    assert hub.writes == []
    (tmp_path / "rocm-triage.toml").write_text('mode = "live"\n' + settings)
    cli("reconcile", ref)
    assert cli("reconcile", ref)[1] == f"{ref}: up to date\n"
    assert len(hub.comments(ref, by=BOT)) == 1


def test_triage_keeps_the_name_that_was_asked_for(cli, hub):
    ref = hub.open_issue(REPO, "T")
    hub.rename(REPO, "acme/legacy")
    assert json.loads(cli("triage", ref, "--json")[1])["ref"] == ref


def test_reconcile_follows_a_renamed_repository(cli, hub, tmp_path):
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, *crash_issue())
    hub.rename(REPO, "acme/legacy")
    repositories = "".join(f'[[repositories]]\nname = "{name}"\n' for name in ("acme/absent", REPO))
    (tmp_path / "rocm-triage.toml").write_text(repositories)
    result = json.loads(cli("reconcile", ref, "--json")[1])
    assert (result["ref"], result["actions"][0]["kind"]) == ("acme/legacy#1", "add-labels")


def test_the_python_interface_matches_the_commands(cli, tmp_path):
    title, body = crash_issue()
    (tmp_path / "in.json").write_text(json.dumps({"title": title, "body": body}))
    for name in ("triage", "plan"):
        assert getattr(api, name)(title, body) == json.loads(cli(name, "in.json", "--json")[1]) | {"ref": "text"}
    assert api.plan(title, body, gpu="gfx942")["gfx"] == "gfx942"
    with pytest.raises(api.InputError, match="limit"):
        api.triage("T", "x" * 3_000_000)


def test_without_torch_the_demo_says_that_the_suite_did_not_run(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("rocm_triage.bot.cli.demo.find_spec", lambda name: None)
    code, out, _ = cli("demo")
    assert (code, "Skipped, because the suite needs PyTorch" in out) == (0, True)
    assert "export ROCPROF_TMPDIR=/tmp" in out.partition("Learn an answer")[2]
    assert "Nothing was run on hardware" in (tmp_path / "rocm-triage-demo" / "comment.md").read_text()


def test_the_demo_goes_from_import_to_the_final_comment(cli, tmp_path):
    pytest.importorskip("torch")
    code, out, _ = cli("demo")
    comment = (tmp_path / "rocm-triage-demo" / "comment.md").read_text()
    assert (code, "samples" in out) == (0, True)
    assert "not a result from the hardware" in comment
