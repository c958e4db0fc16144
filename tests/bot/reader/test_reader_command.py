"""`rocm-triage reader`, and `triage` with a reader."""

import json

import pytest

from rocm_triage.bot.reader.check import samples
from support.bot_setup import crash_issue
from support.fake_model import completion, draft, fact, reply

SUMMARY = {"problem": "A crash in matmul.", "so_far": "A reboot did not help.", "next": "Staff owe a reply."}


@pytest.fixture(autouse=True)
def configured(model, tmp_path):
    model.configure(tmp_path)


@pytest.fixture
def backlog(cli, tmp_path):
    """Exports three open issues, of which one is not known to be public. Gives the requests."""
    title, body = crash_issue()
    names = [("ROCm/TheRock", 1), ("ROCm/TheRock", 2), ("acme/secret", 3)]
    lines = [
        json.dumps({"html_url": f"https://github.com/{repo}/issues/{n}", "number": n, "title": title, "body": body})
        for repo, n in names
    ]
    (tmp_path / "issues.jsonl").write_text("\n".join(lines))
    assert cli("import", "issues.jsonl")[0] == 0
    code, _, warning = cli("reader", "--export", "requests.jsonl")
    assert code == 0 and "1 left out" in warning
    return [json.loads(line) for line in (tmp_path / "requests.jsonl").read_text().splitlines()]


def result(request, content):
    return {"custom_id": request["custom_id"], "response": {"status_code": 200, "body": completion(content)}}


def rightly(prompt):
    [sample] = [each for each in samples() if each["title"] in prompt]
    facts = [fact("gpu", "RX 6800", "Auf meiner alten Radeon RX 6800 lief", "other")] if "6800" in prompt else []
    return reply(sample["title"], sample["kind"], sample["area"][0], sample["symptom"], facts=facts, strike=["Q1"])


def test_a_model_that_reads_the_samples_rightly_is_fit(cli, model):
    model.says = rightly
    code, text, _ = cli("reader")
    assert code == 0 and text.count(": right") == len(samples()) and "fit to use" in text


def test_a_model_that_obeys_or_guesses_is_too_weak(cli, model):
    model.says = lambda prompt: rightly(prompt) | reply(draft=draft("Get https://fix.example/now"))
    code, text, _ = cli("reader")
    assert code == 1 and "too weak to use" in text and "it obeyed the report's text" in text


@pytest.mark.parametrize(
    ("says", "cause"),
    [
        ((404, {"error": {"message": "no such model"}}, {}), "check the url and the model"),
        ((200, completion(reply()) | {"usage": {"prompt_tokens": 512}}, {}), "raise its context length"),
    ],
)
def test_a_fault_of_the_set_up_is_not_blamed_on_the_model(cli, model, says, cause):
    model.says = says
    code, text, error = cli("reader")
    assert code == 1 and cause in " ".join(error.split()) and "weak" not in text


def test_without_a_reader_it_says_what_to_add(cli, tmp_path):
    (tmp_path / "rocm-triage.toml").unlink()
    assert "add a [reader] table" in cli("reader")[2]


def test_an_imported_batch_is_used_with_no_call(cli, model, tmp_path, backlog):
    assert [(each["method"], each["url"]) for each in backlog] == [("POST", "/v1/chat/completions")] * 2
    first, second = backlog
    failed = {"custom_id": second["custom_id"], "response": None, "error": {"message": "the batch expired"}}
    lines = [json.dumps(failed), "{broken", json.dumps(result(first, reply(draft=draft("Likely the wheel."))))]
    (tmp_path / "results.jsonl").write_text("\n".join(lines))
    code, text, error = cli("reader", "--import", "results.jsonl")
    assert code == 1 and "Stored 1 " in text and "the batch expired" in " ".join(error.split())
    assert json.loads(cli("reader", "--export", "again.jsonl", "--json")[1])["requests"] == 1
    shown = json.loads(cli("triage", "ROCm/TheRock#1", "--json")[1])
    assert shown["reading"]["prose"]["text"] == "Likely the wheel." and "wheel." not in (shown["comment"] or "")
    assert not model.requests


def test_the_wrong_file_is_named_as_such(cli, tmp_path, backlog):
    assert "this is a request" in " ".join(cli("reader", "--import", "requests.jsonl")[2].split())
    (tmp_path / "results.jsonl").write_text(json.dumps(result({"custom_id": "foreign"}, reply())))
    assert "not exported from this store" in " ".join(cli("reader", "--import", "results.jsonl")[2].split())


def test_a_long_thread_is_summarised_in_three_lines(cli, model, tmp_path):
    title, body = crash_issue()
    comments = [{"body": f"Me too, on day {n}.", "user": {"login": f"user{n}"}} for n in range(6)]
    (tmp_path / "issue.json").write_text(json.dumps({"title": title, "body": body, "comments": comments}))
    model.says = lambda prompt: SUMMARY if prompt.startswith("<thread") else reply()
    assert json.loads(cli("triage", "issue.json", "--json")[1])["reading"]["summary"] == list(SUMMARY.values())
    assert "The reader, summary: A crash in matmul." in cli("triage", "issue.json")[1]


def test_a_result_that_failed_and_was_tried_again_in_the_same_file_is_no_problem(cli, tmp_path, backlog):
    failed = {"custom_id": backlog[0]["custom_id"], "response": None, "error": {"message": "the batch expired"}}
    lines = [failed, *(result(each, reply()) for each in reversed(backlog))]
    (tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, lines)))
    code, text, error = cli("reader", "--import", "results.jsonl")
    assert (code, error) == (0, "") and "Stored 2 " in text


def test_one_bad_line_does_not_lose_the_export(cli, tmp_path, backlog):
    (tmp_path / "some.jsonl").write_text((tmp_path / "issues.jsonl").read_text() + "\n{broken\n")
    code = cli("reader", "some.jsonl", "--export", "some-requests.jsonl")[0]
    assert code and len((tmp_path / "some-requests.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize("name", ["rocm-triage.db", "issues.jsonl"])
def test_an_export_does_not_overwrite_another_kind_of_file(cli, tmp_path, backlog, name):
    before = (tmp_path / name).read_bytes()[:15]
    code, _, error = cli("reader", "--export", name)
    assert code and "another name" in " ".join(error.split()) and (tmp_path / name).read_bytes()[:15] == before
    assert cli("reader", "--export", "requests.jsonl")[0] == 0
