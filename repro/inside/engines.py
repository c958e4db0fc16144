"""Container engines: each prepares a job's image, and says how to run a step in its sandbox."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import os
import re
import resource
import shutil
import sys
from pathlib import Path
from typing import Callable, Sequence

from .capture import Finished, capture
from .kfd import Gpu
from .replay import FRESH
from .spec import PAYLOAD, CannotRun, Spec
from .step import BUNDLE

STEP_GRACE_SECONDS = 60  # for starting the container, and for the step to report that its own time ran out
_BUSY_SECONDS = 900  # an engine answers nothing while it stores a large layer
_SCRATCH = BUNDLE / "out" / "scratch"
_ULIMIT = 32768
_PROXIES = [
    name for scheme in ("http", "https", "ftp", "all") for name in (f"{scheme}_proxy", f"{scheme}_proxy".upper())
]

Progress = Callable[[str], None]


@dataclasses.dataclass(frozen=True)
class Limits:
    memory_mb: int = 16384  #: Memory, including what is in the scratch space.
    scratch_mb: int = 8192  #: Space in `/tmp`, and as much again in `/dev/shm`.
    processes: int = 2048  #: Processes and threads.
    build_seconds: int = 3600  #: Time to pull the image, and as much again to build.
    suite_seconds: int = 1800  #: Time for the suite.
    reproducer_seconds: int = 300  #: Time for the reproducer. HIP gets as much again to compile.

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value <= 0:
                raise ValueError(f"{name} must be greater than 0")

    def options(self) -> list[str]:
        """As options of a bundle's run script."""
        return [f"--{name.replace('_', '-')}={value}" for name, value in vars(self).items()]

    def step_seconds(self, step: str) -> int:
        """A HIP reproducer gets its time twice: to compile and to run."""
        return (self.suite_seconds if step == "suite" else 2 * self.reproducer_seconds) + STEP_GRACE_SECONDS

    @property
    def job_seconds(self) -> int:
        """Pulling and building each get the time of a build."""
        return 2 * self.build_seconds + self.step_seconds("suite") + self.step_seconds("reproducer")

    def step_arguments(self, step: str, on_gpu: bool) -> list[str]:
        seconds = self.suite_seconds if step == "suite" else self.reproducer_seconds
        options = [f"--seconds={seconds}", f"--memory-mb={self.memory_mb}", *(["--gpu"] if on_gpu else [])]
        return ["-B", "-m", "inside.step", step, *options]


@dataclasses.dataclass(frozen=True)
class Site:
    """What the machine's operator decides, as opposed to the job."""

    limits: Limits = Limits()
    mounts: Sequence[str] = ()  # HOST or HOST:CONTAINER, always read-only
    pull: bool = True
    build_network: str | None = None
    image_folder: Path | None = None


def environment_tag(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:20]


_OURS = environment_tag(str(BUNDLE))  # marks what this bundle's job makes
_LABEL = f"rocm-triage.job={_OURS}"


def qualified(image: str) -> str:
    """podman and CRI-O do not assume a registry for a short name, as docker does."""
    first, slash, _ = image.partition("/")
    return image if slash and (first == "localhost" or "." in first or ":" in first) else f"docker.io/{image}"


class Engine:
    def __init__(self, command: Sequence[str], site: Site) -> None:
        self.command, self.site = list(command), site

    def prepare(self, spec: Spec, progress: Progress) -> tuple[str, str | None]:
        """The image to run, and the digest of its base."""
        raise NotImplementedError

    def step_command(self, spec: Spec, step: str, image: str, gpu: Gpu | None) -> list[str]:
        raise NotImplementedError

    def discard(self, image: str) -> None:
        """Remove an image that `prepare` made for this job alone."""

    def clean(self) -> None:
        """Remove what this bundle's steps left behind."""
        shutil.rmtree(_SCRATCH, ignore_errors=True)

    def _scratch(self, name: str) -> Path:
        _SCRATCH.mkdir(exist_ok=True)  # not its parents: a cancelled job's folder must stay gone
        (_SCRATCH / name).mkdir(exist_ok=True)
        return _SCRATCH / name

    def _call(self, *arguments: str, seconds: float = _BUSY_SECONDS) -> Finished:
        return capture([*self.command, *arguments], seconds, cwd=Path("/"))  # a cancelled job's folder may be gone

    def _make(self, what: str, *arguments: str) -> None:
        finished = self._call(*arguments, seconds=self.site.limits.build_seconds)
        print(finished.output, file=sys.stderr, flush=True)
        if finished.code != 0:
            full = "no space left on device" in finished.output.lower()
            raise CannotRun(f"{what}: {'the disk is full' if full else finished.last_words}")

    def _require_pull(self, image: str, progress: Progress) -> None:
        if not self.site.pull:
            raise CannotRun(f"the image {image} is not on this machine, and pulling is turned off")
        progress(f"pulling {image}")

    def _site_mounts(self) -> list[str]:
        return [f"{mount}:ro" if ":" in mount else f"{mount}:{mount}:ro" for mount in self.site.mounts]

    def _bundle_mounts(self, options: str) -> list[str]:
        if re.search("[:,]", str(BUNDLE)):
            raise CannotRun(f"{BUNDLE} cannot be mounted in a container: its path has a colon or a comma")
        names = (name for name in PAYLOAD if (BUNDLE / name).exists())
        return [f"{BUNDLE / name}:/bundle/{name}:{options}" for name in names]


class Docker(Engine):
    def prepare(self, spec: Spec, progress: Progress) -> tuple[str, str | None]:
        base = self._inspect(spec.image)
        if not base:
            self._require_pull(spec.image, progress)
            self._make(f"the image {spec.image} could not be pulled", "pull", "--quiet", qualified(spec.image))
            base = self._inspect(qualified(spec.image))
        if not base:
            raise CannotRun(f"the image {spec.image} is missing although it was pulled")
        image, digest = base
        for number, command in enumerate(spec.setup, 1):
            # Named by all that led to it: a base whose tag has moved gets a new build, and equal starts are shared.
            built = "localhost/rocm-triage:" + environment_tag(base[0], *spec.setup[:number])
            built += f"-{_OURS}" if command.startswith(FRESH) else ""
            if command.startswith(FRESH) or not self._inspect(built):
                progress(f"building the environment ({number} of {len(spec.setup)})")
                self._add_layer(image, command, built)
            image = built
        return image, digest

    def discard(self, image: str) -> None:
        self._call("rmi", image)

    def _add_layer(self, image: str, command: str, built: str) -> None:
        """What RUN does. A `podman build` that is stopped leaves its command running, in a container with no label."""
        name = f"rocm-triage-{_OURS}"
        # Installing needs root, which need not be the image's user. The steps still run as that user.
        user = self._user(image)
        options = [f"--name={name}", "--user=0", *self._common_options(self.site.limits.build_seconds)]
        options += [f"--network={self.site.build_network}"] if self.site.build_network else []
        self.clean()
        self._make("the environment could not be built", "run", *options, "--entrypoint=/bin/sh", image, "-c", command)
        self._make("the environment could not be saved", "commit", f"--change=USER {user}", name, built)
        print(f"built {built}", file=sys.stderr, flush=True)
        self.clean()

    def _user(self, image: str) -> str:
        found = self._call("image", "inspect", "--format", "user={{.Config.User}}", image)
        match = re.search(r"(?m)^user=(\S+)$", found.output)
        return match[1] if match else "0"

    def _common_options(self, seconds: int) -> list[str]:
        mounts = [f"--volume={mount}" for mount in self._site_mounts()]
        return ["--pull=never", f"--label={_LABEL}", "--log-driver=none", *mounts]

    def _inspect(self, image: str) -> tuple[str, str] | None:
        found = self._call("image", "inspect", "--format", "{{.Id}} {{json .RepoDigests}}", image)
        if found.code is None:
            raise CannotRun(f"{self.command[0]} does not answer")
        match = re.search(r"(?m)^(?:sha256:)?([0-9a-f]{64}) (.*)$", found.output)
        if found.code != 0 or not match:
            return None
        digests = json.loads(match[2]) or [f"sha256:{match[1]}"]
        return match[1], digests[0].rpartition("@")[2]

    def step_command(self, spec: Spec, step: str, image: str, gpu: Gpu | None) -> list[str]:
        limits = self.site.limits
        return [
            *self.command,
            *("run", "--rm", *self._common_options(limits.step_seconds(step))),
            *("--network=none", "--read-only", "--cap-drop=all", "--security-opt=no-new-privileges"),
            *(f"--memory={limits.memory_mb}m", f"--memory-swap={limits.memory_mb}m"),
            *(
                f"--tmpfs=/tmp:rw,exec,nosuid,nodev,mode=1777,size={limits.scratch_mb}m",
                f"--shm-size={limits.scratch_mb}m",
            ),
            f"--pids-limit={limits.processes}",
            # Engines pass on their own proxy settings, which may hold a password.
            *(f"--env={name}=" for name in _PROXIES),
            *(f"--volume={mount}" for mount in self._bundle_mounts("ro,z")),
            *(f"--device={node}:{path}" for path, node in (gpu.devices.items() if gpu else ())),
            *(f"--group-add={group}" for group in (self._groups(gpu) if gpu else ())),
            *("--workdir=/bundle", "--entrypoint=python3", image, *limits.step_arguments(step, spec.on_gpu)),
        ]

    def clean(self) -> None:
        # Killing the engine's client leaves its container running.
        listed = self._call("ps", "--all", "--quiet", "--no-trunc", f"--filter=label={_LABEL}")
        containers = re.findall(r"(?m)^[0-9a-f]{64}$", listed.output)
        if containers:
            self._call("kill", *containers)
            self._call("rm", "--force", "--volumes", *containers)
        super().clean()

    def _groups(self, gpu: Gpu) -> list[str]:
        """By number, because the image may not know the host's names for them."""
        return sorted({str(node.stat().st_gid) for node in gpu.devices.values()})


class Podman(Docker):
    def _groups(self, gpu: Gpu) -> list[str]:
        return ["keep-groups"] if os.geteuid() and self.command[0] != "sudo" else super()._groups(gpu)

    def _common_options(self, seconds: int) -> list[str]:
        # The time-out ends the container even if we are killed.
        options = [*super()._common_options(seconds), f"--timeout={seconds}", "--image-volume=ignore"]
        # podman's own ulimits would be refused where ours may not be raised.
        for name, kind in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)):
            hard = resource.getrlimit(kind)[1]
            limit = _ULIMIT if hard == resource.RLIM_INFINITY else min(hard, _ULIMIT)
            options.append(f"--ulimit={name}={limit}:{limit}")
        return options


class Apptainer(Engine):
    def prepare(self, spec: Spec, progress: Progress) -> tuple[str, str | None]:
        folder = self.site.image_folder or Path.home() / ".cache" / "rocm-triage" / "images"
        folder.mkdir(parents=True, exist_ok=True)
        base = folder / (re.sub("[/:@]", "_", spec.image) + ".sif")
        if not base.exists():
            self._require_pull(spec.image, progress)
            self._build(f"the image {spec.image} could not be pulled", base, f"docker://{spec.image}")
        if not spec.setup:
            return str(base), self._digest(base)
        image = folder / (environment_tag(base.name, str(base.stat().st_mtime_ns), *spec.setup) + ".sif")
        if spec.setup[-1].startswith(FRESH):
            image = image.with_suffix(f".{_OURS}.sif")
            image.unlink(missing_ok=True)
        if not image.exists():
            progress("building the environment")
            definition = self._scratch("context") / "environment.def"
            # Unlike RUN, %post does not start with the image's variables.
            lines = ['for file in /.singularity.d/env/10-*.sh; do [ ! -f "$file" ] || . "$file"; done']
            lines += [f"( {command} )" for command in spec.setup]
            definition.write_text(f"Bootstrap: localimage\nFrom: {base}\n%post\n" + "\n".join(lines) + "\n")
            binds = [f"--bind={mount}" for mount in self._site_mounts()]
            self._build("the environment could not be built", image, str(definition), *binds)
        return str(image), self._digest(base)

    def discard(self, image: str) -> None:
        Path(image).unlink(missing_ok=True)

    def _build(self, what: str, image: Path, source: str, *options: str) -> None:
        """Nodes share the folder, so an image appears only when it is whole."""
        partial = image.with_suffix(f".{_OURS}.partial")
        try:
            self._make(what, "build", "--force", *options, str(partial), source)
            partial.replace(image)
        finally:
            partial.unlink(missing_ok=True)

    def _digest(self, image: Path) -> str:
        """The registry's, which Apptainer notes since 1.4; else that of the file."""
        labels = self._call("inspect", "--labels", str(image)).output
        match = re.search(r"org\.opencontainers\.image\.base\.digest: (sha256:[0-9a-f]{64})", labels)
        if match:
            return match[1]
        digest = hashlib.sha256()
        with image.open("rb") as file:
            for block in iter(lambda: file.read(2**20), b""):
                digest.update(block)
        return f"sha256:{digest.hexdigest()}"

    def step_command(self, spec: Spec, step: str, image: str, gpu: Gpu | None) -> list[str]:
        limits = self.site.limits
        # Not --rocm, which would put the host's ROCm libraries over the reported ones.
        devices = [f"{node}:{path}" for path, node in (gpu.devices.items() if gpu else ())]
        # A site's module often binds its file systems, writable, through such variables.
        settings = [name for name in os.environ if re.match("(APPTAINER|SINGULARITY)(?!_[A-Z]*DIR$)", name)]
        return [
            *("env", *(f"--unset={name}" for name in settings), *self.command),
            *("--silent", "exec", "--containall", "--no-eval", "--no-mount=home,cwd,hostfs,bind-paths"),
            *("--net", "--network=none", "--no-privs", "--drop-caps=all", f"--workdir={self._scratch(step)}"),
            *(f"--bind={mount}" for mount in self._site_mounts() + self._bundle_mounts("ro") + devices),
            *("--pwd=/bundle", image, "python3", *limits.step_arguments(step, spec.on_gpu)),
            *(f"--processes={limits.processes}", f"--file-bytes={limits.scratch_mb * 2**20}"),
        ]


class NoEngine(Engine):
    """This Python, with no sandbox: only our own suite may run so."""

    def prepare(self, spec: Spec, progress: Progress) -> tuple[str, str | None]:
        if spec.language or spec.on_gpu:
            raise CannotRun("without a container engine, only the suite's no-GPU checks can run")
        return "", None

    def step_command(self, spec: Spec, step: str, image: str, gpu: Gpu | None) -> list[str]:
        return [
            "env",
            f"TMPDIR={self._scratch(step)}",
            sys.executable,
            *self.site.limits.step_arguments(step, spec.on_gpu),
        ]


_ENGINES = {"podman": Podman, "docker": Docker, "apptainer": Apptainer, "singularity": Apptainer, "none": NoEngine}


def engine_class(command: Sequence[str]) -> type[Engine]:
    for word in command:
        if Path(word).name in _ENGINES:
            return _ENGINES[Path(word).name]
    raise CannotRun(f"{' '.join(command)!r} is not podman, docker or apptainer")


def engine_problem(command: Sequence[str]) -> str | None:
    """A client may be installed with no engine behind it. One that is slow to answer is only busy."""
    kind = engine_class(command)
    if kind is NoEngine:
        return None
    finished = capture([*command, "--version" if kind is Apptainer else "ps"], 30, cwd=Path("/"))
    return None if finished.code in (0, None) else f"{' '.join(command)} does not work: {finished.last_words}"


def find_engine(*, for_reproducer: bool = True) -> str | None:
    """Apptainer filters no system calls and limits no memory, so a stranger's code gets it only by name."""
    names = ("podman", "docker") if for_reproducer else ("podman", "docker", "apptainer")
    return next((name for name in names if shutil.which(name) and not engine_problem([name])), None)
