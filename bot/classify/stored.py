"""Keeps the index of related issues, and the incidents, in step with the store, whoever writes to that."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, partial
from itertools import islice

from sqlite_utils import Database

from rocm_triage.bot.classify.encoders import load_encoder
from rocm_triage.bot.classify.incidents import KeptIncidents
from rocm_triage.classifiers.endings import stated_ending
from rocm_triage.classifiers.reading import IssueReader
from rocm_triage.classifiers.related.entries import VERSION, make_entry
from rocm_triage.classifiers.related.index import Index
from rocm_triage.classifiers.related.ranking import StoredIssues
from rocm_triage.data.store import similarity, transaction
from rocm_triage.data.store.answers import load_found_answer
from rocm_triage.data.store.issues import load_issue, load_title
from rocm_triage.data.store.objections import load_weights
from rocm_triage.data.store.repositories import load_check, load_trackers
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.objections import ANSWER

_BATCH = 100
_EVER = datetime(2000, 1, 1, tzinfo=UTC)

log = logging.getLogger(__name__)


class KeptIndex:
    def __init__(self, db: Database, reader: IssueReader, encoder: str, incidents: KeptIncidents) -> None:
        self._db, self._reader, self._encoder, self.incidents = db, reader, encoder, incidents
        self._index: Index | None = None
        self._seen = 0  # the last change that the index has taken in

    def current(self) -> StoredIssues:
        """The first call reads every entry, and later ones only those that changed."""
        db = self._db
        last, trackers = similarity.last_change(db), load_trackers(db)
        if self._index and self._index.trackers == trackers:
            self.write_entries(since=self._seen)
            self._index.update(similarity.changed_refs(db, self._seen), similarity.load_entries(db, self._seen))
        else:  # also after a rename, which changes what refs mean
            self.write_entries()
            self._index = Index(similarity.load_entries(db), trackers)
        self._seen = last
        return StoredIssues(
            self._index,
            partial(load_with_staff, db),
            partial(load_title, db),
            partial(similarity.load_comment_words, db),
            partial(stated_ending, db),
            found=partial(load_found_answer, db),
            objections=cache(partial(load_weights, db, ANSWER)),
        )

    def is_far_behind(self) -> bool:
        """Then `current` takes from seconds to minutes, as it does once after an upgrade."""
        return len(similarity.stale_refs(self._db, VERSION, self._seen if self._index else None)) > _BATCH

    def write_entries(self, progress: Callable[[int, int], None] | None = None, since: int | None = None) -> int:
        db = self._db
        self.incidents.follow_settings()
        last = similarity.last_change(db)
        refs = similarity.stale_refs(db, VERSION, since, without_vector=True)
        if refs and not load_encoder(self._encoder):
            refs = similarity.stale_refs(db, VERSION, since)
        if len(refs) > _BATCH and not progress:
            log.warning("indexing %d stored issues first; this happens once", len(refs))
        readings = self._reader.read(filter(None, (load_issue(db, ref) for ref in refs)))
        entries = ((make_entry(each), self.incidents.sight(each)) for each in readings)
        done = 0
        while batch := list(islice(entries, _BATCH)):
            with transaction(db):
                saved = similarity.save_entries(db, (entry for entry, _ in batch), read_after=last)
                self.incidents.save([sighting for _, sighting in batch if sighting.facts.ref in saved])
            done += len(batch)
            if progress:
                progress(done, len(refs))
        self.incidents.settle()
        return done


def load_with_staff(db: Database, ref: str) -> Issue | None:
    """GitHub shows a private member as an outsider, whose answers would never be quoted."""
    issue = load_issue(db, ref)
    return issue and issue.with_staff(lambda login: bool(load_check(db, issue.repo or "", login, _EVER)))
