"""Bring a home's views up to date for a command, and read them."""

from cli.printing.output import progress_bar
from service.core.home import Home


def catch_up(home: Home) -> None:
    with progress_bar("Catching up with the journal") as progress:
        home.views.catch_up(progress)
