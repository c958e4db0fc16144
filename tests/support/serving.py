"""`rocm-triage serve` as a real process, and its worker inside the test's own."""

import hashlib
import hmac
import json
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import requests

from rocm_triage.bot.server.chores import Chores
from rocm_triage.bot.server.inbox import accept_event
from rocm_triage.bot.server.state import State
from rocm_triage.bot.server.worker import Worker
from rocm_triage.data.store import transaction
from rocm_triage.data.times import now
from support.bot_setup import REPO
from support.fake_actions import zipped
from support.testbed import wait_for

SECRET = "a-webhook-secret-for-tests"
PROGRAM = Path(sys.executable).with_name("rocm-triage")


def write_config(folder, *, mode="live", app_id=None, poll_seconds=0.3, repo=REPO, more=""):
    github = f"seconds_between_writes = 0\npoll_seconds = {poll_seconds}\n" + (f"app_id = {app_id}\n" if app_id else "")
    text = f'mode = "{mode}"\n[github]\n{github}[[repositories]]\nname = "{repo}"\n{more}'
    (folder / "rocm-triage.toml").write_text(text)


def signed_headers(event, body, secret=SECRET):
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}", "Content-Type": "application/json"}


class Server:
    """Runs in `folder`, which holds the configuration. Leaving the `with` kills it."""

    def __init__(self, folder, environment, port=0, more=()):
        self.db_path, self._log = folder / "rocm-triage.db", folder / "serve.log"
        with self._log.open("w") as log:
            usual = {"GITHUB_WEBHOOK_SECRET": SECRET, "GITHUB_REPOSITORY": "", "ROCM_TRIAGE_ENCODER": "none"}
            variables = {**os.environ, **usual, **environment}
            command = [PROGRAM, "serve", f"--port={port}", *more]
            self.process = subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def read_desk_link(self):
        """Once, with `--desk-port` among `more`."""
        return self.process.stdout.readline().decode().split()[-1]

    @property
    def log_text(self):
        return self._log.read_text()

    @property
    def log(self):
        return [json.loads(line) for line in self.log_text.split("\n")[:-1]]

    @property
    def url(self):
        [started] = self.wait_for(lambda: [each for each in self.log if each["message"] == "started"], "the start")
        return f"http://127.0.0.1:{started['port']}"

    def wait_for(self, look, what, seconds=90):
        def while_alive():
            assert self.process.poll() is None, self.log_text
            return look()

        return wait_for(while_alive, what, seconds)

    def get(self, path):
        return requests.get(self.url + path, timeout=30)

    def post(self, body, headers):
        return requests.post(f"{self.url}/webhook", data=body, headers=headers, timeout=30)

    def deliver(self, webhook):
        body = json.dumps(webhook.payload).encode()
        return self.post(body, signed_headers(webhook.event, body) | {"X-GitHub-Delivery": webhook.id})

    def wait_until_idle(self):
        self.wait_for(lambda: not self.get("/healthz").json()["pending"], "an empty queue")


class Service:
    """The worker and its regular tasks, stepped by hand on a clock that the test moves."""

    def __init__(self, bot):
        self.db, self.ahead = bot.db, timedelta()
        self.worker = Worker(bot, State(), lambda: now() + self.ahead)
        self.chores = Chores(self.worker)

    def receive(self, *webhooks):
        with transaction(self.db):
            config = self.worker.configured
            return [ref for each in webhooks for ref in accept_event(self.db, config, each.event, each.payload)]

    def drain(self):
        while self.worker.handle_next():
            pass

    def poll(self, **later):
        """Gives the names of the tasks that failed."""
        self.ahead += timedelta(**later or {"minutes": 1})
        return self.chores.run_due()

    def step(self, **later):
        failed = self.poll(**later)
        self.drain()
        return failed


def actions_runner(repository):
    """A `[[runners]]` table for the fake of GitHub Actions."""
    return f'[[runners]]\nname = "lab"\nkind = "github-actions"\nrepository = "{repository}"\ngpus.gfx90a = ["mi210"]\n'


def passed_on_gpu():
    """The artifact of a run in which the suite passed."""
    report = {"schema": 1, "cases": [{"id": "gemm/a", "op": "gemm", "status": "pass"}]}
    suite = {"ops": ["gemm"], "gfx": "gfx90a", "passes": [{"mode": "gpu", "report": report}]}
    return zipped("result.json", json.dumps({"schema": 1, "gfx": "gfx90a", "suite": suite}))
