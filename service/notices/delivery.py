"""Hand one message to Apprise, and keep the address out of every log and error.

Apprise is slow to load, so this module is imported only when there is something to send.
"""

import logging
import re
import smtplib
import socket
import ssl
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType
from apprise.attachment.memory import AttachMemory
from apprise.logger import NotifyLogEntry
from apprise.plugins.email import NotifyEmail
from apprise.utils.parse import parse_urls

from domain.errors import InputError
from service.notices.messages import Message

MAX_URL_LENGTH = 4000
TIMEOUT_SECONDS = 30.0  # For a whole message.
_REPLY_SECONDS = 15.0  # Apprise's 4 would have a slow webhook get each notice again and again.
_SHORT_MESSAGE = 160

# These quote hosts, paths and passwords.
for _name in "apprise", "oauthlib", "requests", "requests_oauthlib", "urllib3":
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", module="urllib3")

_ASSET = AppriseAsset(
    app_id="Cutcard",
    app_desc="Cutcard",
    image_url_mask="",  # Or a chat would fetch a picture from Apprise's site.
    image_url_logo="",
    interpret_emojis=False,
    http_redirects=False,  # A redirect to a sign-in page would pass for a delivery.
    # Its own time-out uses threads that a process has to wait for before it can exit.
    async_mode=False,
    service_timeout=0,
)

_NO_ANSWER = "the server did not answer in time"
_CAUSES: dict[type[BaseException], str] = {
    smtplib.SMTPAuthenticationError: "the mail server refused the user or the password",
    smtplib.SMTPRecipientsRefused: "the mail server refused the recipient",
    smtplib.SMTPSenderRefused: "the mail server refused the sender",
    smtplib.SMTPDataError: "the mail server refused the message",
    smtplib.SMTPNotSupportedError: "the mail server does not offer TLS, or takes no password",
    ssl.SSLCertVerificationError: "the server's certificate is not trusted",
    ssl.SSLError: "the server does not speak TLS on that port",
    socket.gaierror: "the server's name is not known",
    ConnectionRefusedError: "the connection was refused",
    TimeoutError: _NO_ANSWER,
    ConnectionError: "the connection was cut",
}


class Receipt(NamedTuple):
    """What came of one attempt."""

    failure: str | None  # The cause, or None if the service took the message.
    has_checkpoint: bool = False


def service_of(url: str) -> str:
    """Return the name of the service that an address is for. Raises InputError."""
    if not url:
        raise InputError("No address was given. Type it at the prompt, or pipe it in.")
    if len(url) > MAX_URL_LENGTH or not url.isprintable() or len(parse_urls(url)) > 1:
        raise InputError(f"Give one address, in one line of up to {MAX_URL_LENGTH:,} characters.")
    if (service := _load(url)) is None:
        raise InputError(
            "That is not an address that Apprise can use. Mail starts with mailtos://, and a "
            "webhook with jsons:// in place of https://. See docs/notices.md."
        )
    return str(service.service_name)


def deliver(url: str, message: Message) -> Receipt:
    """Try once to send a message, and give up after the time-out."""
    if (service := _load(url)) is None:
        return Receipt("the address cannot be used, so remove it and add it again")
    receipts: list[Receipt] = []
    thread = threading.Thread(target=lambda: receipts.append(_send(service, message)), daemon=True)
    thread.start()
    thread.join(TIMEOUT_SECONDS)
    return receipts[0] if receipts else Receipt(_NO_ANSWER)


def _load(url: str) -> NotifyBase | None:
    try:
        return Apprise.instantiate(url, _ASSET)
    except Exception:  # Its parsers can raise anything, with the address in the message.
        return None


def _send(service: NotifyBase, message: Message) -> Receipt:
    service.optional = False  # With ?optional=yes, Apprise would call a failure a success.
    service.socket_read_timeout = max(service.socket_read_timeout, _REPLY_SECONDS)
    causes: list[str] = []

    def note_cause(entry: NotifyLogEntry, _service: NotifyBase | None) -> None:
        """Apprise raises nothing, but it logs while it handles the error."""
        causes.extend(_causes_in(sys.exception()))
        if status := re.search(r"\berror=([1-5]\d\d)\b", entry.message):
            causes.append(f"the server answered with the status {status[1]}")

    body = message.body(_room(service) - len(message.title))
    has_checkpoint = bool(message.checkpoint and message.checkpoint in body)
    attachment = None
    if has_checkpoint and isinstance(service, NotifyEmail):  # Uploads to a chat need more rights.
        attachment = AttachMemory(
            message.checkpoint, name="cutcard.checkpoint", mimetype="application/octet-stream"
        )
    is_sent = Apprise(service, _ASSET).notify(
        body,
        message.title,
        NotifyType.WARNING if message.is_warning else NotifyType.INFO,
        body_format=NotifyFormat.TEXT,
        attach=attachment,
        log_callback=note_cause,
        log_level=logging.DEBUG,
    )
    if is_sent:
        return Receipt(None, has_checkpoint)
    return Receipt(causes[0] if causes else "the service did not take the message")


def _room(service: NotifyBase) -> int:
    """Return how many characters the service takes, less a margin for what Apprise escapes."""
    return _SHORT_MESSAGE if service.body_max_line_count else service.body_maxlen * 9 // 10


def _causes_in(error: BaseException | None) -> Iterator[str]:
    while error:
        yield from (words for kind, words in _CAUSES.items() if isinstance(error, kind))
        error = error.__cause__ or error.__context__
