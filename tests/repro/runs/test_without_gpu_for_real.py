"""From `rocm-triage repro` to its outcome, in podman, with a real compiler, real pip and real apt."""

import json
import os

import pytest

from support import stand_in
from support.indexes import add_repository, add_wheel, serving, signing_key, write_config, write_issue
from support.testbed import TESTBED, require, run

slow = pytest.mark.skipif(os.environ.get("ROCM_TRIAGE_SLOW_TESTS") != "1", reason="set ROCM_TRIAGE_SLOW_TESTS=1")

TOO_MUCH_LDS = """ROCm 6.4.1 on Ubuntu 24.04.

```cpp
#define __global__ __attribute__((global))
__global__ void fill(float* out, int at) {
    __attribute__((shared)) volatile float tile[ROWS][256];
    tile[at][at] = 1;
    out[at] = tile[1][at];
}
```

```
$ hipcc -nogpuinc --cuda-device-only -DROWS=%d --offload-arch=gfx1100 -I/home/me/include src/tile.hip
tile.hip:2:17: error: local memory (102400) exceeds limit (65536) in 'fill(float*, int)'
```
"""
CONFLICT = """Debian 12.

```
$ %s install --index-url %s/whl/ torch torchvision
%s
```
"""


@pytest.fixture
def repro(cli, tmp_path):
    def reproduce(title, body, runner, *, top="", approve=False, **plan):
        issue, config = write_issue(tmp_path, title, body), write_config(tmp_path, runner, top=top, **plan)
        found = json.loads(cli("triage", issue, "--json")[1])["reproducer"] if approve else None
        approval = ["--approve", found["sha256"]] if found else []
        _, printed, said = cli("repro", issue, "--config", config, "--json", *approval)
        assert printed, said
        return json.loads(printed)

    return reproduce


@pytest.fixture
def index(tmp_path):
    with serving(tmp_path / "served") as server:
        yield server


@pytest.fixture
def install(repro, index):
    """The stand-in has its Python already, and no apt."""
    runner = stand_in.runner("debian:12", mounts=[*stand_in.mounts(), "/bin/true:/usr/local/bin/apt-get"])
    return lambda title, body: repro(title, body, runner, allowed_sources=[index.url])


@pytest.mark.parametrize(("rows", "outcome"), [(100, "reproduced"), pytest.param(10, "not-reproduced", marks=slow)])
def test_a_build_is_tried_with_the_reporters_flags(repro, rows, outcome):
    require((TESTBED / "hip").exists(), "the HIP runtime")
    runner = stand_in.runner("rocm/dev-ubuntu-24.04:6.4.1-complete")
    ran = repro("A kernel does not compile", TOO_MUCH_LDS % rows, runner, approve=True, try_newest=False)
    assert ran["outcome"] == outcome, ran
    assert ran["summary"].startswith("A build of the reported source for gfx1100 with ROCm 6.4.1 ")


def add_conflict(index):
    add_wheel(index.folder / "whl", "torch", "2.0", "rocm==2.0")
    add_wheel(index.folder / "whl", "torchvision", "1.0", "rocm==1.0")
    for version in ("1.0", "2.0"):
        add_wheel(index.folder / "whl", "rocm", version)
    return CONFLICT % (
        "pip",
        index.url,
        "ERROR: Cannot install torch==2.0 and torchvision==1.0 because these package"
        " versions have conflicting dependencies.",
    )


def test_an_install_that_fails_as_reported_is_reproduced_without_approval(install, index):
    ran = install("The wheels cannot be installed", add_conflict(index))
    assert ran["outcome"] == "reproduced", ran
    assert "conflicting dependencies" in ran["jobs"][0]["result"]["log"]


@slow
def test_an_install_is_replayed_afresh_and_leaves_no_image(install, index):
    body = add_conflict(index)
    assert install("The wheels cannot be installed", body)["outcome"] == "reproduced"
    images = run(*stand_in.podman(), "images", "--quiet", "localhost/rocm-triage")
    add_wheel(index.folder / "whl", "torchvision", "2.0", "rocm==2.0")
    assert install("The wheels cannot be installed", body)["outcome"] == "not-reproduced"
    assert run(*stand_in.podman(), "images", "--quiet", "localhost/rocm-triage") == images


@slow
@pytest.mark.parametrize(
    ("broken", "status", "outcome"),
    [(None, 0, "reproduced"), ("/torch", 502, "inconclusive"), ("/", 404, "inconclusive"), ("/", 403, "inconclusive")],
)
def test_an_outage_is_not_a_missing_package(install, index, broken, status, outcome):
    add_wheel(index.folder / "whl", "rocm", "1.0")
    index.broken, index.status = broken, status
    body = CONFLICT % ("pip", index.url, "ERROR: No matching distribution found for torch")
    ran = install("torch cannot be installed", body)
    assert ran["outcome"] == outcome, ran
    assert ("an index" in ran["summary"]) == bool(broken)


@slow
def test_an_import_fails_after_the_install(install, index):
    add_wheel(index.folder / "whl", "torch", "2.0", code="import ctypes; ctypes.CDLL('libtile.so.1')")
    add_wheel(index.folder / "whl", "torchvision", "2.0")
    log = '$ python -c "import torch"\nOSError: libtile.so.1: cannot open shared object file: No such file or directory'
    ran = install("A library is missing", CONFLICT % ("pip", index.url, log))
    assert ran["summary"].endswith("went through, but its first use failed with the issue's own error."), ran
    assert ran["jobs"][0]["result"]["versions"]["torch"] == "2.0"


@slow
def test_uv_meets_the_same_conflict(install, index):
    add_conflict(index)
    log = "× No solution found when resolving:\n╰─▶ Because all versions of torchvision depend on rocm==1.0"
    ran = install("The wheels cannot be installed", CONFLICT % ("uv pip", index.url, log))
    assert ran["outcome"] == "reproduced", ran


@slow
def test_the_guide_is_replayed_with_apt_on_the_reported_release_and_the_newest(repro, index, tmp_path):
    rootfs, image = tmp_path / "debian.tar", "localhost/with-apt:12"
    if not run(*stand_in.podman(), "images", "--quiet", image):
        mirror = run("apt-get", "indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Codename: bookworm").split()[
            0
        ]
        old_lists = '--aptopt=Acquire::Check-Valid-Until "false"'
        run("mmdebstrap", "--variant=apt", old_lists, "bookworm", rootfs, f"deb {mirror} bookworm main")
        run(*stand_in.podman(), "import", "--change=ENV PATH=/usr/sbin:/usr/bin:/sbin:/bin", rootfs, image)
    gpg = signing_key(tmp_path / "gpg", index.folder / "key")
    try:
        add_repository(index.folder / "10.1", "test", gpg, rocm="rocminfo (= 2.0)", rocminfo="")
        add_repository(index.folder / "10.2", "test", gpg, rocm="rocminfo", rocminfo="")
    finally:
        run("gpgconf", f"--homedir={tmp_path / 'gpg'}", "--kill", "gpg-agent")
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/distributions.csv").write_text(
        f"os,version,image,manager,python,packages,suite\ndebian,12,{image},apt,3.11,python3,test\n"
    )
    (tmp_path / "tables/install-guides.csv").write_text(
        f"manager,first,repository,key,package\napt,10.0,{index.url}/{{release}} {{suite}} main,{index.url}/key,rocm\n"
    )
    body = """I followed the quick start for ROCm 10.1.0 on Debian 12.
```
The following packages have unmet dependencies:
 rocm : Depends: rocminfo (= 2.0) but 1.0 is to be installed
```"""
    runner = {**stand_in.runner(), "mounts": []}
    top = f'tables = "{tmp_path / "tables"}"'
    ran = repro("ROCm cannot be installed", body, runner, top=top)
    assert ran["outcome"] == "reproduced", ran
    assert "Passes on ROCm 10.2.0" in ran["summary"]
    index.broken = "/dists/"
    assert repro("ROCm cannot be installed", body, runner, top=top)["outcome"] == "inconclusive"
