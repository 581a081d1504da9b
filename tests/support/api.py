"""Bodies that the tests post to the API."""

from tests.support.sheets import at


def row(id_, type_, amount, **more):
    known = {"time": at(0), "player": "p", "currency": "EUR", "round": "r"}
    return {"transaction": id_, "type": type_, "amount": amount} | known | more
