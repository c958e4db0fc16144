"""Whether real reports of compile failures are reproduced, and how long that takes beside the bare compile.

    python benchmarks/compile_failures.py CORPUS_FOLDER [--rounds 5]

It needs root, podman, runc and mmdebstrap, and builds three images of 1 GB with Debian's hipcc. Each stands in for the
release that an issue names, so the result says nothing of AMD's own builds. It exits with 1 if an issue is not
reproduced, or if a job takes more than twice the bare compile plus the container's start.
"""

import argparse
import gzip
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Of ROCm/ROCm: the suite whose compiler has the fault, and one whose compiler has lost it.
ISSUES = {5646: ("sid", "experimental"), 2640: ("trixie", None), 3403: ("sid", None), 5424: ("sid", None)}
PODMAN = ("podman", "--runtime=runc")
TRIAGE = str(Path(sys.executable).with_name("rocm-triage"))


def output(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True).stdout


def image_of(suite, folder):
    name = f"rocm/debian-hipcc:{suite}"
    if not output(*PODMAN, "images", "--quiet", name):
        mirror = output("apt-get", "indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian").split()[0]
        base = "sid" if suite == "experimental" else suite
        sources = [f"deb {mirror} {each} main" for each in dict.fromkeys([base, suite])]
        hipcc = f'--customize-hook=chroot "$1" apt-get install -y --no-install-recommends -t {suite} hipcc'
        options = ["--variant=apt", "--include=python3", '--aptopt=Acquire::Check-Valid-Until "false"', hipcc]
        subprocess.run(["mmdebstrap", *options, base, folder / "root.tar", *sources], check=True)
        subprocess.run([*PODMAN, "import", folder / "root.tar", f"localhost/{name}"], check=True)
    return name


def configure(folder, releases, *, follow_up):
    """Tables in which these images hold those releases, and a runner that pulls nothing."""
    for name in ("tables", "bin"):
        (folder / name).mkdir(exist_ok=True)
    rows = [f"{image},{release},ubuntu20.04,hip\n" for release, image in releases.items()]
    (folder / "tables/images.csv").write_text("image,rocm,os,framework\n" + "".join(rows))
    # Where AMD's packages have it.
    (folder / "bin/clang++").write_text('#!/bin/sh\nexec /usr/lib/llvm-*/bin/clang++ "$@"\n')
    (folder / "bin/clang++").chmod(0o755)
    (folder / "bot.toml").write_text(
        f'tables = "{folder}/tables"\n[plan]\ntry_newest = {str(follow_up).lower()}\n[[runners]]\nname = "podman"\n'
        f'kind = "local"\nengine = "{" ".join(PODMAN)}"\npull = false\nmounts = ["{folder}/bin:/opt/rocm/llvm/bin"]\n'
    )
    return "--config", folder / "bot.toml"


def seconds(*command):
    started = time.monotonic()
    output(*command)
    return time.monotonic() - started


def is_quick(bundle, image, gfx, folder, rounds):
    """The job from its start to its result file, against one `podman run` that compiles and one that does nothing."""
    mount = f"{folder}/bin:/opt/rocm/llvm/bin"
    run = [*PODMAN, "run", "--rm", "--network=none", "--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]
    run += [f"--volume={bundle}:/bundle:ro", f"--volume={mount}:ro", f"--env=GPU_TARGET={gfx}", "--workdir=/tmp", image]
    commands = (
        [*run, "true"],
        [*run, "bash", "-c", "export HIP_PLATFORM=amd PATH=$PATH:/opt/rocm/llvm/bin; . /bundle/reproducer.sh"],
        [bundle / "run.sh", f"--engine={' '.join(PODMAN)}", "--no-pull", f"--mount={mount}"],
    )
    times = [[seconds(*command) for command in commands] for _ in range(rounds)]
    start, bare, job = map(statistics.median, zip(*times, strict=True))
    limit = 2 * (bare - start) + start
    print(f"  start {start:.1f} s, compile {bare - start:.1f} s, job {job:.1f} s, limit {limit:.1f} s")
    return job <= limit


def check(issue, folder, rounds):
    path = folder / "issue.json"
    path.write_text(json.dumps(issue))
    failing, fixed = ISSUES[issue["number"]]
    plan = json.loads(output(TRIAGE, "plan", path, "--json"))
    newest = json.loads(output(TRIAGE, "plan", path, "--json", "--rocm=latest"))["rocm"] if fixed else None
    suites = {plan["rocm"]: failing} | ({newest: fixed} if fixed else {})
    config = configure(folder, {release: image_of(s, folder) for release, s in suites.items()}, follow_up=bool(fixed))
    approval = json.loads(output(TRIAGE, "triage", path, "--json"))["reproducer"]["sha256"]
    ran = json.loads(output(TRIAGE, "repro", path, "--json", "--approve", approval, *config))
    print(f"{ran['ref']}: {ran['outcome']}. {ran['summary']}", flush=True)
    if ran["outcome"] != "reproduced" or (fixed and "Passes on" not in ran["summary"]):
        print(json.dumps(ran["jobs"], indent=2))
        return False
    if rounds:
        output(TRIAGE, "plan", path, "--out", folder / "bundle", *config)
    return not rounds or is_quick(folder / "bundle", ran["jobs"][0]["image"], plan["gfx"], folder, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rounds", type=int, default=5, help="of timing; 0 for none")
    options = parser.parse_args()
    with gzip.open(options.corpus / "rocm-issues.jsonl.gz", "rt", encoding="utf-8") as lines:
        issues = {issue["number"]: issue for issue in map(json.loads, lines) if issue["number"] in ISSUES}
    with tempfile.TemporaryDirectory() as folder:
        results = [check(issues[number], Path(folder), options.rounds) for number in ISSUES]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
