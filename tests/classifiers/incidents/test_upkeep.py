"""Incidents as their store and its settings change, and in the words of the command."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.classify import incidents as kept
from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.incidents import merge, split
from rocm_triage.data.store import incident_upkeep
from rocm_triage.data.store.incidents import incident_of
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.types.incidents import Incident, Member
from rocm_triage.data.types.issues import Author, Issue

LOG = "```\nImportError: libdemo.so: undefined symbol: demoSwizzleTable\n```"
CRASH = ("The import crashes after the upgrade", f"It fails as soon as it starts.\n{LOG}")


def filed(number, text=CRASH, repo="ROCm/ROCm", **fields):
    opened = datetime(2025, 8, 1, tzinfo=UTC) + timedelta(hours=number)
    return Issue(f"{repo}#{number}", *text, Author(f"user{number}"), created_at=opened, **fields)


def store(db, *issues, config=None):
    for each in issues:
        save_issue(db, each, whole_thread=True)
    return Classifier(config or Config(), db).index()


def test_rocm_only_regroups_the_issues_that_were_stored_before_it_was_set(db):
    def config(**settings):
        return Config(repositories=(Repository(name="acme/app", **settings),))

    store(db, filed(1, repo="acme/app"), filed(2, repo="acme/app"))
    assert not incident_of(db, "acme/app#1")
    store(db, config=config(rocm_only=True))
    assert len(incident_of(db, "acme/app#1").refs) == 2
    assert store(db, config=config(rocm_only=True)) == 0
    store(db, filed(3, repo="acme/app"))  # a command that was given no configuration undoes nothing
    assert len(incident_of(db, "acme/app#1").refs) == 3
    store(db, config=config())
    assert not incident_of(db, "acme/app#1")


def test_a_large_incident_is_not_read_whole_and_its_splits_still_hold(db, monkeypatch):
    monkeypatch.setattr(incident_upkeep, "_ENDS", 2)
    store(db, *map(filed, range(1, 41)))
    read, load_traits = set(), kept.load_traits
    monkeypatch.setattr(kept, "load_traits", lambda db, ref: read.add(ref) or load_traits(db, ref))
    store(db, filed(41), replace(filed(20), body=f"{CRASH[1]}\nIt happens each time."))
    incident = incident_of(db, "ROCm/ROCm#41")
    assert (len(incident.refs), incident.lead) == (41, "ROCm/ROCm#1")
    assert len(read) < 30
    store(db, filed(42, ("amd-smi shows a wrong fan speed", "It reads zero while the fans spin.")))
    db.execute("INSERT INTO incident_splits VALUES ('ROCm/ROCm#42', 'ROCm/ROCm#21'), ('ROCm/ROCm#21', 'ROCm/ROCm#42')")
    split(db, ["ROCm/ROCm#22"], "sam")
    store(db, filed(42), replace(filed(22), body=f"{CRASH[1]}\nIt happens each time."))
    assert {"ROCm/ROCm#22", "ROCm/ROCm#42"}.isdisjoint(incident_of(db, "ROCm/ROCm#1").refs)


def test_a_title_that_is_only_a_generic_error_does_not_name_an_incident(db):
    error = "RuntimeError: HIP error: invalid device function"
    body = f"PyTorch 2.8 crashes with ROCm 6.4.1.\n```\n{error}\n```"
    told = "Flash attention dies during backward"
    store(db, filed(1, (error, body)), filed(2, (error, body)), filed(3, (told, body)))
    assert merge(db, ["ROCm/ROCm#1", "ROCm/ROCm#2", "ROCm/ROCm#3"], "sam").title == told


def test_the_list_does_not_call_closed_issues_open(cli, db):
    assert "No incident" in cli("incidents", "--db", "store.db")[1]
    store(db, filed(1, state="closed"), filed(2, state="closed"))
    assert "no fix known, 2 issues, all closed," in cli("incidents", "--db", "store.db")[1]
    store(db, filed(2), filed(3000, ("amd-smi shows a wrong fan speed", "It reads zero while the fans spin.")))
    assert "ended (no new member), 2 issues, 1 still open," in cli("incidents", "--all", "--db", "store.db")[1]


def test_a_title_cannot_reorder_or_break_the_lines_of_the_command(cli, db):
    store(db, *(filed(number, ("ROCm \u202ecrashes\nforged", "It dies.")) for number in (1, 2)))
    shown = cli("incidents", "merge", "ROCm/ROCm#1", "ROCm/ROCm#2", "--db", "store.db")[1]
    listed = cli("incidents", "--db", "store.db")[1]
    assert "\u202e" not in shown + listed and "ROCm crashes forged" in listed


def test_a_return_that_only_a_hidden_issue_shows_is_not_told():
    fixed_at = datetime(2025, 8, 10, tzinfo=UTC)
    seen = {"open/r#1": -9, "open/r#2": -8, "secret/r#3": 5}
    members = tuple(Member(ref, fixed_at + timedelta(days), ref != "open/r#1", "") for ref, days in seen.items())
    incident = Incident("inc-1", "", "complaint", "regressed", "open/r#1", members, fixed_at)
    assert incident.only(lambda ref: True).state == "regressed"
    assert incident.only(lambda ref: ref.startswith("open/")).state == "fixed"
