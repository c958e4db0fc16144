"""Files that can be misread without any error. Each is read right, or refused with its cause."""

import io
import json

import pytest

from rocm_triage.data.errors import InputError
from rocm_triage.data.files import decoding, read_stream
from rocm_triage.data.files.problems import Problem
from rocm_triage.data.types.issues import Post

URL = "https://github.com/acme/rocm/issues/"


def read(content, name="in.csv"):
    return list(read_stream(io.BytesIO(content.encode() if isinstance(content, str) else content), name))


WESTERN = ["Café", "it’s “broken” – again", "Größe überschritten", "48.0°C", "5 µs", "just works™", "€20", "2×4"]
CHINESE = ["驱动安装失败", "训练时显存不足", "ENOENT (没有那个文件或目录)"]


@pytest.mark.parametrize(
    ("title", "encoding"),
    [(title, each) for title in WESTERN for each in ("utf-8", "utf-8-sig", "utf-16", "cp1252")]
    + [(title, each) for title in CHINESE for each in ("utf-8", "utf-16", "gbk")],
)
def test_short_files_in_each_encoding(title, encoding):
    assert read(f"url,title\r\n{URL}1,{title}\r\n".encode(encoding))[0].title == title
    assert read(f"# {title}".encode(encoding), "in.md")[0].title == title


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("Драйвер не работает", "cp1251"),
        ("起動しない", "shift_jis"),
    ],
)
def test_another_encoding_is_refused_with_the_cure(title, encoding):
    with pytest.raises(InputError, match="as UTF-8"):
        read(f"url,title\n{URL}1,{title}\n".encode(encoding))


def test_a_change_of_encoding_far_into_a_file_is_refused(monkeypatch):
    monkeypatch.setattr(decoding, "_PIECE_BYTES", 1)
    with pytest.raises(InputError, match="as UTF-8"):
        read("# Café, and a long title\n".encode() + "驱动".encode("gbk"), "in.md")


@pytest.mark.parametrize("cell", ["1.98765E+18", "1,98765E+18", "1987654321098760000", "1,987,654,321,098,760,000"])
def test_post_ids_that_a_spreadsheet_rounded_are_refused(cell):
    found = read(f"id;text\n{cell};ROCm crashes\n{cell};vLLM hangs\n")
    assert sorted((each.line, "rounded" in each.cause) for each in found) == [(2, True), (3, True)]


def posts_in_each_format(*posts):
    yield read("id,text\n" + "".join(f"{key},{text}\n" for key, text in posts))
    for kind in (str, json.loads):
        yield read("\n".join(json.dumps({"id": kind(key), "text": text}) for key, text in posts), "in.jsonl")


@pytest.mark.parametrize(
    "ids",
    [
        ["1987650000000000000"],
        ["1987650000000000000", "1987650000000000000"],
        ["1987654321098760000", "1987654321098770000"],
        ["1987654321098765312.0"],
    ],
)
def test_an_intact_id_does_not_excuse_rounded_ones(ids):
    for found in posts_in_each_format(*((key, f"text {n}") for n, key in enumerate(ids)), ("1987651234567890123", "a")):
        assert [each.id for each in found if isinstance(each, Post)] == ["1987651234567890123"]
        assert ["rounded" in each.cause for each in found if isinstance(each, Problem)] == [True] * len(ids)


def test_one_id_may_come_twice_but_not_with_two_texts():
    for first, again, other in posts_in_each_format(*(("1987654321098765312", text) for text in "aab")):
        assert (first, "another text" in other.cause) == (again, True)


def test_a_post_id_that_became_a_float_is_refused():
    assert "rounded" in read('{"id": 1.98765e18, "text": "hangs"}', "in.json")[0].cause


def test_post_ids_kept_as_text_are_read_even_if_one_ends_in_zeros():
    found = read('id,text\n\'1987654321098765432,a\n"=""1987654321098760000""",b\n', "stdin")
    assert [each.id for each in found] == ["1987654321098765432", "1987654321098760000"]


@pytest.mark.parametrize(
    ("key", "closed", "still_open"),
    [
        ("Status", "Closed", "Open"),
        ("status", "Done", "Todo"),
        ("Current Status", "Closed", "New"),
        ("closed", True, False),
        ("Open", False, True),
        ("Is open?", "no", "yes"),
        ("Closed", "2025-11-03", ""),
        ("Resolved", "2025-11-03", ""),
    ],
)
def test_each_way_to_say_closed(key, closed, still_open):
    as_csv = f"title,{key}\nA,{closed}\nB,{still_open}\n"
    as_json = json.dumps([{"title": "A", key: closed}, {"title": "B", key: still_open}])
    beside_an_empty_state = f"title,State,{key}\nA,,{closed}\nB,,{still_open}\n"
    for found in (read(as_csv), read(as_json, "in.json"), read(beside_an_empty_state)):
        assert [(each.state, "state" in each.omitted) for each in found] == [("closed", False), ("open", False)]


def test_an_empty_state_reopens_nothing():
    assert "state" in read("title,state\nA,\n")[0].omitted


def test_json_as_other_tools_write_it():
    record = {"Title": "T", "description": "B", "repo": "acme/rocm", "number": 7.0, "pull_request": False}
    record |= {"locked": "false", "state_reason": float("nan"), "comments": {"nodes": [{"body": "Why?"}]}}
    [got] = read(json.dumps(record), "in.json")
    assert (got.ref, got.title, got.body, got.locked, got.state_reason) == ("acme/rocm#7", "T", "B", False, None)
    assert [each.body for each in got.comments] == ["Why?"]


@pytest.mark.parametrize("later", ["body", '"quoted, body"', '"two\nlines"', 'a screen of 27"'])
@pytest.mark.parametrize("broken", ['"Unclosed', '"Unclosed\nand, more, text'])
def test_an_unclosed_quote_costs_only_its_row(broken, later):
    first, problem, *rest = read(f"url,title,body\n{URL}1,A,a\n{URL}2,B,{broken}\n{URL}3,C,{later}\n{URL}4,D,d\n")
    assert (problem.line, "quotation mark" in problem.cause) == (3, True)
    assert [each.number for each in (first, *rest)] == [1, 3, 4]


@pytest.mark.parametrize("order", ["{key},{title},{body}", "{title},{key},{body}", "{title},{body},{key}"])
@pytest.mark.parametrize(("column", "prefix"), [("url", URL), ("number", "")])
def test_an_unclosed_quote_swallows_no_row_wherever_the_key_stands(order, column, prefix):
    def numbers(*bodies):
        rows = [order.format(key=f"{prefix}{n}", title="T", body=body) for n, body in enumerate(bodies, 1)]
        found = read("\n".join([order.format(key=column, title="title", body="body"), *rows]))
        return [None if isinstance(each, Problem) else int(each.ref.rpartition("#")[2]) for each in found]

    assert numbers('"starts', "plain", 'screen is 27"', "last") == [None, 2, 3, 4]
    assert numbers('"timings:\n2,16,32\n3,""a"",64\nThanks, Kim"', "plain") == [1, 2]


def test_a_body_that_lists_issues_is_no_unclosed_quote():
    body = f"See\n{URL}5, which is older\n{URL}6,{URL}7,\n{URL}8,\nthanks"
    assert [each.body for each in read(f'url,title,body\n{URL}1,A,"{body}"\n')] == [body]


def test_numbers_and_labels_as_other_keyboards_type_them():
    assert read("repo,number,title\nacme/rocm,５２３８,T\n")[0].ref == "acme/rocm#5238"
    assert read(json.dumps({"title": "T", "labels": [" cafe\u0301 "]}), "in.json")[0].labels == ("café",)


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(InputError, match="two columns are named 'Body'"):
        read("title,Body,body\nT,one,two\n")


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["25-11-03"], "2025-11-03 00:00"),
        (["25/11/03 14:30"], "2025-11-03 14:30"),
        (["25-11-12", "25-11-03"], "2025-11-12 00:00"),
        (["23/11/25", "30/11/25"], "2025-11-23 00:00"),
        (["Mon 03/11/2025", "Sun 23/11/2025"], "2025-11-03 00:00"),
        (["25-Nov-12", "25-Nov-03"], "2025-11-12 00:00"),
        (["12-Nov-25", "30-Nov-25"], "2025-11-12 00:00"),
        (["25.11.12", "25.11.03"], "2025-11-12 00:00"),
        (["12.11.25", "03.11.25"], "2025-11-12 00:00"),
        (["12 November 2025 14:30"], "2025-11-12 14:30"),
        (["03-Nov-25"], "2025-11-03 00:00"),
        (["2025-11-03 15:30 UTC+01:00"], "2025-11-03 14:30"),
    ],
)
def test_dates(cells, first):
    found = read("title,created\n" + "".join(f"T,{cell}\n" for cell in cells))
    assert f"{found[0].created_at:%Y-%m-%d %H:%M}" == first


@pytest.mark.parametrize(
    "cell", ["25-11-12", "14:30 03/11/2025", "03 11 2025", "25-Nov-12", "25.11.12", "251112", "31/02/2025"]
)
def test_a_date_that_would_be_a_guess_is_refused(cell):
    assert "2025-11-03" in read(f"title,created\nT,{cell}\n")[0].cause
