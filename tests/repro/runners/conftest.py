import shlex

import pytest

from support import fake_actions, stand_in
from support.fake_github import FakeGitHub
from support.kube_cluster import GPU_LABELS, NAMESPACE, kube_cluster
from support.kubelet import Kubelet
from support.runner_beds import IMAGE, LIMITS, Bed, podman_settings, run_options
from support.slurm_cluster import GPU_OPTIONS, slurm_cluster


@pytest.fixture
def local(tmp_path):
    return Bed(podman_settings(tmp_path, "gfx942"), tmp_path)


@pytest.fixture(scope="session")
def slurm_prefix():
    with slurm_cluster() as prefix:
        yield prefix


@pytest.fixture
def slurm(tmp_path, slurm_prefix):
    cluster = {"kind": "slurm", "command_prefix": slurm_prefix, "gpus": {"gfx942": GPU_OPTIONS}, "no_gpu_checks": True}
    return Bed(podman_settings(tmp_path, "gfx942", folder=tmp_path / "shared", **cluster), tmp_path)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    stand_in.runner(f"docker.io/{IMAGE}")
    gpus = stand_in.fake_gpus(tmp_path_factory.mktemp("node"), "gfx942")
    with kube_cluster() as started, Kubelet(started, gpus):
        yield started


@pytest.fixture
def kubernetes(tmp_path, cluster):
    settings = {
        "name": "cluster",
        "kind": "kubernetes",
        "kubeconfig": cluster.kubeconfig("rocm-triage"),
        "namespace": NAMESPACE,
        "gpus": {"gfx942": GPU_LABELS},
        "no_gpu_checks": True,
        "device_groups": [0],
        "enforces_network_policy": True,
        "limits": LIMITS,
    }
    return Bed(settings, tmp_path)


@pytest.fixture
def github(monkeypatch):
    with FakeGitHub() as hub:
        monkeypatch.setenv("GITHUB_TOKEN", hub.token)
        yield fake_actions.Actions(hub)


@pytest.fixture
def idle_actions(tmp_path, github):
    """No machine takes its runs."""
    settings = {
        "name": "actions",
        "kind": "github-actions",
        "repository": fake_actions.REPOSITORY,
        "gpus": {"gfx942": ["self-hosted", "mi300x"]},
        "no_gpu_labels": ["self-hosted"],
    }
    return Bed(settings, tmp_path, {"mode": "live", "github": github.hub.settings()})


@pytest.fixture
def actions(tmp_path, github, idle_actions):
    options = shlex.join(run_options(podman_settings(tmp_path, "gfx942")))
    with fake_actions.Machine(github, tmp_path, ["self-hosted", "mi300x"], options):
        yield idle_actions
