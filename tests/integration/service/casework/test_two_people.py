"""One person is never both of an approval's two, however many accounts they have."""

import pytest

from journal.private import tables
from service.auth.two_people import why_not_two_people
from tests.support.provider import person
from tests.support.rounds import win

ROUND = "/round?source=default&id=r"
ANN, BO = person("ann", "risk"), person("bo", "risk")


def adjustment(visitor):
    address = visitor.get(ROUND).submit("Propose", reason="short").url
    return address, "Approve"


def write_off(visitor):
    return visitor.get(ROUND).submit("Accept", reason="paid by voucher").url, "Approve"


def closing(visitor):
    visitor.get("/fairness/1").submit("Propose to close it", reason="explained")
    return "/fairness/1", "Approve and close"


@pytest.mark.parametrize("propose", [adjustment, write_off, closing])
def test_every_approval_needs_two_people_whom_one_authority_tells_apart(
    propose, provider, dashboard, cutcard, history
):
    same_cards = (win(f"k{n}", table="t", shoe="s") for n in range(7))
    cutcard("import", history(*same_cards) if propose is closing else history(win(paid=17)))
    local, colleague = dashboard.user(name="ann"), dashboard.user(name="cy")
    ann, bo = (provider.sign_in(dashboard, claims).visitor for claims in (ANN, BO))
    ann_again = provider.sign_in(dashboard, ANN | {"sub": "made again"}).visitor

    def assert_may_not(visitor, form, why):
        page = visitor.get(address)
        assert (page.offers(button), why in page.text) == (False, True)
        before = dashboard.home.journal.last_position()
        refused = visitor.post(
            form["action"], form["fields"] | {"csrf_token": visitor.csrf_token()}
        )
        assert (refused.status, f"Cannot approve it: {why}" in refused.text) == (422, True)
        assert "Decline it and propose it again" in refused.text
        assert dashboard.home.journal.last_position() == before

    address, button = propose(local)
    assert_may_not(ann, colleague.get(address).form(button), "of you and ann, only one uses")
    ann.get(address).submit("Decline", reason="to propose it again")
    address, button = propose(ann)
    form = bo.get(address).form(button)
    assert_may_not(local, form, "of you and sso:ann, only one uses")
    assert_may_not(ann_again, form, "you and sso:ann have had the same name")
    assert bo.get(address).submit(button).status == 200
    assert not bo.get(address).offers("Decline")


def test_accounts_that_ever_shared_a_name_or_an_address_are_one_person(provider, dashboard):
    for claims in [
        ANN,
        person("anna", "risk", sub=ANN["sub"]),
        BO,
        person("a", "risk", email="ANN@example.com "),
        person("b", "risk", preferred_username="\uff21nna"),
        person("c", "risk", preferred_username="anna@example.com"),
    ]:
        provider.sign_in(dashboard, claims)
    for other in "sso:a", "sso:anna", "sso:anna@example.com":
        assert "same name or e-mail" in why_not_two_people(dashboard.home, "sso:ann", other)
    assert why_not_two_people(dashboard.home, "sso:ann", "sso:bo") is None
    assert "only one uses" in why_not_two_people(dashboard.home, "shell:root", "sso:bo")


def test_users_of_two_providers_are_not_two_people(provider, dashboard):
    provider.sign_in(dashboard, ANN)
    provider.issuer = provider.server.url
    dashboard.offer(provider.ways_in())
    provider.sign_in(dashboard, BO | {"sub": ANN["sub"]})
    assert "different providers" in why_not_two_people(dashboard.home, "sso:ann", "sso:bo")


def test_a_name_that_the_private_store_has_lost_is_neither_reused_nor_trusted(provider, dashboard):
    provider.sign_in(dashboard, ANN)
    with dashboard.home.private.transaction() as connection:
        for table in tables.users, tables.passes, tables.sso_users, tables.sso_aliases:
            connection.execute(table.delete())
    assert "sso:ann-2" in provider.sign_in(dashboard, ANN).text
    assert "no longer says who" in why_not_two_people(dashboard.home, "sso:ann", "sso:ann-2")
