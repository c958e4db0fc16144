"""Correcting a label, and asking for a run or its end. Each only stores a fact, which the core takes in.

Each gives a sentence for the person, and the caller has checked their role.
"""

import re
import uuid
from dataclasses import replace

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.core.handling import hand_over, handled_issue
from rocm_triage.bot.core.labels import ONE_OF, Label, Vocabulary
from rocm_triage.bot.scope import configured_as
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.desk_orders import LabelChoice, RunOrder, load_run_orders, save_label_choice, save_run_order
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.times import now
from rocm_triage.repro.runs.requests import cancel_runs

_NAME = r"[A-Za-z0-9][\w .+/-]{0,37}"
_SHAPES = {
    "gfx": (r"gfx[0-9a-f]{3,4}", "gfx942"),
    "rocm": (r"[0-9]{1,2}(\.[0-9]{1,2}){1,2}", "7.2"),
    "platform": (r"Linux|Windows|WSL", "Linux, Windows or WSL"),
    "framework": (_NAME, "PyTorch"),
    "component": (_NAME, "MIOpen"),
    "regression": (r"regression", "regression"),
}
FAMILIES = (*ONE_OF, *_SHAPES)


def label_options(config: Config) -> dict[str, list[str]]:
    """The kinds, areas and symptoms to choose from."""
    from rocm_triage.classifiers.labelling.model import load_model

    return dict(load_model(config.model).card.fields)


def correct_label(
    db: Database, config: Config, ref: str, family: str, value: str, who: str, *, remove: bool = False
) -> str:
    """A kind, an area or a symptom takes the place of the present one. In any other family, the label is added."""
    issue = handled_issue(db, config, ref)
    _check_label(config, family, value)
    repository = configured_as(config, load_trackers(db), issue.repo)
    worn = filter(None, map(Vocabulary(repository.labels if repository else {}).meaning_of, issue.labels))
    replaced = (each.value for each in worn if each.family == family and each.value != value.lower())
    wrong = value if remove else next(replaced, None) if family in ONE_OF else None
    name = f"{family}: {value}" if family in ONE_OF else Label(family, value).name
    with transaction(db):
        choice = LabelChoice(issue.ref, family, value, not remove, who, now())
        save_label_choice(db, choice, alone=family in ONE_OF and not remove)
        save_correction(db, Correction(issue.ref, family, wrong, None if remove else value, who, now()))
        hand_over(db, issue.ref, who, f"{'removed' if remove else 'set'} the label {name}")
    if not config.writes:
        return f"Noted: {'not ' * remove}{name}. Nothing changes on GitHub while the bot is in draft mode."
    return f"Noted: {'not ' * remove}{name}. The bot changes the labels on its next pass."


def ask_for_run(
    db: Database,
    config: Config,
    ref: str,
    who: str,
    *,
    gpu: str | None = None,
    rocm: str | None = None,
    approve: str | None = None,
    bisect: bool = False,
    workarounds: bool = False,
) -> str:
    """`approve` is the hash of the reproducer that they read. The core refuses the run if the issue has another."""
    issue = handled_issue(db, config, ref)
    for value, shape, mistake in (
        (gpu, r"[\w -]{1,40}", "is not a GPU such as gfx942 or MI300X"),
        (rocm, r"[A-Za-z0-9.]{1,40}", "is not a release such as 7.2, a nightly or `latest`"),
        (approve, r"[0-9a-fA-F]{64}", "is not the reproducer's hash; give all 64 digits"),
    ):
        if value and not re.fullmatch(shape, value, re.ASCII):
            raise InputError(f"{value[:70]!r} {mistake}")
    order = _new_order(config, issue.ref, who)
    order = replace(order, gpu=gpu or None, rocm=rocm or None, approve=approve.lower() if approve else None)
    with transaction(db):
        save_run_order(db, replace(order, bisect=bisect, workarounds=workarounds))
        what = "a bisection" if bisect else "a run"
        hand_over(
            db, issue.ref, who, f"asked for {what}" + (f", with the reproducer {approve[:12]}" if approve else "")
        )
    if not config.writes:
        return "Noted, but nothing will run: the bot is in draft mode."
    return "Asked for. The bot starts it on its next pass."


def cancel(db: Database, config: Config, ref: str, who: str) -> str:
    """All the issue's runs, and the requests that the core has not yet taken in."""
    issue = handled_issue(db, config, ref)
    with transaction(db):
        if not load_run_orders(db, issue.ref) and not any(run.active for run in load_runs(db, issue.ref)):
            raise InputError(f"no run of {issue.ref} is under way")
        order = replace(_new_order(config, issue.ref, who), cancels=True, is_practice=False)  # stopping is always safe
        save_run_order(db, order)
        cancel_runs(db, issue.ref, order.at)
        hand_over(db, issue.ref, who, "cancelled the runs")
    return "Cancelled. The bot stops any job that has started."


def _new_order(config: Config, ref: str, who: str) -> RunOrder:
    return RunOrder(ref, f"desk:{uuid.uuid4()}", who, now(), is_practice=not config.writes)


def _check_label(config: Config, family: str, value: str) -> None:
    if family not in FAMILIES:
        raise InputError(f"{family[:40]!r} is not a family of labels; use one of: {', '.join(FAMILIES)}")
    if family in ONE_OF:
        if value not in (known := label_options(config)[family]):
            raise InputError(f"there is no {family} {value[:40]!r}; use one of: {', '.join(known)}")
    elif not re.fullmatch(_SHAPES[family][0], value, re.ASCII):
        raise InputError(f"{value[:40]!r} is not a label of the family {family}, such as {_SHAPES[family][1]}")
