"""The `[[runners]]` of the configuration."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from rocm_triage.data.settings import Settings
from rocm_triage.repro.inside.emulator import PROFILES
from rocm_triage.repro.inside.engines import Limits, NoEngine, engine_class
from rocm_triage.repro.inside.spec import CannotRun


def _container_engine(text: str) -> str:
    try:
        if engine_class(shlex.split(text)) is not NoEngine:
            return text
    except CannotRun:
        pass
    raise ValueError("must be podman, docker or apptainer, with any options")


def _emulated(gfx: str) -> str:
    if gfx not in PROFILES:
        raise ValueError(f"must be a target that the emulator has: {', '.join(PROFILES)}")
    return gfx


Gfx = Annotated[str, StringConstraints(pattern=r"^gfx[0-9a-f]{3,4}$")]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Mount = Annotated[str, StringConstraints(pattern=r"^/[^:,]*(:/[^:,]*)?$")]
Words = Annotated[tuple[str, ...], Field(min_length=1)]


class _Named(Settings):
    #: Your name for the runner. Keep it while the runner has jobs.
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$")]


class ContainerSettings(_Named):
    #: A command, such as `apptainer` or `podman --runtime runc`. By default, podman or docker.
    engine: Annotated[str, AfterValidator(_container_engine)] | None = None
    pull: bool = True  #: If false, only images that are already there are used.
    mounts: tuple[Mount, ...] = ()  #: `/host/path` or `/host/path:/container/path`. Reproducers can read them.
    build_network: str | None = None  #: The engine's network for building an environment, such as `host`.
    image_folder: Folder | None = None  #: Where Apptainer's images are kept; by default `~/.cache/rocm-triage/images`.
    system_root: Folder = Path("/")  #: The folder that holds `sys/` and `dev/`.
    #: Targets to run on AMD's emulator when no runner has the GPU: `gfx942`, `gfx950` or `gfx1250`.
    emulate: tuple[Annotated[str, AfterValidator(_emulated)], ...] = ()
    limits: Limits = Limits()  #: The limits of one job, on any runner but `github-actions`.

    def options(self) -> list[str]:
        """As options of a bundle's run script."""
        named = {"engine": self.engine, "build-network": self.build_network, "image-folder": self.image_folder}
        return [
            *(f"--{name}={value}" for name, value in named.items() if value),
            *(f"--mount={mount}" for mount in self.mounts),
            *([] if self.pull else ["--no-pull"]),
            f"--system-root={self.system_root}",
            *self.limits.options(),
        ]


class LocalSettings(ContainerSettings):
    kind: Literal["local"] = "local"
    no_gpu_checks: bool = True  #: Also take jobs for GPUs that no runner has, and check them on the CPU.
    folder: Folder | None = None  #: Where jobs keep their files; by default beside the store.


class HostSettings(_Named):
    kind: Literal["host"] = "host"
    folder: Folder | None = None  #: Where jobs keep their files; by default beside the store.
    limits: Limits = Limits()  #: The limits of one job, on any runner but `github-actions`.


class SlurmSettings(ContainerSettings):
    kind: Literal["slurm"] = "slurm"
    folder: Folder  #: Where jobs keep their files. The bot and the nodes must see it under the same path.
    gpus: dict[Gfx, Words] = Field(default_factory=dict)  #: For each gfx target, the options of sbatch that get one.
    no_gpu_checks: bool = False  #: Also take jobs for GPUs that no runner has, and check them on the CPU.
    sbatch_options: tuple[str, ...] = ()  #: More options for every job. They overrule memory and time from the limits.
    prologue: tuple[str, ...] = ()  #: Shell lines that run first on the node, such as `module load apptainer`.
    command_prefix: tuple[str, ...] = ()  #: Words to put before each Slurm command. They must not change the user.


class KubernetesSettings(_Named):
    kind: Literal["kubernetes"] = "kubernetes"
    namespace: str  #: Where the jobs run.
    gpus: dict[Gfx, dict[str, str]] = Field(default_factory=dict)  #: For each gfx target, the labels of its nodes.
    no_gpu_checks: bool = False  #: Also take jobs for GPUs that no runner has, and check them on the CPU.
    kubeconfig: Folder | None = None  #: By default the pod's service account, or else the user's own file.
    context: str | None = None  #: The context to use from that file.
    gpus_per_job: int = Field(default=1, gt=0)  #: The most GPUs that a reproducer may ask for.
    gpu_resource: str = "amd.com/gpu"  #: The GPU's resource, such as `amd.com/cpx_nps4` for partitions.
    device_groups: tuple[int, ...] = ()  #: The numbers of the nodes' video and render groups.
    enforces_network_policy: bool = False  #: Set it if the cluster does. Until then, no reproducer runs.
    image_repository: str | None = None  #: Where you push the environments that need building.
    image_pull_secrets: tuple[str, ...] = ()  #: The secrets with which images are pulled.
    limits: Limits = Limits()  #: The limits of one job, on any runner but `github-actions`.


class ActionsSettings(_Named):
    kind: Literal["github-actions"] = "github-actions"
    #: The private repository that has the GPU machines.
    repository: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+/[A-Za-z0-9_.-]+$")]
    workflow: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]+$")] = "gpu-runner.yml"  #: The file to start.
    ref: str = "main"  #: The branch that holds the workflow.
    gpus: dict[Gfx, Words] = Field(default_factory=dict)  #: For each gfx target, the labels of its machines.
    no_gpu_labels: tuple[str, ...] = ()  #: The labels of machines that take checks without a GPU.


RunnerSettings = Annotated[
    LocalSettings | HostSettings | SlurmSettings | KubernetesSettings | ActionsSettings, Field(discriminator="kind")
]


def _unique_names(runners: tuple[RunnerSettings, ...]) -> tuple[RunnerSettings, ...]:
    names = [runner.name for runner in runners]
    if doubled := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two runners are named {doubled[0]}")
    return runners


FleetSettings = Annotated[tuple[RunnerSettings, ...], AfterValidator(_unique_names)]
