"""A real Chromium, against `cutcard serve` or the same application in a thread."""

import os
import re
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import WSGIRequestHandler, make_server

from service.auth import sessions, users
from tests.support.paths import ROOT

PASSWORD = "a long enough password"
# The first has no window around the page, which spares a fifth of the work.
PROGRAMS = "chromium-headless-shell", "chromium", "google-chrome"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

AXE = ROOT / "build/node_modules/axe-core/axe.min.js"

AXE_CHECK = """async () => {
    document.querySelectorAll("details").forEach((details) => (details.open = true));
    const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
    const { violations } = await axe.run({ runOnly, resultTypes: ["violations"], preload: false });
    return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}"""

served_by_the_command = pytest.mark.parametrize("server", ["cutcard serve"], indirect=True)

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, PROGRAMS)), None)
    if path is None:
        message = "Chromium is not on PATH, nor named by $CHROMIUM"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def window(chromium):
    """One for each user, since a window costs far more to open than a tab."""

    @cache
    def of(user, has_touch):
        context = chromium.new_context(has_touch=has_touch)
        context.new_page()  # Or the window would close with the test's last tab.
        return context

    return of


@pytest.fixture
def axe():
    if not AXE.exists():
        message = "axe-core is missing: see docs/developing/setup.md"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    return AXE.read_text("utf-8")


class Server:
    def __init__(self, spawn):
        self._spawn, self._port = spawn, "0"

    def start(self):
        self._process = self._spawn("serve", "--port", self._port, "--log-level", "warning")
        listening = re.search(r"http://[\d.]+:(\d+)", self._process.stdout.readline().decode())
        self.url, self._port = listening[0], listening[1]

    def kill(self):
        self._process.kill()
        assert b"traceback" not in self._process.communicate()[1].lower()


class _Unlogged(WSGIRequestHandler):
    def log(self, *_):
        pass


class ThreadServer:
    """Spares the start of a process, where the test is not about the server."""

    def __init__(self, app):
        self._server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=_Unlogged)
        self._thread = Thread(target=self._server.serve_forever, args=[0.05])
        self.url = f"http://127.0.0.1:{self._server.port}"

    def start(self):
        self._thread.start()

    def kill(self):
        self._server.shutdown()
        self._thread.join()


@pytest.fixture
def server(request, dashboard, spawn):
    """A test gets `cutcard serve` with the mark `served_by_the_command`."""
    server = Server(spawn) if getattr(request, "param", None) else ThreadServer(dashboard.app)
    server.start()
    yield server
    server.kill()


@pytest.fixture
def browser_errors():
    """Anything in the console, any dialog, and any request to another host. Each fails the test."""
    met = []
    yield met
    assert met == []


@pytest.fixture
def signed_in(window, dashboard, server, browser_errors):
    def watch(page):
        page.on("console", lambda message: browser_errors.append(message.text))
        page.on("pageerror", browser_errors.append)
        page.on("dialog", browser_errors.append)
        page.on("request", lambda sent: sent.url.startswith(own) or browser_errors.append(sent.url))

    def type_password(page, role):
        users.set_password(dashboard.home, role, PASSWORD, "test")
        page.goto(server.url)
        page.get_by_label("Name").fill(role)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")

    @contextmanager
    def as_a(role, width=1280, has_touch=False, reduced_motion=None, by_link=False):
        if role not in {user.name for user in users.users(dashboard.home)}:
            users.add_user(dashboard.home, role, role, "test")
        context = window(role, has_touch)
        context.on("page", watch)
        try:
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(reduced_motion=reduced_motion)
            if by_link:
                code = sessions.issue_link(dashboard.home, role, "test")
                page.goto(f"{server.url}/sign-in?code={code}")
            else:
                type_password(page, role)
            expect(page.get_by_role("button", name="Sign out")).to_be_visible()
            yield page
        finally:
            context.remove_listener("page", watch)
            for tab in context.pages[1:]:
                tab.close()
            context.clear_cookies()

    own = server.url, "data:"
    return as_a


def click(page, name, role="link"):
    page.get_by_role(role, name=name).first.click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def download(page, name):
    with page.expect_download() as started:
        click(page, name)
    return Path(started.value.path())


def tab_to(page, words):
    for _ in range(80):
        page.keyboard.press("Tab")
        if words in page.evaluate(
            "(field => (field.labels?.[0] ?? field).innerText)(document.activeElement)"
        ):
            return
    raise AssertionError(f"Tab never reaches {words}")
