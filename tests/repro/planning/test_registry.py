import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from rocm_triage.data.tables import images as table
from support.scripted_runs import ISSUE, planned, triage

NEW = "rocm10.3.0_ubuntu24.04_py3.12_pytorch_release_2.16.0"
RETIRED = "rocm7.1.1_ubuntu24.04_py3.12_pytorch_release_2.7.1"


class Registry(BaseHTTPRequestHandler):
    """The tag list of the OCI distribution API, behind an anonymous token, 50 tags to a page."""

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        name = url.path.removeprefix("/v2/").removesuffix("/tags/list")
        if url.path == "/token":
            self.answer(200, {"token": query["scope"]})
        elif self.headers["Authorization"] != f"Bearer repository:{name}:pull":
            self.answer(401, {}, **{"WWW-Authenticate": f'Bearer realm="{server.url}/token",service="test"'})
        elif name in server.faults:
            status, body, headers = server.faults[name]
            self.answer(status, body, **headers)
        else:
            rest = sorted(tag for tag in server.tags[name] if tag > query.get("last", ""))
            link = {"Link": f'<{url.path}?n=50&last={rest[49]}>; rel="next"'} if rest[50:] else {}
            self.answer(200, {"name": name, "tags": rest[:50]}, **link)

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.url, server.faults = f"http://127.0.0.1:{server.server_port}", {}
        known = {image.name.partition(":")[2] for image in table.images() if image.repository == "rocm/pytorch"}
        unfit = {"latest", "rocm10.4_preview_ubuntu24.04_py3.12_pytorch_release_2.17.0", "rocm9.9 && id"}
        server.tags = {"rocm/pytorch": known - {RETIRED} | {NEW} | unfit}
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


@pytest.fixture
def refresh(cli, registry, tmp_path, use_tables):
    """Tables are read once for each spelling of their folder, so a new spelling stands for a new process."""
    spelling = []

    def restart():
        spelling.append(f"../{tmp_path.name}")
        use_tables(tmp_path.joinpath(*spelling))

    def run(*names):
        restart()
        done = cli("images", "refresh", "--registry", registry.url, *names)
        restart()
        return done

    return run


def test_every_tag_in_the_table_reads_as_its_row():
    rows = [replace(image, evidence="") for image in table.images() if image.framework != table.BASE]
    assert [table.read_tag(image.name) for image in rows] == rows


def test_a_refresh_changes_the_plans_and_a_second_changes_nothing(refresh, tmp_path, cli):
    assert refresh("rocm/pytorch")[:2] == (0, "rocm/pytorch: 1 new, 1 gone\n")
    assert planned(ISSUE, triage(rocm="10.3.0")).image == f"rocm/pytorch:{NEW}"
    assert RETIRED not in planned(ISSUE, triage(torch="2.7.1")).image
    assert cli("images", "list", "--rocm", "10.3")[1].split() == ["10.3.0", "pytorch", f"rocm/pytorch:{NEW}"]
    written = (tmp_path / "images.csv").read_text()
    assert refresh("rocm/pytorch")[:2] == (0, "rocm/pytorch: 0 new, 0 gone\n")
    assert (tmp_path / "images.csv").read_text() == written


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ((429, {}, {}), "answered 429"),
        ((200, b"<html>", {}), "not a list of tags"),
        ((200, {"tags": [1]}, {}), "not a list of tags"),
        ((200, {"tags": None}, {}), "lists no tags"),
        ((200, {"tags": ["a"]}, {"Link": '</v2/rocm/jax/tags/list>; rel="next"'}), "does not end"),
    ],
)
def test_one_bad_answer_spoils_neither_the_table_nor_the_other_repositories(refresh, registry, fault, words):
    registry.faults["rocm/jax"] = fault
    code, out, err = refresh("rocm/jax", "rocm/pytorch")
    assert (code, out, err.count("\n")) == (1, "rocm/pytorch: 1 new, 1 gone\n", 1)
    assert words in err
    assert any(image.repository == "rocm/jax" for image in table.images())


def test_the_token_stays_with_the_registry(refresh, registry):
    elsewhere = registry.url.replace("127.0.0.1", "localhost")
    registry.faults["rocm/jax"] = (200, {"tags": ["a"]}, {"Link": f'<{elsewhere}/v2/rocm/jax/tags/list>; rel="next"'})
    assert "leads to another host" in refresh("rocm/jax")[2]


def test_the_users_own_rows_survive(refresh, tmp_path):
    own = f"# ours\n{','.join(table.COLUMNS)}\nlocalhost/lab:1,7.0.1,,,pytorch,,,ours\n"
    (tmp_path / "images.csv").write_text(own)
    refresh("rocm/pytorch")
    assert (tmp_path / "images.csv").read_text().startswith(own)
    assert planned(ISSUE, triage(rocm="7.0.1")).image == "localhost/lab:1"


def test_a_refresh_needs_a_folder(cli, registry):
    code, _, err = cli("images", "refresh", "--registry", registry.url)
    assert (code, "no tables folder" in err) == (2, True)
