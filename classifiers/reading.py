"""What is worked out about an issue before any model sees it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.models.encoder import DEFAULT_ENCODER, load_encoder
from rocm_triage.classifiers.models.features import Floats
from rocm_triage.classifiers.text.digest import Digest, digest_issue
from rocm_triage.classifiers.text.own_words import own_words
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.signatures.rules import WRAPPER
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Signature

_WORKERS = min(4, os.cpu_count() or 1)
_LOOK_AHEAD = 8


@dataclass(frozen=True)
class Reading:
    """Of the opening post alone, so that labels stay put as a thread grows."""

    issue: Issue
    digest: Digest
    environment: Environment
    signatures: tuple[Signature, ...]
    vector: Floats | None  # None without an encoder


def read_issues(
    issues: Iterable[Issue],
    encoder: str = DEFAULT_ENCODER,
    known_vector: Callable[[str, str], Floats | None] | None = None,
) -> Iterator[Reading]:
    """In order. The encoder loads and runs in other threads while this one applies the rules."""
    waiting: deque[tuple[Reading, Future[Floats | None] | None]] = deque()

    def oldest() -> Reading:
        reading, encoding = waiting.popleft()
        return replace(reading, vector=encoding.result()) if encoding else reading

    with ThreadPoolExecutor(_WORKERS) as pool:
        for issue in issues:
            digest = digest_issue(issue)
            vector = known_vector(issue.ref, digest.summary) if known_vector else None
            encoding = pool.submit(embed, digest, encoder) if vector is None else None
            environment = read_environment(replace(issue, comments=()))
            signatures = find_signatures(f"{issue.title}\n{issue.body}")
            waiting.append((Reading(issue, digest, environment, signatures, vector), encoding))
            if len(waiting) > _LOOK_AHEAD:
                yield oldest()
        while waiting:
            yield oldest()


def thread_signatures(reading: Reading) -> tuple[Signature, ...]:
    """The opening post's errors, then those of the reporter's replies. One that says only "it failed" comes last."""
    if not reading.issue.reporter_comments:
        return reading.signatures
    replies = (block.text for comment, blocks in own_words(reading.issue).posts if comment for block in blocks)
    known = {signature.text for signature in reading.signatures}
    later = [signature for signature in find_signatures("\n".join(replies)) if signature.text not in known]
    return tuple(sorted([*reading.signatures, *later], key=lambda signature: bool(WRAPPER.match(signature.text))))


def embed(digest: Digest, encoder: str) -> Floats | None:
    encode = load_encoder(encoder)
    return encode(digest.summary) if encode else None
