"""Trains and measures the model of intent. X's terms forbid training on its posts, so none is used."""

import json
import re
import tomllib
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocm_triage.classifiers.intent.model import IntentModel, PostReader, load_intent_model
from rocm_triage.classifiers.models.features import fit_space
from rocm_triage.classifiers.models.linear import fit_head
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.decoding import read_text
from rocm_triage.data.store.posts import INTENTS
from rocm_triage.data.types.issues import Issue

_FOLDER = Path(__file__).parents[2] / "data/training"
TRAINING_POSTS = _FOLDER / "posts.jsonl"
HELD_OUT_POSTS = _FOLDER / "posts-held-out.jsonl"

VIEWS = {"words": 0.7, "characters": 1.0, "cues": 0.45, "pairs": 0.2}
STRENGTH = 10
TITLE_WEIGHT = 0.3  # titles are terser than posts, and are never praise or a complaint
TITLES_PER_INTENT = 200
_INTENT_OF_KIND = {"bug": "problem", "feature": "request", "question": "question"}
_TAGS = re.compile(r"^(?:\[[^\[\]]*+\]:? *+)++")

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Example:
    text: str
    intent: str
    lang: str = "en"
    weight: float = 1.0


def read_examples(path: Path) -> list[Example]:
    examples = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            example = Example(record["text"], record["intent"], record.get("lang", "en"))
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path}:{number}: not a JSON object with text and intent") from None
        if example.intent not in INTENTS or not isinstance(example.text, str):
            raise InputError(f"{path}:{number}: needs a text, and an intent among {', '.join(INTENTS)}")
        examples.append(example)
    if not examples:
        raise InputError(f"{path}: holds no posts")
    return examples


def title_examples(issues: Iterable[Issue]) -> list[Example]:
    """A fixed sample of the labelled issues whose title is long enough to show its intent."""
    kinds = dict(line.split(",")[:2] for line in read_text(_FOLDER / "issue-labels.csv").splitlines())
    titles: dict[str, list[Example]] = {intent: [] for intent in _INTENT_OF_KIND.values()}
    for issue in sorted(issues, key=lambda issue: zlib.crc32(issue.ref.encode())):
        title = _TAGS.sub("", issue.title)
        if (intent := _INTENT_OF_KIND.get(kinds.get(issue.ref, ""))) and len(title.split()) >= 5:
            titles[intent].append(Example(title, intent, weight=TITLE_WEIGHT))
    return [example for examples in titles.values() for example in examples[:TITLES_PER_INTENT]]


def fit_model(examples: Sequence[Example]) -> IntentModel:
    reader = PostReader(tomllib.loads(read_text(_FOLDER / "post-cues.toml")))
    documents = [reader.document(example.text) for example in examples]
    space = fit_space(documents, VIEWS)
    labels, weights = [each.intent for each in examples], [each.weight for each in examples]
    return IntentModel(reader, space, fit_head(space.matrix(documents), labels, STRENGTH, weights))


def cross_validate(posts: Sequence[Example], titles: Sequence[Example], folds: int) -> dict[str, Scores]:
    """Optimistic: the folds share an author, who also wrote the cues."""
    tested: list[tuple[IntentModel, Example]] = []
    for fold in range(folds):
        model = fit_model([*(post for at, post in enumerate(posts) if at % folds != fold), *titles])
        tested += [(model, post) for post in posts[fold::folds]]
    return _scores(tested)


def evaluate(posts: Sequence[Example]) -> dict[str, Scores]:
    model = load_intent_model()
    return _scores([(model, post) for post in posts])


def _scores(tested: Sequence[tuple[IntentModel, Example]]) -> dict[str, Scores]:
    pairs = [(post, model.predict(post.text)) for model, post in tested]
    groups = {
        "accuracy": pairs,
        "outside_english": [(post, guess) for post, guess in pairs if post.lang != "en"],
        "problems_found": [(post, guess) for post, guess in pairs if post.intent == "problem"],
        "problems_precision": [(post, guess) for post, guess in pairs if guess.label == "problem"],
        "applied_accuracy": [(post, guess) for post, guess in pairs if guess.applied],
    }
    scores: Scores = {
        name: sum(post.intent == guess.label for post, guess in group) / len(group) if group else None
        for name, group in groups.items()
    }
    return {"lexical": scores | {"applied_share": len(groups["applied_accuracy"]) / len(pairs)}}
