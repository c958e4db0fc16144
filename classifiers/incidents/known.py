"""What a member of an incident may be told. Belonging is not enough: it must be tied to the lead itself.

All of it comes from the lead and from issues before the member, so nothing changes as the incident grows.
"""

from collections.abc import Callable, Iterable

from rocm_triage.classifiers.incidents.describing import Standing, Thread, judge_state
from rocm_triage.data.types.incidents import KnownProblem, LeadState

TOLD_AT = 0.9  # below it, about half of the leads that would be named have another cause
KEPT_AT = 0.2  # far lower, so that the line does not come and go as the threads grow


def tell_member(
    member: Thread,
    lead: Thread,
    others: Iterable[Thread],
    chance_with_lead: Callable[[Thread], float],
    *,
    is_decided: bool,
) -> KnownProblem | None:
    """`others` are members that may be shown. `is_decided`: a person put the member and the lead together."""
    if lead.ref == member.ref or lead.traits.opened >= member.traits.opened:
        return None
    chance = 1.0 if is_decided else chance_with_lead(member)
    if chance < KEPT_AT:
        return None
    state: LeadState = "open" if lead.standing.is_open else "closed"
    if lead.standing.fixed_at:
        earlier = (each for each in others if each.traits.opened < member.traits.opened)
        witnesses = [member, *(each for each in earlier if chance_with_lead(each) >= TOLD_AT)]
        state = "regressed" if judge_state(lead, [lead, *map(_unresolved, witnesses)])[0] == "regressed" else "fixed"
    # Whoever filed or links the lead knows of it, and has as often found a second fault.
    is_own = member.traits.reporter is not None and member.traits.reporter == lead.traits.reporter
    is_no_news = is_own or any(key in member.traits.links for key in lead.traits.keys)
    return KnownProblem(
        lead=lead.ref,
        state=state,
        shown=is_decided or (chance >= TOLD_AT and state != "closed" and not is_no_news),
        is_decided=is_decided,
        chance=chance,
        fixed_in=lead.standing.fixed_in,
    )


def _unresolved(thread: Thread) -> Thread:
    """Only the lead's fix is spoken of."""
    return Thread(thread.ref, thread.traits, Standing(thread.standing.is_open))
