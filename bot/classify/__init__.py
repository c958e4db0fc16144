"""Gives the classifiers what they need from outside: the models, the encoder and the stored issues.

They are slow to import, and many commands that hold a Classifier find nothing new to read, so that waits for first use.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING

from sqlite_utils import Database

from rocm_triage.bot.classify import encoders
from rocm_triage.bot.config import Config
from rocm_triage.bot.scope import configured_as, is_claimed
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.similarity import load_vector
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Scope, Triage

if TYPE_CHECKING:
    from rocm_triage.bot.classify.stored import KeptIndex
    from rocm_triage.classifiers.reading import IssueReader


@dataclass(frozen=True)
class Classifier:
    """Keep one for as long as the store is open: it owns the index of related issues."""

    config: Config
    db: Database | None = None

    @cached_property
    def reader(self) -> "IssueReader":
        from rocm_triage.classifiers.reading import IssueReader

        embed = partial(encoders.embed, self.config.encoder)
        return IssueReader(embed, partial(load_vector, self.db)) if self.db else IssueReader(embed)

    @cached_property
    def kept_index(self) -> "KeptIndex | None":
        from rocm_triage.bot.classify.incidents import KeptIncidents
        from rocm_triage.bot.classify.stored import KeptIndex

        if not self.db:
            return None
        return KeptIndex(self.db, self.reader, self.config.encoder, KeptIncidents(self.db, self.config, self.reader))

    def triage(
        self, issues: Iterable[Issue], *, own_model: Path | None = None, related: bool = True
    ) -> Iterator[Triage]:
        """A triage for each issue, in order. `own_model` adds a repository's own labels."""
        encoders.start_loading(self.config.encoder)
        from rocm_triage.bot.classify.failures import failures_in_force, without_repeats
        from rocm_triage.bot.classify.known_problems import known_problem, without_parted
        from rocm_triage.classifiers.labelling.model import load_model
        from rocm_triage.classifiers.triage import triage_issues

        model, own = load_model(self.config.model), load_model(own_model) if own_model else None
        if model.card.repo:
            raise InputError(
                f"{self.config.model}: holds a repository's own labels, so it belongs under [[repositories]]"
            )
        if own and not own.card.repo:
            raise InputError(
                f"{own_model}: holds kind, area and symptom, so it belongs in the top-level `model` setting"
            )
        stored = self.kept_index.current() if related and self.db and self.kept_index else None
        failures = failures_in_force(self.db) if self.db else None
        originals, to_read = tee(issues)
        incidents = self.kept_index.incidents if stored and self.kept_index else None
        grouping = (incidents.incident_for, partial(known_problem, incidents)) if incidents else ()
        triages = triage_issues(to_read, self.reader, model, own, stored, failures, self._is_complaint, *grouping)
        for triage, issue in zip(map(without_repeats, triages), originals, strict=True):
            triage = without_parted(incidents.db, triage) if incidents else triage
            yield triage if triage.scope.about_rocm and not triage.internal else self._overruled(issue, triage)

    def _is_complaint(self, ref: str) -> bool:
        return bool(self.db and load_corrections(self.db, "internal", ref))

    def _overruled(self, issue: Issue, triage: Triage) -> Triage:
        """By `/triage`, or by what the configuration says of the repository."""
        if self._is_complaint(triage.ref):
            return replace(triage, internal=False, scope=Scope())
        repository = configured_as(self.config, load_trackers(self.db) if self.db else Trackers(), issue.repo)
        return replace(triage, scope=Scope()) if repository and is_claimed(repository, issue, triage.scope) else triage

    def index(self, progress: Callable[[int, int], None] | None = None) -> int:
        """Index and group the new and changed issues, calling `progress(done, total)`. Gives how many there were."""
        return self.kept_index.write_entries(progress) if self.kept_index else 0
