"""The desk's Drafts pages on a store of the corpus's size, and on one ten times as large.

    python benchmarks/drafts_pages.py

Every issue has a draft: one in ten waits, and the others were reviewed. Exits 1 if a page takes over twice as long.
"""

import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from desks import compare, enter

from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.drafts import StoredDraft, save_draft
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.standing import save_silence
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from support.bot_setup import crash_issue

ISSUES = 3841
PATHS = ("/drafts", "/drafts/a/b/2000", "/drafts/reviewed", "/drafts/kinds")
KINDS = ("request", "answer", "known request", "offer related")


def fill(path, issues):
    title, body = crash_issue()
    with open_store(path) as db, transaction(db):
        for number in range(1, issues + 1):
            save_issue(db, Issue(ref := f"a/b#{number}", title, body, created_at=now()))
            save_silence(db, ref, None)
            draft = StoredDraft(ref, "waiting", body, KINDS[number % len(KINDS)], "basis", now())
            reviewed = replace(draft, state="posted", verdict="unchanged", who="ann", at=now())
            save_draft(db, reviewed if number % 10 else draft)


def main():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        small, large = Path(folder, "small.db"), Path(folder, "large.db")
        Path(folder, "rocm-triage.toml").write_text('mode = "review"')
        fill(small, ISSUES)
        fill(large, 10 * ISSUES)
        return compare([enter(stack, each) for each in (small, large)], PATHS)


if __name__ == "__main__":
    sys.exit(main())
