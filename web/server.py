"""Run the dashboard under waitress."""

import logging
import os
import socket
from collections.abc import Callable

from waitress.server import create_server

from domain.errors import CutcardError
from service.home import Home
from web.app import LOOPBACK_HOSTS, create_app


def serve_dashboard(home: Home, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `ready` gets the address once it is listening."""
    if host not in LOOPBACK_HOSTS:
        raise CutcardError(
            f"The dashboard has no sign-in, so it is served on {' or '.join(LOOPBACK_HOSTS)} "
            f"only, not on {host}."
        )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise CutcardError(f"Cannot serve on port {port}: {cause}. Try another --port.") from None
    with listening:
        server = create_server(create_app(home), sockets=[listening])
        ready(f"http://{host}:{listening.getsockname()[1]}/")
        server.run()
