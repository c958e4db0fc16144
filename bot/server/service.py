"""Starts the web server and the worker, and stops them cleanly."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import uvicorn

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.bot.github.client import connect
from rocm_triage.bot.github.errors import BadCredentials, RateLimited, Unavailable
from rocm_triage.bot.listening import listen
from rocm_triage.bot.reader import reader_for
from rocm_triage.bot.server.app import build_app
from rocm_triage.bot.server.chores import Chores
from rocm_triage.bot.server.inbox import Inbox
from rocm_triage.bot.server.logs import fields
from rocm_triage.bot.server.pulse import note_pulse
from rocm_triage.bot.server.state import State
from rocm_triage.bot.server.worker import Worker
from rocm_triage.data.errors import TriageError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.pending import all_pending

ROUND_S = 5  # the longest that the queue keeps the regular tasks waiting, and that webhooks keep the queue waiting
BURST_ROUND_S = 0.5  # while webhooks keep coming
LULL_S = 0.25
STOP_WITHIN_S = 60

log = logging.getLogger(__name__)


def serve(config: Config, db_path: Path, host: str, port: int, secret: str) -> None:
    """Returns after SIGTERM or SIGINT, once the issue in hand is finished."""
    state = State()
    _check_credentials(config, state)
    with listen(host, port) as listener, closing(Inbox(config, db_path)) as inbox:
        app = build_app(inbox, state, secret)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=10))

        def work() -> None:
            try:
                _work_until_stopped(config, db_path, state)
            except Exception:
                log.exception("the worker failed")
            finally:
                server.should_exit = True

        def stop(*_: object) -> None:
            state.stop()
            server.should_exit = True

        # uvicorn takes these signals while it runs, and passes them on here when it has finished its answers.
        for each in (signal.SIGTERM, signal.SIGINT):
            signal.signal(each, stop)
        worker = threading.Thread(target=work, name="worker", daemon=True)
        log.info("started", extra=fields(port=listener.getsockname()[1], mode=config.mode, webhooks=bool(secret)))
        worker.start()
        server.run([listener])
        was_asked = state.stopping.is_set()
        state.stop()
        log.info("stopping")
        worker.join(STOP_WITHIN_S)
    if not was_asked:
        raise TriageError("the worker failed; the log has the cause, and the queue is kept")
    log.info("stopped")


def serve_once(config: Config, db_path: Path) -> bool:
    """One poll, and whatever is due. True if nothing failed or was held up."""
    state = State()
    _check_credentials(config, state)
    with _worker(config, db_path, state) as worker:
        failed = Chores(worker).run_due()
        while worker.handle_next() or worker.collect_readings(patient=True):
            pass
        return not failed and worker.may_write and not any(each.last_error for each in all_pending(worker.bot.db))


def _check_credentials(config: Config, state: State) -> None:
    """Wrong credentials stop the start; an outage does not, since webhooks can be queued meanwhile."""
    if not config.repositories:
        return
    with closing(connect(config.github)) as github:
        if github.anonymous and config.writes:
            raise BadCredentials(
                f"{config.mode} mode needs credentials: set GITHUB_TOKEN, or github.app_id and its key"
            )
        if github.anonymous:
            log.warning("without credentials GitHub allows 60 requests an hour; set GITHUB_TOKEN")
        try:
            state.login = github.login
        except (Unavailable, RateLimited) as error:
            log.warning("the credentials could not be checked", extra=fields(error=str(error)))


@contextmanager
def _worker(config: Config, db_path: Path, state: State) -> Iterator[Worker]:
    with open_store(db_path) as db, closing(connect(config.github)) as github:
        fleet, reader = fleet_for(config, db_path), reader_for(config, db, in_background=True)
        yield Worker(Bot(config, db, github, fleet, Classifier(config, db), reader=reader), state)


def _work_until_stopped(config: Config, db_path: Path, state: State) -> None:
    with _worker(config, db_path, state) as worker:
        chores = Chores(worker)
        while not state.stopping.is_set():
            _wait_for_lull(state)
            chores.run_due()
            note_pulse(worker.bot.db, state)
            if _drain_a_while(worker):
                state.work_arrived.wait(1)
        note_pulse(worker.bot.db, state)


def _drain_a_while(worker: Worker) -> bool:
    """True if nothing is left to do."""
    state, started = worker.state, time.monotonic()
    while not state.stopping.is_set():
        if not worker.handle_next():
            return True
        if time.monotonic() - started > (BURST_ROUND_S if state.work_arrived.is_set() else ROUND_S):
            break
    return False


def _wait_for_lull(state: State) -> None:
    """Opening an issue sends several events, which one pass then covers; and GitHub waits only 10 s for answers."""
    deadline = time.monotonic() + ROUND_S
    while state.work_arrived.is_set() and time.monotonic() < deadline:
        state.work_arrived.clear()
        state.stopping.wait(LULL_S)
