"""A bot that cannot work must not look well."""

import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from rocm_triage.bot.server import state, worker
from rocm_triage.data.store import open_store, pending
from support.bot_setup import LABELS, REPO, crash_issue
from support.serving import PROGRAM, Server, write_config
from support.testbed import require, run


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", folder], capture_output=True)
    require(mounting.returncode == 0, "the right to mount a tmpfs")
    yield folder
    run("umount", "--lazy", folder)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_a_full_disk_shows_everywhere_and_loses_nothing(hub, disk, tmp_path, cli):
    hub.add_repo(REPO, labels=LABELS)
    write_config(tmp_path)
    (tmp_path / "rocm-triage.db").symlink_to(disk / "store.db")
    with Server(tmp_path, hub.environment()) as server:
        server.wait_for(lambda: "last_poll_timestamp_seconds{" in server.get("/metrics").text, "the first poll")
        fill(disk)
        ref = hub.open_issue(REPO, *crash_issue())
        server.wait_for(lambda: server.get("/healthz").status_code == 503, "bad health", seconds=20)
        health = server.get("/healthz").json()
        assert health["status"] == "store-failed" and "full" in health["errors"]["store"]
        assert "rocm_triage_healthy 0" in server.get("/metrics").text
        code, out, err = cli("status", "--json")
        assert code == 1 and "full" in err and "full" in json.loads(out)["store_error"]
        (disk / "filler").unlink()
        server.wait_for(lambda: hub.comments(ref) and server.get("/healthz").ok, "the recovery")
        assert len(hub.comments(ref)) == 1 and cli("status")[0] == 0


@pytest.mark.parametrize("has_store", [False, True])
def test_a_start_on_a_full_disk_ends_with_the_code_that_systemd_restarts(hub, disk, tmp_path, cli, has_store):
    write_config(tmp_path)
    if has_store:
        open_store(disk / "store.db").close()
    fill(disk)
    done = subprocess.run([PROGRAM, "serve", "--port=0", "--db", disk / "store.db"], capture_output=True, text=True)
    assert done.returncode == 1 and "the disk is full" in done.stderr


def test_a_backup_onto_a_full_disk_leaves_the_last_one(db, disk, tmp_path, cli):
    backup = ("backup", disk / "copy.db", "--force", "--db", tmp_path / "store.db")
    assert cli(*backup)[0] == 0
    before = (disk / "copy.db").read_bytes()
    fill(disk)
    code, _, err = cli(*backup)
    assert code == 1 and "full" in err and (disk / "copy.db").read_bytes() == before
    assert {each.name for each in disk.iterdir()} == {"copy.db", "filler"}


def test_a_held_store_freezes_no_answer(hub, tmp_path):
    hub.add_repo(REPO, labels=LABELS)
    write_config(tmp_path)
    with Server(tmp_path, hub.environment()) as server:
        assert server.get("/healthz").ok
        with closing(sqlite3.connect(server.db_path, timeout=30)) as other, ThreadPoolExecutor() as pool:
            other.execute("BEGIN IMMEDIATE")
            ref = hub.open_issue(REPO, *crash_issue())
            answer, looks = pool.submit(server.deliver, hub.webhooks[-1]), 0
            while not answer.done():
                looks += "pending" in server.get("/healthz").json()
            assert looks > 10 and answer.result().status_code == 503
            assert server.get("/healthz").json()["status"] == "store-failed"
        server.wait_for(lambda: hub.comments(ref) and server.get("/healthz").ok, "the recovery")


def test_the_stores_failures_count_against_no_issue(hub, db, service, monkeypatch):
    def fill_store(*_, **__):
        db.execute("PRAGMA max_page_count = 1")
        db.execute("INSERT INTO cursors VALUES ('large', zeroblob(1000000))")

    ref = hub.open_issue(REPO, *crash_issue())
    with monkeypatch.context() as patch:
        patch.setattr(worker, "reconcile", fill_store)
        for _ in range(pending.SET_ASIDE_AFTER + 1):
            service.step(hours=4)
            db.execute("PRAGMA max_page_count = 100000")
    assert pending.count_pending(db) == (1, 0) and service.worker.state.health()[0] == "store-failed"
    service.step(minutes=6)
    service.step(minutes=6)
    assert len(hub.comments(ref)) == 1 and service.worker.state.health() == ("ok", {})


def test_credentials_that_stay_rejected_are_unhealthy(hub, service, monkeypatch):
    service.step()
    hub.fail("GET", "", 401, times=10**6)
    service.step()
    assert service.worker.state.health()[0] == "ok"
    monkeypatch.setattr(state, "STALLED_AFTER_S", 0)
    service.worker.state.heartbeat = float("inf")
    status, errors = service.worker.state.health()
    assert status == "failing" and "credentials" in errors[f"poll {REPO}"]
    hub.faults.clear()
    service.step()
    assert not service.worker.state.health()[1]


def test_status_says_that_nobody_polls(service, travel, cli, tmp_path):
    service.step()
    assert "not been polled" not in cli("status", "--db", tmp_path / "store.db")[1]
    travel(hours=3)
    assert f"{REPO} has not been polled since" in cli("status", "--db", tmp_path / "store.db")[1]
