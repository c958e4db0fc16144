"""GitHub Actions. A job is one run of the workflow gpu-runner.yml, and its result is that run's artifact."""

import contextlib
import io
import json
import time
import zipfile
import zlib
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Protocol

from rocm_triage.repro.inside.spec import Spec, pack
from rocm_triage.repro.runners.bundle import describe_os_error
from rocm_triage.repro.runners.job import JobResult, JobStatus, Runner, RunnerError, checked_key, final_status
from rocm_triage.repro.runners.results import MAX_RESULT_BYTES, parse_result
from rocm_triage.repro.runners.settings import ActionsSettings

ARTIFACT = "result"
MAX_INPUT_CHARACTERS = 65_535
LISTING_DELAY_SECONDS = 120  # how long a dispatched run may take to appear in the list of runs
_WORKFLOW_MINUTES = 180  # its timeout-minutes, which leaves a bundle's default limits room to end the job first
_SEARCHED_DAYS = 7
_SEARCHED_PAGES = 10


class Api(Protocol):
    """GitHub's REST API. It raises RunnerError, temporary if the request may have taken effect or may work later."""

    def get(self, path: str, params: Mapping[str, Any] | None = None) -> Any:
        """None for what does not exist."""

    def post(self, path: str, body: Any = None) -> Any: ...

    def download(self, path: str, limit: int) -> bytes:
        """At most `limit` bytes of where the path redirects to."""

    def why_read_only(self) -> str | None: ...


class ActionsRunner(Runner):
    """GitHub has no idempotency key. The run's title holds the job's key, and a file notes each dispatch before it."""

    def __init__(self, settings: ActionsSettings, api: Api, folder: Path) -> None:
        super().__init__(_WORKFLOW_MINUTES * 60, settings.gpus, bool(settings.no_gpu_labels))
        self._settings, self._api, self._folder = settings, api, folder
        self._actions = f"/repos/{settings.repository}/actions"
        self._workflow = f"{self._actions}/workflows/{settings.workflow}"

    def problems(self) -> list[str]:
        settings = self._settings
        problems = [self._api.why_read_only()]
        try:
            workflow = self._api.get(self._workflow)
            if not workflow:
                problems.append(
                    f"{settings.repository} has no .github/workflows/{settings.workflow} that the bot can see"
                )
            elif workflow["state"] != "active":
                problems.append(f"the workflow {settings.workflow} is disabled")
            if workflow and not self._api.get(f"/repos/{settings.repository}")["private"]:
                problems.append(
                    f"{settings.repository} is public, so any pull request may run code on its GPU machines"
                )
        except RunnerError as error:
            problems.append(str(error))
        return [problem for problem in problems if problem]

    def submit(self, spec: Spec) -> None:
        if reason := self._api.why_read_only():
            raise RunnerError(reason)
        inputs = self._inputs(spec)
        if self._find_run(spec.key):
            return
        if not self._claim(spec.key):
            # Saying "submitted" would be final, and the earlier dispatch may never have arrived.
            raise RunnerError("GitHub does not list the run that was just dispatched", temporary=True)
        try:
            body = {"ref": self._settings.ref, "inputs": inputs, "return_run_details": True}
            answer = self._dispatch(body)
        except RunnerError as error:
            if not error.temporary:
                self._note(spec.key).unlink(missing_ok=True)
            raise
        if answer and answer.get("workflow_run_id"):
            self._remember(spec.key, answer["workflow_run_id"])

    def _dispatch(self, body: dict[str, Any]) -> Any:
        try:
            return self._api.post(f"{self._workflow}/dispatches", body)
        except RunnerError as error:
            if "return_run_details" not in str(error):
                raise
        # Enterprise Server refuses the parameter.
        return self._api.post(f"{self._workflow}/dispatches", {"ref": body["ref"], "inputs": body["inputs"]})

    def _inputs(self, spec: Spec) -> dict[str, str]:
        labels = self._settings.gpus[spec.gfx] if spec.on_gpu else self._settings.no_gpu_labels
        inputs = {"key": checked_key(spec.key), "labels": json.dumps(labels), "job": pack(spec)}
        if len(json.dumps(inputs)) > MAX_INPUT_CHARACTERS:
            raise RunnerError(
                f"the reproducer is too large for a workflow's inputs ({MAX_INPUT_CHARACTERS:,} characters)"
            )
        return inputs

    def poll(self, key: str) -> JobStatus:
        run = self._find_run(key)
        if not run:
            if self._run_id(key):
                return JobStatus("broken", "the workflow's run was deleted")
            return (
                JobStatus("queued", "waiting for GitHub to list the run")
                if self._just_sent(key)
                else JobStatus("unknown")
            )
        url = run["html_url"]
        if run["status"] == "in_progress":
            return JobStatus("running", url=url)
        if run["status"] != "completed":
            return JobStatus("queued", "waiting for a machine with the labels", url)
        if run["conclusion"] == "cancelled":
            return JobStatus("cancelled", "the workflow's run was cancelled", url)
        return final_status(lambda: self._result(run), url)

    def _result(self, run: Any) -> JobResult:
        listed = self._api.get(f"{self._actions}/runs/{run['id']}/artifacts", {"name": ARTIFACT})
        if not listed or not listed["artifacts"]:
            raise RunnerError(f"the workflow's run ended without a result ({run['conclusion'] or run['status']})")
        artifact = listed["artifacts"][0]
        if artifact["expired"]:
            raise RunnerError("the run's result has expired")
        return parse_result(
            _unzip(self._api.download(f"{self._actions}/artifacts/{artifact['id']}/zip", MAX_RESULT_BYTES + 1))
        )

    def cancel(self, key: str) -> None:
        run = self._find_run(key)
        if not run and not self._run_id(key) and self._just_sent(key):
            raise RunnerError("GitHub does not list the run yet, so it cannot be cancelled", temporary=True)
        if run and run["status"] != "completed":
            try:
                self._api.post(f"{self._actions}/runs/{run['id']}/cancel")
            except RunnerError:
                ended = self._find_run(key)  # GitHub refuses to cancel a run that has just ended
                if ended and ended["status"] != "completed":
                    raise
        self._note(key).unlink(missing_ok=True)

    def _find_run(self, key: str) -> Any:
        if number := self._run_id(key):
            return self._api.get(f"{self._actions}/runs/{number}")
        since = datetime.now(UTC) - timedelta(days=_SEARCHED_DAYS)
        query = {"event": "workflow_dispatch", "created": f">={since:%Y-%m-%d}", "per_page": 100}
        for page in range(1, _SEARCHED_PAGES + 1):
            runs = (self._api.get(f"{self._workflow}/runs", {**query, "page": page}) or {}).get("workflow_runs", [])
            for run in runs:
                if run["display_title"] == f"rocm-triage {key}":
                    self._remember(key, run["id"])
                    return run
            if len(runs) < 100:
                break
        return None

    def _note(self, key: str) -> Path:
        """Empty from just before the dispatch, and holds the run's number once that is known."""
        return self._folder / checked_key(key)

    def _claim(self, key: str) -> bool:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if self._note(key).exists() and not self._just_sent(key) and not self._run_id(key):
                self._note(key).unlink(missing_ok=True)  # that dispatch never arrived
            self._note(key).touch(exist_ok=False)
        except FileExistsError:
            return False
        except OSError as error:
            raise RunnerError(f"{self._folder}: {describe_os_error(error)}") from error
        return True

    def _remember(self, key: str, number: int) -> None:
        with contextlib.suppress(OSError):  # the title finds it again
            self._note(key).write_text(str(number))

    def _run_id(self, key: str) -> int | None:
        try:
            return int(self._note(key).read_text())
        except (OSError, ValueError):
            return None

    def _just_sent(self, key: str) -> bool:
        try:
            return time.time() - self._note(key).stat().st_mtime < LISTING_DELAY_SECONDS
        except OSError:
            return False


def _unzip(data: bytes) -> bytes:
    if len(data) > MAX_RESULT_BYTES:
        return data  # which the parser refuses by its size
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            member = archive.getinfo("result.json")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise RunnerError("the run's artifact is malformed: its compression could expand without bound")
            with archive.open(member) as file:
                return file.read(MAX_RESULT_BYTES + 1)
    except (zipfile.BadZipFile, KeyError, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise RunnerError("the run's artifact is malformed: it is not a ZIP archive with a result.json") from error
