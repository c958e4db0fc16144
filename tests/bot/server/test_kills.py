"""The real process is killed just before each write to GitHub, and on its next life just after that write."""

import os

from rocm_triage.data.store import open_store
from rocm_triage.data.store.runs import load_runs
from support.bot_setup import LABELS, REPO, crash_issue
from support.fake_actions import REPOSITORY, Actions
from support.serving import Server, actions_runner, passed_on_gpu, write_config
from support.testbed import wait_for


class Killer:
    def __init__(self, hub, folder):
        self.hub, self.folder = hub, folder
        self.server = None
        self.kills = []
        hub.before_write.append(self._before)
        hub.after_write.append(lambda request: self._kill("after", request))

    def run_until(self, done, what):
        """Restarts the server after each kill, until it has lived to see `done` with nothing left in its queue."""

        def settled():
            if not self.server or self.server.process.poll() is not None:
                self._restart()
            handled = any(entry["message"] == "handled" for entry in self.server.log)
            return handled and done()

        wait_for(settled, what, seconds=600)

    def _restart(self):
        assert not self.server or self.server.process.returncode == -9, self.server.log_text
        # A dispatch with no answer is looked for during two minutes, which the test does not wait out.
        for note in self.folder.glob("*-jobs/lab/*"):
            os.utime(note, (0, 0))
        self.server = Server(self.folder, self.hub.environment(app=True))

    def _before(self, request):
        if not self.kills or self.kills[-1][0] == "after":
            self._kill("before", request)
            raise ConnectionError

    def _kill(self, when, request):
        self.kills.append((when, request.method, request.path.rpartition("/")[2].strip("0123456789")))
        self.server.process.kill()
        self.server.process.wait()


def test_kills_around_every_write_leave_one_comment_and_one_run(hub, tmp_path):
    hub.add_repo(REPO, labels=LABELS)
    issues, actions = hub.add_repo("acme/reports"), Actions(hub)
    write_config(tmp_path, app_id=hub.APP_ID, more=f'{actions_runner(REPOSITORY)}[weekly]\nrepository = "acme/reports"')
    ref = hub.open_issue(REPO, *crash_issue())
    killer = Killer(hub, tmp_path)
    try:
        killer.run_until(lambda: hub.comments(ref), "the comment")
        comment = hub.comments(ref)[0]
        hub.tick(comment.id, "reference suite")
        killer.run_until(lambda: actions.runs and "- [x]" not in comment.body, "the run")
        [run] = actions.runs.values()
        run.end("success", passed_on_gpu())
        killer.run_until(lambda: "<!-- runs " in comment.body, "the result")
        hub.edit_issue(ref, body=crash_issue(gpu="Radeon RX 7900 XTX")[1])
        killer.run_until(lambda: "gfx1100" in comment.body, "the correction")
        killer.server.wait_until_idle()
    finally:
        killer.server.process.kill()

    assert hub.comments(ref) == [comment] and len(actions.runs) == len(issues.issues) == 1
    history = [f"{event.kind} {event.label}" for event in hub.issue(ref).events if "gfx" in event.label]
    assert history == ["labeled gfx90a", "unlabeled gfx90a", "labeled gfx1100"]
    with open_store(killer.server.db_path) as db:
        assert [each.outcome for each in load_runs(db, ref)] == ["stack-ok"]
    assert len(killer.kills) == 2 * len(hub.writes)
    posts = {("POST", name) for name in ("issues", "labels", "comments", "dispatches")}
    writes = {*posts, ("PATCH", ""), ("DELETE", "gfx90a")}
    assert set(killer.kills) == {(when, *write) for when in ("before", "after") for write in writes}
