"""`rocm-triage desk` and `serve --desk-port`, as real processes."""

import signal
import socket
import subprocess
from urllib.parse import urlsplit

from rocm_triage.data.store import store_path
from support.bot_setup import LABELS, REPO
from support.desk import Person
from support.serving import PROGRAM, Server, write_config
from support.testbed import wait_for


def test_it_opens_a_store_with_no_configuration_and_stops_cleanly(db, tmp_path):
    command = [PROGRAM, "desk", "--db", store_path(db), "--port=0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().split()[-1]
            with Person(link) as person:
                assert person.get(link).ok and "Not running" in person.get("/health").text
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30), process.returncode) == (("", ""), 0)


def test_beside_the_server_it_has_its_own_port_and_ends_with_it(hub, tmp_path):
    hub.add_repo(REPO, labels=LABELS)
    write_config(tmp_path)
    with Server(tmp_path, hub.environment(), more=["--desk-port=0"]) as server:
        link = server.read_desk_link()
        with Person(link) as person:
            person.get(link)
            server.wait_for(lambda: "Running" in person.get("/health").text, "the server's pulse")
            assert server.get("/health").status_code == person.post("/webhook").status_code == 404
        assert link.partition("key=")[2] not in server.log_text

    def is_free():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", urlsplit(link).port)) != 0

    wait_for(is_free, "the desk's end")


def test_a_missing_store_and_a_shared_port_are_refused(tmp_path, cli):
    write_config(tmp_path)
    for arguments, cause in [
        (["desk", "--db", "missing.db"], "no such store"),
        (["serve", "--port=8123", "--desk-port=8123"], "must differ"),
        (["serve", "--once", "--desk-port=0"], "does not go with"),
    ]:
        code, _, error = cli(*arguments)
        assert code == 2 and cause in error
