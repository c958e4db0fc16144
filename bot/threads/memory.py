"""Reading threads is the slow part of a report, so each reading is stored under a hash of the thread that it read."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.data import tables
from rocm_triage.data.store.rows import adapter
from rocm_triage.data.store.weekly import load_reading, save_readings
from rocm_triage.data.types.issues import Issue

T = TypeVar("T")


class Memory:
    def __init__(self, db: Database, config: Config) -> None:
        scopes = [(each.name, each.rocm_only, each.only_labels, each.only_words) for each in config.repositories]
        self._db, self._fingerprint = db, (_fingerprint(config.model), [each for each in scopes if any(each[1:])])

    def recall(self, kind: type[T], threads: Sequence[Issue], read: Callable[[list[Issue]], Iterable[T]]) -> list[T]:
        """One for each thread, in order. `read` is given only those that are new or changed."""
        keys = [self._key(kind, thread) for thread in threads]
        known = {key: document for key in keys if (document := load_reading(self._db, key))}
        if unread := {key: thread for key, thread in zip(keys, threads, strict=True) if key not in known}:
            fresh = dict(zip(unread, map(adapter(kind).dump_json, read(list(unread.values()))), strict=True))
            save_readings(self._db, fresh)
            known |= fresh
        return [adapter(kind).validate_json(known[key]) for key in keys]

    def _key(self, kind: type, thread: Issue) -> tuple[str, str, str]:
        # A slot for each stage of the thread, so that past weeks and this one do not evict each other.
        slot = f"{kind.__name__} {thread.state} {len(thread.comments)} {len(thread.events)}"
        inputs = ascii((self._fingerprint, list(kind.__annotations__), thread))
        return thread.ref, slot, hashlib.sha256(inputs.encode()).hexdigest()[:32]


def _fingerprint(model: Path | None) -> str:
    """Changes with the release, a model or a table, so that no stale reading is served."""
    digest = hashlib.sha256(version("rocm-triage").encode())
    for place in filter(None, (tables.BUNDLED, tables.BUNDLED.parent / "models", tables.user_folder(), model)):
        for path in sorted(place.iterdir()) if place.is_dir() else [place]:
            if path.is_file() and (path == model or path.suffix in {".csv", ".toml", ".npz"}):
                digest.update(path.read_bytes())
    return digest.hexdigest()
