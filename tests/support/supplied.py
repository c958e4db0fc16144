"""An issue's reproducer, from its text to its verdict: real set-up against a loopback server, and real programs.

Only the container is left out. A file stands for the GPU, and $STACK tells a program how to behave.
"""

import contextlib
import functools
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import threading
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from rocm_triage.classifiers.snippets.reproducers import find_reproducer
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.repro.inside import supplied, trial
from rocm_triage.repro.inside.reproducer import run_reproducer
from rocm_triage.repro.planning.plan import make_plan
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.supplies import supply_commands, with_reproducer
from rocm_triage.repro.runners.bundle import spec_for
from rocm_triage.repro.runners.results import parse_result
from rocm_triage.repro.runs.judge import judge
from support.scripted_runs import ISSUE, result, triage
from support.testbed import free_port
from support.threads import thread


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if "/down/" in self.path:
            self.send_error(503)
        else:
            super().do_GET()


class Bench:
    def __init__(self, folder, address):
        self.folder, self.address, self.master_port = folder, address, free_port()
        self.env = {
            "PATH": os.pathsep.join([str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": str(folder / "site"),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "DEVICE": str(folder / "kfd"),
        }

    def write(self, name, content):
        """Under www/ it is served, under site/ it can be imported, and under bin/ it is a program."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(0o755)

    def publish(self, name, files):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for path, text in files.items():
                member = tarfile.TarInfo(f"top/{path}")
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        self.write(f"www/{name}", packed.getvalue())

    def plan(self, log, settings=None, title="torch or jax", **facts):
        found = triage(reproducer=find_reproducer(assemble(thread(log, title=title))), **facts)
        settings = PlanSettings(model_hub=self.address, github=self.address, **(settings or {}))
        return with_reproducer(make_plan(ISSUE, found, settings), found.reproducer)

    def set_up(self, plan, leave_out="pip install"):
        for command in spec_for(plan).setup[len(plan.stack.setup) :]:
            if leave_out not in command:
                assert command in supply_commands(plan)
                subprocess.run(["sh", "-c", command], env=self.env, check=True)

    def run(self, plan, state="well", seconds=120, on_gpu=True):
        spec, source = spec_for(plan, on_gpu=on_gpu), self.folder / "reproducer.sh"
        code = spec.code.replace("--port 8000", f"--port {free_port()}")
        source.write_text(code.replace("--master_addr", f"--master_port={self.master_port} --master_addr"))
        scratch = Path(tempfile.mkdtemp(dir=self.folder))
        part = run_reproducer(spec, source, scratch, {**self.env, "STACK": state}, seconds)
        parsed = parse_result(json.dumps({"schema": 1, "suite": {}, "reproducer": part}).encode())
        return judge(plan, replace(result(spec), reproducer=parsed.reproducer, cases=()), on_gpu=on_gpu)


@contextlib.contextmanager
def bench_in(folder, monkeypatch):
    (folder / "kfd").touch()
    monkeypatch.setattr(trial, "_DEVICES", folder)
    monkeypatch.setattr(supplied, "SUPPLIES", folder / "supplies")
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Files, directory=folder / "www")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield Bench(folder, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
