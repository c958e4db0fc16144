"""The main path as users run it, with the real encoder."""

import json
from datetime import timedelta
from pathlib import Path

from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.data.store import store_path
from rocm_triage.data.times import now
from support.bot_setup import LABELS, REPO, crash_issue, make_bot
from support.encoders import use_real_encoder
from support.fake_github import APP_BOT

SAMPLES = Path(__file__).parents[3] / "data/samples/issues.json"


def count(db, where):
    return db.execute(f"SELECT count(*) FROM similarity WHERE {where}").fetchone()[0]


def test_import_then_triage_finds_an_issue_that_is_told_in_other_words(cli, db, monkeypatch):
    use_real_encoder(monkeypatch)
    told = {"number": 1, "title": "Computer freezes", "body": "Whole desktop locks up, needs rebooting."}
    Path("told.json").write_text(json.dumps(told | {"created_at": "2020-01-01T00:00:00Z"}))
    others = [{"number": number, "title": title} for number, title in enumerate(["Typo in guide", "Add wheels"], 2)]
    Path("others.json").write_text(json.dumps([each | {"created_at": "2020-01-02T00:00:00Z"} for each in others]))
    assert cli("import", "told.json", "others.json", "--repo", REPO, "--db", store_path(db))[::2] == (0, "")
    assert (count(db, "vector IS NULL"), count(db, "length(vector) = 384")) == (0, 3)
    Path("new.md").write_text("# My machine hangs\n\nThe system stops responding until I restart it.")

    def nearest():
        return json.loads(cli("triage", "new.md", "--db", store_path(db), "--json")[1])["related"][0]["ref"]

    assert nearest() == f"{REPO}#1"
    monkeypatch.setenv("ROCM_TRIAGE_ENCODER", "none")
    assert nearest() != f"{REPO}#1"


def test_reconcile_labels_an_issue_and_links_its_twin(cli, hub, db, monkeypatch):
    use_real_encoder(monkeypatch)
    assert cli("import", SAMPLES, "--db", store_path(db))[0] == 0
    hub.add_repo(REPO, labels=LABELS)
    bot = make_bot(hub, db)
    twin = hub.open_issue(REPO, *crash_issue(), at=now() - timedelta(hours=1))
    reconcile(bot, twin)
    ref = hub.open_issue(REPO, *crash_issue())
    assert {"add-labels", "create-comment"} <= {each.kind for each in reconcile(bot, ref).writes}
    [comment] = hub.comments(ref, by=APP_BOT)
    assert twin.replace("#", "/issues/") in comment.body
    assert (reconcile(bot, ref).writes, count(db, "vector IS NULL")) == ([], 0)
