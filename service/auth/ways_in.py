"""The ways of signing in that one server offers."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from service.auth.sso_client import SsoClient  # It needs the extra `sso`.


class WaysIn(NamedTuple):
    has_passwords: bool = True  # Sign-in links go with them.
    sso: "SsoClient | None" = None


PASSWORDS_ONLY = WaysIn()
