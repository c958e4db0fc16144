import socket
import sys

import pytest

from rocm_triage.repro.runners import manifests
from rocm_triage.repro.runners.job import RunnerError
from rocm_triage.repro.runners.kube_api import Namespace
from rocm_triage.repro.runners.settings import KubernetesSettings
from support.kube_cluster import JOBS, NAMESPACE, PODS
from support.runner_beds import make_job
from support.testbed import wait_for

NOWHERE = {"gpus": {"gfx942": {"amd.com/gpu.device-id": "0000"}}}


def pod_of(cluster, job):
    [pod] = wait_for(lambda: cluster.items(f"{PODS}?labelSelector=rocm-triage/job={job.key}"), "the pod")
    return pod


@pytest.fixture
def waiting(kubernetes):
    """A job that no node fits, so that the test can play its pod's fate."""
    job = make_job("true", on_gpu=True)
    kubernetes.runner(**NOWHERE).submit(job)
    yield job
    kubernetes.runner().cancel(job.key)


def test_a_job_without_its_gpu_waits_and_says_why_and_cancelling_removes_its_objects(kubernetes, cluster, waiting):
    kubernetes.reach(waiting, "queued", "didn't match Pod's node affinity/selector")
    spec = pod_of(cluster, waiting)["spec"]
    assert not [volume for volume in spec["volumes"] if "projected" in volume], "it has a service account's token"
    kubernetes.runner().cancel(waiting.key)

    kinds = (JOBS, PODS, f"/api/v1/namespaces/{NAMESPACE}/configmaps")
    selector = f"labelSelector=rocm-triage/job={waiting.key}"
    wait_for(lambda: not any(cluster.items(f"{kind}?{selector}") for kind in kinds), "the garbage collector")


def test_a_half_submitted_job_is_completed_by_submitting_again(kubernetes, cluster, waiting):
    cluster.call("DELETE", f"/api/v1/namespaces/{NAMESPACE}/configmaps/rocm-triage-{waiting.key}")
    assert kubernetes.runner().poll(waiting.key).state == "unknown"
    kubernetes.runner(**NOWHERE).submit(waiting)
    assert kubernetes.runner().poll(waiting.key).state == "queued"


def test_a_pod_that_vanishes_fails_the_job(kubernetes, cluster, waiting):
    cluster.call("DELETE", f"{PODS}/{pod_of(cluster, waiting)['metadata']['name']}")
    assert kubernetes.reach(waiting, "broken").detail.startswith(("the pod was deleted", "the job's pod vanished"))


def test_an_eviction_is_not_the_reproducers_crash(kubernetes, cluster, waiting):
    killed = {"name": "reproducer", "image": "x", "imageID": "", "ready": False, "restartCount": 0}
    killed["state"] = {"terminated": {"exitCode": 137}}
    status = {"phase": "Failed", "reason": "Evicted", "message": "low on disk", "containerStatuses": [killed]}
    cluster.call("PATCH", f"{PODS}/{pod_of(cluster, waiting)['metadata']['name']}/status", {"status": status})
    assert kubernetes.reach(waiting, "broken").detail == "the pod was stopped (Evicted): low on disk"


def test_a_reproducer_that_takes_its_container_down_is_a_crash(kubernetes):
    assert kubernetes.result(make_job("kill -INT 1; sleep 30")).reproducer.status == "crash"


def test_a_pod_that_the_cluster_refuses_fails_the_job(kubernetes, cluster):
    cluster.add_namespace("small")
    limits = {"limits": [{"type": "Container", "max": {"memory": "64Mi"}}]}
    cluster.call("POST", "/api/v1/namespaces/small/limitranges", {"metadata": {"name": "small"}, "spec": limits})
    assert "maximum memory usage per Container is 64Mi" in kubernetes.failure(make_job(), namespace="small")


def test_what_cannot_be_safe_or_built_is_refused_before_anything_is_created(kubernetes):
    for job, changes, words in (
        (make_job("true"), {"enforces_network_policy": False}, "nothing would cut its network"),
        (make_job(setup=("true",)), {}, "needs building, .* with the tag [0-9a-f]{20}$"),
    ):
        with pytest.raises(RunnerError, match=words):
            kubernetes.runner(**changes).submit(job)
        assert kubernetes.runner().poll(job.key).state == "unknown"
    assert "localhost/built:" in kubernetes.failure(make_job(setup=("true",)), image_repository="localhost/built")


def test_a_pods_image_names_its_registry():
    job = make_job(image="rocm/pytorch:x")
    pod = manifests.job_manifest(job, {}, KubernetesSettings(name="k", namespace="n"))["spec"]["template"]["spec"]
    assert pod["containers"][0]["image"] == "docker.io/rocm/pytorch:x"


def test_a_misspelled_field_is_an_error(kubernetes):
    settings = KubernetesSettings(**kubernetes.settings)
    manifest = manifests.job_manifest(make_job(), {}, settings)
    manifest["spec"]["template"]["spec"]["containers"][0]["securityContext"]["readOnlyRoot"] = True
    with pytest.raises(RunnerError, match="readOnlyRoot"):
        Namespace(settings).create("job", manifest)


def test_problems_name_missing_rights_and_an_absent_server(kubernetes, cluster):
    assert kubernetes.fleet().problems() == []
    assert "cannot create resource" in kubernetes.fleet(kubeconfig=cluster.kubeconfig("nobody")).problems()[0]
    assert "kubeconfig cannot be used" in kubernetes.fleet(kubeconfig=kubernetes.folder / "absent").problems()[0]
    with socket.socket() as deaf, pytest.raises(RunnerError, match="cannot reach") as silence:
        deaf.bind(("127.0.0.1", 0))
        kubeconfig = cluster.kubeconfig("rocm-triage", f"https://127.0.0.1:{deaf.getsockname()[1]}")
        kubernetes.runner(kubeconfig=kubeconfig).poll("some-job")
    assert silence.value.temporary


def test_a_missing_client_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "kubernetes", None)
    with pytest.raises(RunnerError, match=r"\.\[kubernetes\]"):
        Namespace(KubernetesSettings(name="k", namespace="n", kubeconfig=tmp_path / "absent")).read("job", "x")
