"""All that is compared of an issue, worked out once and kept in the store."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from rocm_triage.classifiers.ci.facts import failed_tests
from rocm_triage.classifiers.ci.same_error import ANY_JOBS, is_specific
from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.incidents.links import read_links
from rocm_triage.classifiers.models.encoder import pack_vector, unpack_vector
from rocm_triage.classifiers.models.features import Floats, Terms, hash_terms
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.entries import BUCKETS, days, tokens
from rocm_triage.classifiers.related.sameness import profile_of
from rocm_triage.data.redaction import redact
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.incidents import IncidentKind
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Signature

# A GPU, a version or a number says where a fault was seen, and not what it is.
_CIRCUMSTANCE = re.compile(r"\bgfx[\w-]++|(?<![\w.])(?:rocm|v|rx|mi|w|r)?-?\d[\w.+]*+", re.I)
_MOST_TESTS = 20
_TEST_PARAMETERS = re.compile(r"\[.*|/\d+$")
_ADDRESS = re.compile(r" ?\([\w :]{0,30}0x[0-9a-f]{6,}\)|(?: (?:on|at) address)? 0x[0-9a-f]{6,}", re.I)
_PLAIN_WORD = re.compile(r"(?<![\w./\\])[A-Za-z][a-z]*+(?![\w/\\]|\.\w)")  # and no name of a file or a function
_OF_A_TEST = "test failed: "


@dataclass(frozen=True)
class Traits:
    opened: float  # in days since 1970
    closed: float | None
    title: str  # untrusted, like the errors and the tests
    errors: list[str]  # the signatures that have few causes, most telling first
    common_errors: list[str]
    tests: list[str]
    known_failures: list[str]  # those with a remedy, and so with one cause
    gpus: list[str]
    release: str | None
    platform: str | None
    reporter: int | None  # a hash
    is_ci: bool
    keys: list[str]  # by which others link it: `Trackers.key` of each ref that it has had
    links: dict[str, float]  # the keys of the issues that its thread links, and how pointedly
    same_as: list[str]  # those of them that a maintainer or its reporter calls the same
    closed_for: list[str]  # and those as whose duplicate it was closed
    framework: str | None
    bags: Mapping[str, Terms] = field(compare=False)
    vector: Floats | None = field(compare=False)

    def packed(self) -> tuple[str, bytes | None]:
        bags = {name: terms.tobytes().hex() for name, terms in self.bags.items()}
        text = json.dumps(vars(self) | {"bags": bags, "vector": None})
        return text, None if self.vector is None else pack_vector(self.vector)

    def also_known_as(self, keys: Iterable[str]) -> "Traits":
        """Links to a transferred issue go on naming its old place."""
        return replace(self, keys=sorted({*self.keys, *keys}))


def unpack_traits(text: str, vector: bytes | None) -> Traits:
    fields = json.loads(text)
    bags = {name: np.frombuffer(bytes.fromhex(terms), np.uint32) for name, terms in fields["bags"].items()}
    return Traits(**fields | {"bags": bags, "vector": unpack_vector(vector) if vector else None})


def read_traits(reading: Reading, trackers: Trackers, seen_at: datetime, kind: IncidentKind | None) -> Traits:
    issue, digest, environment, profile = reading.issue, reading.digest, reading.environment, profile_of(reading)
    of_tests = [each.text for each in reading.signatures if each.text.startswith(_OF_A_TEST)]
    others = [each for each in reading.signatures if each.text not in of_tests and not ANY_JOBS.search(each.text)]
    errors = [redact(each.text) for each in others if is_specific(each)]
    common = [redact(each.text) for each in others if not is_specific(each)]
    named = [_TEST_PARAMETERS.sub("", each) for each in failed_tests(reading.text.as_filed)]
    tests = [redact(each) for each in dict.fromkeys(named)][:_MOST_TESTS]
    tests = tests or [each.removeprefix(_OF_A_TEST) for each in of_tests]
    failures = match_failures(reading.text.as_filed, environment) if kind else ()  # slow, and only faults are compared
    links, same_as, closed_for = read_links(issue, trackers)
    stock = _stock_words([each for each in others if each.generic], digest.errors)
    bags = {
        "words": np.setdiff1d(fault_words(f"{digest.title}\n{digest.prose}\n{digest.errors}\n{digest.code}"), stock),
        "title": np.setdiff1d(fault_words(digest.title), stock),
        "log": np.setdiff1d(fault_words(profile.error_lines), stock),
        "errors": marks("error", errors),
        "common errors": marks("error", common),
        "all errors": marks("error", (each.text for each in reading.signatures if each.text not in of_tests)),
        "tests": marks("test", (each.rpartition("::")[2] for each in tests)),
    }
    return Traits(
        opened=seen_at.timestamp() / 86_400,
        closed=closed_on(issue),
        title=redact(_as_written(reading)),
        errors=errors,
        common_errors=common,
        tests=tests,
        known_failures=[each.id for each in failures if each.remedy],
        gpus=list(environment.gfx),
        release=value_of(environment.rocm),
        platform=profile.platform,
        reporter=None if issue.author.login == "ghost" else int(hash_terms([issue.author.login.lower()])[0]),
        is_ci=kind == "ci",
        keys=[trackers.key(issue.ref)],
        links=links,
        same_as=same_as,
        closed_for=closed_for,
        framework=value_of(environment.framework),
        bags=bags,
        vector=reading.vector,
    )


def closed_on(issue: Issue) -> float | None:
    """In days since 1970. Where an export does not say when, the last sign of life stands in."""
    updated_at = issue.updated_at if issue.updated_at != issue.created_at else None  # some exports repeat the opening
    last_word = issue.comments[-1].created_at if issue.comments else None
    return days(issue.closed_at or updated_at or last_word) if issue.state == "closed" else None


def fault_words(text: str) -> Terms:
    return tokens(_CIRCUMSTANCE.sub(" ", text))


def marks(sort: str, texts: Iterable[str]) -> Terms:
    """Whole texts as terms, beside the words."""
    return np.unique(hash_terms(f"{sort} {each}" for each in texts) % np.uint32(BUCKETS))


def _stock_words(generic: Sequence[Signature], log: str) -> Terms:
    """An error with many causes counts once, as such, and not again for each word that is printed with it."""
    texts = [each.text for each in generic]
    lines = [*(each.line for each in generic), *(line for line in log.split("\n") if any(t in line for t in texts))]
    return fault_words(" ".join([*texts, *_PLAIN_WORD.findall("\n".join(lines))]))


def _as_written(reading: Reading) -> str:
    title = re.sub(r"^\W*(?:issue|bug|documentation|feature)\]:?", "", reading.issue.title[:300], flags=re.I)
    return " ".join(_ADDRESS.sub("", title).split()).strip(":- ")
