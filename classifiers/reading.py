"""What is worked out about an issue before any model sees it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.models.encoder import DEFAULT_ENCODER, Embed, unpack_vector
from rocm_triage.classifiers.models.features import Floats
from rocm_triage.classifiers.text.digest import Digest, make_digest
from rocm_triage.classifiers.text.issue_text import IssueText, assemble
from rocm_triage.data.signatures import MAX_SIGNATURES, find_signatures
from rocm_triage.data.signatures.rules import WRAPPER
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Signature

_WORKERS = min(4, os.cpu_count() or 1)
_LOOK_AHEAD = 8


@dataclass(frozen=True)
class Reading:
    """All but `text` is of the opening post alone, so that labels stay put as a thread grows."""

    text: IssueText
    digest: Digest
    environment: Environment
    signatures: tuple[Signature, ...]
    encoder: str
    vector: Floats | None  # None where the encoder is off or cannot be had

    @property
    def issue(self) -> Issue:
        return self.text.issue


@dataclass(frozen=True)
class IssueReader:
    embed: Embed
    # The default encoder's packed vector for a ref and a text, where it was kept.
    known_vector: Callable[[str, str], bytes | None] = lambda ref, text: None

    def read(self, issues: Iterable[Issue], encoder: str = DEFAULT_ENCODER) -> Iterator[Reading]:
        """In order. The encoder loads and runs in other threads while this one applies the rules."""
        waiting: deque[tuple[Reading, Future[Floats | None] | None]] = deque()

        def oldest() -> Reading:
            reading, encoding = waiting.popleft()
            return replace(reading, vector=encoding.result()) if encoding else reading

        with ThreadPoolExecutor(_WORKERS) as pool:
            for text in map(assemble, issues):
                digest = make_digest(text)
                packed = encoder == DEFAULT_ENCODER and self.known_vector(text.issue.ref, digest.summary)
                vector = unpack_vector(packed) if packed else None
                encoding = pool.submit(self.embed, encoder, digest.summary) if vector is None else None
                environment = read_environment(text.as_filed)
                signatures = opening_signatures(text)
                waiting.append((Reading(text, digest, environment, signatures, encoder, vector), encoding))
                if len(waiting) > _LOOK_AHEAD:
                    yield oldest()
            while waiting:
                yield oldest()

    def with_encoder(self, reading: Reading, encoder: str) -> Reading:
        """For a model that was trained with another one."""
        if encoder == reading.encoder:
            return reading
        return replace(reading, encoder=encoder, vector=self.embed(encoder, reading.digest.summary))


def opening_signatures(text: IssueText) -> tuple[Signature, ...]:
    """What the reporter chose to paste comes before what an attached log holds."""
    pasted = find_signatures(f"{text.title}\n{text.body}")
    attached = find_signatures("\n".join(block.text for block in text.as_filed.blocks if block.attachment))
    known = {signature.text for signature in pasted}
    both = [*pasted, *(signature for signature in attached if signature.text not in known)]
    return tuple(sorted(both, key=lambda signature: bool(WRAPPER.match(signature.text)))[:MAX_SIGNATURES])
