"""What the classifiers read from an issue, kept in the store because reading is the slow part of a report."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.data import tables
from rocm_triage.data.store.weekly import FactsKey, load_facts, save_facts
from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage


@dataclass(frozen=True, slots=True)
class Facts:
    internal: bool
    kind: str
    symptom: str
    sure: bool  # of the kind
    gpus: tuple[tuple[str, str | None], ...]  # the target and the product of each failing GPU
    rocm: str | None
    rocm_working: str | None
    regression: bool
    os: str | None
    kernel: str | None
    firmware: str | None
    known_failures: tuple[str, ...]
    signature: str | None  # the most telling one that does not have many causes

    @property
    def gfx(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(gfx for gfx, _ in self.gpus))


class FactReader:
    def __init__(self, db: Database, config: Config) -> None:
        self._db, self._classifier = db, Classifier(config, db)
        self._classifiers = _fingerprint(config.model)

    def read(self, issues: Sequence[Issue]) -> list[Facts]:
        keys = [self._key(issue) for issue in issues]
        known = {key: document for key in keys if (document := load_facts(self._db, key))}
        if unread := {key: issue for key, issue in zip(keys, issues, strict=True) if key not in known}:
            triaged = self._classifier.triage(unread.values(), related=False)
            fresh = {key: asdict(_facts(triage)) for key, triage in zip(unread, triaged, strict=True)}
            save_facts(self._db, fresh.items())
            known |= fresh
        return [Facts(**{name: _frozen(value) for name, value in known[key].items()}) for key in keys]

    def _key(self, issue: Issue) -> FactsKey:
        said = [comment.body for comment in issue.reporter_comments]
        inputs = (self._classifiers, issue.title, issue.body, issue.author, issue.labels, said)
        return FactsKey(issue.ref, len(said), hashlib.sha256(ascii(inputs).encode()).hexdigest()[:32])


def _facts(triage: Triage) -> Facts:
    environment = triage.environment
    return Facts(
        internal=triage.internal,
        kind=triage.kind.label,
        symptom=triage.symptom.label,
        sure=triage.kind.applied,
        gpus=tuple((gpu.gfx, gpu.name) for gpu in environment.gpus if gpu.failing and gpu.gfx),
        rocm=value_of(environment.rocm),
        rocm_working=value_of(environment.rocm_working),
        regression=bool(environment.regression or environment.rocm_working),
        os=value_of(environment.os),
        kernel=value_of(environment.kernel),
        firmware=value_of(environment.firmware),
        known_failures=tuple(finding.id for finding in triage.findings),
        signature=next((each.text for each in triage.signatures if not each.generic), None),
    )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _fingerprint(model: Path | None) -> str:
    """Changes with the release, a model or a table, so that no stale reading is served."""
    digest = hashlib.sha256(f"{version('rocm-triage')} {Facts.__slots__}".encode())
    for place in filter(None, (tables.BUNDLED, tables.BUNDLED.parent / "models", tables.user_folder(), model)):
        for path in sorted(place.iterdir()) if place.is_dir() else [place]:
            if path.is_file() and (path == model or path.suffix in {".csv", ".toml", ".npz"}):
                digest.update(path.read_bytes())
    return digest.hexdigest()
