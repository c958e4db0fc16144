"""The classifiers, given what they need from outside: the models, the encoder and the stored issues."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.classifiers.triage import index_issues, triage_issues
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage


class Classifier:
    """Keep one for as long as the store is open: it owns the index of related issues."""

    def __init__(self, config: Config, db: Database | None = None) -> None:
        self._config, self._db = config, db

    def triage(
        self, issues: Iterable[Issue], *, own_model: Path | None = None, related: bool = True
    ) -> Iterator[Triage]:
        """A triage for each issue, in order. `own_model` adds a repository's own labels."""
        return triage_issues(issues, self._db, model=self._config.model, own_model=own_model, related=related)

    def index(self, progress: Callable[[int, int], None] | None = None) -> int:
        """Index the store's new and changed issues, calling `progress(done, total)`. Gives how many there were."""
        return index_issues(self._db, progress) if self._db else 0
