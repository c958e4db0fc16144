"""Which comments name the lead of their incident, so that they follow what becomes of it."""

from datetime import timedelta

from sqlite_utils import Database

from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.times import from_text, now, to_text

# No list shows that an issue was deleted, so the lead is fetched again this often.
_LOOK_AGAIN = {"open": timedelta(days=1), "closed": timedelta(weeks=1)}

MIGRATIONS = {
    # `lead` has no foreign key: its deletion is what must be noticed.
    ("incident_lines", "create_incident_lines"): """
        CREATE TABLE incident_lines (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            lead TEXT NOT NULL COLLATE NOCASE, basis TEXT, looked_at TEXT NOT NULL);
    """,
}

# What a line rests on. A new member changes none of it.
_BASIS = """(
    SELECT json_array(leading.title, leading.state, theirs.leads > 0, incidents.fixed_at NOT NULL)
    FROM reports AS leading JOIN incident_members AS theirs USING (ref) JOIN incidents ON incidents.id = theirs.incident
    JOIN incident_members AS ours USING (incident) WHERE leading.ref = {lead} AND ours.ref = {ref})"""


def save_line(db: Database, ref: str, lead: str | None) -> None:
    if not lead:
        db.execute("DELETE FROM incident_lines WHERE ref = ?", [ref])
        return
    sql = f"REPLACE INTO incident_lines VALUES (:ref, :lead, {_BASIS.format(lead=':lead', ref=':ref')}, :now)"
    db.execute(sql, {"ref": ref, "lead": lead, "now": to_text(now())})


def refs_with_doubtful_lines(db: Database) -> list[str]:
    """Those whose lead has changed, has left them, may not be named, or has not been looked at for a while."""
    basis, trackers = _BASIS.format(lead="line.lead", ref="line.ref"), load_trackers(db)
    sql = (
        f"SELECT ref, state, lead, looked_at, basis IS NOT {basis} FROM incident_lines AS line JOIN reports USING (ref)"
    )
    return [
        ref
        for ref, state, lead, looked_at, has_changed in db.execute(sql).fetchall()
        if has_changed
        or now() - from_text(looked_at) > _LOOK_AGAIN.get(state, _LOOK_AGAIN["closed"])
        or not trackers.may_show(lead, ref.partition("#")[0])
    ]
