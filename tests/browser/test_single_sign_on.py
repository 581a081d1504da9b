"""The whole of single sign-on in a browser, with the provider on another site."""

import time

import pytest
from playwright.sync_api import expect

from journal.private import tables
from service.auth import users
from tests.support.browsing import click, press
from tests.support.provider import person
from tests.support.rounds import win

ANN = person("ann", "risk")


@pytest.fixture
def page(window, provider, dashboard, server):
    provider.client_url = server.url
    dashboard.offer(provider.ways_in(has_passwords=False))
    context = window("company", False)
    tab = context.new_page()
    yield tab
    tab.close()
    context.clear_cookies()


def sign_in(page, provider, claims):
    provider.claims = claims
    click(page, "Sign in with your company account")
    press(page, "Continue")


def test_each_wrong_answer_is_refused_and_the_right_one_leads_to_the_page(
    page, provider, dashboard, server
):
    page.goto(f"{server.url}/disputes?show=all")
    for wrong, provider.state, words in [
        ({"iss": "https://id.example.com"}, None, "its issuer is wrong"),
        ({"aud": "another"}, None, "its audience is wrong"),
        ({}, "another", "not begun in this browser"),
        ({"nonce": "another"}, None, "its nonce is wrong"),
        ({"exp": time.time() - 90}, None, "it has expired"),
        ({"groups": ["canteen"]}, None, "You have no role in Cutcard"),
    ]:
        sign_in(page, provider, ANN | wrong)
        expect(page.get_by_role("alert")).to_contain_text(words)
    assert users.users(dashboard.home) == []
    sign_in(page, provider, ANN)
    expect(page.get_by_role("link", name="sso:ann")).to_be_visible()
    assert page.url == f"{server.url}/disputes?show=all"
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_form_outlives_its_session_and_a_failed_sign_in(
    page, provider, dashboard, server, cutcard, history
):
    cutcard("import", history(win()))
    page.goto(f"{server.url}/disputes/new")
    sign_in(page, provider, ANN)
    page.locator("[name=player]").fill("p")
    page.locator("[name=words]").fill("I won that hand.")
    with dashboard.home.private.transaction() as connection:
        connection.execute(tables.passes.update().values(expires_us=0))
    press(page, "Open the dispute")
    sign_in(page, provider, ANN | {"exp": 1})
    expect(page.get_by_text("it has expired")).to_be_visible()
    sign_in(page, provider, ANN)
    expect(page.locator("[name=words]")).to_have_value("I won that hand.")
    press(page, "Open the dispute")
    expect(page.get_by_role("main")).to_contain_text("sso:ann")
