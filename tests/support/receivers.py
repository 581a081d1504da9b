"""A mail server and a web server on loopback, which keep the notices that they are sent."""

import asyncio
import email
import email.policy
import io
import json
import ssl
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
from aiosmtpd.smtp import SMTP
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SECRET = "s3cr3t"  # In every address.
PATIENCE_SECONDS = 60


class MailServer:
    def __init__(self):
        self.mails, self.reply = [], "250 OK"
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            self._loop.create_server(
                lambda: SMTP(self, hostname="localhost", loop=self._loop), "127.0.0.1", 0
            )
        )
        port = self._server.sockets[0].getsockname()[1]
        self.url = (
            f"mailto://127.0.0.1:{port}?smtp=127.0.0.1&from=cutcard@example.com"
            f"&to={SECRET}@example.com"
        )
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    async def handle_DATA(self, _server, _session, envelope):
        if self.reply == "250 OK":
            self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return self.reply

    def close(self):
        async def stop():
            self._server.close()
            await asyncio.gather(
                *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
            )

        asyncio.run_coroutine_threadsafe(stop(), self._loop).result(PATIENCE_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class WebServer(ThreadingHTTPServer):
    """Answers with `status`, once `may_answer` is set. `posts` has the bodies that it took."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.posts, self.status = [], 200
        self.was_asked, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()
        self.place = f"127.0.0.1:{self.server_port}"
        self.url = f"json://user:{SECRET}@{self.place}/{SECRET}"
        self.tls = None
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def get_request(self):
        connection, peer = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, peer

    def handle_error(self, *_):
        pass  # A client that has given up.

    def use_tls(self, file):
        """Writes the key and a certificate that signs itself to the file."""
        key, name = ec.derive_private_key(7, ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=t")
        years = (datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2120))
        host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *years)
        certificate = certificate.add_extension(host, False).sign(key, hashes.SHA256())
        pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        secret = key.private_bytes(pem, form, serialization.NoEncryption())
        file.write_bytes(secret + certificate.public_bytes(pem))
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(file)

    def take(self):
        """Returns the title and text of each notice since the last call."""
        taken, self.posts = self.posts, []
        return [f"{post['title']}\n{post['message']}" for post in taken]

    def close(self):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        if status == 200:
            self.server.posts.append(json.loads(body))
        self.server.was_asked.set()
        self.server.may_answer.wait(PATIENCE_SECONDS)
        self._answer(status)

    def do_GET(self):
        self._answer(200)  # The sign-in page that a redirect leads to.

    def _answer(self, status):
        self.send_response(status)
        self.send_header("Location", "/sign-in")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def mail():
    server = MailServer()
    yield server
    server.close()


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("CUTCARD_URL", raising=False)
    server = WebServer()
    yield server
    server.close()


@pytest.fixture
def add_address(cutcard, monkeypatch):
    def add(name, url, *options):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{url}\n"))
        return cutcard("notify", "add", name, *options)

    return add
