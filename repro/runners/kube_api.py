"""One namespace of a cluster, through the official client. Objects are plain JSON, and errors are RunnerErrors."""

import functools
import json
import os
from typing import Any

from rocm_triage.repro.runners.job import RunnerError
from rocm_triage.repro.runners.settings import KubernetesSettings

_GROUPS = {"job": "BatchV1Api", "network_policy": "NetworkingV1Api"}  # other kinds are in the core group
_TIMEOUT_SECONDS = 20


class Namespace:
    """One namespace of a cluster, through the official client. Objects are plain JSON, and errors are RunnerErrors."""

    def __init__(self, settings: KubernetesSettings) -> None:
        self._settings = settings

    def read(self, kind: str, name: str) -> Any:
        return json.loads(self._call(kind, f"read_namespaced_{kind}", 404, name=name) or b"null")

    def find(self, kind: str, **selectors: str) -> Any:
        return json.loads(self._call(kind, f"list_namespaced_{kind}", None, **selectors))["items"]

    def create(self, kind: str, body: Any, **options: str) -> None:
        """Does nothing if it exists. Without Strict, a misspelled field of the sandbox would be dropped in silence."""
        self._call(kind, f"create_namespaced_{kind}", 409, body=body, field_validation="Strict", **options)

    def delete(self, kind: str, name: str) -> None:
        # The default would orphan a Job's pod.
        self._call(kind, f"delete_namespaced_{kind}", 404, name=name, propagation_policy="Background")

    def log(self, pod: str, container: str, limit: int) -> str:
        data = self._call("pod", "read_namespaced_pod_log", None, name=pod, container=container, limit_bytes=limit)
        return data.decode("utf-8", "replace")

    @functools.cached_property
    def _client(self) -> Any:
        try:
            from kubernetes import client, config
        except ImportError as error:
            raise RunnerError("Kubernetes needs its extra: pip install '.[kubernetes]' in the clone") from error
        settings, configuration = self._settings, client.Configuration()
        try:
            if not settings.kubeconfig and "KUBERNETES_SERVICE_HOST" in os.environ:
                config.load_incluster_config(configuration)
            else:
                file = settings.kubeconfig and str(settings.kubeconfig)
                config.load_kube_config(file, settings.context, configuration, persist_config=False)
        except Exception as error:  # a damaged file raises whatever its parser meets
            raise RunnerError(f"the kubeconfig cannot be used: {' '.join(str(error).split())[:200]}") from error
        configuration.retries = False  # the next poll is the retry
        return client.ApiClient(configuration)

    def _call(self, kind: str, method: str, tolerated: int | None, **arguments: Any) -> bytes:
        connection = self._client
        from kubernetes import client
        from urllib3.exceptions import HTTPError

        call = getattr(getattr(client, _GROUPS.get(kind, "CoreV1Api"))(connection), method)
        try:
            answer = call(
                namespace=self._settings.namespace,
                _preload_content=False,
                _request_timeout=_TIMEOUT_SECONDS,
                **arguments,
            )
            return bytes(answer.data)
        except client.ApiException as error:
            if error.status == tolerated:
                return b""
            status = error.status or 503
            passing = status in (401, 429) or status >= 500
            raise RunnerError(f"Kubernetes answered {status}: {_message(error)}", temporary=passing) from error
        except ValueError as error:  # recent clients check an object themselves
            raise RunnerError(f"the Kubernetes client refused: {' '.join(str(error).split())[:300]}") from error
        except HTTPError as error:
            cause = type(error).__name__
            raise RunnerError(f"cannot reach {connection.configuration.host} ({cause})", temporary=True) from error


def _message(error: Any) -> str:
    try:
        return str(json.loads(error.body)["message"])[:400]
    except (ValueError, TypeError, KeyError):
        return " ".join(str(error.reason).split())[:400]
