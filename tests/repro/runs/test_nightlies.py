import json
import os
import re
import shutil
from dataclasses import replace
from datetime import timedelta

import pytest

from rocm_triage.bot.comment.run_section import render_runs
from rocm_triage.data.tables.images import read_tag
from rocm_triage.data.times import now
from rocm_triage.data.types.environment import Fact
from rocm_triage.data.types.runs import Bisection
from rocm_triage.repro.planning.nightlies import build_order
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runners.job import RunnerError
from rocm_triage.repro.runners.pins import read_pins
from rocm_triage.repro.runs.changes import changes_of
from support import stand_in
from support.nightlies import commit, manifest, nightly, publish, serving
from support.rendering import live_text, to_html
from support.scripted_runs import ERROR, OTHER_ERROR, SPECIFIC, ScriptedRunner, advance, result, start, triage

DAYS = [days for days in range(1, 41) if days not in {12, 13}]  # on two days there was no build


@pytest.fixture
def index(tmp_path, use_tables):
    with serving(tmp_path / "index", tmp_path / "tables"):
        use_tables(tmp_path / "tables")
        yield tmp_path / "index"


@pytest.fixture
def stocked(index):
    for days in DAYS:
        publish(index, nightly(days))
    return index


def build_of(job):
    pinned = re.search(r"rocm\[\S*\]==([0-9.a]+)", " ".join(job.setup))
    return pinned[1] if pinned else read_tag(job.image).rocm


def broken(since, error=OTHER_ERROR, describe=manifest):
    def answer(job):
        build = build_of(job)
        ran = result(job, error if build_order(build) >= build_order(since) else None)
        return replace(ran, pins=read_pins(describe(build)))

    return answer


def bisect(db, answer, error=OTHER_ERROR, components=(), **facts):
    found = triage(error=error, **{"rocm": "10.3.0", "rocm_nightly": nightly(1), **facts})
    named = replace(found.environment, components=tuple(Fact(name, "") for name in components))
    return advance(db, ScriptedRunner(answer), start(db, replace(found, environment=named), bisect=True), passes=4)


@pytest.mark.parametrize(("bad", "good"), [(1, 2), (11, 14), (39, 40)])
def test_nightlies_bisect_to_two_adjacent_builds(db, stocked, bad, good):
    run = bisect(db, broken(nightly(bad)))
    assert (run.outcome, run.bisection) == ("reproduced", Bisection(nightly(bad), nightly(good)))
    assert [job.release for job in run.jobs if job.purpose == "confirm"] == [*[nightly(good)] * 2, nightly(bad)]
    assert sum(job.purpose == "bisect" for job in run.jobs) <= 10


def test_each_submodule_that_moved_gets_a_link_and_the_suspect_comes_first(db, stocked):
    bad, good = nightly(5), nightly(6)
    text = render_runs([bisect(db, broken(bad))])
    assert f"nightly is ROCm {bad}; the nearest earlier nightly that can be installed, {good}, passes." in text
    assert re.findall(r"\((https://github[^)]+)\)", text) == [
        *(
            f"https://github.com/ROCm/{name}/compare/{commit(name, good)}...{commit(name, bad)}"
            for name in ("rocm-libraries", "rocm-systems")
        ),
        f"https://github.com/ROCm/TheRock/compare/{commit(good)}...{commit(bad)}",
    ]
    assert text.count("**suspected**") == 1
    assert "since the error mentions miopen" in text


@pytest.mark.parametrize(
    ("components", "suspected"),
    [((), []), (("llvm",), []), (("rocfft",), ["rocm-libraries"]), (("rccl",), ["rocm-systems"])],
)
def test_with_a_common_error_the_suspect_is_what_the_issue_names_if_that_moved(db, stocked, components, suspected):
    changes = changes_of(bisect(db, broken(nightly(2), ERROR), ERROR, components))
    assert [each.submodule for each in changes if each.suspected] == suspected
    assert [each.submodule for each in changes[: len(suspected)]] == suspected


def test_a_build_that_is_gone_is_skipped_and_named(db, stocked):
    def answer(job):
        if build_of(job) == nightly(6):
            raise RunnerError("the environment could not be built")
        return broken(nightly(5))(job)

    run = bisect(db, answer)
    assert run.bisection == Bisection(nightly(5), nightly(7), (nightly(6),))
    assert f"there is no answer for {nightly(6)} between them" in render_runs([run])


def test_pytorch_is_held_still_and_a_build_without_one_takes_no_job(db, index):
    for days, torch in {1: ["2.14.0", "2.15.0"], 2: ["2.14.0", "2.15.0"], 3: [], 4: ["2.13.0", "2.16.0"]}.items():
        publish(index, nightly(days), torch)

    def answer(job):
        torch = re.search(r"torch\S*==([0-9.]+)", job.setup[-1]) if job.setup else None
        return replace(broken(nightly(2))(job), versions={"torch": torch[1] if torch else ""})

    run = bisect(db, answer, torch=f"2.14.0+rocm{nightly(1)}")
    probes = [(job.release, job.stack.torch) for job in run.jobs if job.purpose == "bisect"]
    assert probes == [(nightly(2), "2.14.0"), (nightly(4), "2.13.0")]
    assert "PyTorch changed between them too, from 2.13.0 to 2.14.0." in render_runs([run])


def test_a_failure_older_than_every_nightly_goes_on_to_the_releases(db, stocked):
    run = bisect(db, broken("10.2.1"))
    assert run.bisection == Bisection(nightly(40), "10.2.0")
    probes = [job.release for job in run.jobs if job.purpose == "bisect"]
    assert all("a" in each for each in probes[: probes.index(nightly(40))])
    assert "The first bad nightly" not in render_runs([run])


def test_a_bad_release_is_narrowed_down_through_its_own_nightlies(db, index, tmp_path):
    (tmp_path / "tables/releases.csv").write_text(f"rocm,date\n10.2.0,{now() - timedelta(days=1):%Y-%m-%d}\n")
    for days in range(5, 15):
        publish(index, nightly(days, "10.2.0"))
    publish(index, nightly(2))
    run = bisect(db, broken(nightly(8, "10.2.0")), rocm="10.2.0", rocm_nightly=None)
    assert run.bisection == Bisection(nightly(8, "10.2.0"), nightly(9, "10.2.0"))


BUILD = """hipcc fails to compile for gfx1100 on Ubuntu 24.04 with ROCm {build}.

```cpp
#include <hip/hip_runtime.h>
__global__ void scale(float* x) {{ x[0] *= 2; }}
```

```
$ hipcc --offload-arch=gfx1100 -c scale.hip
{error}
```
"""
INSTALL = """The install fails on Ubuntu 24.04 with Python 3.12 and gfx1100.

```
$ pip install --index-url {index} "rocm[libraries]=={build}"
$ python -c "import rocm_sdk"
{error}
```
"""


@pytest.mark.parametrize(
    ("body", "error", "reported"),
    [
        (BUILD, SPECIFIC, nightly(5, "10.2.0")),
        (BUILD, SPECIFIC, "10.2.0"),
        (INSTALL, "ImportError: libamd_comgr.so.3: cannot open shared object file", nightly(5, "10.2.0")),
    ],
    ids=["build", "build on a release", "install"],
)
def test_a_failure_that_needs_no_gpu_bisects_nightlies_too(cli, index, tmp_path, monkeypatch, body, error, reported):
    (tmp_path / "tables/releases.csv").write_text(f"rocm,date\n10.2.0,{now() - timedelta(days=1):%Y-%m-%d}\n")
    for days in range(5, 12):
        publish(index, nightly(days, "10.2.0"), torch=())
    url = (tmp_path / "tables/therock-indexes.csv").read_text().split(",")[-1].strip()
    (tmp_path / "rocm-triage.toml").write_text(f'[plan]\nallowed_sources = ["{url}"]\n')
    (tmp_path / "issue.md").write_text("# It fails\n\n" + body.format(build=reported, error=error, index=url))

    def answer(job):
        if build_order(build_of(job)) < build_order(nightly(8, "10.2.0")):
            return result(job, reached={"installed": 1, "built": 1})
        return result(job, error, status="build-failed", reached={"installed": 1})

    fleet = Fleet({"cpu": ScriptedRunner(answer, gpus=(), no_gpu_checks=True)})
    monkeypatch.setattr("rocm_triage.bot.cli.repro.terminal_fleet", lambda *_: fleet)
    source = json.loads(cli("triage", "issue.md", "--json")[1])["reproducer"]
    approval = ["--approve", source["sha256"]] if body is BUILD else []
    _, out, err = cli("repro", "issue.md", "--bisect", *approval, "--json")
    found = json.loads(out)["bisection"]
    assert found == {"first_bad": nightly(8, "10.2.0"), "last_good": nightly(9, "10.2.0"), "undecided": []}, err


def test_an_index_that_does_not_answer_leaves_the_releases_and_says_so(db, index, caplog):
    run = bisect(db, broken(nightly(5)))
    text = render_runs([run])
    assert run.bisection == Bisection(nightly(1), "10.2.0")
    assert "The index of nightlies could not be read" in text
    assert "127.0.0.1" in caplog.text
    assert "127.0.0.1" not in text


def test_a_nightly_that_did_not_take_effect_is_no_answer(db, index):
    for days in (1, 2, 3):
        publish(index, nightly(days))

    def answer(job):
        build = build_of(job)
        return replace(broken(nightly(1))(job), versions={"rocm": nightly(3) if build == nightly(2) else build})

    assert bisect(db, answer).bisection == Bisection(nightly(1), nightly(3), (nightly(2),))


@pytest.mark.parametrize(
    "address",
    [
        "https://github.com/stranger/rocm-systems",
        "https://github.com.example.test/ROCm/rocm-systems",
        "https://github.com/ROCm/../stranger",
        "https://github.com/ROCm/a) @someone [b](https://example.test",
    ],
)
def test_a_manifest_cannot_link_anywhere_else(db, index, address):
    for days in (1, 2):
        publish(index, nightly(days))
    run = bisect(db, broken(nightly(1), describe=lambda build: manifest(build, **{"rocm-systems": address})))
    text = render_runs([run])
    assert re.findall(r'href="https://([^"]+)/compare', to_html(text)) == [
        "github.com/ROCm/rocm-libraries",
        "github.com/ROCm/TheRock",
    ]
    assert "- `rocm-systems`: `" in text
    assert not any(word in text for word in ("stranger", "example.test"))
    assert live_text(text) == []


@pytest.mark.parametrize("change", [{"pin_sha": "main"}, {"submodule_name": "@someone `x`"}, {"submodule_url": 7}])
def test_a_manifest_with_one_strange_value_is_not_read_at_all(change):
    good = manifest("a")
    assert len(read_pins(good)) == 4
    assert read_pins({**good, "submodules": [*good["submodules"], {**good["submodules"][0], **change}]}) == ()


def test_without_both_manifests_the_range_stands_and_no_commit_is_named(db, stocked):
    run = bisect(db, broken(nightly(2), describe=lambda build: manifest(build) if build == nightly(2) else "none"))
    assert (run.bisection.last_good, changes_of(run)) == (nightly(3), None)
    assert "no manifest that can be read" in render_runs([run])


ISSUE = """# MIOpen fails since this week's nightly

GPU: gfx1100, on Debian 12 with Python 3.13, ROCm {build} and torch 2.15.0+rocm{build}.

```python
import torch

x = torch.convolve(device="cuda")
print(x)
```

```
{error}
```
"""


@pytest.mark.skipif(os.environ.get("ROCM_TRIAGE_SLOW_TESTS") != "1", reason="set ROCM_TRIAGE_SLOW_TESTS=1")
def test_real_pip_in_podman_bisects_an_index_to_its_commits(cli, index, tmp_path, monkeypatch):
    message = "MIOpen Error: No invoker was registered for convolution forward"
    for days in (1, 2, 3, 5, 6, 7, 8):
        body = f"raise RuntimeError({message!r})" if days <= 5 else "pass"
        publish(index, nightly(days), library=f"def convolve(device):\n    {body}\n")
    shutil.move(next(index.glob(f"rocm-sdk-core/*{nightly(6)}*")), tmp_path)  # listed, but no longer whole
    monkeypatch.setattr("rocm_triage.repro.planning.stacks.SYSTEM_PACKAGES", "true")  # the stand-in has them
    (tmp_path / "issue.md").write_text(ISSUE.format(build=nightly(1), error=f"RuntimeError: {message}"))
    plan = json.loads(cli("plan", "issue.md", "--json")[1])
    (tmp_path / "rocm-triage.toml").write_text(stand_in.as_toml(stand_in.runner(plan["image"])))
    sha256 = json.loads(cli("triage", "issue.md", "--json")[1])["reproducer"]["sha256"]

    _, out, err = cli("repro", "issue.md", "--bisect", "--approve", sha256, "--db", "runs.db", "--json")

    run, bad, good = json.loads(out), nightly(5), nightly(7)
    assert run["bisection"] == {"first_bad": bad, "last_good": good, "undecided": [nightly(6)]}, err
    assert [each["submodule"] for each in run["changes"]] == ["rocm-libraries", "rocm-systems", "TheRock"]
    assert run["changes"][0]["url"].endswith(f"{commit('rocm-libraries', good)}...{commit('rocm-libraries', bad)}")
    built = [job for job in run["jobs"] if job["result"]["built"]]
    assert all(job["result"]["versions"]["torch"] == f"2.15.0+rocm{job['rocm']}" for job in built)
