"""Run the dashboard under waitress."""

import logging
from collections.abc import Callable
from typing import Any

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
        server: Any = create_server(create_app(home), host="127.0.0.1", port=port)
    except OSError as error:
        raise CutcardError(
            f"Cannot serve on port {port}: {error.strerror}. Choose another with --port."
        ) from None
    ready(f"http://{host}:{server.effective_port}/")
    server.run()
