"""No form loses what was typed in it, or is sent twice."""

import pytest
from playwright.sync_api import expect

from domain.errors import UnavailableError
from service.auth import users
from tests.support.browsing import PASSWORD, click, press
from tests.support.rounds import win

NOTE, REASON = "A note. It is", "The reason, which"


@pytest.fixture
def dispute(signed_in, cutcard, history, dashboard, server, browser_errors):
    cutcard("import", history(win()))
    opened = (
        dashboard.user().get("/disputes/new").submit("Open the dispute", player="p", words="I won")
    )
    with signed_in("analyst") as page:
        page.goto(server.url + opened.url)
        yield page
    browser_errors[:] = [
        error for error in browser_errors if "responded with a status" not in str(error)
    ]


def sign_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


def test_sending_one_form_keeps_what_is_in_the_others(dispute):
    page = dispute
    page.get_by_label(REASON).fill("The dealer made 21.")
    page.get_by_label("rejected").check()
    page.get_by_label("Round id").fill("nope")
    press(page, "Add the round")
    expect(page.get_by_role("alert")).to_contain_text("Not done")
    page.get_by_label(NOTE).fill("Rang him.")
    press(page, "Add the note")
    expect(page.get_by_text("The note is added")).to_be_visible()
    expect(page.get_by_label(REASON)).to_have_value("The dealer made 21.")
    expect(page.get_by_label("rejected")).to_be_checked()
    expect(page.get_by_label("Round id")).to_have_value("nope")
    expect(page.get_by_label(NOTE)).to_have_value("")
    assert "dealer" not in page.evaluate("JSON.stringify(sessionStorage)")


@pytest.mark.parametrize(("who", "kept"), [("analyst", "Rang him."), ("other", "")])
def test_a_form_outlasts_its_session_for_the_same_user_only(dispute, dashboard, who, kept):
    page = dispute
    users.add_user(dashboard.home, "other", "analyst", "test", PASSWORD)
    page.get_by_label(NOTE).fill("Rang him.")
    page.context.clear_cookies()
    press(page, "Add the note")
    sign_in(page, "mistyped")
    expect(page.get_by_text("The name or the password is wrong")).to_be_visible()
    sign_in(page, who)
    expect(page.get_by_text("the form was not sent")).to_be_visible()
    page.wait_for_load_state()
    expect(page.get_by_label(NOTE)).to_have_value(kept)


def test_a_form_outlasts_a_stale_token_and_a_failure(dispute, monkeypatch):
    def fail(*_):
        raise UnavailableError("The database is locked.")

    page = dispute
    page.get_by_label(NOTE).fill("Rang him.")
    page.evaluate("document.querySelectorAll('[name=csrf_token]').forEach(x => x.value = 'old')")
    press(page, "Add the note")
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    expect(page.get_by_label(NOTE)).to_have_value("Rang him.")
    with monkeypatch.context() as patch:
        patch.setattr("service.casework.disputes.add_note", fail)
        press(page, "Add the note")
        click(page, "Back to the form")
    expect(page.get_by_label(NOTE)).to_have_value("Rang him.")
    press(page, "Add the note")
    expect(page.locator(".history")).to_contain_text("Rang him.")


def test_a_double_click_sends_a_form_once(dispute):
    page = dispute
    stopped = page.evaluate(
        """() => {
            const stopped = [];
            window.addEventListener("submit", (event) => {
                stopped.push(event.defaultPrevented);
                event.preventDefault();
            });
            const form = document.querySelector("form[action$=acknowledge]");
            form.requestSubmit();
            form.requestSubmit();
            return stopped;
        }"""
    )
    assert stopped == [False, True]
