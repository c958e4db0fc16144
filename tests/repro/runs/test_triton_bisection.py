"""A real regression, found with real podman and Triton's real releases. It downloads and builds several of them."""

import json
import os
from pathlib import Path

import pytest

from support import stand_in

ISSUE = Path(__file__).with_name("triton_regression.md")


@pytest.mark.skipif(os.environ.get("ROCM_TRIAGE_SLOW_TESTS") != "1", reason="set ROCM_TRIAGE_SLOW_TESTS=1")
def test_an_fp16_dot_for_gfx1010_bisects_to_triton_3_8_0(cli, tmp_path):
    plan = json.loads(cli("plan", ISSUE, "--json")[1])
    (tmp_path / "rocm-triage.toml").write_text(stand_in.as_toml(stand_in.runner(plan["image"])))
    sha256 = json.loads(cli("triage", ISSUE, "--json")[1])["reproducer"]["sha256"]

    code, out, _ = cli("repro", ISSUE, "--bisect", "--approve", sha256, "--db", "runs.db", "--json")

    run = json.loads(out)
    assert (code, run["outcome"]) == (1, "reproduced")
    assert run["bisection"] == {"first_bad": "3.8.0", "last_good": "3.7.1", "undecided": []}
    assert [(job["result"]["versions"]["triton"], job["comparison"]) for job in run["jobs"]] == [
        ("3.8.0", None),
        ("3.9.0", "differs"),
        *[("3.8.0", "fails")] * 2,
        *[("3.7.1", "passes")] * 3,
        ("3.8.0", "fails"),
    ]
