"""What the server does before the application sees a request."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest
from waitress.adjustments import Adjustments

from tests.support.browsing import served_by_the_command
from tests.support.serving import Client, let_in
from web.requests.access import MAX_BATCH_BYTES
from web.requests.bodies import channel_for, with_margin

LARGE = b"x" * (2 * MAX_BATCH_BYTES)


def received(dashboard, path, visitor, framing, body):
    """Return waitress's parser once it has read a request with this visitor's cookie."""
    visitor.get("/sign-in")
    cookie = visitor.client.get_cookie(dashboard.app.config["SESSION_COOKIE_NAME"])
    parser = channel_for(dashboard.app).parser_class(Adjustments())
    head = f"POST {path} HTTP/1.1\r\nCookie: {cookie.key}={cookie.value}\r\n{framing}\r\n\r\n"
    parser.received(head.encode())
    parser.received(body)
    return parser


@pytest.mark.parametrize(
    ("path", "is_signed_in", "body", "is_kept"),
    [
        ("/uploads", True, LARGE, True),
        ("/uploads", False, LARGE, False),
        ("/sign-in", True, LARGE, False),
        ("/api/v1/rounds", False, LARGE[:MAX_BATCH_BYTES], True),
    ],
    ids=["an upload", "a stranger's upload", "a form", "the largest batch"],
)
def test_only_a_users_upload_is_stored_beyond_a_batch(dashboard, path, is_signed_in, body, is_kept):
    visitor = dashboard.user() if is_signed_in else dashboard.stranger()
    parser = received(dashboard, path, visitor, f"Content-Length: {len(body)}", body)
    assert (parser.completed, len(parser.get_body_stream().read())) == (True, len(body) * is_kept)
    parser.close()
    chunk = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    parser = received(dashboard, path, visitor, "Transfer-Encoding: chunked", chunk)
    assert (parser.error and parser.error.code) == (None if is_kept else 413)
    parser.close()


@served_by_the_command
def test_the_server_cuts_off_a_strangers_endless_upload(server):
    with closing(HTTPConnection(server.url.removeprefix("http://"), timeout=60)) as connection:
        connection.putrequest("POST", "/uploads")
        connection.putheader("Transfer-Encoding", "chunked")
        connection.endheaders(b"fffffff\r\n".ljust(with_margin(MAX_BATCH_BYTES), b"x"))
        assert connection.getresponse().status == 413


@pytest.mark.parametrize("proxy", ["10.0.0.0/99", "8021"])
def test_a_proxy_that_is_no_range_is_refused(cutcard, dashboard, proxy):
    result = cutcard("serve", "--port", 0, "--url", "https://audit.test", "--proxy", proxy)
    assert (result.status, "is not an IP address, a range" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("proxy", "client", "warnings"),
    [("127.0.0.0/8", "192.0.2.9", 0), ("192.0.2.0/24", "127.0.0.1", 1)],
)
def test_the_log_has_the_forwarded_address_only_from_the_proxy(
    spawn, home, proxy, client, warnings
):
    token, _ = let_in(home)
    server = spawn("serve", "--port", "0", "--url", "https://audit.test", "--proxy", proxy)
    log = (line for line in map(json.loads, server.stderr) if line["event"] != "old-sqlite")
    try:
        url = f"http://127.0.0.1:{next(log)['port']}"
        headers = {"X-Forwarded-For": "192.0.2.9", "Authorization": f"Bearer {token}"}
        status, text = Client().ask(f"{url}/api/v1/rounds", [LARGE.decode()], **headers)
        assert (status, "over the limit of 10,000,000 bytes" in text) == (413, True)
        lines = [next(log) for _ in range(1 + warnings)]
    finally:
        server.kill()
        server.communicate()
    assert [line["event"] for line in lines] == ["proxy-not-trusted"] * warnings + ["request"]
    assert lines[-1]["address"] == client


@pytest.mark.sqlite
@pytest.mark.parametrize(("version", "is_warned"), [((3, 40, 1), True), ((3, 51, 3), False)])
def test_a_server_warns_of_an_old_sqlite(
    cutcard, dashboard, monkeypatch, caplog, version, is_warned
):
    monkeypatch.setattr("sqlite3.sqlite_version_info", version)
    monkeypatch.setattr("web.server.Listener.run", lambda self: self._server.close())
    cutcard("serve", "--port", 0)
    assert ("old-sqlite" in caplog.messages) == is_warned
