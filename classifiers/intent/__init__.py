"""Posts in, a triage of each out."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.intent.model import load_intent_model, readable, without_names
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.issues import Issue, Post
from rocm_triage.data.types.triage import Finding, Prediction, Signature

# In a post, "my 6800" is a Radeon. Numbers that are also Ryzens, such as 7600, are left alone.
_BARE_RADEON = re.compile(
    r"(\b(?:my|our|mi|minha|ma|meine[rn]?|моя|моей|мою|내|제)|我的|うちの) ?(?=(?:6[689]00|90[67]0)(?![a-z0-9]))",
    re.IGNORECASE,
)
_model = cache(load_intent_model)


@dataclass(frozen=True)
class PostTriage:
    ref: str
    intent: Prediction
    environment: Environment
    findings: tuple[Finding, ...] = ()
    signatures: tuple[Signature, ...] = ()


def triage_posts(posts: Iterable[Post]) -> Iterator[PostTriage]:
    for post in posts:
        issue = Issue(post.ref, body=_BARE_RADEON.sub(r"\1 RX ", without_names(post.text)), created_at=post.created_at)
        text = assemble(issue)
        environment = read_environment(text)
        findings = match_failures(text, environment)
        yield PostTriage(post.ref, read_intent(post.text), environment, findings, find_signatures(post.text))


def read_intent(text: str) -> Prediction:
    if not any(map(str.isalpha, readable(text))):  # a picture, a link or a bare mention
        return Prediction("other", 0.0, False)
    return _model().predict(text)
