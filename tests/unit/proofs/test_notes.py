import pytest

from proofs.checkpoints import Checkpoint, open_checkpoint, read_checkpoint, sign_checkpoint
from proofs.encoding import to_base64
from proofs.errors import MalformedError, ProofError
from proofs.notes import Note, Signer, Verifier

SIGNER = Signer("example.org/log", bytes(range(32)))
WITNESS = Signer("example.org/witness", bytes(32))
ROOT = bytes(range(100, 132))
SIGNED = sign_checkpoint(SIGNER, 12, ROOT)


def opened(signed, verifier=SIGNER.verifier):
    return open_checkpoint(read_checkpoint(signed), verifier)


def test_keys_read_back_from_their_text():
    assert Verifier.parse(str(SIGNER.verifier)) == SIGNER.verifier
    assert Signer.parse(SIGNER.private_text()).sign("a\n") == SIGNER.sign("a\n")


def test_a_checkpoint_opens_whoever_else_has_signed_it():
    cosignature = WITNESS.sign(Note.parse(SIGNED).text).split("\n\n")[1]
    assert opened(SIGNED) == opened(SIGNED + cosignature) == ("example.org/log", 12, ROOT)


def test_another_key_of_the_same_name_opens_nothing():
    with pytest.raises(ProofError, match="as its signer"):
        opened(SIGNED, Signer("example.org/log", bytes(32)).verifier)


def test_a_key_vouches_for_its_own_log_only():
    with pytest.raises(ProofError, match="is of the log"):
        opened(SIGNER.sign(Checkpoint("example.org/other", 12, ROOT).text))


def changed(text):
    for at, character in enumerate(text):
        for other in {"A", "B", "1", "\n", " ", "é", ""} - {character}:
            yield text[:at] + other + text[at + 1 :]


def test_no_change_to_a_checkpoint_opens():
    for text in changed(SIGNED):
        with pytest.raises((MalformedError, ProofError)):
            opened(text)


def test_a_checkpoint_that_is_cut_off_is_unreadable_and_not_a_failed_proof():
    for end in range(len(SIGNED) - 1):
        for ending in ("", "\n"):
            with pytest.raises(MalformedError):
                opened(SIGNED[:end] + ending)


def test_no_key_with_a_character_changed_or_cut_off_is_read():
    key = str(SIGNER.verifier)
    for text in [*changed(key), *(key[:end] for end in range(len(key)))]:
        with pytest.raises(MalformedError):
            Verifier.parse(text)


@pytest.mark.parametrize("size", ["012", "-1", "1e3", "١٢", "9" * 30])
def test_a_size_has_one_spelling(size):
    with pytest.raises(MalformedError, match="size"):
        opened(SIGNER.sign(Note.parse(SIGNED).text.replace("\n12\n", f"\n{size}\n")))


@pytest.mark.parametrize("name", ["example.org/witness", "example.org/log"])
@pytest.mark.parametrize("length", [1, 4, 5, 36])
def test_a_short_signature_of_an_unknown_key_is_passed_over(name, length):
    line = f"— {name} {to_base64(bytes(length))}\n"
    text, own = SIGNED.split("\n\n")
    assert opened(SIGNED + line) == opened(f"{text}\n\n{line}{own}") == opened(SIGNED)
    with pytest.raises(ProofError, match="as its signer"):
        opened(f"{text}\n\n{line}")
