"""One tracker takes the name that another had."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.bot.cli.learning import Sources
from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.github.repositories import look_up, with_current_names
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.bot.server.polling import poll_repository
from rocm_triage.classifiers.labelling.examples import table_examples
from rocm_triage.data.store.issues import iter_issues, save_issue
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.issues import Issue
from support.bot_setup import make_bot

OLD, LEGACY, ROCK = "ROCm/ROCm", "ROCm/legacy-rocm-build", "ROCm/TheRock"
LONG_AGO = datetime(2018, 5, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def trackers(hub):
    hub.open_issue(OLD, "legacy", at=LONG_AGO)
    hub.open_issue(ROCK, "rock", at=hub.now() - timedelta(days=90))


def take_over(hub):
    hub.rename(OLD, LEGACY)
    hub.rename(ROCK, OLD)


def sync(hub, db, *names):
    for name in names:
        sync_repository(db, hub.client(), Repository(name=name))


def titles(db):
    return {issue.ref: issue.title for issue in iter_issues(db)}


@pytest.mark.parametrize("names", [(OLD, ROCK), (ROCK, OLD), (ROCK,)])
def test_two_synced_trackers_keep_their_own_issues(hub, db, names):
    sync(hub, db, OLD, ROCK)
    take_over(hub)
    sync(hub, db, *names * 2)
    assert titles(db) == {f"{LEGACY}#1": "legacy", f"{OLD}#1": "rock"}
    for configured in ([OLD, ROCK], [LEGACY, OLD]):
        config = with_current_names(Config(repositories=[{"name": name} for name in configured]), db)
        assert [each.name for each in config.repositories] == [LEGACY, OLD]


def test_two_trackers_can_swap_names(hub, db):
    sync(hub, db, OLD, ROCK)
    take_over(hub)
    hub.rename(LEGACY, ROCK)
    sync(hub, db, ROCK, OLD)
    assert titles(db) == {f"{ROCK}#1": "legacy", f"{OLD}#1": "rock"}


@pytest.mark.parametrize(
    "read", [sync, lambda hub, db, _: reconcile(make_bot(hub, db, repositories=[{"name": OLD}]), f"{OLD}#1")]
)
def test_an_imported_archive_makes_room(hub, db, read):
    save_issue(db, Issue(f"{OLD}#1", "legacy", created_at=LONG_AGO))
    take_over(hub)
    read(hub, db, OLD)
    assert titles(db) == {f"{LEGACY}#1": "legacy", f"{OLD}#1": "rock"}


def test_a_name_means_what_it_meant_when_it_was_written(hub, db):
    sync(hub, db, ROCK)
    assert load_trackers(db).key(f"{OLD}#1") == Trackers().key(f"{LEGACY}#1")
    take_over(hub)
    sync(hub, db, ROCK)
    key = load_trackers(db).key
    assert key(f"{OLD}#1") == key(f"{ROCK}#1") != key(f"{LEGACY}#1") == key(f"{OLD}#1", LONG_AGO)


def test_a_file_cannot_mix_the_two(hub, db, cli, tmp_path):
    take_over(hub)
    sync(hub, db, ROCK)
    for name, status in ((OLD, 2), (LEGACY, 0)):
        records = [{"ref": f"{name}#{number}", "title": "legacy", "created_at": "2018-05-01"} for number in (1, 2)]
        (tmp_path / "old.json").write_text(json.dumps(records))
        code, _, error = cli("import", "old.json", "--db", "store.db")
        assert code == status and (LEGACY in error) == bool(status)
    assert titles(db) == {f"{LEGACY}#1": "legacy", f"{LEGACY}#2": "legacy", f"{OLD}#1": "rock"}


def test_labels_for_the_first_holder_do_not_go_to_the_second(hub, db, tmp_path):
    sync(hub, db, OLD, ROCK)
    take_over(hub)
    sync(hub, db, ROCK)
    (tmp_path / "labels.csv").write_text(f"ref,kind,area,symptom\n{OLD}#1,bug,driver,hang\n")
    sources = Sources(None, tmp_path / "store.db", Config(), None)
    table = sources.label_table(tmp_path / "labels.csv")
    [example] = table_examples(sources.issues, table, [], None, sources.reader)
    assert example.issue.title == "legacy" and len(sources.issues) == 2


def test_a_poll_that_meets_the_new_name_first_mixes_nothing(hub, db):
    save_issue(db, Issue(f"{OLD}#1", "legacy", created_at=LONG_AGO))
    known = look_up(db, hub.client(), Repository(name=ROCK))
    take_over(hub)
    poll_repository(db, hub.client(), known, timedelta(days=100), hub.now())
    assert titles(db) == {f"{LEGACY}#1": "legacy", f"{OLD}#1": "rock"}
