"""Decide whether whoever proposed something and whoever would approve it count as two people.

Only one authority can tell two people apart: whoever adds the local users, or one provider.
"""

from sqlalchemy import select

from domain.errors import RefusedError
from domain.streams import is_sso_actor
from journal.private.tables import sso_aliases, sso_users
from service.core.home import Home


def why_not_two_people(home: Home, proposer: str, approver: str) -> str | None:
    """Tell the approver why they may not approve and what to do, or return None if they may."""
    if proposer == approver:
        return "you proposed it, so another person has to"
    if doubt := _doubt(home, proposer, approver):
        return (
            f"{doubt}, so Cutcard cannot tell that you are two people. "
            "Decline it and propose it again, for a colleague to approve"
        )
    return None


def require_two_people(home: Home, proposer: str, approver: str) -> None:
    if why := why_not_two_people(home, proposer, approver):
        raise RefusedError("approve it", "two-people", why)


def _doubt(home: Home, proposer: str, approver: str) -> str | None:
    names = proposer, approver
    if not any(map(is_sso_actor, names)):
        return None
    if not all(map(is_sso_actor, names)):
        return f"of you and {proposer}, only one uses single sign-on"
    rows = home.private.select(
        select(sso_users.c.name, sso_users.c.issuer, sso_aliases.c.hash)
        .join_from(sso_users, sso_aliases, sso_aliases.c.user == sso_users.c.name)
        .where(sso_users.c.name.in_(names))
    )
    if {row.name for row in rows} != set(names):
        return f"the private store no longer says who {proposer} is"
    if len({row.issuer for row in rows}) > 1:
        return f"you and {proposer} come from different providers"
    if len({row.hash for row in rows}) < len(rows):
        return f"you and {proposer} have had the same name or e-mail address at the provider"
    return None
