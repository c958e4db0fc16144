"""Two processes that both find no comment would both post one, so only one may write for a store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rocm_triage.data.errors import TriageError


@contextmanager
def exclusive(db_path: Path) -> Iterator[None]:
    """The system releases the lock when its process dies, so a crash leaves nothing to clean up."""
    lock = FileLock(f"{db_path.resolve()}-lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise TriageError(f"{db_path}: another rocm-triage process is writing to GitHub or X for this store") from None
    try:
        yield
    finally:
        lock.release()
