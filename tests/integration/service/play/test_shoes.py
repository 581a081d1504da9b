"""A table's shoes in a home: seeds kept secret, restarts, players' seeds and retiring."""

import secrets
from random import Random

import pytest

from domain.errors import RefusedError
from domain.table.shuffle import shuffle
from journal.journal import Journal, StaleWriteError
from service.core.home import open_home, open_sandbox
from service.play import tables
from tests.support.homes import deal, lose, open_round, select
from tests.support.rounds import NOON, rules


@pytest.fixture
def live(cutcard, home):
    """Table t1, with a shoe in play."""
    cutcard("simulate", "--rounds", 3, "--seed", 1, "--keep-shoe")
    return home


def live_seeds(home):
    return dict(select(home, "SELECT commitment, seed FROM seeds", "private"))


def commitments(cutcard):
    return [shoe["commitment"] for shoe in cutcard("shoes", "--json").lines]


def test_seeds_come_from_the_systems_secure_generator(cutcard, home, monkeypatch):
    drawn, draw = [], secrets.token_bytes
    monkeypatch.setattr(secrets, "token_bytes", lambda size: drawn.append(draw(size)) or drawn[-1])
    cutcard("simulate", "--rounds", 1, "--keep-shoe")
    assert len(live_seeds(home)) == 2
    assert set(live_seeds(home).values()) < set(drawn)


def test_a_live_seed_is_in_private_db_and_nowhere_else(cutcard, live):
    seeds = live_seeds(live)
    assert set(seeds) == set(commitments(cutcard))
    commands = [
        "shoes --json",
        "replay t1-1 --json",
        "replay t1-1",
        "evidence t1-1 --output -",
        "export",
    ]
    public = "".join(cutcard(*command.split()).out for command in commands).encode()
    public += b"".join(p.read_bytes() for p in live.iterdir() if p.name != "private.db")
    assert not any(seed in public or seed.hex().encode() in public for seed in seeds.values())


def test_retiring_reveals_the_seed_and_has_the_shoes_rounds_checked(cutcard, live):
    in_play, following = commitments(cutcard)
    seed = live_seeds(live)[in_play].hex()
    assert cutcard("replay", "t1-2", "--json").json["unchecked"] == ["shuffle"]
    assert cutcard("retire", "t1", "--reason", "a card is marked", "--json").json["seed"] == seed
    verdict = cutcard("replay", "t1-2", "--json").json
    assert (verdict["verdict"], verdict["unchecked"]) == ("verified", [])
    assert (verdict["shuffle"]["commitment"], verdict["shuffle"]["seed"]) == (in_play, seed)
    assert commitments(cutcard) == list(live_seeds(live)) == [following]
    assert "no shoe in play" in cutcard("retire", "t1").err


@pytest.mark.parametrize("game", ["five-box", "chips"])
def test_a_table_plays_on_after_each_restart(cutcard, game):
    for _ in range(4):
        played = cutcard(
            "simulate", "--rounds", 11, "--table", "a", "--ruleset", game, "--keep-shoe"
        )
        assert played.status == 0
    assert "replay a-45" in cutcard("simulate", "--rounds", 1, "--table", "a").out
    verified = cutcard("verify")
    assert "45 verified" in verified.out
    assert "committed shuffle" not in verified.out


def test_a_round_goes_on_after_a_restart_with_the_cards_that_were_due(cutcard, home):
    before = open_round(home)
    with open_home(home) as opened:
        table = tables.load_table(opened, "t")
        entries = table.decide("p", "hit", NOON)
        assert entries == before.decide("p", "hit", NOON)
        tables.record(opened, table, entries)


def test_a_players_seed_is_mixed_into_the_next_shoe(cutcard, live):
    following = commitments(cutcard)[1]
    for player, seed in ("p", "lucky 7"), ("q", "größer"):
        added = cutcard(
            "add-seed", "t1", seed, "--player", player, "--commitment", following.upper()
        )
        assert added.status == 0
    cutcard("retire", "t1")
    cutcard("simulate", "--rounds", 1, "--table", "t1")
    replayed = cutcard("replay", "t1-4", "--json").json
    assert (replayed["verdict"], replayed["unchecked"]) == ("verified", [])
    assert [added["player"] for added in replayed["shuffle"]["player_seeds"]] == ["p", "q"]
    cards = shuffle(bytes.fromhex(replayed["shuffle"]["seed"]), ["lucky 7", "größer"], 6)
    assert next(step["cards"] for step in replayed["steps"] if step["cards"]) == cards[:1]


@pytest.mark.parametrize(
    ("table", "seed", "shown", "cause"),
    [
        ("t1", "s", lambda shoes: shoes[0], "already in play"),
        ("t1", "s", lambda _: "ab" * 32, "not the commitment of the next shoe"),
        ("t1", "", lambda shoes: shoes[1], "1 to 64 printable"),
        ("t1", "s" * 65, lambda shoes: shoes[1], "1 to 64 printable"),
        ("t1", "a\nb", lambda shoes: shoes[1], "1 to 64 printable"),
        ("t1", "\udcff", lambda shoes: shoes[1], "1 to 64 printable"),
        ("t9", "s", lambda shoes: shoes[1], "Unknown table"),
    ],
)
def test_a_seed_is_taken_only_against_the_next_commitment(cutcard, live, table, seed, shown, cause):
    before = cutcard("checkpoint").out
    refused = cutcard(
        "add-seed", table, seed, "--player", "p", "--commitment", shown(commitments(cutcard))
    )
    assert (refused.status, cutcard("checkpoint").out) == (2, before)
    assert cause in refused.err


def test_a_shoe_takes_only_so_many_seeds(home):
    shuffler = open_round(home).shuffler
    for _ in range(32):
        shuffler.add_seed("p", "s", shuffler.next.commitment, NOON)
    with pytest.raises(RefusedError, match="32 seeds at most"):
        shuffler.add_seed("p", "s", shuffler.next.commitment, NOON)


def test_a_shoe_is_not_retired_in_mid_round(cutcard, home):
    open_round(home)
    assert "a round is still in play" in cutcard("retire", "t").err


def test_a_running_table_cannot_deal_from_a_shoe_that_staff_have_just_revealed(cutcard, live):
    with open_home(live) as home:
        table = tables.load_table(home, "t1")
        assert cutcard("retire", "t1").status == 0
        with pytest.raises(StaleWriteError):
            tables.record(home, table, deal(home, table))


def test_staff_cannot_reveal_a_shoe_that_has_just_been_dealt_from(live):
    with open_home(live) as home:
        staff, table = (tables.load_table(home, "t1") for _ in range(2))
        tables.record(home, table, deal(home, table))
        with pytest.raises(StaleWriteError):
            tables.record(home, staff, staff.retire_shoe("why", NOON))
        assert tables.load_table(home, "t1").shuffler.in_play.seed


def test_a_running_table_cannot_shuffle_without_a_seed_that_was_just_added(cutcard, live):
    cutcard("retire", "t1")
    with open_home(live) as home:
        table = tables.load_table(home, "t1")
        tables.add_seed(home, "t1", "p", "mine", table.shuffler.next.commitment)
        with pytest.raises(StaleWriteError):
            tables.record(home, table, deal(home, table))


def test_a_seed_is_on_disk_before_its_commitment_is(cutcard, live, monkeypatch):
    append = Journal.append

    def crash_after(journal, entries):
        append(journal, entries)
        raise OSError("the power went")

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "append", crash_after)
        assert cutcard("simulate", "--rounds", 60, "--table", "t1", "--keep-shoe").status == 2
    assert cutcard("simulate", "--rounds", 60, "--table", "t1").status == 0


def test_a_lost_seed_stops_the_table_until_it_is_restored_or_given_up(cutcard, live):
    lose(live, "private")
    for command in (["simulate", "--rounds", 1, "--table", "t1"], ["retire", "t1"]):
        refused = cutcard(*command)
        assert refused.status == 2
        assert "not in the private store" in refused.err
    retired = cutcard("retire", "t1", "--without-seed", "--json").lines
    assert [(shoe["shoe"], shoe["seed"]) for shoe in retired] == [("t1-s1", None), ("t1-s2", None)]
    assert cutcard("simulate", "--rounds", 2, "--table", "t1").status == 0
    verified = cutcard("verify", "--json").json
    assert (verified["faults"], verified["verified"], verified["intact"]) == (3, 2, True)


def test_a_round_whose_seed_is_lost_can_only_be_voided(home):
    open_round(home)
    lose(home, "private")
    with open_home(home) as opened:
        table = tables.load_table(opened, "t")
    with pytest.raises(RefusedError, match="not in the private"):
        table.decide("p", "hit", NOON)
    table.void("the seed is lost", NOON)
    assert table.shuffler.in_play


@pytest.mark.sqlite
def test_a_damaged_private_db_is_named(cutcard, live):
    (live / "private.db").write_bytes(b"junk" * 999)
    assert "private.db: file is not a database" in cutcard("retire", "t1").err
    assert cutcard("shoes").status == cutcard("verify").status == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--table", "a/b"], "letters, digits"),
        (["--table", "t1", "--ruleset", "chips"], "its rules"),
    ],
)
def test_a_table_that_cannot_be_played_at_is_refused(cutcard, live, arguments, cause):
    assert cause in cutcard("simulate", "--rounds", 1, *arguments).err


def test_a_shoe_whose_seed_was_lost_at_the_cut_card_is_retired_once_it_is_back(cutcard, home):
    with open_sandbox(home) as opened:
        table = tables.open_table(opened, "t", rules(cut_card=0), Random(3).randbytes)
        tables.record(opened, table, deal(opened, table))
        seeds = live_seeds(home)
        opened.private.forget_seeds(seeds)
        table = tables.load_table(opened, "t")
        tables.record(opened, table, table.void("the seed is lost", NOON))
        opened.private.keep_seeds(seeds)
    cutcard("simulate", "--rounds", 1, "--table", "t")
    assert cutcard("verify", "--json").json["verified"] == 2
    assert cutcard("replay", "t-1", "--json").json["unchecked"] == []


def test_a_next_shoe_whose_seed_may_be_known_is_never_dealt(cutcard, live):
    exposed = commitments(cutcard)
    assert len(cutcard("retire", "t1", "--and-next", "--json").lines) == 2
    cutcard("simulate", "--rounds", 1, "--table", "t1")
    assert cutcard("replay", "t1-4", "--json").json["shuffle"]["commitment"] not in exposed
    assert cutcard("verify", "--json").json["verified"] == 4
