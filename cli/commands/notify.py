"""The `notify` commands, which manage the addresses for notices, and send to them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from cli import options
from cli.printing.notices import outcome_in_words, warn_of_failures
from cli.printing.output import say, say_json, say_on_stderr, say_table
from domain.errors import InputError
from domain.times import format_time, time_in_words
from service.core.home import open_home, open_stores
from service.core.stores import Stores
from service.notices import addresses
from service.notices.addresses import KINDS, Kind, NoticeAddress
from service.notices.messages import Origin
from service.notices.sending import Sender, send_trial

_NO_ADDRESSES = "No address is set up for notices. `cutcard notify add NAME` adds one."


@click.group()
def notify() -> None:
    """Send notices by e-mail, Slack, Teams or webhook."""


@notify.command("add", context_settings={"allow_extra_args": True})  # Or click would quote them.
@click.argument("name")
@click.option(
    "--only",
    "kinds",
    type=click.Choice(KINDS),
    multiple=True,
    help="Send it only this kind of notice. Repeat for each kind. [default: all]",
)
@click.pass_context
def add_address(context: click.Context, name: str, kinds: tuple[Kind, ...]) -> int:
    """Add an address, from a hidden prompt or standard input."""
    from service.notices.delivery import MAX_URL_LENGTH, service_of  # Slow to load.

    if context.args:
        raise InputError(
            "The address is a secret, so it is not an argument. Type it at the prompt, or pipe it "
            "in. If you gave a real one, remove it from your shell's history."
        )
    name = addresses.read_name(name)
    url = _ask_for_address(MAX_URL_LENGTH)
    service = service_of(url)
    with open_home(context.obj, create=True) as home:
        addresses.add(home, name, url, service, kinds, options.actor())
    say(f"Added {name} ({service}). Try it with `cutcard notify test {name}`.")
    return options.OK


def _ask_for_address(max_length: int) -> str:
    if not sys.stdin:
        return ""
    if sys.stdin.isatty():
        try:
            return str(click.prompt("Address (not shown)", hide_input=True, err=True)).strip()
        except click.Abort:
            raise KeyboardInterrupt from None
    try:
        return sys.stdin.read(2 * max_length).removeprefix("\ufeff").strip()
    except UnicodeDecodeError:
        raise InputError("The address is not UTF-8 text.") from None


@notify.command("list")
@options.as_json
@click.pass_obj
def list_addresses(home_path: Path, as_json: bool) -> int:
    """List the addresses by name, and say which are failing."""
    with _stores(home_path) as stores:
        found = addresses.addresses(stores.private)
    if as_json:
        for address in found:
            say_json(_address_json(address))
    elif found:
        header = "name", "service", "gets", "state"
        say_table([header, *map(_address_row, found)], "<<<<", indent="")
    else:
        say(_NO_ADDRESSES)
    return options.OK


def _address_json(address: NoticeAddress) -> dict[str, object]:
    failure = address.failure
    return {
        "name": address.name,
        "service": address.service,
        "kinds": address.kinds,
        "last_sent": format_time(address.deliveries[-1]) if address.deliveries else None,
        "failing_since": format_time(failure.since) if failure else None,
        "failure": failure.cause if failure else None,
    }


def _address_row(address: NoticeAddress) -> tuple[str, ...]:
    state = "no notice sent yet"
    if address.failure:
        state = f"failing since {time_in_words(address.failure.since)}: {address.failure.cause}"
    elif address.deliveries:
        state = f"last sent {time_in_words(address.deliveries[-1])}"
    kinds = "all" if address.kinds == KINDS else ", ".join(address.kinds)
    return address.name, address.service, kinds, state


@notify.command("remove")
@click.argument("name")
@click.pass_obj
def remove_address(home_path: Path, name: str) -> int:
    """Erase an address."""
    with open_home(home_path) as home:
        addresses.remove(home, name, options.actor())
    say(f"The address {name} is removed.")
    return options.OK


@notify.command("test")
@click.argument("name", required=False)
@options.dashboard_url
@click.pass_obj
def try_addresses(home_path: Path, name: str | None, url: str | None) -> int:
    """Send a test message to one address, or to all."""
    status = options.OK
    with _stores(home_path) as stores:
        private = stores.private
        chosen = [addresses.address_named(private, name)] if name else addresses.addresses(private)
        if not chosen:
            raise InputError(_NO_ADDRESSES)
        for address in chosen:
            if failure := send_trial(private, address, Origin.of(home_path, url)):
                say_on_stderr(f"Not sent to {address.name}: {failure}.")
                status = options.BAD_INPUT
            else:
                say(f"{address.name}: sent a test message.")
    return status


@notify.command("send")
@click.option("--digest", is_flag=True, help="Also send the daily digest now, with its checkpoint.")
@options.dashboard_url
@click.pass_obj
def send_notices(home_path: Path, digest: bool, url: str | None) -> int:
    """Send the notices that are due, for cron and the nightly job."""
    with _stores(home_path) as stores:
        result = Sender(home_path, stores, url).send_now(digest)
    if not result.outcomes:
        say(_NO_ADDRESSES)
    for outcome in result.outcomes:
        if outcome.told or not outcome.failure:
            say(outcome_in_words(outcome))
    warn_of_failures(result)
    has_failed = result.error or any(outcome.failure for outcome in result.outcomes)
    return options.BAD_INPUT if has_failed else options.OK


@contextmanager
def _stores(home_path: Path) -> Iterator[Stores]:
    """Open a home's stores, though its journal may be damaged or gone."""
    with open_stores(home_path) as stores:
        if not stores.private.exists():
            with open_home(home_path):  # For its error, if there is no home at all.
                pass
        yield stores
