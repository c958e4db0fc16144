"""Someone's word that the bot's comment is wrong, and how much such words weigh."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

Role = Literal["maintainer", "reporter", "bystander"]
# What can be objected to is one of these and an id.
ANSWER, FAILURE = "answer:", "failure:"
INCIDENT = "incident:lead"  # the model's word that the problem is known

COUNTED_FOR = timedelta(days=90)
LONE_STRANGER = 0.25  # lowers a confidence, and never decides whether something is shown
TOO_MUCH = 3.0  # for a known failure to be shown
_WEIGHTS = {"maintainer": 1.5, "reporter": 0.5, "bystander": 0.25}
_ALL_BYSTANDERS = 0.5  # accounts cost nothing, and a bystander has not tried the advice


@dataclass(frozen=True)
class Objection:
    ref: str
    login: str
    role: Role
    at: datetime
    reply_id: int | None = None  # None for a thumbs-down
    said: str = ""  # the reply's sentence; untrusted
    against: str = ""  # what the comment showed then, with spaces between; empty where only a fact is disputed
    is_answered: bool = False  # a maintainer has written on the issue since


def weigh(objections: Iterable[Objection]) -> dict[str, float]:
    """For each answer and known failure. A person counts once, however often and wherever they object."""
    people: defaultdict[str, dict[str, Role]] = defaultdict(dict)
    for each in sorted(objections, key=lambda each: _WEIGHTS[each.role]):
        for subject in each.against.split():
            people[subject][each.login.lower()] = each.role
    return {subject: _weight(list(roles.values())) for subject, roles in people.items()}


def _weight(roles: list[Role]) -> float:
    if "maintainer" not in roles and roles.count("reporter") < 2:
        return LONE_STRANGER
    bystanders = min(_ALL_BYSTANDERS, roles.count("bystander") * _WEIGHTS["bystander"])
    return bystanders + sum(_WEIGHTS[role] for role in roles if role != "bystander")
