"""Gives the classifiers what they need from outside: the models, the encoder and the stored issues."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlite_utils import Database

from rocm_triage.bot.classify.encoders import embed, load_encoder
from rocm_triage.bot.classify.stored import KeptIndex, stored_vector
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.labelling.model import load_model
from rocm_triage.classifiers.reading import IssueReader
from rocm_triage.classifiers.triage import triage_issues
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage


class Classifier:
    """Keep one for as long as the store is open: it owns the index of related issues."""

    def __init__(self, config: Config, db: Database | None = None) -> None:
        self._model, self._db = config.model, db
        self.reader = IssueReader(partial(embed, config.encoder), partial(stored_vector, db))
        self.kept_index = KeptIndex(db, self.reader, lambda: bool(load_encoder(config.encoder))) if db else None

    def triage(
        self, issues: Iterable[Issue], *, own_model: Path | None = None, related: bool = True
    ) -> Iterator[Triage]:
        """A triage for each issue, in order. `own_model` adds a repository's own labels."""
        model, own = load_model(self._model), load_model(own_model) if own_model else None
        if model.card.repo:
            raise InputError(f"{self._model}: holds a repository's own labels, so it belongs under [[repositories]]")
        if own and not own.card.repo:
            raise InputError(
                f"{own_model}: holds kind, area and symptom, so it belongs in the top-level `model` setting"
            )
        stored = self.kept_index.current() if self.kept_index and related else None
        for triage in triage_issues(issues, self.reader, model, own, stored):
            overruled = triage.internal and self._db and load_corrections(self._db, "internal", triage.ref)
            yield replace(triage, internal=False) if overruled else triage

    def index(self, progress: Callable[[int, int], None] | None = None) -> int:
        """Index the store's new and changed issues, calling `progress(done, total)`. Gives how many there were."""
        return self.kept_index.write_entries(progress) if self.kept_index else 0
