import gzip
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.classify.incidents import load_traits
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.incidents import merge, split
from rocm_triage.bot.x.facts import classify_posts
from rocm_triage.classifiers.incidents.training import HELD_OUT, Label, fit_model
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.incidents import incident_of, list_incidents
from rocm_triage.data.store.issues import delete_issue, move_issue, save_issue, stored_refs
from rocm_triage.data.store.posts import save_post
from rocm_triage.data.types.issues import Author, Comment, Issue, Post
from support.encoders import use_word_encoder

STAFF = Author("sam", "MEMBER")
SYMBOL = "ImportError: libtorch_hip.so: undefined symbol: hipblasLtSwizzleTable"
FAULT = "Memory access fault by GPU node-1 (Agent handle: 0x55d0) on address 0x7f00. Reason: Page not present."
IMPORT = ("import torch fails after the upgrade", f"It fails on my RX 7900 XTX with ROCm 6.4.1.\n```\n{SYMBOL}\n```")
COMFY = (
    "ComfyUI crashes at start",
    f"The server dies before it opens a port. RX 9070, ROCm 7.0.1.\n```\n{SYMBOL}\n```",
)
VLLM = ("Cannot launch vLLM", f"The container exits with an error on MI300X, ROCm 6.4.1.\n```\n{SYMBOL}\n```")
FAN = ("amd-smi shows a wrong fan speed", "It reads zero while the fans spin. RX 7900 XTX, ROCm 6.4.1.")
BLENDER = ("Blender renders black frames", "Cycles gives wrong output with HIP-RT. RX 7900 XTX, ROCm 6.4.1.")


def day(number):
    return datetime(2025, 8, 1, tzinfo=UTC) + timedelta(days=number)


def filed(number, text, repo="ROCm/ROCm", **fields):
    return Issue(f"{repo}#{number}", *text, **{"author": Author(f"user{number}"), "created_at": day(number)} | fields)


def failed_job(number, title, test, error=""):
    log = f"{error}\n[  FAILED  ] {test} (12 ms)".strip()
    body = f"https://github.com/ROCm/TheRock/actions/runs/{number}00/job/{number}\n```\n{log}\n```"
    return filed(number, (title, body), "ROCm/TheRock", author=Author(f"dev{number}", "MEMBER"))


def store(db, *issues):
    for each in issues:
        save_issue(db, each, whole_thread=True)
    Classifier(Config(), db).index()
    return sorted([int(ref.partition("#")[2]) for ref in each.refs] for each in list_incidents(db, ended=True))


def fixed(db, issue, at):
    store(db, replace(issue, state="closed", closed_at=at))
    save_correction(db, Correction(issue.ref, "outcome", None, "fixed", "sam", at))
    store(db)


def test_one_specific_error_groups_issues_across_repositories_and_names_them(db):
    assert store(db, filed(1, IMPORT), filed(2, FAN), filed(3, COMFY, "ROCm/TheRock")) == [[1, 3]]
    incident = incident_of(db, "ROCm/TheRock#3")
    assert incident.title == "undefined symbol: hipblasLtSwizzleTable"
    assert (incident.kind, incident.state, incident.lead) == ("complaint", "open", "ROCm/ROCm#1")
    assert (incident.gpus, incident.releases) == (("gfx1100", "gfx1201"), ("6.4.1", "7.0.1"))
    assert incident.members[1].why == "the same error"


@pytest.mark.parametrize("error", [FAULT, "RuntimeError: HIP error: invalid device function", "Segmentation fault"])
@pytest.mark.parametrize("other_gpu", ["MI300X", "RX 7900 XTX"])
def test_a_generic_error_makes_no_incident(db, error, other_gpu):
    one = (f"Blender: {error[:45]}", f"Rendering a scene with Cycles. RX 7900 XTX, ROCm 6.4.1.\n```\n{error}\n```")
    other = (f"{error[:45]} in GROMACS", f"After ten steps of mdrun. {other_gpu}, ROCm 6.4.1.\n```\n{error}\n```")
    assert store(db, filed(1, one), filed(2, other)) == []


def test_a_gpu_and_a_new_release_make_no_incident(db):
    texts = [(f"ROCm 7.1.0 on gfx1151: {title}", body) for title, body in (FAN, BLENDER, IMPORT)]
    assert store(db, *(filed(number, text) for number, text in enumerate(texts, 1))) == []


def test_requests_make_no_incident(db):
    wish = ("[Feature]: Please add support for FreeBSD", "It would be great to have packages of ROCm for FreeBSD.")
    assert store(db, filed(1, wish), filed(2, wish)) == []


def test_ci_failures_are_grouped_by_their_test(db):
    jobs = [
        failed_job(1, "[CI] rocprim tests fail on gfx94X", "DeviceScan.LargeIndices"),
        failed_job(2, "[CI] rocprim tests fail on gfx94X", "BlockSort.StableKeys"),
        failed_job(3, "Nightly is red on Linux since Tuesday", "DeviceScan.LargeIndices"),
    ]
    assert store(db, *jobs) == [[1, 3]]
    [incident] = list_incidents(db)
    assert incident.kind == "ci" and "DeviceScan.LargeIndices" in incident.title


@pytest.mark.parametrize(
    ("errors", "closed_at", "groups"),
    [
        (["Segmentation fault"] * 2, None, [[1, 3]]),
        (["Segmentation fault", "RuntimeError: HIP error: out of memory"], None, []),
        (["Segmentation fault"] * 2, day(2), []),
        (["Segmentation fault"] * 2, day(4), [[1, 3]]),
        ([SYMBOL] * 2, day(2), [[1, 3]]),
    ],
)
def test_a_test_that_fails_another_way_or_after_its_issue_was_closed_is_a_new_fault(db, errors, closed_at, groups):
    first, second = (
        failed_job(number, "[CI] rocprim tests fail on gfx94X", "DeviceScan.LargeIndices", error)
        for number, error in zip([1, 3], errors, strict=True)
    )
    assert store(db, replace(first, state="closed" if closed_at else "open", closed_at=closed_at), second) == groups


def test_crashes_on_one_apu_are_grouped_by_their_sort_and_their_weeks(db):
    def crash(number, program, log, gpu="gfx1151"):
        return filed(number, (f"{program} crashes", f"It stops with an error on {gpu}.\n```\n{log}\n```"))

    firmware = "amdgpu 0000:c5:00.0: amdgpu: MES failed to respond to msg="
    issues = [
        crash(1, "Blender", FAULT),
        crash(2, "Ollama", f"{firmware}REMOVE_QUEUE"),
        crash(20, "GROMACS", FAULT),
        crash(21, "Whisper", FAULT, "gfx1103"),
        crash(30, "Darktable", f"{firmware}SUSPEND"),
        crash(40, "Hashcat", FAULT),
        crash(140, "LAMMPS", FAULT),
    ]
    assert store(db, *issues) == [[1, 20, 40], [2, 30]]


@pytest.mark.parametrize(("second_repo", "groups"), [("ROCm/ROCm", []), ("ROCm/TheRock", [[1, 2]])])
def test_one_persons_like_issues_are_two_faults_unless_they_were_filed_in_two_places(db, second_repo, groups):
    def report(number, symptom, repo="ROCm/ROCm"):
        body = "Run decode.py with the SD3 checkpoint in a fresh venv on an RX 9070, and compare with the CPU."
        return filed(number, (f"The VAE decoder {symptom}", body), repo, author=Author("kim"))

    assert store(db, report(1, "is slow since the upgrade"), report(2, "crashes at once", second_repo)) == groups


@pytest.mark.parametrize(
    ("words", "author", "groups"),
    [
        ("Closing as a duplicate of #11.", STAFF, [[11, 12]]),
        ("This is not a duplicate of #11.", STAFF, []),
        ("Is this a duplicate of #11?", STAFF, []),
        ("Duplicate of #11", Author("stranger"), []),
    ],
)
def test_a_maintainers_later_word_joins_unlike_issues(db, words, author, groups):
    assert store(db, filed(11, FAN), filed(12, BLENDER)) == []
    assert store(db, filed(12, BLENDER, state="closed", comments=(Comment(words, author, day(13)),))) == groups


def test_the_id_outlasts_new_members_a_transfer_and_the_first_issue(db):
    store(db, filed(1, IMPORT), filed(2, COMFY))
    [first] = list_incidents(db)
    assert store(db, filed(3, VLLM)) == [[1, 2, 3]]
    move_issue(db, "ROCm/ROCm#2", "ROCm/TheRock#9")
    delete_issue(db, "ROCm/ROCm#1")
    assert store(db) == [[9, 3]]
    assert [(each.id, each.lead) for each in list_incidents(db)] == [(first.id, "ROCm/TheRock#9")]


def test_an_issue_that_is_rewritten_leaves_unless_a_person_put_it_there(db):
    store(db, filed(1, IMPORT), filed(2, COMFY), filed(3, VLLM))
    assert store(db, filed(3, FAN)) == [[1, 2]]
    merge(db, ["ROCm/ROCm#3", "ROCm/ROCm#1"], "lee")
    assert store(db, filed(3, BLENDER)) == [[1, 2, 3]]
    assert list_incidents(db)[0].lead == "ROCm/ROCm#3"


def test_a_split_holds_through_edits_new_issues_and_a_new_index(db):
    store(db, filed(1, IMPORT), filed(2, COMFY), filed(3, VLLM))
    split(db, ["ROCm/ROCm#2"], "lee")
    db.execute("UPDATE similarity SET version = 0")
    db.execute("UPDATE incident_facts SET is_placed = 0")
    groups = store(db, filed(2, IMPORT), filed(4, IMPORT))
    assert not any(2 in each and (1 in each or 3 in each) for each in groups)
    assert any(4 in each for each in groups)


def test_closing_is_no_fix_and_only_a_later_release_is_a_regression(db):
    lead = filed(1, IMPORT, state="closed", closed_at=day(5))
    store(db, lead, filed(2, VLLM))
    assert incident_of(db, lead.ref).state == "open"
    fixed(db, lead, day(5))
    store(db, filed(40, IMPORT))  # still on 6.4.1
    incident = incident_of(db, lead.ref)
    assert (incident.state, incident.fixed_at, incident.lead, len(incident.refs)) == ("fixed", day(5), lead.ref, 3)
    store(db, filed(55, COMFY))
    assert incident_of(db, lead.ref).state == "regressed"


def test_an_issue_is_placed_as_it_is_triaged_and_a_preview_stores_nothing(db):
    kept = Classifier(Config(), db)
    save_issue(db, filed(1, IMPORT))
    assert next(kept.triage([filed(1, IMPORT)])).incident is None
    save_issue(db, filed(2, COMFY))
    incident = next(kept.triage([filed(2, COMFY)])).incident
    assert [each.incident for each in kept.triage([filed(3, VLLM), filed(4, FAN)])] == [incident, None]
    assert list_incidents(db) == [incident]


def test_a_post_joins_by_its_error_even_before_the_issue_and_never_by_a_generic_one(db):
    def read_posts():
        classify_posts(db, Classifier(Config(), db))
        return [each.refs for each in list_incidents(db)]

    store(db, filed(1, ("GROMACS crashes", f"On my RX 7900 XTX.\n```\n{FAULT}\n```")))
    save_post(db, Post("71", f'ROCm broke PyTorch on my 7900 XTX: "{SYMBOL}"', "a", day(2)))
    save_post(db, Post("72", 'ROCm crashes on my 7900 XTX: "Memory access fault by GPU node-1"', "b", day(2)))
    save_post(db, Post("73", "I filed https://github.com/ROCm/ROCm/issues/1 and nobody answered", "c", day(2)))
    assert read_posts() == []
    store(db, filed(3, IMPORT))
    assert read_posts() == [("x:71", "ROCm/ROCm#3")]
    split(db, ["x:71"], "lee")
    assert read_posts() == []


def test_the_commands_need_only_an_import(cli, tmp_path):
    def lines(*arguments):
        code, out, err = cli(*arguments, "--json")
        assert code == 0, err
        return [json.loads(line) for line in out.splitlines()]

    def record(number, text):
        url = f"https://github.com/ROCm/ROCm/issues/{number}"
        return {"html_url": url, "title": text[0], "body": text[1], "created_at": day(number).isoformat()}

    Path("old.json").write_text(json.dumps([record(1, IMPORT), record(2, COMFY), record(3, FAN)]))
    Path("new.json").write_text(json.dumps([record(120, BLENDER)]))
    lines("import", "old.json")
    [incident] = lines("incidents")
    assert (incident["refs"], incident["kind"]) == (["ROCm/ROCm#1", "ROCm/ROCm#2"], "complaint")
    assert (incident["first_seen"][:10], incident["last_seen"][:10]) == ("2025-08-02", "2025-08-03")
    assert [each["incident"] for each in lines("triage", "old.json")] == [incident["id"], incident["id"], None]
    assert lines("incidents", "merge", incident["id"], "ROCm/ROCm#3")[0]["count"] == 3
    assert "a person's" in " ".join(cli("incidents", "show", "ROCm/ROCm#3")[1].split())
    lines("incidents", "split", "ROCm/ROCm#1")
    assert "in no incident" in cli("incidents", "show", "ROCm/ROCm#1")[2]
    lines("import", "new.json")
    assert lines("incidents") == [] and "--all" in cli("incidents")[1]
    assert [(each["id"], each["state"]) for each in lines("incidents", "--all")] == [(incident["id"], "ended")]
    assert "too few" in cli("incidents", "train", "--out", "model.npz")[2]


def test_the_issues_in_a_store_of_the_first_release_are_grouped(tmp_path):
    released = Path(__file__).parents[2] / "data" / "store" / "released" / "0.1.0-full.db.gz"
    (tmp_path / "old.db").write_bytes(gzip.decompress(released.read_bytes()))
    with open_store(tmp_path / "old.db") as db:
        store(db)
        assert db.execute("SELECT count(*) FROM incident_facts WHERE is_placed").fetchone()[0] == len(stored_refs(db))


def test_training_learns_from_the_tuning_labels_alone(db, monkeypatch):
    use_word_encoder(monkeypatch)
    store(db, *(filed(number, IMPORT if number < 8 else FAN) for number in range(1, 12)))
    issues = {ref: load_traits(db, ref) for ref in stored_refs(db)}
    labels = {ref: Label("tuning", "bug", "1" if each.errors else "") for ref, each in issues.items()}
    weights = fit_model(issues, labels).weights["by words"]
    with_fans = fit_model(issues, {ref: replace(each, group=each.group or "2") for ref, each in labels.items()})
    assert weights["words"] < with_fans.weights["by words"]["words"]  # the issues about fans differ in no word
    with pytest.raises(InputError, match="too few"):
        fit_model(issues, {ref: replace(each, stretch=HELD_OUT) for ref, each in labels.items()})
