"""Run the dashboard under waitress."""

import os
import socket
import time
from ipaddress import ip_address
from typing import Self

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.server import create_server

from domain.errors import CutcardError
from service.auth.ways_in import WaysIn
from service.core.home import Home
from service.core.logs import log
from service.jobs.uploads import MAX_UPLOAD_BYTES
from web.app import create_app
from web.monitoring import VERSION
from web.requests import bodies
from web.requests.proxy import BehindProxy, networks_of

THREADS = 16


class Listener:
    """A server for one home. It takes its port when it is made, and answers once it is run."""

    def __init__(
        self, home: Home, *, host: str, port: int, url: str | None, proxy: str, ways_in: WaysIn
    ) -> None:
        """Take the port. `url` is the public address, if the proxy at `proxy` stands in front."""
        home.journal.keys.signer()  # Every sign-in is an event, so say now if none can be sealed.
        home.views.map_into_memory()
        is_https = url is not None and url.startswith("https:")
        app = create_app(home, is_https, ways_in)
        served = BehindProxy(app, networks_of(proxy)) if url else app
        self._socket = _listen(host, port)
        address, port = self._socket.getsockname()[:2]
        self.is_exposed = not (ip_address(address).is_loopback or is_https)
        self.url = url or f"http://{f'[{host}]' if ':' in host else host}:{port}"
        self._server = create_server(
            served,
            sockets=[self._socket],
            threads=THREADS,
            ident="cutcard",
            url_scheme="https" if is_https else "http",
            max_request_body_size=bodies.with_margin(MAX_UPLOAD_BYTES),
            clear_untrusted_proxy_headers=not url,  # Or BehindProxy would never see them.
        )
        self._server.channel_class = _channel_for(app)  # type: ignore[union-attr]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def run(self) -> None:
        """Answer requests until interrupted."""
        host, port = self._socket.getsockname()[:2]
        began = time.monotonic()
        log("info", "started", version=VERSION, url=self.url, host=host, port=port, pid=os.getpid())
        try:
            self._server.run()
        finally:
            log("info", "stopped", uptime_seconds=round(time.monotonic() - began))


def _channel_for(app: Flask) -> type[HTTPChannel]:
    """Return the class for a connection, which waitress's main loop skips while it sends.

    The loop would otherwise spin until the sending thread runs again, and slow every thread down.
    That thread wakes the loop itself if anything is left to send.
    """

    class Channel(bodies.channel_for(app)):  # type: ignore[misc]
        _is_sending = False

        def send(self, data: bytes, do_close: bool = True) -> int:
            self._is_sending = True
            try:
                return int(super().send(data, do_close))
            finally:
                self._is_sending = False

        def writable(self) -> bool:
            return not self._is_sending and super().writable()

    return Channel


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number).lower() if number > 0 else "the name is not known"
        raise CutcardError(
            f"Cannot serve on {host}, port {port}: {cause}. Try another --host or --port."
        ) from None
