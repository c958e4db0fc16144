import gzip
import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.data.errors import InputError
from rocm_triage.data.files import decoding, json_stream, read_stream, records
from rocm_triage.data.files.problems import Problem
from rocm_triage.data.types.issues import Author, Issue, Post

OPENED = datetime(2025, 11, 23, 14, 30, tzinfo=UTC)


def record(number, **changes):
    url = f"https://github.com/acme/rocm/issues/{number}"
    return {
        "html_url": url,
        "title": f"Fault {number}",
        "body": "Café\nline",
        "created_at": OPENED.isoformat(),
    } | changes


def issue(number):
    return Issue(f"acme/rocm#{number}", f"Fault {number}", "Café\nline", created_at=OPENED)


def read(content, name="in.json", **options):
    data = content.encode() if isinstance(content, str) else content
    return list(read_stream(io.BytesIO(data), name, **options))


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


BOTH = [record(1), record(2)]
CSV = 'url,title,body,created_at\n{0}1,Fault 1,"Café\nline",{1}\n{0}2,Fault 2,"Café\nline",{1}\n'


def csv_text(date="2025-11-23T14:30:00Z"):
    return CSV.format("https://github.com/acme/rocm/issues/", date)


@pytest.mark.parametrize(
    "content",
    [
        lines(*BOTH),
        json.dumps(BOTH, indent=2).replace("\n", "\r\n"),
        json.dumps(BOTH[:1]) + json.dumps(BOTH[1:]),
        json.dumps([BOTH[:1], BOTH[1:]]),
        json.dumps({"total_count": 2, "items": BOTH}),
        lines(*({"action": "opened", "issue": each} for each in BOTH)),
        lines(record(1), record(9, pull_request={}), record(2)),
        lines(*(each | {"body": "\x1b[1;31mCafé\x1b[0m\r\nline", "user": None} for each in BOTH)),
        gzip.compress(lines(*BOTH).encode()),
        lines(*BOTH).encode("utf-16"),
        lines(*BOTH).encode("utf-8-sig"),
        lines(*BOTH).encode("cp1252"),
        csv_text().replace("created_at", "Created At"),
    ],
)
def test_every_form_gives_the_same_reports_without_a_file_name(content):
    assert read(content, "stdin") == [issue(1), issue(2)]


@pytest.mark.parametrize(
    "content",
    [
        csv_text().replace(",", ";").encode("utf-8-sig"),
        csv_text().replace(",", "\t").encode("utf-16"),
        csv_text().replace("\n", "\r\n").encode("cp1252"),
        "Open issues,,,\n,,,\n" + csv_text().replace("url,title", " URL , Title") + ",,,\n\n",
        "sep=;\n" + csv_text().replace(",", ";"),
        csv_text("23/11/2025 14:30"),
        csv_text("11/23/25 2:30 PM"),
        csv_text("23.11.2025 14:30"),
        csv_text('"Nov 23, 2025 15:30 +01:00"'),
        csv_text("45984.6041666667"),
    ],
)
def test_spreadsheets(content):
    assert read(content, "in.csv") == [issue(1), issue(2)]


@pytest.mark.parametrize(("date", "cause"), [("03/11/2025", "2025-03-11 or 2025-11-03"), ("November", "not a date")])
def test_a_date_is_never_guessed(date, cause):
    problems = read(csv_text(date), "in.csv")
    assert [(each.line, cause in each.cause) for each in problems] == [(2, True), (4, True)]


def test_one_telling_date_settles_the_order_for_the_file():
    text = "number,title,created\n1,A,03/11/2025\n2,B,23/11/2025\n"
    first, _ = read(text, "in.csv", repo="acme/rocm")
    assert (first.ref, first.created_at.month) == ("acme/rocm#1", 11)


def test_output_of_gh_issue_list():
    listed = {
        "url": "https://github.com/acme/rocm/issues/3",
        "title": "T",
        "body": None,
        "state": "CLOSED",
        "stateReason": "NOT_PLANNED",
        "closedAt": "2025-11-23T14:30:00Z",
        "author": {"login": "app/helper", "is_bot": True},
        "labels": [{"name": "bug"}],
        "comments": [{"id": "IC_x", "author": {"login": "lead"}, "authorAssociation": "MEMBER", "body": "Why?"}],
    }
    [got] = read(json.dumps([listed]))
    assert (got.state, got.state_reason, got.closed_at, got.body) == ("closed", "not_planned", OPENED, "")
    assert (got.labels, got.author.is_bot, got.comments[0].author) == (("bug",), True, Author("lead", "MEMBER"))


def test_records_that_name_no_issue_get_distinct_refs():
    refs = [each.ref for each in read('[{"title": "a"}, {"title": "b"}]\n{"title": "c", "number": 7}', "dir/in.json")]
    assert refs == ["in.json:1", "in.json:1.1", "in.json#7"]


def test_posts():
    page = {
        "data": [{"id": "2", "text": "cut…", "note_tweet": {"text": "whole"}, "edit_history_tweet_ids": ["1", "2"]}]
    }
    assert read(lines(page, {"meta": {"result_count": 0}})) == [Post("2", "whole", first_id="1")]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"title": "cut', "malformed JSON"),
        ('{"title": "T", "comments": [', "malformed JSON"),
        ("42", "expected an object"),
        ('{"message": "Bad credentials"}', "Bad credentials"),
        ('{"title": "T", "created_at": "soon"}', "created_at"),
        ('{"title": {"a": 1}}', "title is not text"),
        ('{"issue": ' * 900 + "{}" + "}" * 900, "nested"),
        ('{"title": "T", "created_at": 1762120312345}', "created_at"),
        ('{"title": "T", "status": "Blocked"}', "not open or closed"),
        ('{"x": ' + "[" * 100_000, "nested"),
    ],
)
def test_a_bad_record_is_named_by_its_line_and_loses_nothing_else(bad, cause):
    first, problem, last = read(lines(record(1)) + bad + "\n" + lines(record(2)))
    assert (first, last, problem.line) == (issue(1), issue(2), 2)
    assert cause in problem.cause


def test_a_broken_element_of_an_indented_array_loses_nothing_else():
    text = json.dumps([record(1), record(5, labels=[{"name": "a"}]), record(2)], indent=2).replace('"Fault 5"', "oops")
    first, problem, last = read(text)
    assert (first, last, problem.line) == (issue(1), issue(2), 8)


def test_an_array_that_was_cut_between_records_is_noticed():
    first, problem = read("[" + json.dumps(record(1)) + ",")
    assert first == issue(1)
    assert "cut short" in problem.cause


def test_records_that_straddle_pieces(monkeypatch):
    monkeypatch.setattr(decoding, "_PIECE_BYTES", 7)
    long = [record(n, body="é" * 5000) for n in range(1, 40)]
    found = read(lines(*long[:30]) + "{oops\n" + lines(*long[30:]))
    assert [each.line for each in found if isinstance(each, Problem)] == [31]
    assert [each.body for each in found if isinstance(each, Issue)] == ["é" * 5000] * 39


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "in.json", "empty"),
        (gzip.compress(lines(*BOTH).encode())[:-12], "in.jsonl.gz", "damaged gzip"),
        (b"PK\x03\x04\x14\0\0\0", "in.xlsx", "workbook"),
        (b"\x89PNG\r\n\x1a\n\0\0", "shot.png", "not a text file"),
        ("a,b\n1,2\n", "in.csv", "no header row"),
        ("x" * (records.MAX_TEXT_CHARACTERS + 1), "in.md", "limit"),
        ("?\n" + "{?\n" * 1001, "in.json", "gave up"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_unreadable_files(content, name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(content, name)


def test_limits_on_a_record_and_on_a_decompressed_file(monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD_CHARACTERS", 2**20)
    with pytest.raises(InputError, match="longer than the limit"):
        read('{"title": "' + "x" * 2**23 + '"}')
    monkeypatch.undo()
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 2**21)
    with pytest.raises(InputError, match="larger than the limit"):
        read(gzip.compress(b" " * 2**22), "in.json.gz")


@pytest.mark.parametrize(
    ("text", "title", "body"),
    [
        ("# It hangs\nAlways.", "It hangs", "Always."),
        ("[Issue]: It hangs\r\n\r\nAlways.\r\n", "[Issue]: It hangs", "Always."),
        ("title:\tIt hangs\nstate:\tOPEN\n--\nAlways.", "It hangs", "Always."),
        ("### Problem Description\n\nAlways.", "", "### Problem Description\n\nAlways."),
        ("", "", ""),
    ],
)
def test_a_text_file_is_one_report(text, title, body):
    assert read(text, "notes/report.txt") == [Issue("report.txt", title, body)]


KEYS = [
    "title",
    "body",
    "number",
    "url",
    "user",
    "labels",
    "comments",
    "issue",
    "items",
    "data",
    "text",
    "id",
    "state",
    "created_at",
    "repository",
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
)


@given(st.binary() | JSON.map(json.dumps), st.sampled_from(["in.json", "in.csv", "in.md", "stdin"]))
def test_any_content_gives_reports_or_a_clear_refusal(content, name):
    try:
        assert all(isinstance(each, Issue | Post | Problem) for each in read(content, name))
    except InputError as error:
        assert str(error).startswith(name)


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1, max_size=5))
def test_titles_come_through_unchanged(titles):
    assert [each.title for each in read(lines(*({"title": title} for title in titles)))] == titles


def test_odd_years_and_numbers_never_reach_the_store():
    odd = [record(1, created_at="0025-11-03"), {"title": "T", "number": "9" * 5000}, {"title": "T", "number": "\ud800"}]
    year, *numbers = read(json.dumps(odd), repo="acme/rocm")
    assert "not a time" in year.cause
    assert [each.ref for each in numbers] == ["in.json#" + "9" * 20, "in.json#\ufffd"]
