"""A real Chromium, against `cutcard serve`."""

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from service import users

PASSWORD = "a long enough password"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        message = "Chromium is not on PATH, nor named by $CHROMIUM"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


class Server:
    def __init__(self, spawn):
        self._spawn, self._port = spawn, "0"

    def start(self):
        self._process = self._spawn("serve", "--port", self._port)
        listening = re.search(r"http://[\d.]+:(\d+)", self._process.stdout.readline().decode())
        self.url, self._port = listening[0], listening[1]

    def kill(self):
        self._process.kill()
        assert b"Traceback" not in self._process.communicate()[1]


@pytest.fixture
def server(desk, spawn):
    server = Server(spawn)
    server.start()
    yield server
    server.kill()


@pytest.fixture
def troubles():
    """Anything in the console, any dialog, and any request to another host. Each fails the test."""
    met = []
    yield met
    assert met == []


@pytest.fixture
def signed_in(chromium, desk, server, troubles):
    def watch(page):
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", troubles.append)
        page.on("request", lambda x: x.url.startswith(own) or troubles.append(x.url))

    @contextmanager
    def as_a(role, width=1280, **options):
        if role not in {user.name for user in users.users(desk.home)}:
            users.add_user(desk.home, role, role, "test")
        users.set_password(desk.home, role, PASSWORD, "test")
        viewport = {"width": width, "height": 800}
        with chromium.new_context(base_url=server.url, viewport=viewport, **options) as context:
            context.on("page", watch)
            page = context.new_page()
            page.goto("/")
            page.get_by_label("Name").fill(role)
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            expect(page.get_by_role("button", name="Sign out")).to_be_visible()
            yield page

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
        if words in page.evaluate("(x => (x.labels?.[0] ?? x).innerText)(document.activeElement)"):
            return
    raise AssertionError(f"Tab never reaches {words}")
