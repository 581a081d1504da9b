from datetime import timedelta

import pytest

from service.core.home import now
from tests.support.receivers import add_address, hook, mail  # noqa: F401


@pytest.fixture
def wait(monkeypatch):
    """Moves the senders' clock on."""
    ahead = [timedelta()]
    for module in "sending", "background":
        monkeypatch.setattr(f"service.notices.{module}.now", lambda: now() + sum(ahead, ahead[0]))
    return lambda **time: ahead.append(timedelta(**time))


@pytest.fixture
def sent(cutcard, add_address, hook):  # noqa: F811
    """Adds a webhook. Each call then runs `notify send`, and returns what the webhook got."""
    add_address("hook", hook.url)

    def send(*options, status=0):
        result = cutcard("notify", "send", *options)
        assert result.status == status, result.err
        return hook.take()

    return send
