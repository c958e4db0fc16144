"""Runs the desk: by itself, or beside the server in a process of its own."""

import logging
import multiprocessing
import multiprocessing.connection
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import uvicorn

from rocm_triage.bot.config import Config
from rocm_triage.bot.desk.desk import Desk, check_safe
from rocm_triage.bot.desk.routes import Page
from rocm_triage.bot.listening import listen
from rocm_triage.data.store import open_store
from rocm_triage.data.tables import using_tables

STOP_WITHIN_S = 5
NICENESS = 10

log = logging.getLogger(__name__)


def web_server(desk: Desk, pages: tuple[Page, ...] | None = None) -> uvicorn.Server:
    """It logs no request, since the secret link is one."""
    from rocm_triage.bot.desk.app import build_app  # the server's own process needs none of the pages

    return uvicorn.Server(
        uvicorn.Config(
            build_app(desk, pages),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=STOP_WITHIN_S,
        )
    )


def run_desk(config: Config, db_path: Path, host: str, port: int, announce: Callable[[str], None]) -> None:
    """SIGTERM or SIGINT ends the process. `announce` is given the link."""
    check_safe(config, host)
    open_store(db_path, create=False).close()
    with listen(host, port) as listener:
        _run(config, db_path, host, listener, announce)


@contextmanager
def desk_beside(
    config: Config, db_path: Path, host: str, port: int, announce: Callable[[str], None], prepare: Callable[[], None]
) -> Iterator[None]:
    """A thread would share the interpreter's lock with the webhooks. The new process calls `prepare` first."""
    check_safe(config, host)
    open_store(db_path).close()
    with listen(host, port) as listener:
        arguments = (config, db_path, host, listener, announce, prepare)
        process = multiprocessing.get_context("spawn").Process(target=_run_as_child, args=arguments, name="desk")
        process.start()
    leaving = threading.Event()

    def tell_of_its_end() -> None:
        multiprocessing.connection.wait([process.sentinel])
        if not leaving.wait(1):  # Ctrl-C reaches both processes
            log.error("the desk has ended; a restart of the server brings it back")

    threading.Thread(target=tell_of_its_end, daemon=True).start()
    try:
        yield
    finally:
        leaving.set()
        process.terminate()
        process.join(STOP_WITHIN_S + 1)
        process.kill()


def _run_as_child(
    config: Config,
    db_path: Path,
    host: str,
    listener: socket.socket,
    announce: Callable[[str], None],
    prepare: Callable[[], None],
) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    os.nice(NICENESS)
    prepare()
    with using_tables(config.tables):
        _run(config, db_path, host, listener, announce)


def _run(config: Config, db_path: Path, host: str, listener: socket.socket, announce: Callable[[str], None]) -> None:
    with closing(Desk(config, db_path, host, listener.getsockname()[1])) as desk:
        server = web_server(desk)
        # uvicorn takes these signals while it runs, and passes them on here when it has finished its answers.
        for each in (signal.SIGTERM, signal.SIGINT):
            signal.signal(each, lambda *_: setattr(server, "should_exit", True))
        announce(desk.link)
        server.run([listener])
    os._exit(0)  # every answer is sent, and Python would wait for a report that nobody will read
