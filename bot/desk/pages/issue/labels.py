"""An issue's labels, whose word each one is, and their correction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlite_utils import Database
from starlette.responses import Response

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.desk_orders import FAMILIES, correct_label, label_options
from rocm_triage.bot.core.labels import ONE_OF, Label, Vocabulary, earned_labels
from rocm_triage.bot.core.preview import why_not_ours
from rocm_triage.bot.desk.routes import post
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.data.store import transaction
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.store.desk_orders import LabelChoice
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Prediction, Triage

_ADDABLE = {"gfx": "GPU", "rocm": "ROCm release"}


@dataclass(frozen=True)
class Pick:
    """Of a family in which an issue has one label."""

    family: str
    value: str  # empty where it has none
    whose: str
    options: Sequence[str]
    quote: str | None = None  # the reporter's words, where the language model chose it


@dataclass(frozen=True)
class Tag:
    name: str
    is_on_github: bool
    label: Label | None = None  # None for one of the repository's own, which cannot be corrected here


@dataclass(frozen=True)
class Labels:
    picks: list[Pick]
    tags: list[Tag]
    addable: list[tuple[str, str]]  # the families of the tags, and their words


def with_written_labels(db: Database, issue: Issue) -> Issue:
    """The store has an issue as it was fetched, which was before the bot labelled it."""
    names = {name.lower(): name for name in issue.labels}
    for write in logged_actions(db, issue.ref):
        if not write.draft and write.at >= (issue.updated_at or write.at):
            if write.kind == "add-labels":
                names |= {name.lower(): name for name in write.detail.split("\n")}
            elif write.kind == "remove-label":
                names.pop(write.detail.lower(), None)
    return replace(issue, labels=tuple(names.values()))


def labels_of(
    config: Config, repository: Repository | None, issue: Issue, triage: Triage, choices: Sequence[LabelChoice]
) -> Labels:
    """A correction counts until the core has applied it. After that GitHub has the last word."""
    vocabulary, options = Vocabulary(repository.labels if repository else {}), label_options(config)
    worn = {name: vocabulary.meaning_of(name) for name in issue.labels}
    picks = [_pick(family, getattr(triage, family), worn, choices, options[family]) for family in ONE_OF]
    picked = {(each.family, each.value.lower()) for each in picks}

    def key(label: Label) -> tuple[str, str]:
        return label.family, label.value.lower().removesuffix(".0" if label.value.count(".") == 2 else "")

    tags = [Tag(name, True, label if label and label.family in FAMILIES else None) for name, label in worn.items()]
    wanted = [Label(each.family, each.value) for each in choices if each.is_right]
    wanted += [] if why_not_ours(triage) else earned_labels(triage)
    present = {key(label) for label in worn.values() if label}
    for label in wanted:
        if label.family in FAMILIES and label.family not in ONE_OF and key(label) not in present:
            present.add(key(label))
            tags.append(Tag(label.name, False, label))
    wrong = {key(Label(each.family, each.value)): each.is_applied for each in choices if not each.is_right}

    def is_shown(tag: Tag) -> bool:
        if not tag.label or key(tag.label) in picked:
            return not tag.label
        return key(tag.label) not in wrong or (wrong[key(tag.label)] and tag.is_on_github)

    addable = [(each, _ADDABLE.get(each, each.capitalize())) for each in FAMILIES if each not in ONE_OF]
    return Labels(picks, list(filter(is_shown, tags)), addable)


@post("/issues/{ref:ref}/labels", needs="triage")
def correct(visit: Visit) -> Response:
    """Only what they changed is their word: the rest would teach the next model its own guesses."""
    changed = {
        each: value for each in ONE_OF if (value := visit.field(each, "")) not in {"", visit.field(f"was_{each}", "")}
    }
    if not changed:
        return visit.done("No label was changed.", tone="warn")
    with transaction(visit.db):
        said = [correct_label(visit.db, visit.config, visit.ref, *each, visit.viewer.login) for each in changed.items()]
    # Each sentence ends in the same way.
    return visit.done(" ".join([*(f"{each.partition('. ')[0]}." for each in said[:-1]), said[-1]]))


@post("/issues/{ref:ref}/label", needs="triage")
def add_or_remove(visit: Visit) -> Response:
    family, remove = visit.field("family"), bool(visit.field("remove", ""))
    value = family if family == "regression" else visit.field("value").strip()
    return visit.done(
        correct_label(visit.db, visit.config, visit.ref, family, value, visit.viewer.login, remove=remove)
    )


def _pick(
    family: str,
    guess: Prediction,
    worn: dict[str, Label | None],
    choices: Sequence[LabelChoice],
    options: Sequence[str],
) -> Pick:
    chosen = [each for each in choices if each.family == family]
    refused = {each.value for each in chosen if not each.is_right and not each.is_applied}
    on_github = [each.value for each in worn.values() if each and each.family == family]
    on_github = [each for each in on_github if each in options and each not in refused]
    right = next((each for each in reversed(chosen) if each.is_right), None)
    if right and (not right.is_applied or not on_github or right.value in on_github):
        return Pick(family, right.value, f"set by {right.who}", options)
    sure = f"{min(guess.confidence, 0.99):.0%}"
    if guess.applied and not right and (not on_github or guess.label in on_github):
        return Pick(family, guess.label, f"{sure} sure" + (", on GitHub" if on_github else ""), options, guess.quote)
    if on_github:
        return Pick(family, on_github[0], "on GitHub", options)
    return Pick(family, "", f"perhaps {guess.label}, {sure}", options)
