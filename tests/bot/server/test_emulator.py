"""End to end against a GitHub that others wrote: App authentication, and webhooks that it signs and sends itself."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

from rocm_triage.bot.config import GitHubSettings, Repository
from rocm_triage.bot.github.client import connect
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.data.store.issues import load_issue
from support import github_schema
from support.bot_setup import crash_issue
from support.fake_github import APP_BOT, app_key
from support.serving import SECRET, Server, write_config
from support.testbed import free_port, wait_for

REPO, APP_ID = "maintainer/rocm", 7


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def with_whole_lists(url):
    """A proxy that adds what the emulator lacks: a repository's lists of all comments and of all events."""

    def fetch(path):
        return requests.get(f"{url}/repos/{REPO}/issues{path}", timeout=30).json()

    class Proxy(BaseHTTPRequestHandler):
        def respond(self):
            kind = self.path.partition("?")[0].removeprefix(f"/repos/{REPO}/issues/")
            if kind in {"comments", "events"}:
                issues = fetch("?state=all")
                items = [item | {"issue": each} for each in issues for item in fetch(f"/{each['number']}/{kind}")]
                status, body = 200, json.dumps(items).encode()
            else:
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                answer = requests.request(self.command, url + self.path, headers=self.headers, data=sent, timeout=30)
                status, body = answer.status_code, answer.content
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PATCH = do_DELETE = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def emulator(folder, webhook_url):
    program = github_schema.require(github_schema.PACKAGES / "emulate/dist/index.js")
    app = {
        "app_id": APP_ID,
        "slug": "rocm-triage",
        "name": "rocm-triage",
        "private_key": app_key()[0],
        "permissions": {"issues": "write", "metadata": "read"},
        "events": ["issues", "issue_comment"],
        "webhook_url": webhook_url,
        "webhook_secret": SECRET,
        "installations": [{"installation_id": 1, "account": "maintainer"}],
    }
    people = ("maintainer", "reporter")
    github = {"users": [{"login": each} for each in people], "repos": [{"owner": "maintainer", "name": "rocm"}]}
    seed = {
        "tokens": {each: {"login": each, "scopes": ["repo"]} for each in people},
        "github": github | {"apps": [app]},
    }
    (folder / "seed.json").write_text(json.dumps(seed))
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    options = ["--service=github", "--host=127.0.0.1", f"--port={port}", f"--base-url={url}", "--seed=seed.json"]
    command = [github_schema.PACKAGES.parent / "node", program, "start", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: is_listening(port), "the emulator")
            with with_whole_lists(url) as proxy_url:
                yield proxy_url
        finally:
            process.kill()


def test_an_app_labels_comments_and_obeys_on_the_emulator(tmp_path, db, monkeypatch):
    port = free_port()
    write_config(tmp_path, app_id=APP_ID, poll_seconds=3600, repo=REPO)

    def act(login, method, path, **body):
        headers = {"Authorization": f"token {login}"}
        answer = requests.request(method, f"{url}/repos/{REPO}{path}", headers=headers, json=body or None, timeout=30)
        answer.raise_for_status()
        return answer.json()

    def own_comments():
        return [each for each in act("reporter", "GET", "/issues/1/comments") if each["user"]["login"] == APP_BOT]

    def labels():
        return {label["name"] for label in act("reporter", "GET", "/issues/1")["labels"]}

    with emulator(tmp_path, f"http://127.0.0.1:{port}/webhook") as url:
        for name in ("gfx90a", "gfx1100"):
            act("maintainer", "POST", "/labels", name=name, color="ededed")
        with Server(tmp_path, {"GITHUB_API_URL": url, "GITHUB_APP_PRIVATE_KEY": app_key()[0]}, port) as server:
            server.wait_for(lambda: "last_poll_timestamp_seconds{" in server.get("/metrics").text, "the only poll")
            title, body = crash_issue()
            act("reporter", "POST", "/issues", title=title, body=body)
            [first] = server.wait_for(own_comments, "the comment")
            assert "gfx90a" in labels()

            act("maintainer", "DELETE", "/issues/1/labels/gfx90a")
            act("reporter", "PATCH", "/issues/1", body=crash_issue(rocm="6.4.2")[1])
            server.wait_for(lambda: "6.4.2" in own_comments()[0]["body"], "the edit")
            act("maintainer", "POST", "/issues/1/comments", body="/triage nonsense")
            server.wait_for(lambda: "/triage mute" in own_comments()[0]["body"], "the answer to a command")
            server.wait_until_idle()
            assert [each["id"] for each in own_comments()] == [first["id"]] and "gfx90a" not in labels()
            assert [entry for entry in server.log if entry["level"] == "error"] == []

        monkeypatch.setenv("GITHUB_TOKEN", "reporter")
        sync_repository(db, connect(GitHubSettings(api_url=url)), Repository(name=REPO))
        assert [each.author.login for each in load_issue(db, f"{REPO}#1").comments] == [APP_BOT, "maintainer"]
