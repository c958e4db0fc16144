"""The bot between a loopback X and a loopback GitHub, on the fake's clock."""

from datetime import timedelta

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.x.mentions import list_mentions
from rocm_triage.bot.x.promotion import request_promotion
from rocm_triage.bot.x.service import work
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.posts import find_post, post_records
from rocm_triage.data.store.repositories import save_repository

REPO = "acme/rocm"
CRASH = "pytorch crashes with a segfault on my 7900 XTX every time since I updated to ROCm 6.4.1"
KNOWN = "my RX 6700 XT fails with HIP error: invalid device function on ROCm 6.2, Ubuntu 22.04"
RANT = "ROCm sucks, what a garbage mess"
FLEET = "We run 512 MI300X in prod. RCCL all-reduce hangs since ROCm 7.2 and AMD has ignored our ticket for a month"
STOCKS = "$AMD price target raised by analysts, ROCm is the catalyst, buying more shares"


def url_of(ref):
    return f"https://github.com/{ref.replace('#', '/issues/')}"


def filed(ref):
    return f"I filed {url_of(ref)} in January and nobody has answered. You said every complaint."


class Bench:
    def __init__(self, x, hub, db):
        self.x, self.hub, self.db = x, hub, db
        hub.add_repo(REPO)
        self.github = hub.client()
        self.configure()

    def configure(self, mode="live", **settings):
        self.config = Config(
            mode=mode, github=self.hub.settings(), repositories=[Repository(name=REPO)], x=self.x.settings(**settings)
        )

    def poll(self, force=True, **later):
        """Gives the errors' messages."""
        self.x.advance(**later)
        self.hub.advance(**later)
        classifier = Classifier(self.config, self.db)
        return [str(error) for error in work(self.config, self.db, self.github, classifier, self.x.now(), force=force)]

    def add_issue(self, name=REPO, *, private=False, title="Hang in all-reduce", body=""):
        """On GitHub and in the store. Gives its ref."""
        repo = self.hub.repo(name) if name == REPO else self.hub.add_repo(name)
        repo.private = private
        save_repository(self.db, name, repo.id, name, public=not private)
        ref = self.hub.open_issue(name, title, body)
        save_issue(self.db, self.github.fetch_issue(ref))
        return ref

    def post(self, post_id):
        return find_post(self.db, post_id)

    def promote(self, post_id):
        return request_promotion(self.config, self.db, self.post(post_id), REPO, self.x.now())

    def queue(self):
        return list(list_mentions(self.config, self.db, self.x.now()).mentions)

    def listed(self):
        return [mention.post.id for mention in self.queue()]

    def records(self):
        return post_records(self.db, self.x.now() - timedelta(days=90), self.x.now() + timedelta(days=1))

    def issues(self, post_id=""):
        created = [write.body for write in self.hub.writes if write.path.endswith("/issues")]
        return [issue for issue in created if f"<!-- rocm-triage:post {post_id}" in issue["body"]]

    def dump(self):
        return "\n".join(self.db.conn.iterdump())


@pytest.fixture
def bench(x, hub, db):
    return Bench(x, hub, db)
