"""Keeps the store's index of issues up to date."""

import hashlib
import json
import logging
import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import islice

import numpy as np
from sqlite_utils import Database

from rocm_triage.classifiers.models.encoder import STEP, load_encoder
from rocm_triage.classifiers.models.features import Floats, Terms, hash_terms
from rocm_triage.classifiers.reading import Reading, read_issues
from rocm_triage.classifiers.text.citations import cited_refs
from rocm_triage.classifiers.text.digest import digest_issue
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.similarity import Entry, load_vector, save_entries, stale_refs
from rocm_triage.data.types.issues import Issue

BUCKETS = 2**20  # terms are hashed into this many, so that a plain array can weigh them

_VERSION = 2  # raise it when entries change, and stores rebuild theirs
_BATCH = 100
_STEM = 7
_COMMENT_CHARACTERS = 4_000
# Unlike the labeller's words these keep their numbers: gfx1151 and 6.4.1 tell reports apart.
_TOKEN = re.compile(r"[^\W_]++(?:[._][^\W_]++)*+")

log = logging.getLogger(__name__)


def index_issues(db: Database, progress: Callable[[int, int], None] | None = None) -> int:
    """Index the new and changed reports, calling `progress(done, total)`. Gives how many there were."""
    refs = stale_refs(db, _VERSION, without_vector=True)
    if refs and load_encoder() is None:
        refs = stale_refs(db, _VERSION)
    if len(refs) > _BATCH and not progress:
        log.warning("indexing %d stored reports first; this happens once", len(refs))
    issues = filter(None, (load_issue(db, ref) for ref in refs))
    entries = map(_entry, read_issues(issues, known_vector=partial(stored_vector, db)))
    done = 0
    while batch := list(islice(entries, _BATCH)):
        save_entries(db, batch)
        done += len(batch)
        if progress:
            progress(done, len(refs))
    return done


def stored_vector(db: Database, ref: str, text: str) -> Floats | None:
    packed = load_vector(db, ref, _fingerprint(text))
    return np.frombuffer(packed, np.int8) * STEP if packed else None


def bags_of(reading: Reading) -> dict[str, Terms]:
    digest = reading.digest
    return {
        "words": tokens(f"{digest.title}\n{digest.prose}\n{digest.errors}\n{digest.code}"),
        "title": tokens(digest.title),
        "hardware": _bag(list(reading.environment.gfx)),
        "signatures": _bag([signature.text for signature in reading.signatures if not signature.generic]),
    }


def days(time: datetime | None) -> float | None:
    return time.timestamp() / 86_400 if time else None


def _entry(reading: Reading) -> Entry:
    issue = reading.issue
    opened = days(issue.created_at)
    comments = [(at, each) for each in issue.comments if not each.is_automated and (at := days(each.created_at))]
    comments.sort(key=lambda pair: pair[0])
    cited: dict[str, float] = {}
    for at, text in [(opened or 0.0, issue.body), *((at, comment.body) for at, comment in comments)]:
        cited = dict.fromkeys(sorted(cited_refs(text)), at) | cited
    said = [digest_issue(Issue("", body=comment.body[:_COMMENT_CHARACTERS])) for _, comment in comments]
    thread = [tokens(f"{digest.prose}\n{digest.errors}") for digest in said]
    return Entry(
        ref=issue.ref,
        version=_VERSION,
        embedded_text=_fingerprint(reading.digest.summary),
        vector=None if reading.vector is None else np.round(reading.vector / STEP).astype(np.int8).tobytes(),
        opened=opened,
        closed=days(issue.closed_at or issue.updated_at or issue.created_at) if issue.state == "closed" else None,
        comment_times=np.array([at for at, _ in comments], np.float64).tobytes(),
        citations=json.dumps(cited) if cited else "",
        thread_sizes=np.array([len(terms) for terms in thread], np.uint32).tobytes(),
        thread_words=b"".join(terms.tobytes() for terms in thread),
        **{name: terms.tobytes() for name, terms in bags_of(reading).items()},
    )


def tokens(text: str) -> Terms:
    """Plain words are cut short, which is stemming enough."""
    return _bag([token[:_STEM] if token.isalpha() else token for token in _TOKEN.findall(text.lower())])


def _bag(terms: list[str]) -> Terms:
    return np.unique(hash_terms(set(terms)) % np.uint32(BUCKETS))


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
