"""Remembering an answer, at the desk or with `teach`."""

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.classify.stored import load_with_staff
from rocm_triage.bot.core.lessons import draft_lesson, switched
from rocm_triage.bot.core.remembering import queue_lapsed_lessons
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.deeds import Deed, save_deed
from rocm_triage.data.store.lessons import Lesson, load_lesson, save_lesson, source_stands
from rocm_triage.data.times import now


def propose_lesson(
    db: Database, classifier: Classifier, ref: str, who: str, phrase: str | None = None, comment_id: int | None = None
) -> Lesson:
    """Stores it as a draft, which changes nothing yet. Raises `Unteachable` with the reason."""
    if not (issue := load_with_staff(db, ref)):
        raise InputError(f"{ref} is not in the store")
    [triage] = classifier.triage([issue], related=False)
    save_lesson(db, draft := draft_lesson(db, issue, triage, who, now(), phrase, comment_id))
    return draft


def switch_lesson(db: Database, ref: str, who: str, *, on: bool, code: str | None = None) -> Lesson:
    """On, it takes the last draft. With `code`, that must be the one which they read."""
    with transaction(db):
        lesson = (load_lesson(db, ref, draft=True) if on else None) or load_lesson(db, ref)
        if not lesson:
            raise InputError(f"nothing was taught from {ref}; `rocm-triage teach {ref}` shows a draft")
        if on and not source_stands(db, lesson):
            raise InputError(f"the comment that it quotes has changed; `rocm-triage teach {ref}` shows a new draft")
        if on and code and code != lesson.code:
            raise InputError("someone has made another draft since you read this one; read it again")
        queue_lapsed_lessons(db)  # notes what is in force, so that the next call sees the change
        save_lesson(db, lesson := switched(db, lesson, who, now(), on=on))
        save_deed(db, Deed(now(), who, "remembered the answer" if on else "forgot the answer", lesson.ref))
        queue_lapsed_lessons(db)
    return lesson
