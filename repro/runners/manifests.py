"""The Kubernetes objects of one job. Its pod meets the `restricted` pod security standard."""

import base64
import zlib
from typing import Any

from rocm_triage.repro.inside.engines import environment_tag, qualified
from rocm_triage.repro.inside.spec import Spec
from rocm_triage.repro.runners.job import RunnerError, checked_key
from rocm_triage.repro.runners.settings import KubernetesSettings

Manifest = dict[str, Any]

KEY_LABEL = "rocm-triage/job"
_KEEP_SECONDS = 7 * 24 * 3600  # if the bot never comes back for the result
_POLICY_DELAY_SECONDS = 20


def object_name(key: str) -> str:
    return f"rocm-triage-{checked_key(key)}"


def job_manifest(spec: Spec, files: dict[str, bytes], settings: KubernetesSettings) -> Manifest:
    limits = settings.limits
    steps = ["suite", *(["reproducer"] if spec.language else [])]
    containers = [_container(spec, step, settings) for step in steps]
    scratch = {"emptyDir": {"medium": "Memory", "sizeLimit": f"{limits.scratch_mb}Mi"}}
    items = [{"key": f"file{index}", "path": path} for index, path in enumerate(files)]
    pod = {
        "restartPolicy": "Never",
        # On the pod, not the Job, whose deadline would count the time in the queue.
        "activeDeadlineSeconds": limits.job_seconds,
        "terminationGracePeriodSeconds": 5,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "nodeSelector": settings.gpus[spec.gfx] if spec.on_gpu else {},
        "tolerations": [{"key": settings.gpu_resource, "operator": "Exists"}] if spec.on_gpu else [],
        "imagePullSecrets": [{"name": name} for name in settings.image_pull_secrets],
        "securityContext": {
            "runAsNonRoot": True,
            # The limit on processes counts by user, across the node.
            "runAsUser": 20_000 + zlib.crc32(spec.key.encode()) % 40_000,
            "supplementalGroups": list(settings.device_groups),
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        # The suite has ended, and its log is closed, before the reporter's code starts.
        "initContainers": containers[:-1],
        "containers": containers[-1:],
        "volumes": [
            {"name": "bundle", "configMap": {"name": object_name(spec.key), "items": items}},
            *({"name": f"{step}-{use}", **scratch} for step in steps for use in ("tmp", "shm")),
        ],
    }
    template = {"metadata": {"labels": _labels(spec.key)}, "spec": pod}
    job = {"backoffLimit": 0, "ttlSecondsAfterFinished": _KEEP_SECONDS, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": _metadata(spec.key), "spec": job}


def _container(spec: Spec, step: str, settings: KubernetesSettings) -> Manifest:
    limits = settings.limits
    arguments = limits.step_arguments(step, spec.on_gpu)
    if step == "reproducer":
        arguments += [f"--processes={limits.processes}", f"--probe-cluster={_POLICY_DELAY_SECONDS}"]
    count = spec.gpus if step == "reproducer" and spec.gpus <= settings.gpus_per_job else 1
    gpu = {settings.gpu_resource: str(count)} if spec.on_gpu else {}
    return {
        "name": step,
        "image": qualified(_image(spec, settings)),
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


def _image(spec: Spec, settings: KubernetesSettings) -> str:
    if not spec.setup:
        return spec.image
    tag = environment_tag(spec.containerfile)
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
