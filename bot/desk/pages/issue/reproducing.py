"""The form that starts a run: what would run, where, and with which code."""

from dataclasses import dataclass

from starlette.responses import Response

from rocm_triage.bot.comment.offer import name_of
from rocm_triage.bot.core import desk_orders
from rocm_triage.bot.core.handling import why_not_handled
from rocm_triage.bot.desk.pages.issue.exact_text import ExactText, exact_text
from rocm_triage.bot.desk.routes import post
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.data.store.standing import load_mute
from rocm_triage.data.tables.hardware import known_targets, products
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Plan
from rocm_triage.data.types.triage import Reproducer, Triage
from rocm_triage.repro.planning.plan import NoPlan, make_plan
from rocm_triage.repro.planning.stacks import rocm_releases
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runs.emulation import emulating_runner

# Code is chosen beforehand only where all of it is in sight above the button.
GLANCE_LINES, GLANCE_CHARACTERS = 12, 600


@dataclass(frozen=True)
class Program:
    name: str
    sha256: str
    text: ExactText
    is_at_a_glance: bool


@dataclass(frozen=True)
class RunForm:
    plan: Plan | None  # as reported, if a person insists
    no_plan: NoPlan | None
    discouraged: str | None  # why the bot would offer no run by itself
    barred: str | None  # why this person can start none
    placement: str | None  # what takes the place of the GPU, or keeps the run from starting
    programs: list[Program]
    gpus: dict[str, list[tuple[str, str]]]  # in groups
    releases: list[str]


def run_form(visit: Visit, issue: Issue, triage: Triage, fleet: Fleet) -> RunForm:
    offered = make_plan(issue, triage, visit.config.plan)
    planned = offered if isinstance(offered, Plan) else make_plan(issue, triage, visit.config.plan, insist=True)
    plan, no_plan = (planned, None) if isinstance(planned, Plan) else (None, planned)
    reproducers = (triage.reproducer, triage.reading.reproducer if triage.reading else None)
    return RunForm(
        plan,
        no_plan,
        discouraged=offered.reason if isinstance(offered, NoPlan) and offered != planned else None,
        barred=_barred(visit, issue),
        placement=_placement(fleet, plan) if plan and not fleet.is_empty else None,
        programs=[_program(each) for each in reproducers if each],
        gpus=_gpus(fleet),
        releases=["latest", *reversed(rocm_releases())],
    )


@post("/issues/{ref:ref}/reproduce", needs="repro")
def reproduce(visit: Visit) -> Response:
    gpu, rocm, approve = (visit.field(name, "").strip() for name in ("gpu", "rocm", "approve"))
    bisect, workarounds = (bool(visit.field(name, "")) for name in ("bisect", "workarounds"))
    about = (visit.db, visit.config, visit.ref, visit.viewer.login)
    said = desk_orders.ask_for_run(
        *about,
        is_login=visit.viewer.roles is not None,
        gpu=gpu,
        rocm=rocm,
        approve=approve,
        bisect=bisect,
        workarounds=workarounds,
    )
    return visit.done(said, tone="good" if visit.config.writes else "warn")


def _program(reproducer: Reproducer) -> Program:
    text, name = exact_text(reproducer.code), name_of(reproducer)
    is_short = text.lines <= GLANCE_LINES and len(reproducer.code) <= GLANCE_CHARACTERS
    is_plain = text.is_whole and not (text.invisible or text.foreign or reproducer.by_model)
    name = f"{name} written by a language model" if reproducer.by_model else f"the reporter’s {name}"
    return Program(name, reproducer.sha256, text, is_short and is_plain)


def _barred(visit: Visit, issue: Issue) -> str | None:
    if reason := why_not_handled(visit.db, visit.config, issue):
        return reason
    if not visit.viewer.may("repro", issue.ref):
        return f"starting a run takes the {visit.viewer.least_role('repro')} role"
    if visit.config.writes and not visit.config.runners:
        return "the configuration has no [[runners]], so the bot has nowhere to run it"
    if issue.locked:
        return "the issue is locked, so the bot starts no run"
    mute = load_mute(visit.db, issue.ref)
    return "the bot is muted here, so it starts no run" if mute and mute.muted else None


def _placement(fleet: Fleet, plan: Plan) -> str | None:
    placement = fleet.choose_for(plan)
    if plan.needs == "cpu":
        return None if placement else "no runner can build that environment"
    if placement and placement.on_gpu:
        return None
    if emulating_runner(fleet, plan):
        return f"no runner has a {plan.gfx}, so it would run on an emulator"
    return f"no runner has a {plan.gfx}" + (
        ", so it would only be compiled and checked on the CPU" if placement else ""
    )


def _gpus(fleet: Fleet) -> dict[str, list[tuple[str, str]]]:
    examples = {each.gfx: each.name for each in reversed(products())}
    groups: dict[str, list[tuple[str, str]]] = {"On a runner": [], "Emulated": [], "No runner has it": []}
    for gfx in sorted(known_targets(), key=lambda each: (len(each), each)):
        placement = fleet.choose(gfx)
        group = "On a runner" if placement and placement.on_gpu else "Emulated" if fleet.emulator_of(gfx) else None
        groups[group or "No runner has it"].append((gfx, f"{gfx} · {examples[gfx]}" if gfx in examples else gfx))
    return {name: each for name, each in groups.items() if each}
