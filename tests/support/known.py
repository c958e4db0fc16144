"""An open problem on the loopback GitHub, and later reports of it."""

from datetime import timedelta

from rocm_triage.bot.config import Repository
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.github.sync import sync_repository
from support.answered import form
from support.bot_setup import LABELS, REPO, make_bot
from support.github_world import MAINTAINER

OTHER = "acme/other"
TITLE = "rocFFT aborts for prime lengths"
UNLIKE = ("amd-smi shows a wrong fan speed", "It reads zero while the fans spin. RX 7900 XTX, ROCm 6.4.1.")


def report(rocm="6.4.0"):
    return "Crash in rocFFT for prime lengths", form("A plan of prime length 8191 aborts my solver.", rocm=rocm)


def open_lead(hub, db, repo=OTHER):
    hub.add_repo(REPO, labels=LABELS)
    body = form("Creating a plan of length 8191 crashes my program.")
    lead = hub.open_issue(repo, TITLE, body, at=hub.now() - timedelta(days=5))
    sync_repository(db, hub.client(), Repository(name=repo))
    return lead


def fix(hub, db, lead, words="This is fixed in ROCm 6.4.2."):
    hub.comment(lead, words, by=MAINTAINER)
    hub.close_issue(lead)
    hub.advance(minutes=5)
    sync_repository(db, hub.client(), Repository(name=lead.partition("#")[0]))


def said(hub, db, ref, **settings):
    """The bot's comment after a pass."""
    reconcile(make_bot(hub, db, **settings), ref)
    return "".join(each.body for each in hub.comments(ref) if each.body.startswith("<!-- rocm-triage"))
