"""The forms on a round's page: adjust, accept or reopen a finding, choose a version, or void."""

import re
from decimal import Decimal
from typing import Any

from flask import Blueprint, flash, request, url_for
from marshmallow import ValidationError

from domain.errors import InputError
from service.casework import acceptances, adjustments
from service.imports import corrections
from service.play import tables
from service.rounds.replay import replay
from service.rounds.version_choices import versions_to_choose_from
from web.requests.context import home, user
from web.requests.fields import Checkbox, Verbatim, number, read_amount, text
from web.requests.forms import action
from web.requests.inputs import from_form
from web.requests.round_addresses import round_in_address, round_key_in_address

pages = Blueprint("round_forms", __name__)

# The name of a field for an amount that is set by hand. The player's id is in hex.
_AMOUNT_FIELD = re.compile(r"amount (?P<finding>\w+) (?P<currency>\w+) (?P<player>([0-9a-f]{2})+)")


@action(pages, "/round/adjust", "analyst", page="replay.page")
def propose() -> str:
    form = from_form(key=Verbatim(), reason=Verbatim(), takes_back=Checkbox())
    proposal = adjustments.Proposal(
        round=round_key_in_address(), takes_back=form["takes_back"], by_hand=_amounts_set_by_hand()
    )
    adjustments.propose(home(), form["key"], proposal, form["reason"], user().name)
    flash("The adjustment is proposed. Nothing moves until another person approves it.")
    return url_for("adjustments.detail", id_=form["key"])


def _amounts_set_by_hand() -> dict[tuple[str, str, str], Decimal]:
    """Read the form's amounts, by the finding, player and currency in each field's name."""
    amounts = {}
    for name, typed in request.form.items():
        if not ((field := _AMOUNT_FIELD.fullmatch(name)) and typed.strip()):
            continue
        player = bytes.fromhex(field["player"]).decode(errors="replace")
        try:
            amounts[field["finding"], player, field["currency"]] = read_amount(typed)
        except (ValueError, ValidationError):
            message = f"For {player}, {typed[:40]!r} is not an amount such as 12.50."
            raise InputError(message) from None
    return amounts


@action(pages, "/round/accept", "analyst", page="replay.page")
def accept() -> str:
    form = from_form(key=Verbatim(), finding=text(required=True), reason=Verbatim())
    key = form["key"]
    if not acceptances.accept_finding(home(), key, form["finding"], form["reason"], user().name):
        flash("The write-off is proposed. The finding stays open until another person approves it.")
        return url_for("adjustments.write_off", id_=key)
    return _back_to_round("The finding is accepted. The verdict stays as it is.")


@action(pages, "/round/accept-version", "admin", page="replay.page")
def accept_version() -> str:
    form = from_form(version=number(required=True), reason=Verbatim())
    wanted, reference = form["version"], round_in_address()
    opened = replay(home(), reference).opened
    versions = versions_to_choose_from(home(), (opened.source, opened.round))
    chosen = next((version for version in versions if version.number == wanted), None)
    if chosen is None:
        raise InputError(f"The round has no version {wanted} to choose. It may be retracted.")
    done = f"Version {wanted} now stands. The one that it replaces stays in the journal."
    if chosen.state != "stands":  # A form that is sent twice counts once.
        accepted = corrections.accept(home(), reference, form["reason"], user().name, wanted)
        done = f"{done} {accepted.warning}".strip()
    return _back_to_round(done)


@action(pages, "/round/reopen", "analyst", page="replay.page")
def reopen() -> str:
    acceptances.reopen(home(), from_form(finding=text(required=True))["finding"], user().name)
    return _back_to_round("The finding is open again.")


@action(pages, "/round/void", "analyst", page="replay.page")
def void() -> str:
    form = from_form(version=number(required=True), reason=Verbatim())
    tables.void_round(home(), round_in_address(), form["reason"], user().name, seen=form["version"])
    return _back_to_round("The round is void. Every bet that was not yet decided has gone back.")


def _back_to_round(message: str) -> str:
    flash(message)
    source, round_id = round_key_in_address()
    shown: dict[str, Any] = {name: request.args.get(name) for name in ("player", "cursor")}
    return url_for("replay.page", source=source or None, id=round_id or None, **shown)
