"""The `serve` command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from cli import options
from cli.printing.output import say
from cli.sign_in_options import read_ways_in, sign_in_options
from cli.views import caught_up_home
from journal.sqlite.library import wal_reset_warning
from service.auth import users
from service.auth.ways_in import PASSWORDS_ONLY, WaysIn
from service.core.home import Home
from service.core.logs import Level, log, logging_at

LOOPBACK = "127.0.0.1"


@click.command()
@click.option(
    "--host",
    metavar="ADDRESS",
    default=LOOPBACK,
    show_default=True,
    help="The address to listen on.",
)
@options.port
@click.option(
    "--url",
    metavar="URL",
    envvar="CUTCARD_URL",
    callback=options.parsed_with(options.read_url),
    help="The public address, if the server is behind a proxy. [default: $CUTCARD_URL]",
)
@click.option(
    "--proxy",
    metavar="IP",
    default=LOOPBACK,
    show_default=True,
    help="With --url, trust X-Forwarded-For from this address, CIDR range or host name.",
)
@sign_in_options
@options.log_level
@click.pass_obj
def serve(
    home_path: Path,
    /,
    host: str,
    port: int,
    url: str | None,
    proxy: str,
    log_level: Level,
    **sign_in: Any,
) -> int:
    """Serve the dashboard, the table and the API."""
    ways_in = read_ways_in(url, **sign_in)
    with logging_at(log_level), caught_up_home(home_path) as home:

        def warn_if_no_users(_url: str) -> None:
            if not (ways_in.sso or users.users(home)):
                advice = "Nobody can sign in yet. Run `cutcard user add NAME --role admin`."
                log("warning", "no-users", message=advice)

        return run_server(
            home, warn_if_no_users, host=host, port=port, url=url, proxy=proxy, ways_in=ways_in
        )


def run_server(
    home: Home,
    on_ready: Callable[[str], None],
    *,
    port: int,
    host: str = LOOPBACK,
    url: str | None = None,
    proxy: str = LOOPBACK,
    ways_in: WaysIn = PASSWORDS_ONLY,
) -> int:
    """Serve a home until interrupted. `on_ready` gets the dashboard's address once it listens."""
    from service.notices.background import sending_notices
    from web.server import Listener  # Flask is slow to load, and --help has no use for it.

    with Listener(home, host=host, port=port, url=url, proxy=proxy, ways_in=ways_in) as listener:
        if listener.is_exposed:
            advice = "Passwords and tokens will cross the network unencrypted. See --url."
            log("warning", "unencrypted", message=advice)
        if proxy != LOOPBACK and not url:
            log("warning", "proxy-not-trusted", message="--proxy has no effect without --url.")
        if not (home.address.url or home.is_sandbox) and (warning := wal_reset_warning()):
            log("warning", "old-sqlite", message=warning)
        on_ready(listener.url)
        say(f"Dashboard: {listener.url}/  (Ctrl-C stops it)")
        with sending_notices(home.path, url):
            listener.run()
    return options.OK
