"""The settings of single sign-on, and the role that they give for a provider's claims."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from service.auth.users import ROLES, Role

CALLBACK_PATH = "/sign-in/sso/callback"
MAX_MAPPED_VALUES = 100

RoleMap = frozenset[tuple[Role, str]]  # Each role with a value of the claim that gives it.


@dataclass(frozen=True, kw_only=True)
class SsoSettings:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    url: str  # The dashboard's address, to which the provider sends people back.
    scopes: str
    role_claim: str
    roles: RoleMap

    def role_for(self, claims: Mapping[str, Any]) -> Role | None:
        """Return the highest role that the role claim gives, which is a string or a list."""
        found = claim_at(claims, self.role_claim)
        values = found if isinstance(found, list) else [found]
        given = (role for role, value in self.roles if value in values)
        return max(given, key=ROLES.index, default=None)


def claim_at(claims: object, path: str) -> object:
    """Return the claim with this name, or None. A dot is part of a name, or leads into a claim."""
    if not isinstance(claims, Mapping):
        return None
    if path in claims:
        return claims[path]
    for dot in re.finditer(r"\.", path):
        if (found := claim_at(claims.get(path[: dot.start()]), path[dot.end() :])) is not None:
            return found
    return None


def read_roles(text: str) -> RoleMap:
    """Read pairs such as `admin=Audit leads;analyst=risk`. Raises ValueError."""
    roles: set[tuple[Role, str]] = set()
    for pair in filter(str.strip, text.split(";")):
        role, _, value = map(str.strip, pair.partition("="))
        if role not in ROLES or not value:
            raise ValueError(f"{pair!r:.100} is not ROLE=VALUE, with a role of {', '.join(ROLES)}")
        if re.search(rf"[,\s]({'|'.join(ROLES)})\s*=", value):
            raise ValueError(f"{pair!r:.100} has more than one ROLE=VALUE. Put ; between them")
        roles.add((role, value))
    if not 1 <= len(roles) <= MAX_MAPPED_VALUES:
        raise ValueError(f"give 1 to {MAX_MAPPED_VALUES} of ROLE=VALUE, with ; between them")
    return frozenset(roles)


def read_issuer(text: str) -> str:
    """Read a provider's address. A last slash is kept, since it is part of the issuer's name."""
    issuer = text.strip()
    if not (re.fullmatch(r"[^\s?#@]{1,500}", issuer) and is_protected(issuer)):
        raise ValueError("write it like https://id.example.com/staff. Only loopback may use http")
    return issuer


def is_protected(url: str) -> bool:
    """Say whether what is sent to an address is encrypted, or stays on this machine."""
    try:
        parts = urlsplit(url)
        if parts.scheme == "http" and "@" not in parts.netloc:
            return parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False
    return parts.scheme == "https" and bool(parts.hostname)
