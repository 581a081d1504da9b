import pytest

from tests.support.golden_home import unpack
from tests.support.homes import lose, settle_in


def test_a_write_off_takes_two_people_in_a_new_home_only(cutcard, history, home):
    cutcard("--home", "new", "settings", "operator", "Harbour Ltd")
    assert cutcard("--home", "new", "settings", "--json").json["two_person_write_off"]
    settle_in(unpack(home, "0.4.0"))
    cutcard("settings", "operator", "Harbour Ltd")
    assert not cutcard("settings", "--json").json["two_person_write_off"]
    assert cutcard("settings", "two-person-write-off", "on", "--json").json["two_person_write_off"]


def test_losing_the_private_store_does_not_let_one_person_write_off(cutcard, home):
    cutcard("user", "add", "ana", "--role", "analyst")
    lose(home, "private")
    cutcard("user", "add", "ana", "--role", "analyst")
    assert cutcard("settings", "--json").json["two_person_write_off"]


def test_a_change_is_in_the_activity_log_once(cutcard, dashboard):
    for _ in range(2):
        assert cutcard("settings", "regulator-days", "3", "--json").json["regulator_days"] == 3
    rows = dashboard.user("admin").get("/activity.csv").rows
    changes = [(x["subject"], x["detail"]) for x in rows if x["action"] == "setting-changed"]
    assert changes == [("two-person-write-off", "on"), ("regulator-days", "3")]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("operator", "two\nlines"),
        ("operator", " "),
        ("regulator-days", "0"),
        ("two-person-write-off", "no"),
    ],
)
def test_a_wrong_value_is_refused(cutcard, name, value):
    result = cutcard("settings", name, value)
    assert result.status == 2
    assert f"The setting {name} has to be" in result.err
