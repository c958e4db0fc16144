"""A burst of webhooks against a real `rocm-triage serve`, with the tests' loopback GitHub behind it. Linux only.

    python benchmarks/webhooks.py [--issues FILE]

Each webhook is for another issue: spam that is deleted already, an old issue, or a new issue that needs labels and a
comment. Polling cannot find the first two kinds, so a lost event would show. FILE gives the old issues their texts.
Exits 1 on a miss.
"""

import argparse
import asyncio
import itertools
import json
import re
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.config import Config
from rocm_triage.data.times import now
from support.bot_setup import LABELS, REPO, crash_issue
from support.fake_github import APP_BOT, FakeGitHub
from support.serving import Server, signed_headers, write_config

WEBHOOKS, OLD_ISSUES, NEW_ISSUES, CONNECTIONS = 2000, 150, 50, 32
SAMPLES = Path(__file__).parents[1] / "data/samples/issues.json"


def http_request(path, webhook):
    body = json.dumps(webhook.payload).encode()
    headers = {"Host": "127.0.0.1", "Content-Length": len(body), **signed_headers(webhook.event, body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST {path} HTTP/1.1\r\n{head}\r\n".encode() + body


async def send_all(port, requests, status):
    """A bare client, so that its own cost does not flatter the ratio."""
    waiting = iter(requests)

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in waiting:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert int(head.split()[1]) == status, head
            length = re.search(rb"content-length: (\d+)", head)
            await reader.readexactly(int(length[1]) if length else 0)
        writer.close()

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))


def rate(server, path, webhooks, status):
    port, requests = urlsplit(server.url).port, [http_request(path, each) for each in webhooks]
    started = time.perf_counter()
    asyncio.run(send_all(port, requests, status))
    return len(requests) / (time.perf_counter() - started)


def idle_poll_statuses(hub, server):
    def polls():
        return [request for request in hub.requests if request.path == f"/repos/{REPO}/issues"]

    def wait_for_polls(count):
        hub.requests.clear()
        server.wait_for(lambda: len(polls()) >= count, "polls")

    hub.advance(minutes=5)
    wait_for_polls(4)
    server.wait_until_idle()
    wait_for_polls(2)
    first, second = (next(at for at, each in enumerate(hub.requests) if each is poll) for poll in polls()[:2])
    return [request.status for request in hub.requests[first:second]]


def measure(hub, server, texts):
    server.wait_for(lambda: "last_poll_timestamp_seconds{" in server.get("/metrics").text, "the first poll")
    old = [
        hub.open_issue(REPO, title, body, at=now() - timedelta(days=30))
        for title, body in itertools.islice(itertools.cycle(texts), WEBHOOKS - NEW_ISSUES)
    ]
    for ref in old[OLD_ISSUES:]:
        hub.delete_issue(ref)
    del hub.webhooks[len(old) :]
    time.sleep(5)  # for the rest of the server's start
    empty = max(rate(server, "/ping", hub.webhooks, 204) for _ in range(3))
    new = [hub.open_issue(REPO, *crash_issue()) for _ in range(NEW_ISSUES)]
    burst = rate(server, "/webhook", hub.webhooks[:WEBHOOKS], 202)
    started = time.monotonic()
    while server.get("/healthz").json()["pending"]:
        time.sleep(1)
    seconds = time.monotonic() - started
    print(f"empty route {empty:,.0f}/s (best of 3), webhooks {burst:,.0f}/s, drained in {seconds:.0f} s")

    lost = len({*old, *new} - {entry["ref"] for entry in server.log if entry["message"] == "handled"})
    answered = sum(len(hub.comments(ref, by=APP_BOT)) == 1 for ref in new)
    times = [write.at for write in hub.writes]
    busiest = max(sum(at <= other < at + 60 for other in times) for at in times)
    idle = idle_poll_statuses(hub, server)
    peak_mb = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024
    return [
        (burst / empty >= 1 / 3, f"acknowledged at {burst / empty:.2f} of the empty route's rate (at least 0.33)"),
        (lost == 0, f"{lost} of {WEBHOOKS:,} events lost"),
        (answered == NEW_ISSUES, f"{answered} of {NEW_ISSUES} new reports have exactly one comment"),
        (busiest <= 80 < len(times), f"{len(times)} writes, {busiest} of them in the busiest minute (at most 80)"),
        (len(idle) <= 2, f"an idle poll is {len(idle)} requests, answered {idle} (at most 2)"),
        (peak_mb < 1000, f"peak memory {peak_mb:.0f} MB (under 1,000)"),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--issues", metavar="FILE", default=str(SAMPLES))
    issues = itertools.islice(read_inputs([parser.parse_args().issues], Config()), WEBHOOKS)
    texts = [(each.title, each.body) for each in issues]
    with tempfile.TemporaryDirectory() as folder, FakeGitHub(validate=False) as hub:
        hub.add_repo(REPO, labels=LABELS)
        write_config(Path(folder), app_id=hub.APP_ID, poll_seconds=2)
        with Server(Path(folder), hub.environment(app=True) | {"ROCM_TRIAGE_ENCODER": ""}) as server:
            results = measure(hub, server, texts)
    for met, text in results:
        print(f"{'ok  ' if met else 'MISS'} {text}")
    return 0 if all(met for met, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main())
