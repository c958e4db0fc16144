"""Takes a deleted issue's words out of the drafts on other issues, which name and quote it."""

import re
from dataclasses import replace

from sqlite_utils import Database

from rocm_triage.data.store.drafts import StoredDraft, save_draft
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.store.rows import select

_ANSWER = re.compile(r"(<!-- quoted \w+ -->).*?\1\s*", re.S)
_QUOTATION = r"(?:\n*^>.*)*"


def erase_from_drafts(db: Database, ref: str) -> None:
    """In any state. The rest of a rejected draft stays, so that the bot does not come back with it."""
    repo, _, number = ref.partition("#")
    address = f"https://redirect.github.com/{repo}/issues/{number}".lower()
    sql = "SELECT * FROM drafts WHERE instr(lower(body || coalesce(edited, '')), ?)"
    for draft in select(db, StoredDraft, sql, address):
        kept = replace(draft, body=_without(draft.body, address), edited=_without(draft.edited or "", address) or None)
        if kept == draft:
            continue
        if draft.state == "approved" and kept.text != draft.text:
            kept = kept.returned("an issue that it named was deleted")
        save_draft(db, kept)
        if draft.is_open:
            enqueue(db, draft.ref, "an issue that its draft names was deleted")
    sql = "SELECT id, detail FROM actions WHERE draft AND instr(lower(detail), ?)"
    for key, detail in db.execute(sql, [address]).fetchall():
        db.execute("UPDATE actions SET detail = ? WHERE id = ?", [_without(detail, address), key])


def _without(body: str, address: str) -> str:
    """An answer from the issue goes whole. Elsewhere a line that links it goes, with the quotation that it opens."""
    link = rf"\]\({re.escape(address)}[#)]"

    def unless_from_there(answer: re.Match[str]) -> str:
        return "" if re.match(rf"[^(]*{link}", answer[0], re.I) else answer[0]

    return re.sub(rf"(?im)^.*{link}(?:.*:${_QUOTATION}|.*)\n?", "", _ANSWER.sub(unless_from_there, body))
