"""The `[[runners]]` of the configuration."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from rocm_triage.data.settings import Settings
from rocm_triage.repro.inside.engines import Limits, NoEngine, engine_class
from rocm_triage.repro.inside.spec import CannotRun


def _container_engine(text: str) -> str:
    try:
        if engine_class(shlex.split(text)) is not NoEngine:
            return text
    except CannotRun:
        pass
    raise ValueError("must be podman, docker or apptainer, with any options")


Gfx = Annotated[str, StringConstraints(pattern=r"^gfx[0-9a-f]{3,4}$")]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Mount = Annotated[str, StringConstraints(pattern=r"^/[^:,]*(:/[^:,]*)?$")]
Words = Annotated[tuple[str, ...], Field(min_length=1)]


class _Named(Settings):
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$")]


class ContainerSettings(_Named):
    engine: Annotated[str, AfterValidator(_container_engine)] | None = None  # with none, podman or docker
    pull: bool = True
    mounts: tuple[Mount, ...] = ()
    build_network: str | None = None
    image_folder: Folder | None = None
    system_root: Folder = Path("/")
    limits: Limits = Limits()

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
    no_gpu_checks: bool = True
    folder: Folder | None = None  # with none, beside the store


class HostSettings(_Named):
    kind: Literal["host"] = "host"
    folder: Folder | None = None
    limits: Limits = Limits()


class SlurmSettings(ContainerSettings):
    kind: Literal["slurm"] = "slurm"
    folder: Folder  # the bot and the nodes must see it under the same path
    gpus: dict[Gfx, Words] = Field(default_factory=dict)  # the options of sbatch that get one such GPU
    no_gpu_checks: bool = False
    sbatch_options: tuple[str, ...] = ()
    prologue: tuple[str, ...] = ()  # shell lines that run first on the node, such as `module load apptainer`
    command_prefix: tuple[str, ...] = ()  # goes before sbatch, squeue, sacct and scancel


class KubernetesSettings(_Named):
    kind: Literal["kubernetes"] = "kubernetes"
    namespace: str
    gpus: dict[Gfx, dict[str, str]] = Field(default_factory=dict)  # the labels of the nodes that have it
    no_gpu_checks: bool = False
    kubeconfig: Folder | None = None  # with none, the pod's service account, else the user's own file
    context: str | None = None
    gpu_resource: str = "amd.com/gpu"
    device_groups: tuple[int, ...] = ()  # the numbers of the nodes' video and render groups
    enforces_network_policy: bool = False
    image_repository: str | None = None  # holds the environments that need building
    image_pull_secrets: tuple[str, ...] = ()
    limits: Limits = Limits()


class ActionsSettings(_Named):
    kind: Literal["github-actions"] = "github-actions"
    repository: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+/[A-Za-z0-9_.-]+$")]
    workflow: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]+$")] = "gpu-runner.yml"
    ref: str = "main"
    gpus: dict[Gfx, Words] = Field(default_factory=dict)  # the labels of the runners that have it
    no_gpu_labels: tuple[str, ...] = ()  # with these, it also does no-GPU checks


RunnerSettings = Annotated[
    LocalSettings | HostSettings | SlurmSettings | KubernetesSettings | ActionsSettings, Field(discriminator="kind")
]


def _unique_names(runners: tuple[RunnerSettings, ...]) -> tuple[RunnerSettings, ...]:
    names = [runner.name for runner in runners]
    if doubled := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two runners are named {doubled[0]}")
    return runners


FleetSettings = Annotated[tuple[RunnerSettings, ...], AfterValidator(_unique_names)]
