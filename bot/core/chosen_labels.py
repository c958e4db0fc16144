"""Takes in the labels that people corrected at the desk. Each is applied once, and its family is then theirs."""

from collections.abc import Sequence
from dataclasses import replace

from rocm_triage.bot.core.label_policy import LabelChanges, LabelHistory
from rocm_triage.bot.core.labels import ONE_OF, UNLABELLED, Label, Vocabulary
from rocm_triage.data.store.desk_orders import LabelChoice
from rocm_triage.data.types.triage import Prediction, Triage


def as_corrected(triage: Triage, choices: Sequence[LabelChoice]) -> Triage:
    """So that someone who asked a question, say, is not asked for the details of a bug."""
    for choice in (each for each in choices if each.family in ONE_OF):
        present: Prediction = getattr(triage, choice.family)
        if choice.is_right or present.label == choice.value:
            corrected = Prediction(choice.value, 1.0, True) if choice.is_right else replace(present, applied=False)
            triage = replace(triage, **{choice.family: corrected})  # type: ignore[arg-type]
    return triage


def chosen_changes(choices: Sequence[LabelChoice], history: LabelHistory, vocabulary: Vocabulary) -> LabelChanges:
    worn = {name: vocabulary.meaning_of(name) for name in history.issue.labels}
    changes = LabelChanges({}, {})
    for choice in choices:
        label, reason = Label(choice.family, choice.value), f"{choice.who} corrected it"
        if choice.is_applied or _is_overtaken(choice, history, vocabulary):
            continue
        name = None if label in UNLABELLED else vocabulary.name_of(label)
        for present, meaning in worn.items():
            is_of_family = meaning is not None and meaning.family == choice.family
            is_it = present.lower() == (name or label.name).lower() or meaning == label
            if (is_of_family and not is_it and choice.family in ONE_OF) if choice.is_right else is_it:
                changes.remove[present] = reason
        if choice.is_right and name and name.lower() not in map(str.lower, worn):
            changes.add[name] = reason
    return changes


def _is_overtaken(choice: LabelChoice, history: LabelHistory, vocabulary: Vocabulary) -> bool:
    """Someone has since changed a label of that family on GitHub."""
    later = (each for each in history.events("labeled") + history.events("unlabeled") if each.at > choice.at)
    meanings = (vocabulary.meaning_of(each.label or "") for each in later if not history.by_bot(each))
    return any(meaning and meaning.family == choice.family for meaning in meanings)
