"""The line that names an incident's lead: the last look before it is written, and what keeps it true afterwards."""

from collections.abc import Mapping

from sqlite_utils import Database

from rocm_triage.bot.comment.known import told_lead
from rocm_triage.bot.core.thread import Thread
from rocm_triage.bot.github.errors import Unsettled
from rocm_triage.data.store.incident_lines import save_line
from rocm_triage.data.store.incident_upkeep import companions
from rocm_triage.data.store.issues import is_stored, load_issue
from rocm_triage.data.types.triage import Triage


def told_leads(thread: Thread) -> list[str]:
    return list(filter(None, map(told_lead, thread.bodies)))


def check_lead(db: Database, thread: Thread, triage: Triage, titles: Mapping[str, str | None]) -> frozenset[str]:
    """Gives the leads that the comment names, and that are in its incident no more. `titles` were just fetched."""
    ref, known, told = thread.issue.ref, triage.known, told_leads(thread)
    lead = load_issue(db, known.lead) if known and titles.get(known.lead) is not None else None
    if known and lead and (lead.state == "open") != (known.state == "open"):
        raise Unsettled("the lead of its incident has just been closed or reopened")
    parted = frozenset(each for each in told if is_stored(db, each) and each not in companions(db, ref))
    standing = [each for each in told if each not in parted and titles.get(each, "") is not None]
    save_line(db, ref, lead.ref if lead else next(iter(standing), None))
    return parted
