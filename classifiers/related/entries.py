"""An issue as the index keeps it: bags of hashed words, a vector, times and links."""

import json
import re
from datetime import datetime

import numpy as np

from rocm_triage.classifiers.models.encoder import pack_vector
from rocm_triage.classifiers.models.features import Terms, hash_terms
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.text.citations import cited_refs
from rocm_triage.classifiers.text.digest import make_digest
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.store.similarity import CommentWords, Entry, fingerprint
from rocm_triage.data.types.issues import Issue

VERSION = 5  # raise it when entries or the traits of incidents change, and stores rebuild theirs
BAGS = ("words", "title", "hardware", "signatures")
BUCKETS = 2**20  # terms are hashed into this many, so that a plain array can weigh them

_STEM = 7
_COMMENT_CHARACTERS = 4_000
# Unlike the labeller's words these keep their numbers: gfx1151 and 6.4.1 tell issues apart.
_TOKEN = re.compile(r"[^\W_]++(?:[._][^\W_]++)*+")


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


def make_entry(reading: Reading) -> tuple[Entry, CommentWords]:
    issue = reading.issue
    opened = days(issue.created_at)
    comments = [(at, each) for each in issue.comments if not each.is_automated and (at := days(each.created_at))]
    comments.sort(key=lambda pair: pair[0])
    cited: dict[str, float] = {}
    for at, text in [(opened or 0.0, issue.body), *((at, comment.body) for at, comment in comments)]:
        cited = dict.fromkeys(sorted(cited_refs(text)), at) | cited
    said = [make_digest(assemble(Issue("", body=comment.body[:_COMMENT_CHARACTERS]))) for _, comment in comments]
    thread = [tokens(f"{digest.prose}\n{digest.errors}") for digest in said]
    entry = Entry(
        ref=issue.ref,
        version=VERSION,
        embedded_text=fingerprint(reading.digest.summary),
        vector=None if reading.vector is None else pack_vector(reading.vector),
        opened=opened,
        closed=days(issue.closed_at or issue.updated_at or issue.created_at) if issue.state == "closed" else None,
        comment_times=np.array([at for at, _ in comments], np.float64).tobytes(),
        citations=json.dumps(cited) if cited else "",
        **{name: terms.tobytes() for name, terms in bags_of(reading).items()},
    )
    sizes = np.array([len(terms) for terms in thread], np.uint32)
    return entry, CommentWords(sizes.tobytes(), b"".join(terms.tobytes() for terms in thread))


def tokens(text: str) -> Terms:
    """Plain words are cut short, which is stemming enough."""
    return _bag([token[:_STEM] if token.isalpha() else token for token in _TOKEN.findall(text.lower())])


def _bag(terms: list[str]) -> Terms:
    return np.unique(hash_terms(set(terms)) % np.uint32(BUCKETS))
