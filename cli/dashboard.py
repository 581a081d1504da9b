"""Commands that serve the dashboard: `serve` and `demo`."""

from pathlib import Path

import click

from cli import options
from cli.audit import catch_up
from cli.output import say
from cli.verify import run_verify
from service.demo import HISTORY_FILE, fill
from service.home import Home, open_home, open_sandbox


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="A loopback address.")
@options.port
@click.pass_obj
def serve(path: Path, host: str, port: int) -> int:
    """Serve the dashboard on this machine."""
    with open_home(path) as home:
        catch_up(home)
        return _serve(home, host, port)


@click.command()
@options.port
@click.pass_obj
def demo(path: Path, port: int) -> int:
    """Fill a sandbox home, audit it and serve the dashboard."""
    with open_sandbox(path) as home:
        fill(home)
        say(f"The sandbox {path} holds both games, and a supplier's history, {HISTORY_FILE}.")
        say("Three of the supplier's four tables play other rules than the ones they declare.")
        say()
        run_verify(home)
        say()
        return _serve(home, "127.0.0.1", port)


def _serve(home: Home, host: str, port: int) -> int:
    from web.server import serve_dashboard  # Flask is slow to load, and only needed here.

    serve_dashboard(home, host, port, lambda url: say(f"Dashboard: {url}  (Ctrl-C stops it)"))
    return options.ALL_WELL
