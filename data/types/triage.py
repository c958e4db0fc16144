"""Everything that the classifiers conclude about one issue."""

import hashlib
from dataclasses import dataclass, field, replace

from rocm_triage.data.types.answers import Answer
from rocm_triage.data.types.ci import CiFailure, SameError
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.incidents import Incident, KnownProblem
from rocm_triage.data.types.installs import Install
from rocm_triage.data.types.issues import Attachment
from rocm_triage.data.types.supplies import Supplies

SUPPORT = "support"  # the reader's name for what the support table says


@dataclass(frozen=True)
class Prediction:
    label: str  # the best guess, even when not applied
    confidence: float
    applied: bool
    quote: str | None = None  # the reporter's words, where the reader chose or confirmed it; untrusted


@dataclass(frozen=True)
class Signature:
    """An error, free of addresses, paths and ids, so that two logs of one fault give the same text."""

    text: str
    line: str  # untrusted
    generic: bool = False  # has many causes, so sharing it does not make two issues duplicates


@dataclass(frozen=True)
class Finding:
    """A known failure that the issue matches. All but `line` is trusted Markdown from the catalogue."""

    id: str
    title: str  # completes "This looks like ..."
    line: str  # untrusted
    explanation: str
    remedy: str | None = None  # never set for a signature with several causes
    questions: tuple[str, ...] = ()  # what would tell the causes apart, and the thread does not yet say
    evidence: tuple[str, ...] = ()  # refs of the threads that established it
    causes: tuple[str, ...] = ()  # of an error with several, those that the issue leaves open, each with its cure


@dataclass(frozen=True)
class MissingFact:
    id: str
    request: str  # trusted Markdown


@dataclass(frozen=True)
class Reproducer:
    language: str  # its form: python, hip, or one such as shell or compile, whose code is a shell script
    code: str  # untrusted
    comment_id: int | None = None  # None when it is in the opening post
    in_thread: tuple[str, ...] = field(default=(), compare=False)  # the hashes of all the reporter's snippets
    supplies: Supplies | None = None
    by_model: bool = False  # assembled by the reader, so only the issue's own error counts as its result

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.code.encode()).hexdigest()


@dataclass(frozen=True)
class Related:
    ref: str
    title: str  # untrusted
    score: float
    shown: bool
    ending: str | None = None  # "open", or how it ended; worked out only for those that are shown
    doubtful: bool = False  # worth a line in a comment, but not a comment of its own
    same_error: SameError | None = None  # why it is shown on a CI failure


@dataclass(frozen=True)
class Scope:
    """Whether an issue is ours to answer."""

    about_rocm: bool = True
    platform: str | None = None  # what it is about instead, such as NVIDIA or Vulkan, where it says
    is_clear: bool = False  # nothing in it speaks against that platform


@dataclass(frozen=True)
class Prose:
    """A language model's words to the reporter. Untrusted, and never sent without a person's approval."""

    kind: str  # diagnosis or question
    text: str
    quote: str  # the reporter's words that it rests on
    refs: tuple[str, ...] = ()  # the earlier issues that it draws on
    tables: tuple[str, ...] = ()  # and which of ours: "the support table", "the known failures"


@dataclass(frozen=True)
class SecondReading:
    """What the reader changed in a triage, and what it wrote beside it."""

    model: str
    corrected: tuple[str, ...] = ()  # from: kind, area, symptom, gpu, rocm, os
    struck: tuple[str, ...] = ()  # each as "what:id", or "support"
    picked: str | None = None  # the id of the answer that it chose
    refused: tuple[str, ...] = ()  # what it claimed without evidence, in our words
    prose: Prose | None = None
    summary: tuple[str, ...] = ()  # of a long thread, for the desk; untrusted
    reproducer: Reproducer | None = None  # never shown on GitHub, and run only by its hash
    problem: str | None = None  # why the issue as it now stands has no reading


@dataclass(frozen=True)
class Triage:
    ref: str
    kind: Prediction
    area: Prediction
    symptom: Prediction
    environment: Environment
    signatures: tuple[Signature, ...] = ()  # most telling first
    findings: tuple[Finding, ...] = ()  # most useful first
    missing: tuple[MissingFact, ...] = ()
    reproducer: Reproducer | None = None
    lacking: str | None = None  # why what looks like a reproducer is none: one sentence of trusted Markdown
    rerun: str | None = None  # TheRock's command for running the failed CI test again, from checked values
    install: Install | None = None  # set where an install, or the first use of what it installed, is what fails
    related: tuple[Related, ...] = ()
    answers: tuple[Answer, ...] = ()  # from earlier issues, the best first
    incident: Incident | None = None  # with its private members too: `only` leaves those out
    known: KnownProblem | None = None  # what the comment may say of it
    own_labels: tuple[Prediction, ...] = ()  # from a model trained on the repository's own labels
    attachments: tuple[Attachment, ...] = ()  # redacted
    internal: bool = False  # a notice, a task or a CI failure: no complaint
    ci: CiFailure | None = None  # set for a CI failure, the only internal issue on which the bot writes
    scope: Scope = Scope()
    reading: SecondReading | None = None  # None without a `[reader]`

    @property
    def answer(self) -> Answer | None:
        """The one that the comment shows."""
        return next((each for each in self.answers if each.shown), None)

    @property
    def prose(self) -> Prose | None:
        return self.reading.prose if self.reading else None

    def without_prose(self) -> "Triage":
        return replace(self, reading=replace(self.reading, prose=None)) if self.reading else self

    def approving(self, sha256: str | None) -> "Triage":
        """The reader's reproducer stands in for the reporter's only where its own hash is approved."""
        written = self.reading.reproducer if self.reading else None
        return replace(self, reproducer=written) if written and written.sha256 == sha256 else self

    def without_guesses(self) -> "Triage":
        """With no answer and no related issue shown, and no incident but a person's."""
        answers = tuple(replace(each, shown=False) for each in self.answers)
        related = tuple(replace(each, shown=False) for each in self.related)
        known = self.known if self.known and self.known.is_decided else None
        return replace(self, answers=answers, related=related, known=known)
