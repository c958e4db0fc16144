"""Correcting a label, and asking for a run or its end. Each only stores a fact, which the core takes in.

Each gives a sentence for the person, and the caller has checked their role.
"""

import re
import uuid
from dataclasses import replace
from datetime import timedelta

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.core.handling import OPERATOR, hand_over, handled_issue
from rocm_triage.bot.core.labels import ONE_OF, Label, Vocabulary
from rocm_triage.bot.scope import configured_as, passes_filter
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.desk_orders import (
    LabelChoice,
    RunOrder,
    load_label_choices,
    load_run_orders,
    save_label_choice,
    save_run_order,
)
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.runs import load_run, load_runs
from rocm_triage.data.store.standing import load_mute
from rocm_triage.data.times import now
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.runs import RunRequest
from rocm_triage.repro.planning.wanted import choose_gfx, choose_rocm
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
    _check_label(config, family, value, remove)
    repository = configured_as(config, load_trackers(db), issue.repo)
    worn = filter(None, map(Vocabulary(repository.labels if repository else {}).meaning_of, issue.labels))
    replaced = (each.value for each in worn if each.family == family and each.value != value.lower())
    wrong = value if remove else next(replaced, None) if family in ONE_OF else None
    name = f"{family}: {value}" if family in ONE_OF else Label(family, value).name
    with transaction(db):
        choice = LabelChoice(issue.ref, family, value, not remove, who, now())
        save_label_choice(db, choice, alone=family in ONE_OF and not remove)
        # Taking a second label off does not undo the choice of the right one.
        right = [each.value for each in load_label_choices(db, issue.ref) if each.family == family and each.is_right]
        save_correction(db, Correction(issue.ref, family, wrong, right[-1] if right else None, who, now()))
        hand_over(db, issue.ref, who, f"{'removed' if remove else 'set'} the label {name}")
    if not config.writes:
        return f"Noted: {'not ' * remove}{name}. Nothing changes on GitHub while the bot is in draft mode."
    if repository and not passes_filter(repository, issue):
        return f"Noted: {'not ' * remove}{name}. The issue does not pass the filter, so the bot may leave it alone."
    return f"Noted: {'not ' * remove}{name}. The bot applies that on its next pass, if the label exists there."


def ask_for_run(
    db: Database,
    config: Config,
    ref: str,
    who: str,
    *,
    is_login: bool = False,
    gpu: str | None = None,
    rocm: str | None = None,
    approve: str | None = None,
    bisect: bool = False,
    workarounds: bool = False,
) -> str:
    """`approve` is the hash of the reproducer that they read. The core refuses the run if the issue has another.

    The comment says who asked, so the run has their name only if it is a login on GitHub.
    """
    issue = handled_issue(db, config, ref)
    for value, shape, mistake in (
        (gpu, r"[\w -]{1,40}", "is not a GPU such as gfx942 or MI300X"),
        (rocm, r"[A-Za-z0-9.]{1,40}", "is not a release such as 7.2, a nightly or `latest`"),
        (approve, r"[0-9a-fA-F]{64}", "is not the reproducer's hash; give all 64 digits"),
    ):
        if value and not re.fullmatch(shape, value, re.ASCII):
            raise InputError(f"{value[:70]!r} {mistake}")
    choose_gfx(Environment(), gpu or None)  # these two refuse what the tables lack, while the person is still there
    choose_rocm(Environment(), rocm or None)
    if config.writes and not config.runners:
        raise InputError("the configuration has no [[runners]], so the bot has nowhere to run it")
    if (mute := load_mute(db, issue.ref)) and mute.muted:
        raise InputError(f"the bot is muted on {issue.ref}, so it starts no run there")
    order = _new_order(config, issue.ref, who if is_login else OPERATOR)
    order = replace(order, bisect=bisect, workarounds=workarounds)
    order = replace(order, gpu=gpu or None, rocm=rocm or None, approve=approve.lower() if approve else None)
    with transaction(db):
        for other in unfinished_orders(db, config, issue.ref):
            if replace(other, source=order.source, who=order.who, at=order.at) == order:
                raise InputError(f"{other.who} has already asked for this run, and it has not ended")
        save_run_order(db, order)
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
        if not unfinished_orders(db, config, issue.ref) and not any(run.active for run in load_runs(db, issue.ref)):
            raise InputError(f"no run of {issue.ref} is under way")
        order = replace(_new_order(config, issue.ref, who), cancels=True, is_practice=False)  # stopping is always safe
        save_run_order(db, order)
        cancel_runs(db, issue.ref, order.at)
        hand_over(db, issue.ref, who, "cancelled the runs")
    return "Cancelled. The bot stops any job that has started."


def unfinished_orders(db: Database, config: Config, ref: str) -> list[RunOrder]:
    """The requests since the last cancelling that the core has yet to take in, or whose run is under way."""
    oldest, found = now() - timedelta(hours=config.manners.max_age_hours), list[RunOrder]()
    for order in load_run_orders(db, ref):
        run = load_run(db, RunRequest(order.source, order.who).key)
        if order.cancels:
            found.clear()
        elif run.active if run else order.at >= oldest and not (order.is_practice and config.writes):
            found.append(order)
    return found


def _new_order(config: Config, ref: str, who: str) -> RunOrder:
    return RunOrder(ref, f"desk:{uuid.uuid4()}", who, now(), is_practice=not config.writes)


def _check_label(config: Config, family: str, value: str, remove: bool) -> None:
    if family not in FAMILIES:
        raise InputError(f"{family[:40]!r} is not a family of labels; use one of: {', '.join(FAMILIES)}")
    if remove and family not in ONE_OF and re.fullmatch(_NAME, value, re.ASCII):
        return  # a repository spells its labels in its own way, such as gfx94X-dcgpu
    if family in ONE_OF:
        if value not in (known := label_options(config)[family]):
            raise InputError(f"there is no {family} {value[:40]!r}; use one of: {', '.join(known)}")
    elif not re.fullmatch(_SHAPES[family][0], value, re.ASCII):
        raise InputError(f"{value[:40]!r} is not a label of the family {family}, such as {_SHAPES[family][1]}")
