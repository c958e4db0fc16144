"""Which labels to add or take back, without ever overruling a person."""

from collections.abc import Collection
from dataclasses import dataclass

from rocm_triage.bot.core.labels import LEARNED, ONE_OF, Label, Vocabulary
from rocm_triage.data.store.corrections import Correction
from rocm_triage.data.types.issues import Event, Issue


@dataclass(frozen=True)
class LabelHistory:
    """An issue's labels, with who did what. Names in `added` and `removed` are in lower case."""

    issue: Issue
    bot_login: str
    added: frozenset[str] = frozenset()  # by the bot, as far as its log knows
    removed: frozenset[str] = frozenset()

    def events(self, kind: str) -> list[Event]:
        return [event for event in self.issue.events if event.kind == kind and event.label]

    def by_bot(self, event: Event) -> bool:
        """Under a person's token the bot and that person are one account, and only the log tells them apart."""
        logged = self.added if event.kind == "labeled" else self.removed
        return event.actor.login == self.bot_login and (event.actor.is_bot or _name(event) in logged)

    def last_added(self, name: str) -> Event | None:
        return next((event for event in reversed(self.events("labeled")) if _name(event) == name.lower()), None)

    def is_bots(self, name: str) -> bool:
        if name.lower() in self.removed:  # the bot never adds a label twice
            return False
        event = self.last_added(name)
        return self.by_bot(event) if event else name.lower() in self.added

    def touched_by_others(self) -> set[str]:
        present = {name.lower() for name in self.issue.labels}
        return (
            {name for name in present if not self.is_bots(name)}
            | {_name(event) for event in self.events("unlabeled") if not self.by_bot(event)}
            # Gone with no event. One that the bot removed is missing from its log if the answer was lost.
            | (self.added - self.removed - present - set(map(_name, self.events("unlabeled"))))
        )

    def ever_present(self) -> set[str]:
        history = self.events("labeled") + self.events("unlabeled")
        return {name.lower() for name in self.issue.labels} | self.added | set(map(_name, history))


@dataclass(frozen=True)
class LabelChanges:
    add: dict[str, str]  # the repository's name, and why
    remove: dict[str, str]


def label_changes(
    earned: list[Label], history: LabelHistory, vocabulary: Vocabulary, corrected: Collection[str] = ()
) -> LabelChanges:
    """Once someone else has set or removed a label of a family, such as the area, that family is theirs."""
    theirs = {label.family for name in history.touched_by_others() if (label := vocabulary.meaning_of(name))}
    theirs.update(corrected)  # at the desk
    named = {
        name: label
        for label in earned
        if (name := vocabulary.name_of(label)) and _family(label, name, vocabulary) not in theirs
    }
    seen = history.ever_present()
    add = {name: label.reason for name, label in named.items() if name.lower() not in seen}
    return LabelChanges(add, _contradicted(earned, history, vocabulary, theirs))


def corrections(history: LabelHistory, vocabulary: Vocabulary) -> list[Correction]:
    """The bot's labels that a person removed, or answered with another of the same family."""
    found = []
    for added in filter(history.by_bot, history.events("labeled")):
        wrong = vocabulary.meaning_of(_name(added)) or Label(LEARNED, added.label or "")
        removal = next(
            (e for e in history.events("unlabeled") if _name(e) == _name(added) and not history.by_bot(e)), None
        )
        right, replacement = _replacement(wrong, added, history, vocabulary)
        # A second GPU or component adds to the bot's label; a second kind, area or symptom disputes it.
        if event := (replacement or removal) if removal or wrong.family in ONE_OF else None:
            found.append(Correction(history.issue.ref, wrong.family, wrong.value, right, event.actor.login, event.at))
    return found


def _replacement(
    wrong: Label, added: Event, history: LabelHistory, vocabulary: Vocabulary
) -> tuple[str | None, Event | None]:
    for name in history.issue.labels:
        label, event = vocabulary.meaning_of(name), history.last_added(name)
        if label and label.family == wrong.family and event and event.at >= added.at and not history.by_bot(event):
            return label.value, event
    return None, None


def _contradicted(
    earned: list[Label], history: LabelHistory, vocabulary: Vocabulary, theirs: set[str]
) -> dict[str, str]:
    """The bot's own labels for which an edited issue now gives another value. Mere doubt removes nothing."""
    wanted = {(vocabulary.name_of(label) or "").lower() for label in earned}
    stale = {}
    for name in history.issue.labels:
        meaning = vocabulary.meaning_of(name)
        if meaning and meaning.family not in theirs and name.lower() not in wanted and history.is_bots(name):
            rivals = [label.name for label in earned if label.family == meaning.family]
            if rivals:
                stale[name] = f"the report now reads as {', '.join(rivals)}"
    return stale


def _family(label: Label, name: str, vocabulary: Vocabulary) -> str:
    meaning = vocabulary.meaning_of(name) if label.family == LEARNED else None
    return (meaning or label).family


def _name(event: Event) -> str:
    return (event.label or "").lower()
