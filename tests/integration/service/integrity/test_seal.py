"""Whatever is done to the journal, with its key or without, does not pass."""

import shutil
from pathlib import Path
from random import Random

import pytest

from cli.run import run
from domain.errors import BrokenSealError
from domain.events import SandboxMarked
from domain.streams import Entry
from journal import seal
from proofs.notes import Signer
from tests.support.homes import (
    SERVER,
    database,
    edit,
    journal_in,
    lose,
    on_postgres,
    on_sqlite,
    rehash,
    replace_events,
    reseal,
    select,
    settle_in,
    signer_of,
    sql,
    tamper,
)
from tests.support.rounds import NOON, win
from tests.support.seals import hold, not_intact

FORGED = ("home", 99, "sandbox-marked/1", b'{"at":"2026-03-01T12:00:00Z"}')


@pytest.fixture(scope="module")
def _sealed(tmp_path_factory):
    """Three tiles of events, from several commits."""
    home = tmp_path_factory.mktemp("sealed")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CUTCARD_DATABASE_URL", raising=False)
        for seed in "12":
            run(["--home", str(home), "simulate", "--rounds", "14", "--seed", seed, "--json"])
    return home


@pytest.fixture
def events(_sealed, home):
    shutil.copytree(_sealed, home)
    settle_in(home)
    return [row[1:] for row in select(home)]


def flip_a_bit(events, at, random):
    body = bytearray(events[at][3])
    body[random.randrange(len(body))] ^= 1 << random.randrange(8)
    events[at] = (*events[at][:3], bytes(body))


def respell(events, at, _):
    events[at] = (*events[at][:3], events[at][3] + b" ")


def change_stream(events, at, _):
    events[at] = (events[at][0] + "x", *events[at][1:])


def change_version(events, at, _):
    events[at] = (events[at][0], 10_000, *events[at][2:])


def change_topic(events, at, _):
    events[at] = (*events[at][:2], "dealer-looked/1", events[at][3])


def remove(events, at, _):
    del events[at]


def insert(events, at, _):
    events.insert(at, FORGED)


def swap(events, at, random):
    other = random.randrange(at + 1, len(events))
    events[at], events[other] = events[other], events[at]


def cut_off(events, at, _):
    del events[at:]


CHANGES = [
    *(flip_a_bit, respell, change_stream, change_version, change_topic),
    *(remove, insert, swap, cut_off),
]


@pytest.mark.parametrize("change", CHANGES)
def test_each_kind_of_change_is_caught_and_its_place_is_named(cutcard, home, events, change):
    random = Random(change.__name__)
    for at in (0, 255, 256, len(events) - 2, *random.sample(range(len(events) - 1), 4)):
        changed = events.copy()
        change(changed, at, random)
        replace_events(home, changed)
        verified = not_intact(cutcard)
        assert f"position {at + 1} " in verified.err
        assert verified.json["events"] == at


@pytest.mark.parametrize("change", CHANGES)
def test_fixing_the_stored_hashes_and_the_views_hides_nothing(cutcard, home, events, change):
    random = Random(change.__name__)
    at = random.randrange(len(events) - 1)
    change(events, at, random)
    replace_events(home, events)
    rehash(home)
    lose(home, "views")
    assert not_intact(cutcard).json["events"] <= at


ROW = "INSERT INTO stored_events VALUES ('home', 2, 'dealer-looked/1', '{{}}', {})".format
AT_9 = "UPDATE stored_events SET {} WHERE position = 9".format
LOOSEN = (
    "ALTER TABLE stored_events RENAME TO old; CREATE TABLE stored_events "
    "(originator_id, originator_version, topic, state, position); "
    "INSERT INTO stored_events SELECT * FROM old; "
)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        on_sqlite(ROW("NULL"), "is not sealed"),
        (ROW(10**12), "is not sealed"),
        (ROW(0), "position 0"),
        (ROW(-5), "position -5"),
        ("DELETE FROM stored_events WHERE position = 300", "position 300 is missing"),
        (AT_9("position = 99999"), "position 9 is missing"),
        on_sqlite(AT_9("originator_id = CAST(originator_id AS BLOB)"), "position 9 "),
        on_sqlite(AT_9("originator_id = CAST(x'ff' AS TEXT)"), "position 9 "),
        on_sqlite(AT_9("originator_version = originator_version + 0.5"), "position 9 "),
        on_sqlite(AT_9("originator_version = 'x'"), "position 9 "),
        on_sqlite(LOOSEN + AT_9("state = NULL"), "position 9 "),
        on_sqlite(LOOSEN + AT_9("position = 'x'"), "position 9 "),
        on_sqlite(LOOSEN + AT_9("position = 9.0"), "not as Cutcard defines it"),
        on_sqlite(LOOSEN + ROW(9), "position 9 "),
        on_sqlite(LOOSEN + ROW("NULL"), "The journal has"),
        ("DELETE FROM head", "head is missing"),
        ("INSERT INTO head SELECT * FROM head", "head is missing"),
        on_sqlite("UPDATE head SET checkpoint = x'00'", "head is missing"),
        on_sqlite("UPDATE head SET checkpoint = CAST(x'ff' AS TEXT)", "not signed"),
        ("UPDATE head SET checkpoint = substr(checkpoint, 1, 90)", "not signed"),
        ("DROP TABLE head", "no table `head`"),
        on_sqlite("ALTER TABLE tiles DROP COLUMN hashes", "no such column"),
        on_postgres("ALTER TABLE tiles DROP COLUMN hashes", '"hashes" does not exist'),
        on_postgres(
            "ALTER TABLE stored_events ALTER state DROP NOT NULL; " + AT_9("state = NULL"),
            "position 9 ",
        ),
        on_postgres("ALTER TABLE stored_events ENABLE ROW LEVEL SECURITY", "not as Cutcard"),
        on_postgres("ALTER TABLE stored_events SET UNLOGGED", "not as Cutcard"),
        on_postgres("ALTER TABLE stored_events DROP CONSTRAINT stored_events_pkey", "not as Cut"),
        on_postgres("ALTER TABLE tiles DROP CONSTRAINT tiles_pkey", "not as Cutcard"),
        on_postgres("ALTER TABLE stored_events ALTER originator_id TYPE text", "not as Cutcard"),
        on_postgres("ALTER TABLE stored_events ALTER topic TYPE varchar(30)", "not as Cutcard"),
        on_postgres("CREATE TABLE more () INHERITS (stored_events)", "not as Cutcard"),
        on_postgres("CREATE RULE x AS ON INSERT TO head DO INSTEAD NOTHING", "not as Cutcard"),
    ],
)
def test_rows_that_cutcard_cannot_have_written_are_caught(cutcard, home, events, change, named):
    tamper(home, change)
    verified = cutcard("verify", "--json")
    assert (verified.json["intact"], verified.status) == (False, 1)
    assert named in verified.err
    for command in (
        ["replay", "t1-1"],
        ["evidence", "t1-1", "--output", "-"],
        ["export"],
        ["shoes"],
    ):
        assert cutcard(*command).status in (0, 1, 2)


def test_a_journal_signed_again_with_another_key_is_caught(cutcard, home, events):
    key = cutcard("key").out.strip()
    replace_events(home, events[:-30])
    impostor = Signer(signer_of(home).verifier.name, bytes(32))
    reseal(home, impostor)
    lose(home, "views")
    assert "not signed by its key" in not_intact(cutcard).err
    (home / "verifier.key").write_text(str(impostor.verifier))
    assert "has been swapped" in cutcard("verify").err
    (home / "signing.key").write_text(impostor.private_text())
    assert not_intact(cutcard, "--key", key).json["verified"] == 0


def dump_and_restore(home):
    with database(home) as connection:
        dump = "\n".join(connection.iterdump())
    lose(home, "journal")
    sql(home, dump)


@pytest.mark.parametrize("upkeep", [lambda home: sql(home, "VACUUM"), dump_and_restore])
@pytest.mark.sqlite
def test_an_honest_journal_passes_after_upkeep_and_growth(cutcard, home, events, upkeep):
    held = hold(cutcard)
    upkeep(home)
    assert cutcard("verify", *held).status == 0
    cutcard("simulate", "--rounds", 3)
    verified = cutcard("verify", *held)
    assert verified.status == 0
    assert f"only grown since your checkpoint of {len(events)} events" in verified.out


def test_an_insider_who_cuts_the_tail_is_caught_by_a_checkpoint(cutcard, home, events):
    held = hold(cutcard)
    replace_events(home, events[:-1])
    reseal(home)
    assert cutcard("rebuild").status == 0
    alone = cutcard("verify")
    assert alone.status == 0
    assert "Not checked: whether the holder of that key" in alone.out
    assert "cut short" in not_intact(cutcard, *held).err
    cutcard("simulate", "--rounds", 3)
    assert "rewritten" in not_intact(cutcard, *held).err


def test_checkpoints_narrow_down_where_an_insider_rewrote(cutcard, history, home):
    held = []
    for name in "abc":
        cutcard("import", history(win(name, paid=19 if name == "b" else 20)))
        held += hold(cutcard, name)
    sizes = [Path(name).read_text(encoding="utf-8").split()[1] for name in "ab"]
    tamper(home, edit('"paid":1900', '"paid":2000'))
    reseal(home)
    cutcard("rebuild")
    assert cutcard("verify", "--json").json["verified"] == 3
    verified = not_intact(cutcard, *held)
    assert f"from position {int(sizes[0]) + 1} to {sizes[1]}" in verified.err
    assert verified.json["verified"] == 1


def test_the_checkpoint_of_an_empty_journal_holds(cutcard, history, home):
    with journal_in(home):
        held = hold(cutcard)
    cutcard("import", history(win()))
    assert cutcard("verify", *held).status == 0


def test_another_journals_checkpoint_does_not_hold(cutcard, history, home, events):
    held = hold(cutcard)
    lose(home, "journal")
    lose(home, "views")
    shutil.rmtree(home)
    cutcard("import", history(win()))
    assert "not signed by its key" in not_intact(cutcard, *held).err
    assert "is of the journal" in not_intact(cutcard, *held, "--key", cutcard("key").out).err


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("\n", "  \n").encode(),
        lambda text: f"\n{text}\n".encode(),
    ],
)
def test_a_checkpoint_and_key_are_read_however_they_were_saved(cutcard, events, save):
    for command in ("checkpoint", "key"):
        Path(command).write_bytes(save(cutcard(command).out))
    assert cutcard("verify", "--checkpoint", "checkpoint", "--key", "key").status == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda key: ["--checkpoint", "checkpoint"], "needs --key"),
        (lambda key: ["--checkpoint", "nowhere", "--key", key], "no such file"),
        (lambda key: ["--checkpoint", ".", "--key", key], "is a directory"),
        (lambda key: ["--checkpoint", "cut", "--key", key], "cut off"),
        (lambda key: ["--checkpoint", "cutcard-data/journal.db", "--key", key], "not UTF-8"),
        (lambda key: ["--key", key[:-3]], "cut off"),
        (lambda key: ["--key", "x" * 999], "NAME+ID+KEY"),
        (lambda key: ["--key", ""], "NAME+ID+KEY"),
        (lambda key: ["--key", "checkpoint"], "NAME+ID+KEY"),
        (lambda key: ["--key", "cutcard-data/signing.key"], "private key"),
    ],
)
def test_a_checkpoint_or_key_that_cannot_be_read_gets_one_line(cutcard, events, arguments, cause):
    key = hold(cutcard)[-1]
    Path("cut").write_bytes(Path("checkpoint").read_bytes()[:-9])
    result = cutcard("verify", "--json", *arguments(key))
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_a_checkpoint_that_was_edited_is_a_failed_proof(cutcard, events):
    held = hold(cutcard)
    path = Path("checkpoint")
    path.write_bytes(path.read_bytes().replace(b"\n%d\n" % len(events), b"\n7\n"))
    assert "signature does not fit" in not_intact(cutcard, *held).err


@pytest.mark.parametrize(
    "change",
    [
        ROW("(SELECT max(position) + 1 FROM stored_events)"),
        "DELETE FROM stored_events WHERE position = (SELECT max(position) FROM stored_events)",
        "UPDATE head SET checkpoint = replace(checkpoint, 'cutcard', 'Cutcard')",
        "UPDATE tiles SET hashes = (SELECT hashes FROM tiles WHERE tier = 0 AND number = 0)",
    ],
)
def test_a_running_writer_extends_only_a_head_that_it_has_checked(home, events, change):
    with journal_in(home) as journal:
        journal.append([Entry("a", 1, SandboxMarked(NOON))])
        tamper(home, change)
        before = select(home), select(home, "SELECT * FROM head")
        with pytest.raises(BrokenSealError):
            journal.append([Entry("b", 1, SandboxMarked(NOON))])
    assert (select(home), select(home, "SELECT * FROM head")) == before


def test_recording_more_never_signs_over_an_edit(cutcard, history, home, events):
    tamper(home, AT_9("state = state || ' '"))
    assert cutcard("import", history(win())).status == 0
    assert "position 9 " in not_intact(cutcard).err
    rehash(home)
    refused = cutcard("import", history(win("b")))
    assert (refused.status, refused.out) == (2, "")
    assert cutcard("checkpoint").status == 1


def test_events_and_their_head_commit_together_or_not_at_all(cutcard, home, events, monkeypatch):
    def fail(*_):
        raise OSError("the power went")

    monkeypatch.setattr(seal, "sign_checkpoint", fail)
    assert cutcard("simulate", "--rounds", 1).status == 2
    verified = cutcard("verify", "--json").json
    assert (verified["events"], verified["intact"]) == (len(events), True)


def test_the_library_cannot_store_an_event_without_a_seal(home, events):
    with journal_in(home) as journal, pytest.raises(KeyError, match="seal"):
        journal.events.put([Entry("a", 1, SandboxMarked(NOON))])


def test_two_commands_that_record_at_once_leave_one_seal(cutcard, history, spawn):
    files = [history(*(win(f"{name}{n}") for n in range(30))) for name in "abc"]
    for command in [spawn("import", file) for file in files]:
        with command:
            assert (command.communicate()[1], command.returncode) == (b"", 0)
    verified = cutcard("verify", "--json").json
    assert (verified["verified"], verified["intact"]) == (90, True)


@pytest.mark.parametrize(
    ("command", "status"),
    [(["replay", "r"], 1), (["evidence", "r", "--output", "-"], 1), (["export"], 2)],
)
def test_an_edited_round_is_never_shown_as_verified(cutcard, history, home, command, status):
    cutcard("import", history(win(paid=19)))
    tamper(home, edit('"paid":1900', '"paid":2000'))
    result = cutcard(*command)
    assert (result.status, result.out) == (status, "")
    assert "not the one that was sealed" in result.err
    lose(home, "views")
    assert (cutcard("findings").status, cutcard("balances").status) == (1, 2)


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM tiles",
        pytest.param(
            f"UPDATE tiles SET hashes = '{'0' * 8192}' WHERE tier = 0 AND number = 1", id="0"
        ),
        "UPDATE tiles SET hashes = 'x' WHERE tier = 1",
    ],
)
def test_damaged_hashes_accuse_no_event_and_rebuild_restores_them(cutcard, home, events, damage):
    tamper(home, damage)
    verified = not_intact(cutcard)
    assert "Every event is as sealed" in verified.err
    assert verified.json["verified"] == 28
    assert cutcard("rebuild").status == cutcard("verify").status == 0


def test_a_consistency_proof_shows_growth_to_someone_without_the_journal(cutcard, home, events):
    held = hold(cutcard)
    cutcard("simulate", "--rounds", 20)
    later = cutcard("checkpoint").out
    assert cutcard("consistency", *held[:2], "--output", "proof.json").status == 0
    shutil.rmtree(home)
    checked = cutcard("verify-consistency", "proof.json", *held)
    assert (checked.status, checked.out) == (0, later)
    assert cutcard("verify-consistency", "proof.json", *held, "--json").json["old_size"] == len(
        events
    )


def test_a_rewritten_journal_has_no_consistency_proof(cutcard, home, events):
    held = hold(cutcard)
    respell(events, 100, None)
    replace_events(home, [*events, FORGED])
    reseal(home)
    refused = cutcard("consistency", *held[:2], "--output", "-")
    assert (refused.status, refused.out) == (1, "")
    # The insider makes one all the same, from what the old checkpoint would have been.
    replace_events(home, events)
    reseal(home)
    false = hold(cutcard, "false")
    replace_events(home, [*events, FORGED])
    reseal(home)
    assert cutcard("consistency", *false[:2], "--output", "proof.json").status == 0
    checked = cutcard("verify-consistency", "proof.json", *held, "--json")
    assert (checked.status, checked.json["intact"]) == (1, False)


@pytest.mark.sqlite
def test_an_index_that_hides_a_sealed_event_is_not_intact(cutcard, home, events):
    file = home / "journal.db"
    ((page,),) = select(
        home, "SELECT rootpage FROM sqlite_master WHERE name LIKE '%stored_events_1'"
    )
    content = file.read_bytes()
    at = content.index(b"round/cutcard/1/t", (page - 1) * select(home, "PRAGMA page_size")[0][0])
    file.write_bytes(content[:at] + b"R" + content[at + 1 :])
    assert "database is damaged" in not_intact(cutcard).err


def test_a_trigger_that_swallows_events_stops_writers_and_is_not_intact(cutcard, home, events):
    swallow = "CREATE TRIGGER x BEFORE INSERT ON stored_events BEGIN SELECT RAISE(IGNORE); END"
    if SERVER:
        swallow = (
            "CREATE FUNCTION x() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'; "
            "CREATE TRIGGER x BEFORE INSERT ON stored_events FOR EACH ROW EXECUTE FUNCTION x()"
        )
    sql(home, swallow)
    before = cutcard("checkpoint").out
    assert cutcard("simulate", "--rounds", 1).status == 2
    assert cutcard("checkpoint").out == before
    assert "trigger 'x'" in not_intact(cutcard).err


@pytest.mark.parametrize("stream", ["shoe/t1-s1", "round/cutcard/1/t1-1"])
def test_a_round_is_not_told_without_the_last_event_of_a_stream(cutcard, home, events, stream):
    last = f"SELECT max(position) FROM stored_events WHERE originator_id = '{stream}'"
    tamper(home, f"DELETE FROM stored_events WHERE position = ({last})")
    for command in ["replay", "t1-1"], ["evidence", "t1-1", "--output", "-"]:
        refused = cutcard(*command)
        assert (refused.status, refused.out) == (1, "")


def test_a_consistency_proof_is_not_taken_for_two_checkpoints_or_written_over_one(cutcard, events):
    Path("held").write_text(cutcard("checkpoint").out, encoding="utf-8")
    assert "reads it" in cutcard("consistency", "--checkpoint=held", "--output=held").err
    cutcard("consistency", "--checkpoint", "held", "--output", "proof")
    checking = ["verify-consistency", "proof", "--key", cutcard("key").out, "--checkpoint", "held"]
    assert cutcard(*checking).status == 0
    assert "one checkpoint" in cutcard(*checking, "--checkpoint", "held").err
