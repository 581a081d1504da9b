"""The options of `serve` that say how people sign in."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from cli import options
from cli.printing.output import warn
from domain.errors import CutcardError
from service.auth.sso_settings import RoleMap, SsoSettings, is_protected, read_issuer, read_roles
from service.auth.ways_in import PASSWORDS_ONLY, WaysIn

PASSWORDS_VARIABLE = "CUTCARD_PASSWORDS"
SECRET_VARIABLE = "CUTCARD_SSO_SECRET"
MAX_SECRET_LENGTH = 1000


def _option(name: str, variable: str, meaning: str, **more: Any) -> Callable[[Any], Any]:
    default = f"${variable}, or {more['default']}" if "default" in more else f"${variable}"
    return click.option(name, envvar=variable, help=f"{meaning} [default: {default}]", **more)


_OPTIONS = (
    _option(
        "--sso-issuer",
        "CUTCARD_SSO_ISSUER",
        "The OpenID Connect provider, for single sign-on.",
        metavar="URL",
        callback=options.parsed_with(read_issuer),
    ),
    _option("--sso-client-id", "CUTCARD_SSO_CLIENT_ID", "Cutcard's id there.", metavar="ID"),
    _option(
        "--sso-secret-file",
        "CUTCARD_SSO_SECRET_FILE",
        f"A file with the client's secret, in place of ${SECRET_VARIABLE}.",
        metavar="FILE",
        type=click.Path(path_type=Path, readable=False),
    ),
    _option(
        "--sso-role-claim",
        "CUTCARD_SSO_ROLE_CLAIM",
        "The ID token's claim that gives the role.",
        metavar="CLAIM",
        default="groups",
    ),
    _option(
        "--sso-roles",
        "CUTCARD_SSO_ROLES",
        "The values of that claim for each role, as 'admin=leads;analyst=risk'.",
        metavar="PAIRS",
        callback=options.parsed_with(read_roles),
    ),
    _option(
        "--sso-scopes",
        "CUTCARD_SSO_SCOPES",
        "The scopes to ask for, besides openid.",
        metavar="SCOPES",
        default="profile email",
    ),
    _option(
        "--passwords",
        PASSWORDS_VARIABLE,
        "Whether local users can sign in, by a password or a link.",
        type=click.Choice(["on", "off"]),
        default="on",
    ),
)


def sign_in_options(command: options.Command) -> options.Command:
    """Add the options whose values `read_ways_in` takes."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def read_ways_in(
    url: str | None,
    *,
    sso_issuer: str | None,
    sso_client_id: str | None,
    sso_secret_file: Path | None,
    sso_role_claim: str,
    sso_roles: RoleMap | None,
    sso_scopes: str,
    passwords: str,
) -> WaysIn:
    """Check the options against each other. The provider is not asked, since it may be down."""
    if sso_issuer is None:
        if passwords == "off":
            raise CutcardError("With --passwords off and no --sso-issuer, nobody could sign in.")
        if sso_client_id or sso_secret_file or sso_roles:
            raise CutcardError("The other options of single sign-on need --sso-issuer.")
        return PASSWORDS_ONLY
    if not (url and sso_client_id and sso_roles):
        given = {"--url": url, "--sso-client-id": sso_client_id, "--sso-roles": sso_roles}
        lacking = " and ".join(name for name, value in given.items() if not value)
        raise CutcardError(f"Single sign-on needs {lacking} too.")
    if not is_protected(url):
        raise CutcardError("Single sign-on needs a --url with https, or one on loopback.")
    settings = SsoSettings(
        issuer=sso_issuer,
        client_id=sso_client_id,
        client_secret=_read_secret(sso_secret_file),
        url=url,
        scopes=" ".join(dict.fromkeys(["openid", *sso_scopes.split()])),
        role_claim=sso_role_claim,
        roles=sso_roles,
    )
    try:
        from service.auth.sso_client import SsoClient
    except ImportError:
        raise CutcardError(
            "Single sign-on needs Authlib. In Cutcard's folder, run: pip install '.[sso]'"
        ) from None
    return WaysIn(has_passwords=passwords == "on", sso=SsoClient(settings))


def warn_if_passwords_are_off() -> None:
    """Warn of a password or a link that servers with this shell's settings will not take."""
    if os.environ.get(PASSWORDS_VARIABLE) == "off":
        warn(
            f"{PASSWORDS_VARIABLE} is off. A local user can sign in only on a server "
            "that is started with --passwords on."
        )


def _read_secret(path: Path | None) -> str:
    """Read the client's secret. It is never an argument, which the process list would show."""
    secret = os.environ.get(SECRET_VARIABLE, "")
    if bool(path) == bool(secret):
        raise CutcardError(
            f"Give the client's secret in either {SECRET_VARIABLE} or --sso-secret-file."
        )
    if path:
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                secret = file.read(2 * MAX_SECRET_LENGTH)
        except OSError as error:  # The path is left out: it may be the secret, misplaced.
            raise CutcardError(f"Cannot read --sso-secret-file: {error.strerror}.") from None
    secret = secret.strip()
    if not (0 < len(secret) <= MAX_SECRET_LENGTH and secret.isascii() and secret.isprintable()):
        raise CutcardError(
            f"The client's secret is one line of 1 to {MAX_SECRET_LENGTH:,} ASCII characters."
        )
    return secret
