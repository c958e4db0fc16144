"""A desk over real HTTP, in a thread of the test's process.

desk = open_desk(db)                             # a fixture; the secret link, and no configuration
desk = open_desk(db, config, hub=hub)            # people sign in with the loopback GitHub
person = desk.enter("triager")                   # a requests session; no login with the secret link
person.get("/health").text
person.submit("/health/retry", ref=ref).text     # with the form's token; gives the page that follows
page = desk.browse(browser, "triager")           # Playwright's; a script's error or a refused load fails the test
"""

import re
import threading
from contextlib import ExitStack, closing
from urllib.parse import urljoin

import pytest
import requests

from rocm_triage.bot.config import Config, DeskSettings
from rocm_triage.bot.desk.desk import SECRET_VARIABLE, Desk, check_safe
from rocm_triage.bot.desk.running import web_server
from rocm_triage.bot.listening import listen
from rocm_triage.data.store import store_path
from support.browser import WIDE
from support.fake_oauth import CLIENT_ID, CLIENT_SECRET, FakeOAuth


class Person(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env, self.token, self._at = url, False, "", url

    def request(self, method, url, **options):
        answer = super().request(method, urljoin(self.url, url), **{"timeout": 60, **options})
        if found := re.search(r'name="_token" value="([^"]+)"', answer.text):
            self.token = found[1]
            self._at = answer.url if answer.request.method == "GET" else self._at
        return answer

    def submit(self, path, **fields):
        """As from the page that was last opened."""
        return self.post(path, data={"_token": self.token, **fields}, headers={"Origin": self.url, "Referer": self._at})


class RunningDesk:
    def __init__(self, desk, url, oauth, stack):
        self.desk, self.url, self.link, self.oauth, self._stack = desk, url, desk.link, oauth, stack
        self.page_errors = []

    def stranger(self):
        return self._stack.enter_context(Person(self.url))

    def enter(self, login=None):
        person = self.stranger()
        person.get(self._way_in(login)).raise_for_status()
        return person

    def browse(self, browser, login=None, **options):
        """`java_script_enabled=False` is one of the options."""
        context = self._stack.enter_context(browser.new_context(base_url=self.url, viewport=WIDE, **options))
        context.set_default_timeout(30_000)
        page = context.new_page()
        page.on("pageerror", lambda error: self.page_errors.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and self.page_errors.append(said.text))
        page.goto(self._way_in(login))
        return page

    def _way_in(self, login):
        if not self.oauth:
            return self.link
        self.oauth.login = login
        return "/sign-in"


@pytest.fixture
def open_desk(monkeypatch):
    opened = []
    with ExitStack() as stack:

        def open_one(db, config=None, *, hub=None, pages=None):
            config, listener = config or Config(), stack.enter_context(listen("127.0.0.1", 0))
            port = listener.getsockname()[1]
            if hub:
                monkeypatch.setenv(SECRET_VARIABLE, CLIENT_SECRET)
                signing_in = DeskSettings(client_id=CLIENT_ID, url=f"http://127.0.0.1:{port}")
                config = config.model_copy(update={"desk": signing_in, "github": hub.settings()})
            check_safe(config, "127.0.0.1")
            desk = stack.enter_context(closing(Desk(config, store_path(db), "127.0.0.1", port)))
            server = web_server(desk, pages)
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            opened.append(RunningDesk(desk, f"http://127.0.0.1:{port}", hub and FakeOAuth(hub), stack))
            return opened[-1]

        yield open_one
    assert [error for each in opened for error in each.page_errors] == []
