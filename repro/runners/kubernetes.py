"""Kubernetes. A job is a Job with one pod, and its result is in that pod's logs."""

import json
import re
from typing import Any

from rocm_triage.repro.inside.spec import SCHEMA, Spec
from rocm_triage.repro.inside.step import MAX_STEP_BYTES, read_step
from rocm_triage.repro.runners import manifests
from rocm_triage.repro.runners.job import JobResult, JobStatus, Runner, RunnerError, final_status
from rocm_triage.repro.runners.kube_api import Namespace
from rocm_triage.repro.runners.manifests import KEY_LABEL, Manifest, object_name
from rocm_triage.repro.runners.results import parse_result
from rocm_triage.repro.runners.settings import KubernetesSettings

# A container that waits for one of these would wait for ever, and keep its GPU.
_STUCK = {"ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"}
_NOT_STARTED = {"StartError", "ContainerCannotRun", "ContainerStatusUnknown"}


class KubernetesRunner(Runner):
    def __init__(self, settings: KubernetesSettings) -> None:
        super().__init__(settings.limits.job_seconds, settings.gpus, settings.no_gpu_checks)
        self._settings = settings
        self._cluster = Namespace(settings)

    def problems(self) -> list[str]:
        trial = Spec("rocm/pytorch", (), "gfx942", on_gpu=False, key="trial")
        problems = []
        try:
            self._cluster.create("job", manifests.job_manifest(trial, {}, self._settings), dry_run="All")
            self._cluster.create("network_policy", manifests.policy_manifest(), dry_run="All")
            self._cluster.create("config_map", manifests.files_manifest(trial.key, {}), dry_run="All")
            self._cluster.find("pod", label_selector=KEY_LABEL)
        except RunnerError as error:
            problems.append(str(error))
        if not self._settings.enforces_network_policy:
            problems.append("reproducers are refused until enforces_network_policy is set")
        return problems

    def submit(self, spec: Spec) -> None:
        if spec.language and not self._settings.enforces_network_policy:
            raise RunnerError(
                f"the runner {self._settings.name} runs no reproducer, because nothing would cut its network; "
                "set enforces_network_policy if the cluster does"
            )
        files = spec.files()
        manifest = manifests.job_manifest(spec, files, self._settings)
        self._cluster.create("network_policy", manifests.policy_manifest())
        self._cluster.create("job", manifest)
        owner = self._cluster.read("job", object_name(spec.key))
        self._cluster.create("config_map", manifests.files_manifest(spec.key, files, owner))

    def poll(self, key: str) -> JobStatus:
        job = self._cluster.read("job", object_name(key))
        if not job:
            return JobStatus("unknown")
        pod = self._pod(key, job)
        phase = pod["status"].get("phase") if pod else "Pending"
        if phase == "Pending" and not self._cluster.read("config_map", object_name(key)):
            return JobStatus("unknown")  # half submitted; submitting again completes it
        if not pod:
            return self._status_without_pod(job)
        if phase == "Succeeded" or (phase == "Failed" and _only_the_reproducer_died(pod)):
            return final_status(lambda: self._result(pod))
        if phase in ("Failed", "Unknown") or pod["metadata"].get("deletionTimestamp"):
            return JobStatus("broken", _why_failed(pod))
        return _unfinished_status(pod)

    def _status_without_pod(self, job: Manifest) -> JobStatus:
        status = job.get("status", {})
        if status.get("failed") or status.get("succeeded"):
            return JobStatus("broken", "the job's pod vanished, with its result")
        # A pod that is refused leaves its Job looking healthy. Only an event tells.
        selector = f"involvedObject.uid={job['metadata']['uid']},reason=FailedCreate"
        for event in self._cluster.find("event", field_selector=selector)[-1:]:
            waits = "exceeded quota" in event["message"]
            return JobStatus("queued" if waits else "broken", event["message"][:400])
        return JobStatus("queued", "waiting for its pod")

    def _result(self, pod: Manifest) -> JobResult:
        result: dict[str, Any] = {"schema": SCHEMA}
        for step, container in _containers(pod).items():
            log = self._cluster.log(pod["metadata"]["name"], step, MAX_STEP_BYTES)
            result[step] = read_step(log) or ({} if step == "reproducer" else None)
            if digest := re.search(r"sha256:[0-9a-f]{64}", container.get("imageID", "")):
                result["image_digest"] = digest[0]
        return parse_result(json.dumps(result).encode())

    def cancel(self, key: str) -> None:
        # The Job owns its pod and its files.
        self._cluster.delete("job", object_name(key))

    def _pod(self, key: str, job: Manifest) -> Manifest | None:
        """Not one of an earlier Job of that name, which may still be ending."""
        for pod in self._cluster.find("pod", label_selector=f"{KEY_LABEL}={key}"):
            if any(owner["uid"] == job["metadata"]["uid"] for owner in pod["metadata"].get("ownerReferences", ())):
                return dict(pod)
        return None


def _containers(pod: Manifest) -> dict[str, Manifest]:
    statuses = [*pod["status"].get("initContainerStatuses", ()), *pod["status"].get("containerStatuses", ())]
    return {status["name"]: status for status in statuses}


def _states(pod: Manifest, state: str) -> dict[str, Manifest]:
    return {step: each["state"][state] for step, each in _containers(pod).items() if state in each.get("state", {})}


def _only_the_reproducer_died(pod: Manifest) -> bool:
    ended = _states(pod, "terminated").get("reproducer")
    disrupted = pod["status"].get("reason") or pod["metadata"].get("deletionTimestamp")
    return ended is not None and ended.get("reason") not in _NOT_STARTED and not disrupted


def _why_failed(pod: Manifest) -> str:
    status = pod["status"]
    if status.get("reason"):
        return f"the pod was stopped ({status['reason']}): {status.get('message', '')[:300]}"
    for step, ended in _states(pod, "terminated").items():
        if ended.get("exitCode"):
            cause = ended.get("message") or ended.get("reason") or f"exit code {ended['exitCode']}"
            return f"the container of the {step} failed: {cause[:300]}"
    return "the pod was deleted, or its node is lost"


def _unfinished_status(pod: Manifest) -> JobStatus:
    for waiting in _states(pod, "waiting").values():
        if waiting.get("reason") in _STUCK:
            image = pod["spec"]["containers"][0]["image"]
            cause = waiting.get("message") or waiting["reason"]
            return JobStatus("broken", f"the image {image} cannot be started: {cause[:300]}")
    if not pod["spec"].get("nodeName"):
        conditions = {each["type"]: each.get("message") for each in pod["status"].get("conditions", ())}
        return JobStatus("queued", (conditions.get("PodScheduled") or "waiting for a node")[:400])
    running = next(iter(_states(pod, "running")), None)
    return JobStatus("running", f"running the {running}" if running else "preparing the environment")
