"""Take a client's address from X-Forwarded-For, but only from the proxy that was named."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress.proxy_headers import proxy_headers_middleware

from domain.errors import InputError
from service.core.logs import log

Network = IPv4Network | IPv6Network


def networks_of(proxy: str) -> list[Network]:
    """Return the addresses meant by an IP address, a CIDR range, a host's name, or `*` for all."""
    if proxy == "*":
        return [ip_network("0.0.0.0/0"), ip_network("::/0")]
    try:
        if "/" in proxy or proxy.isdigit():  # The resolver would take a port for an address.
            return [ip_network(proxy, strict=False)]
        return [ip_network(address) for *_, (address, *_) in socket.getaddrinfo(proxy, None)]
    except (ValueError, OSError):
        raise InputError(
            f"--proxy {proxy!r:.100} is not an IP address, a range such as 10.0.0.0/24, "
            "or the name of a known host."
        ) from None


class BehindProxy:
    """Middleware that believes X-Forwarded-For from the trusted networks only.

    Waitress itself can only compare the peer with one exact address.
    """

    def __init__(self, app: WSGIApplication, trusted: list[Network]) -> None:
        self._app = app
        self._trusted = trusted
        self._has_warned = False
        self._forwarded = proxy_headers_middleware(
            app, trusted_proxy="*", trusted_proxy_headers={"x-forwarded-for"}
        )

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        peer = ip_address(environ["REMOTE_ADDR"])
        if any(peer in network for network in self._trusted):
            return self._forwarded(environ, start)
        if "HTTP_X_FORWARDED_FOR" in environ and not self._has_warned:
            self._has_warned = True
            advice = (
                "X-Forwarded-For from this address is ignored. If it is the proxy, see --proxy."
            )
            log("warning", "proxy-not-trusted", address=str(peer), message=advice)
        return self._app(environ, start)
