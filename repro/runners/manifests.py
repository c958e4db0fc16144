"""The Kubernetes objects of one job. Its pod meets the `restricted` pod security standard."""

import base64
import tempfile
import zlib
from pathlib import Path
from typing import Any

from rocm_triage.repro.inside.engines import environment_tag, qualified
from rocm_triage.repro.runners.bundle import containerfile, job_spec
from rocm_triage.repro.runners.folders import checked_key, staged_bundle
from rocm_triage.repro.runners.job import Job, RunnerError
from rocm_triage.repro.runners.settings import KubernetesSettings

Manifest = dict[str, Any]

KEY_LABEL = "rocm-triage/job"
_KEEP_SECONDS = 7 * 24 * 3600  # if the bot never comes back for the result
_POLICY_DELAY_SECONDS = 20


def object_name(key: str) -> str:
    return f"rocm-triage-{checked_key(key)}"


def payload(job: Job) -> dict[str, bytes]:
    """The bundle's files, by their path in the container."""
    with tempfile.TemporaryDirectory() as parent, staged_bundle(job, Path(parent)) as bundle:
        roots = [bundle / name for name in job_spec(job)[0].payload]
        files = sorted(path for root in roots for path in (root, *root.rglob("*")) if path.is_file())
        return {str(path.relative_to(bundle)): path.read_bytes() for path in files}


def job_manifest(job: Job, files: dict[str, bytes], settings: KubernetesSettings) -> Manifest:
    limits = settings.limits.plain()
    steps = ["suite", *(["reproducer"] if job.reproducer else [])]
    containers = [_container(job, step, settings) for step in steps]
    scratch = {"emptyDir": {"medium": "Memory", "sizeLimit": f"{limits.scratch_mb}Mi"}}
    items = [{"key": f"file{index}", "path": path} for index, path in enumerate(files)]
    pod = {
        "restartPolicy": "Never",
        # On the pod, not the Job, whose deadline would count the time in the queue.
        "activeDeadlineSeconds": limits.job_seconds,
        "terminationGracePeriodSeconds": 5,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "nodeSelector": settings.gpus[job.gfx] if job.on_gpu else {},
        "tolerations": [{"key": settings.gpu_resource, "operator": "Exists"}] if job.on_gpu else [],
        "imagePullSecrets": [{"name": name} for name in settings.image_pull_secrets],
        "securityContext": {
            "runAsNonRoot": True,
            # The limit on processes counts by user, across the node.
            "runAsUser": 20_000 + zlib.crc32(job.key.encode()) % 40_000,
            "supplementalGroups": list(settings.device_groups),
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        # The suite has ended, and its log is closed, before the reporter's code starts.
        "initContainers": containers[:-1],
        "containers": containers[-1:],
        "volumes": [
            {"name": "bundle", "configMap": {"name": object_name(job.key), "items": items}},
            *({"name": f"{step}-{use}", **scratch} for step in steps for use in ("tmp", "shm")),
        ],
    }
    template = {"metadata": {"labels": _labels(job.key)}, "spec": pod}
    spec = {"backoffLimit": 0, "ttlSecondsAfterFinished": _KEEP_SECONDS, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": _metadata(job.key), "spec": spec}


def _container(job: Job, step: str, settings: KubernetesSettings) -> Manifest:
    limits = settings.limits.plain()
    arguments = limits.step_arguments(step, job.on_gpu)
    if step == "reproducer":
        arguments += [f"--processes={limits.processes}", f"--probe-cluster={_POLICY_DELAY_SECONDS}"]
    gpu = {settings.gpu_resource: "1"} if job.on_gpu else {}
    return {
        "name": step,
        "image": qualified(_image(job, settings)),
        "command": ["python3", *arguments],
        "workingDir": "/bundle",
        "resources": {"limits": {"memory": f"{limits.memory_mb}Mi", **gpu}},
        "securityContext": {
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": "bundle", "mountPath": "/bundle", "readOnly": True},
            {"name": f"{step}-tmp", "mountPath": "/tmp"},
            {"name": f"{step}-shm", "mountPath": "/dev/shm"},
        ],
    }


def _image(job: Job, settings: KubernetesSettings) -> str:
    if not job.recipe.setup:
        return job.recipe.image
    tag = environment_tag(containerfile(job.recipe))
    if not settings.image_repository:
        raise RunnerError(
            "this environment needs building, which Kubernetes cannot do: set the runner's image_repository, "
            f"and push the plan's Containerfile there with the tag {tag}"
        )
    return f"{settings.image_repository}:{tag}"


def policy_manifest() -> Manifest:
    """With no rules, it allows no traffic. One serves all jobs and stays, since a pod outlives its Job by seconds."""
    ours = {"matchExpressions": [{"key": KEY_LABEL, "operator": "Exists"}]}
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "rocm-triage-no-network"},
        "spec": {"podSelector": ours, "policyTypes": ["Ingress", "Egress"]},
    }


def files_manifest(key: str, files: dict[str, bytes], owner: Manifest | None = None) -> Manifest:
    data = {f"file{index}": base64.b64encode(content).decode() for index, content in enumerate(files.values())}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": _metadata(key, owner),
        "immutable": True,
        "binaryData": data,
    }


def _labels(key: str) -> dict[str, str]:
    return {"app.kubernetes.io/managed-by": "rocm-triage", KEY_LABEL: key}


def _metadata(key: str, owner: Manifest | None = None) -> Manifest:
    metadata: Manifest = {"name": object_name(key), "labels": _labels(key)}
    if owner:
        reference = {"apiVersion": "batch/v1", "kind": "Job", "name": object_name(key), "uid": owner["metadata"]["uid"]}
        metadata["ownerReferences"] = [reference]
    return metadata
