"""Commands that serve the dashboard: `serve` and `demo`."""

from collections.abc import Callable
from pathlib import Path

import click

from cli import options
from cli.commands.users import sign_in_link
from cli.commands.verify import run_verify
from cli.printing.output import say, say_wrapped
from cli.views import catch_up
from journal.sqlite.library import wal_reset_warning
from service.auth import users
from service.core.home import Home, open_home, open_sandbox
from service.core.logs import LEVELS, Level, log, logging_at
from service.simulation.demo import HISTORY_FILE, PLAYER, STAFF, STATEMENT_FILE, fill

_LOOPBACK = "127.0.0.1"


@click.command()
@click.option("--host", default=_LOOPBACK, show_default=True, help="The address to listen on.")
@options.port
@click.option(
    "--url",
    metavar="URL",
    envvar="CUTCARD_URL",
    callback=options.read_url,
    help="What people type to reach it, where a proxy stands in front. [default: $CUTCARD_URL]",
)
@click.option(
    "--proxy",
    metavar="IP",
    default=_LOOPBACK,
    show_default=True,
    help="With --url, whose X-Forwarded-For is believed: an address, a CIDR range or a host name.",
)
@click.option(
    "--log-level",
    type=click.Choice(LEVELS, case_sensitive=False),
    default="info",
    show_default=True,
    help="The least that is logged, as JSON lines on standard error.",
)
@click.pass_obj
def serve(path: Path, host: str, port: int, url: str | None, proxy: str, log_level: Level) -> int:
    """Serve the dashboard, the table and the API."""
    with logging_at(log_level), open_home(path) as home:
        catch_up(home)

        def ready(_: str) -> None:
            if not users.users(home):
                advice = "Nobody can sign in yet. Run `cutcard user add NAME --role admin`."
                log("warning", "no-users", message=advice)

        return _serve(home, host, port, url, proxy, ready)


@click.command()
@options.port
@click.pass_obj
def demo(path: Path, port: int) -> int:
    """Fill a sandbox home, audit it and serve the dashboard."""
    with open_sandbox(path) as home:
        fill(home, options.who())
        say_wrapped(
            f"The sandbox {path} holds both games, and a supplier's {HISTORY_FILE} and "
            f"{STATEMENT_FILE}. Three of the supplier's five tables play other rules than the "
            "ones they declare, one is short of tens, and its wallet has made mistakes."
        )
        say()
        run_verify(home)
        say()

        def ready(url: str) -> None:
            say("Each link signs in once. An adjustment takes both: open one in a private window.")
            for name in STAFF:
                say(f"  {name:12}  {sign_in_link(home, name, url)}")
            say("This one sits down at the table, with play money.")
            say(f"  {PLAYER:12}  {sign_in_link(home, PLAYER, url)}")

        with logging_at("warning"):
            return _serve(home, _LOOPBACK, port, None, _LOOPBACK, ready)


def _serve(
    home: Home, host: str, port: int, url: str | None, proxy: str, ready: Callable[[str], None]
) -> int:
    from web.server import Listener  # Flask is slow to load, and only needed here.

    with Listener(home, host, port, url, proxy) as listener:
        if listener.is_exposed:
            advice = "Passwords and tokens will cross the network unencrypted. See --url."
            log("warning", "unencrypted", message=advice)
        if proxy != _LOOPBACK and not url:
            log("warning", "proxy-not-trusted", message="--proxy has no effect without --url.")
        if not (home.address.url or home.is_sandbox) and (warning := wal_reset_warning()):
            log("warning", "old-sqlite", message=warning)
        ready(listener.url)
        say(f"Dashboard: {listener.url}/  (Ctrl-C stops it)")
        listener.run()
    return options.ALL_WELL
