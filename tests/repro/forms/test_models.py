"""Servers and llama-bench, with what set-up fetched from a hub on loopback."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from rocm_triage.repro.runs.judge import compare
from rocm_triage.repro.runs.obstacles import LACKING

SERVER = """#!/usr/bin/env python3
import http.server, json, os, sys, time
state, model = os.environ["STACK"], sys.argv[2]
assert os.path.exists(f"{model}/config.json") and "dummy" in sys.argv
open(os.environ["DEVICE"]).close()
if state == "no-start": raise RuntimeError("HIP error: invalid device function")
if state == "leaves": sys.exit(0)
if state == "slow": time.sleep(600)
class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status), self.end_headers(), self.wfile.write(json.dumps(body).encode())
    def do_GET(self):
        self.answer(200, {"data": [{"id": "served"}]})
    def do_POST(self):
        assert json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"] == "served"
        if state == "broken": print("RuntimeError: HIP error: invalid device function"), os._exit(1)
        if state == "hung": time.sleep(600)
        self.answer(400 if state == "refuses" else 200, {"usage": {"completion_tokens": 16 * (state != "empty")}})
http.server.HTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler).serve_forever()
"""
BENCH = """#!/bin/sh
cat "$2" "$DEVICE" >/dev/null || exit 1
case $STACK in
broken) echo 'Memory access fault by GPU node-2 on address 0x1000.'; kill -ABRT $$ ;;
cpu) echo 'ggml_cuda_init: failed to initialize ROCm: unknown error' ;;
silent) exit 0 ;;
esac
echo '| llama 1B Q8_0 | 1.00 GiB | 1.10 B | ROCm | 99 |   pp512 |   900.10 ± 1.20 |'
"""
SERVE = "`vllm serve acme/m`"
FILES = "www/acme/m/resolve/main"


@pytest.fixture
def served(bench):
    bench.write("bin/vllm", SERVER)
    for name in ("config.json", "tokenizer.json", "model.safetensors", "modeling.py"):
        bench.write(f"{FILES}/{name}", "{}")
    bench.set_up(plan := bench.plan(SERVE, symptom="hang"))
    return plan


def test_a_server_passes_only_by_giving_tokens(bench, served):
    fetched = {path.name for path in (bench.folder / "supplies/models/acme/m").iterdir()}
    assert (fetched, served.stack.framework) == ({"config.json", "tokenizer.json"}, "vllm")
    assert "the server gets dummy weights, and one short request" in served.differences
    well = bench.run(served)
    for broken in (bench.run(served, "broken"), bench.run(served, "no-start")):
        assert (broken.outcome, well.outcome, compare(broken, well)) == ("reproduced", "not-reproduced", "passes")
    for state, lacking in {"leaves": "answer", "empty": "answer", "refuses": "request"}.items():
        assert bench.run(served, state).obstacle == LACKING[lacking]


def test_an_unanswered_request_is_a_hang_and_a_slow_start_is_not(bench, served):
    assert bench.run(served, "hung", seconds=5).outcome == "other-failure"
    assert bench.run(served, "slow", seconds=1).outcome == "inconclusive"


@pytest.mark.parametrize(("sizes", "lacking"), [((), "model"), ((600_000, 600_000), "model-size")])
def test_a_model_that_cannot_be_had_is_said_to_be_lacking(bench, sizes, lacking):
    for name, size in zip(("config.json", "tokenizer.json"), sizes, strict=False):
        bench.write(f"{FILES}/{name}", bytes(size))
    bench.set_up(plan := bench.plan(SERVE, {"max_model_mb": 1}))
    assert bench.run(plan).obstacle == LACKING[lacking]
    assert not (bench.folder / "supplies/models").exists()


def test_a_hub_that_is_down_fails_the_build_so_that_no_image_is_kept(bench):
    with pytest.raises(subprocess.CalledProcessError):
        bench.set_up(bench.plan("`vllm serve down/m`"))


def llama_bench(bench, arguments, weights):
    bench.write("www/api/models/acme/m", json.dumps({"siblings": [{"rfilename": "m-q8_0.gguf"}]}))
    bench.write(f"{FILES}/m-q8_0.gguf", weights)
    fault = "Memory access fault by GPU node-2 on address 0x2000."
    plan = bench.plan(f"```\nllama-bench -hf acme/m:Q8_0 {arguments}\nbuild: 0123abcd (6100)\n```", error=fault)
    bench.publish("ggml-org/llama.cpp/archive/refs/tags/b6100.tar.gz", {"build/bin/llama-bench": BENCH})
    bench.set_up(plan, leave_out="cmake")
    (bench.folder / "supplies/llama.cpp/build/bin/llama-bench").chmod(0o755)
    return plan


def test_llama_bench_passes_only_by_a_result_from_the_gpu(bench):
    plan = llama_bench(bench, "", b"GGUF")
    broken, well = bench.run(plan, "broken"), bench.run(plan)
    assert (broken.outcome, well.outcome, compare(broken, well)) == ("reproduced", "not-reproduced", "passes")
    assert bench.run(plan, "cpu").obstacle == "it did not find the GPU"
    assert bench.run(plan, "silent").obstacle == LACKING["answer"]


@pytest.mark.skipif(not os.environ.get("ROCM_TRIAGE_TEST_GGUF"), reason="needs ROCM_TRIAGE_TEST_GGUF and llama.cpp")
def test_the_real_llama_bench_on_the_cpu_is_read_and_is_no_pass(bench):
    plan = llama_bench(bench, "-p 8 -n 4 -r 2 -t 1", Path(os.environ["ROCM_TRIAGE_TEST_GGUF"]).read_bytes())
    bench.write("supplies/llama.cpp/build/bin/llama-bench", f'#!/bin/sh\nexec {shutil.which("llama-bench")} "$@"\n')
    ran = bench.run(plan)
    assert (set(ran.evidence.reached), ran.obstacle) == ({"pp8", "tg4"}, "it did not find the GPU")
