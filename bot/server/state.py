"""What the web server and the worker share outside the store: signals to each other, and the metrics."""

import threading
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

STALLED_AFTER_S = 900
STORE = "store"  # the part whose failure is unhealthy at once


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = partial(Counter, namespace="rocm_triage", registry=self.registry)
        gauge = partial(Gauge, namespace="rocm_triage", registry=self.registry)
        self.webhooks = counter("webhooks", "Deliveries, by what became of them.", ["result"])
        self.reconciles = counter("reconciles", "Times that an issue was handled.", ["result"])
        self.actions = counter("actions", "Labels, comments and runs; in draft mode, only decided.", ["kind"])
        self.chore_failures = counter("chore_failures", "Failures of the regular tasks.", ["chore"])
        self.pending = gauge("pending", "Issues in the queue.")
        self.set_aside = gauge("set_aside", "Issues that keep failing.")
        self.paused = gauge("paused", "1 while a rate limit or an outage holds up the queue.")
        self.healthy = gauge("healthy", "1 while /healthz answers 200.")
        self.polled_at = gauge("last_poll_timestamp_seconds", "The last poll that succeeded.", ["repository"])
        self.seconds = Histogram("rocm_triage_reconcile_seconds", "Time to handle an issue.", registry=self.registry)


@dataclass(frozen=True)
class _Failure:
    since: float
    message: str


class State:
    def __init__(self) -> None:
        self.metrics = Metrics()
        self.work_arrived = threading.Event()
        self.repository_changed = threading.Event()
        self.stopping = threading.Event()
        self.login = ""  # once the worker knows it
        self.paused_until: datetime | None = None
        self.heartbeat = time.monotonic()
        self._failures: dict[str, _Failure] = {}

    def note_failure(self, part: str, message: str) -> None:
        earlier = self._failures.get(part)
        self._failures[part] = _Failure(earlier.since if earlier else time.monotonic(), message)

    def note_success(self, part: str) -> None:
        self._failures.pop(part, None)

    def health(self) -> tuple[str, dict[str, str]]:
        """One word, and the error of each part that is failing now."""
        failures, long_ago = self._failures.copy(), time.monotonic() - STALLED_AFTER_S
        if STORE in failures:
            status = "store-failed"
        elif self.heartbeat < long_ago:
            status = "stalled"
        else:
            status = "failing" if any(each.since < long_ago for each in failures.values()) else "ok"
        return status, {part: each.message for part, each in failures.items()}

    def stop(self) -> None:
        self.stopping.set()
        self.work_arrived.set()
