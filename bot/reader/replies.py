"""What the model must answer, and how an answer is taken out of a chat completion."""

import json
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from rocm_triage.bot.markdown import one_line
from rocm_triage.data.errors import TriageError

Kind = Literal["bug", "feature", "question", "docs", "other"]
Area = Literal[
    "install", "driver", "runtime", "compiler", "math-libs", "ml-libs", "comms", "framework", "tools", "build-infra",
    "hardware-support", "general",
]  # fmt: skip
Symptom = Literal[
    "crash", "hang", "wrong-result", "performance", "out-of-memory", "not-detected", "install-failure",
    "build-failure", "none",
]  # fmt: skip
HEADS = ("kind", "area", "symptom")
_LONGEST_ANSWER = 40_000  # characters
_KEYWORDS = {"type", "enum", "maxItems"}  # with those of objects and lists, all that every server's grammar takes

T = TypeVar("T", bound=BaseModel)


class NoReading(TriageError):
    def __init__(self, reason: str, *, may_pass: bool = False, rest_seconds: float = 0, tokens: int = 0) -> None:
        super().__init__(one_line(reason, 300))
        self.may_pass, self.rest_seconds, self.tokens = may_pass, rest_seconds, tokens


class Quoted(BaseModel):
    quote: str  # first, so that the model finds its evidence before it commits itself


class KindClaim(Quoted):
    value: Kind


class AreaClaim(Quoted):
    value: Area


class SymptomClaim(Quoted):
    value: Symptom


class FactClaim(Quoted):
    field: Literal["gpu", "rocm", "os"]
    value: str
    role: Literal["fails", "other"]


class Pick(Quoted):
    id: str


class Drafted(Quoted):
    kind: Literal["diagnosis", "question", "none"]
    text: str
    sources: list[str] = Field(max_length=8)


class Assembled(BaseModel):
    language: Literal["python", "hip", "shell", "none"]
    code: str


class Reply(BaseModel):
    kind: KindClaim
    area: AreaClaim
    symptom: SymptomClaim
    facts: list[FactClaim] = Field(max_length=8)
    strike: list[str] = Field(max_length=24)
    answer: Pick
    draft: Drafted
    reproducer: Assembled


class Summary(BaseModel):
    problem: str
    so_far: str
    next: str


def schema_of(shape: type[BaseModel]) -> dict[str, Any]:
    """With no references, every key required and no other allowed, which OpenAI's strict mode demands."""
    whole = shape.model_json_schema()

    def flat(node: dict[str, Any]) -> dict[str, Any]:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        kept = {key: value for key, value in node.items() if key in _KEYWORDS}
        if "properties" in node:
            keys = {name: flat(each) for name, each in node["properties"].items()}
            return kept | {"properties": keys, "required": list(keys), "additionalProperties": False}
        return kept | {"items": flat(node["items"])} if "items" in node else kept

    return flat(whole)


def tokens_of(completion: Any, name: str = "total_tokens") -> int:
    usage = completion.get("usage") if isinstance(completion, dict) else None
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and 0 < count < 2**31 else 0


def answer_in(completion: Any, shape: type[T]) -> T:
    """A server may ignore the schema, so nothing is taken on trust."""
    try:
        choice = completion["choices"][0]
        content, refusal, ending = *map(choice["message"].get, ("content", "refusal")), choice.get("finish_reason")
    except (LookupError, TypeError, AttributeError):
        raise NoReading("the endpoint's response is not a chat completion", may_pass=True) from None
    if refusal or ending == "content_filter":
        raise NoReading("the model refused to read it")
    if ending == "length":
        raise NoReading("the answer was cut off at the limit of tokens")
    if not isinstance(content, str) or len(content) > _LONGEST_ANSWER:
        raise NoReading("the answer is empty or endless")
    # A server with no parser for a model's reasoning leaves that in, and one with no grammar leaves a code fence.
    content = content if content.lstrip().startswith("{") else content.rpartition("</think>")[2]
    try:
        return shape.model_validate_json(content[max(content.find("{"), 0) : content.rfind("}") + 1])
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise NoReading(
            f"the answer does not fit the schema at {where}" if where else "the answer is not JSON"
        ) from None


def error_words(error: Any) -> str:
    """Servers give an error as a string, as an object with a message, or as that inside another."""
    while isinstance(error, dict) and (inner := error.get("message") or error.get("error")):
        error = inner
    return error if isinstance(error, str) else json.dumps(error)
