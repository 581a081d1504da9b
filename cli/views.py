"""Bring a home's views up to date for a command, and read them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from cli.printing.output import progress_bar
from service.core.home import Home, open_home


def catch_up(home: Home) -> None:
    """Project the events that the views lack, under a progress bar."""
    with progress_bar("Catching up with the journal") as progress:
        home.views.catch_up(progress)


@contextmanager
def caught_up_home(home_path: Path) -> Iterator[Home]:
    """Open a home, and bring its views up to date."""
    with open_home(home_path) as home:
        catch_up(home)
        yield home


@contextmanager
def current_views(home_path: Path) -> Iterator[Connection]:
    """Open a connection to a home's views, once they are up to date."""
    with caught_up_home(home_path) as home, home.views.current() as connection:
        yield connection
