"""The daily digest, and its checkpoint after a real delivery."""

import textwrap
from pathlib import Path

import pytest
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.slack import NotifySlack

from service.core.home import open_home
from service.integrity.checkpoints import last_checkpoint
from tests.support.receivers import SECRET
from tests.support.rounds import win


@pytest.fixture
def verified_with(cutcard, history):
    """Returns what `verify --checkpoint` says of a file with this content."""
    cutcard("import", history(win()))
    key = cutcard("key").out.strip()

    def verify(content):
        Path("saved").write_bytes(content if isinstance(content, bytes) else content.encode())
        result = cutcard("verify", "--key", key, "--checkpoint", "saved")
        return "has only grown since your checkpoint" in result.out or result.err

    return verify


def handed_out(home):
    with open_home(home) as opened:
        return last_checkpoint(opened)


@pytest.mark.parametrize(("option", "parts"), [("", 1), ("&format=html", 2)])
def test_a_mail_brings_the_checkpoint_byte_for_byte(
    cutcard, verified_with, add_address, mail, option, parts
):
    add_address("mail", mail.url + option)
    assert "with its checkpoint" in cutcard("notify", "send", "--digest").out
    (arrived,) = mail.mails
    (attached,) = (part.get_content() for part in arrived.iter_attachments())
    assert attached == cutcard("checkpoint").out.encode()
    assert sum(part.get_content_maintype() == "text" for part in arrived.walk()) == parts
    assert verified_with(attached) is True
    assert verified_with(arrived.get_body(["plain"]).get_content()) is True


def test_a_webhooks_digest_can_be_saved_as_it_is_or_after_rough_handling(
    cutcard, verified_with, sent
):
    (digest,) = sent("--digest")
    assert f"{digest}\n".endswith(cutcard("checkpoint").out)
    assert "No whole verify has been run" in digest
    for saved in digest, textwrap.fill(digest, 72), f"{digest.replace('—', '-')}\n\nA footer.":
        assert verified_with(saved) is True
    size = cutcard("checkpoint", "--json").json["size"]
    assert "signature does not fit" in verified_with(digest.replace(f"\n{size}\n", "\n1\n"))
    assert "several digests" in verified_with(f"{digest}\n{digest}")
    assert "Cannot read the checkpoint" in verified_with(digest[:-9])


def test_slack_gets_plain_text(cutcard, verified_with, add_address, hook, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{hook.place}")
    add_address("slack", f"slack://T0/B0/{SECRET}")
    cutcard("notify", "send", "--digest")
    (post,) = hook.posts
    assert post["mrkdwn"] is False
    assert verified_with(post["attachments"][0]["text"]) is True


def test_teams_gets_the_checkpoint_within_its_length_over_trusted_tls(
    cutcard, history, verified_with, add_address, hook, monkeypatch, tmp_path
):
    hook.use_tls(tmp_path / "server.pem")
    add_address("teams", f"workflows://{hook.place}/flow/{SECRET}")
    assert "certificate is not trusted" in cutcard("notify", "test").err
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "server.pem"))
    cutcard("import", history(*(win("r", 17, source=f"s{n}") for n in range(20))))
    cutcard("notify", "send", "--digest")
    notice, digest = (post["attachments"][0]["content"]["body"][-1]["text"] for post in hook.posts)
    assert (len(notice) <= 1000, " more" in notice, len(digest) <= 1000) == (True, True, True)
    assert verified_with(digest) is True


def test_a_checkpoint_counts_as_handed_out_only_once_it_has_arrived(
    cutcard, home, sent, hook, monkeypatch
):
    with monkeypatch.context() as short:
        short.setattr(NotifyJSON, "body_maxlen", 200)
        assert "checkpoint:" not in sent("--digest")[0]
    hook.status = 500
    assert cutcard("notify", "send", "--digest").status == 2
    assert handed_out(home) is None
    hook.status = 200
    assert "Signed checkpoint:" in sent()[0]
    assert handed_out(home).events == cutcard("checkpoint", "--json").json["size"]


def test_the_digest_goes_once_a_day_by_itself_or_with_the_nightly_job(sent, wait):
    counts = []
    for hours in 23, 2, 22, 1, 24 * 5, 1:
        wait(hours=hours)
        counts.append(len(sent()))
    assert counts == [0, 1, 0, 1, 1, 0]
    assert len(sent("--digest")) == 1
    wait(hours=25)  # The job is an hour late.
    assert sent() == []
    wait(hours=2)  # It has not run.
    assert len(sent()) == 1
