"""The bot behind the demo's desk. It takes in what a person does there within a second or two."""

import logging
import threading
import time
from concurrent.futures import Future
from pathlib import Path

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config, Manners, Repository, XSettings
from rocm_triage.bot.core import review
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.bot.demo.samples import store_samples
from rocm_triage.bot.demo.stand_ins import REPOSITORY, StandInGitHub, StandInX
from rocm_triage.bot.server.pulse import note_pulse
from rocm_triage.bot.server.state import State
from rocm_triage.bot.server.worker import Worker, describe
from rocm_triage.bot.today.refresh import refresh
from rocm_triage.bot.x.budget import Budget
from rocm_triage.bot.x.facts import classify_posts
from rocm_triage.bot.x.promotion import deliver_promotions
from rocm_triage.bot.x.replies import send_replies
from rocm_triage.data.store import open_store
from rocm_triage.data.store.cursors import note_attempt
from rocm_triage.data.store.drafts import load_draft
from rocm_triage.data.store.issues import stored_refs
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.times import now
from rocm_triage.repro.runners.settings import HostSettings
from rocm_triage.repro.runs.advance import advance_runs

ROUND_S = 0.5
APPROVED_EARLIER = f"{REPOSITORY}#13"
X_SETTINGS = XSettings(account_id="1", wait_for_run_hours=0)

log = logging.getLogger(__name__)


class DemoConfig(Config):
    @property
    def is_demo(self) -> bool:
        return True


def demo_config() -> Config:
    """Its one runner has no sandbox and no GPU, so a run is the suite's CPU checks, and says so."""
    return DemoConfig(
        mode="review",
        repositories=(Repository(name=REPOSITORY, rocm_only=True, create_labels=True),),
        manners=Manners(max_age_hours=10 * 24),
        x=X_SETTINGS,
        runners=(HostSettings(name="this-machine"),),
    )


def start_bot(config: Config, db_path: Path) -> None:
    """Returns when the new store is filled. The bot then works on until the process ends."""
    filled = Future[None]()

    def work() -> None:
        try:
            worker = _filled(config, db_path)
        except Exception as error:
            filled.set_exception(error)
            return
        filled.set_result(None)
        while True:
            _round(worker)
            time.sleep(ROUND_S)

    threading.Thread(target=work, name="demo", daemon=True).start()
    filled.result()


def _filled(config: Config, db_path: Path) -> Worker:
    db = open_store(db_path)
    worker = Worker(Bot(config, db, StandInGitHub(db), fleet_for(config, db_path), Classifier(config, db)), State())
    worker.look_up(config.repositories[0])
    store_samples(db)
    for source in (REPOSITORY, "x:mentions"):
        note_attempt(db, source)
    worker.bot.classifier.index()
    classify_posts(db, worker.bot.classifier)
    for ref in stored_refs(db, REPOSITORY):
        enqueue(db, ref, "it is a sample")
    _round(worker)
    if draft := load_draft(db, APPROVED_EARLIER):
        review.approve(db, config, draft.ref, draft.code, "sample-staff")
        _round(worker)
    refresh(db, config)
    return worker


def _round(worker: Worker) -> None:
    """A failure shows on the Health page, as a server's does."""
    try:
        _take_in(worker)
    except Exception as error:
        worker.bot.db.rollback()
        log.exception("the demo's bot failed")
        worker.state.note_failure("demo", describe(error))
    else:
        worker.state.note_success("demo")
    note_pulse(worker.bot.db, worker.state)


def _take_in(worker: Worker) -> None:
    bot = worker.bot
    config, db = bot.config, bot.db
    advance_runs(db, bot.fleet, config.plan, on_news=lambda ref: enqueue(db, ref, "a run changed"))
    before = set(stored_refs(db, REPOSITORY))
    deliver_promotions(config, db, bot.github, now())
    for ref in set(stored_refs(db, REPOSITORY)) - before:
        enqueue(db, ref, "it was opened")
    while worker.handle_next():
        pass
    send_replies(config, X_SETTINGS, db, StandInX(Budget(X_SETTINGS, db, now())), bot.github, now())
