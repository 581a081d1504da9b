"""Limit what waitress stores of a request's body.

Waitress reads a whole body before the application sees the request, and has one limit for all
requests. Only an upload from someone who has signed in needs that limit to be large.
"""

from copy import copy

from flask import Flask, Request
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.receiver import FixedStreamReceiver

from service.jobs.uploads import MAX_UPLOAD_BYTES
from web.requests.access import MAX_BATCH_BYTES, UPLOAD_PATH


def with_margin(limit: int) -> int:
    """Return waitress's own limit: a little above the application's, whose error says more."""
    return limit * 5 // 4


def channel_for(app: Flask) -> type[HTTPChannel]:
    """Return waitress's class for a connection, with a limit for each request to `app`."""

    class Parser(HTTPRequestParser):
        path: str

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            is_upload = self.path == UPLOAD_PATH and _has_signed_in(app, self.headers.get("COOKIE"))
            limit = MAX_UPLOAD_BYTES if is_upload else MAX_BATCH_BYTES
            if self.chunked:
                self.adj = copy(self.adj)
                self.adj.max_request_body_size = with_margin(limit)
            elif self.content_length > limit:
                # The application refuses it by its headers. A browser shows that reply only if
                # it could send the whole body.
                self.body_rcv = FixedStreamReceiver(self.content_length, _Discarded(0))

    class Channel(HTTPChannel):
        parser_class = Parser

    return Channel


class _Discarded(OverflowableBuffer):
    def append(self, s: bytes) -> None:
        """Keep nothing."""


def _has_signed_in(app: Flask, cookies: str | None) -> bool:
    """Return whether the cookie is one that we signed for a session.

    The session itself is not looked up: a wait for the database would stall every connection.
    """
    session = app.session_interface.open_session(app, Request({"HTTP_COOKIE": cookies or ""}))
    return session is not None and "secret" in session
