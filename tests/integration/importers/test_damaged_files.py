"""Whatever is done to a file, the answer is verdicts or a clear error."""

import gzip
import json
from itertools import count
from random import Random

import pytest

from domain.errors import CutcardError
from importers.mappings.loading import load_mapping
from importers.read_file import open_reading
from importers.reading import Options, ReadRound, Rejection
from importers.rulesets.loading import game
from importers.rulesets.schedule import load_rules
from tests.support.hands_csv import HEADER, HONEST, RULES, row
from tests.support.rounds import imported, verdict_of
from tests.support.sample_files import LINES, MAPPING, ROUNDS, SCHEDULE, THEIRS, WALLET, typed
from tests.support.sheets import CLEAN, as_xlsx, repacked, saved, table

ROUNDS_OF_DAMAGE = 300
JUNK = [
    *(
        b'"',
        b",",
        b";",
        b"\n",
        b"\r",
        b"\t",
        b"\0",
        b"\xff",
        b"[",
        b"]",
        b"{",
        b"}",
        b"\\",
        b"'",
        b"=",
    ),
    *(
        b"-",
        b".",
        b"e999",
        b"9" * 30,
        b"inf",
        b"nan",
        b"true",
        b"none",
        b"?",
        "€²٣".encode(),
        b"1e-999",
    ),
]


def damaged(content, random):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(random.choice([1, 1, 2, 5])):
        at, other = (random.randrange(len(data) + 1) for _ in range(2))
        length = random.choice([0, 0, 1, 1, 3, 20, 10**6])
        put = [
            random.choice(JUNK),
            random.choice(JUNK),
            b"",
            random.randbytes(1),
            data[other : other + 40],
        ]
        data[at : at + length] = random.choice(put)
    return bytes(data)


def answers(file, **options):
    with open_reading(file, Options(**options), lambda _: None) as reading:
        for item in reading.items:
            if isinstance(item, ReadRound):
                yield verdict_of(imported(item.record, item.rules), item.rules)["verdict"]
            else:
                yield item.causes if isinstance(item, Rejection) else item.transaction.type


HANDS = "\n".join([HEADER, *(row(*played, left=n) for n, played in enumerate(HONEST))])
FILES = {
    "CSV": CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "JSON Lines": LINES,
    "array": json.dumps(ROUNDS, indent=1),
    "statement": WALLET,
    "hands": HANDS,
    "XLSX": as_xlsx(typed(table())),
}
READERS = {
    **{
        name: lambda harm, x=x: answers(saved(harm(x)), rules=game("five-box"))
        for name, x in FILES.items()
    },
    "worksheet": lambda harm: answers(saved(repacked(harm))),
    "mapped sheet": lambda harm: answers(saved(harm(THEIRS)), mapping=load_mapping(saved(MAPPING))),
    "mapping": lambda harm: answers(saved(THEIRS), mapping=load_mapping(saved(harm(MAPPING)))),
    "ruleset": lambda harm: answers(saved(CLEAN), rules=load_rules(str(saved(harm(RULES))), None)),
    "schedule": lambda harm: answers(
        saved(CLEAN), rules=load_rules(str(saved(harm(SCHEDULE))), None)
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_gives_verdicts_or_a_clear_error(name):
    saved(RULES, "six-to-five.toml")
    random, refusals = Random(name), []
    assert list(READERS[name](lambda content: content))
    for _ in range(ROUNDS_OF_DAMAGE):
        try:
            said = list(READERS[name](lambda content: damaged(content, random)))
        except CutcardError as error:
            said = [str(error)]
            refusals += said
        assert said
        assert all(said)
    assert refusals


@pytest.mark.parametrize("name", ["CSV", "array", "statement"])
def test_a_damaged_file_leaves_the_home_intact(cutcard, name):
    random, sources = Random(name), count()
    for _ in range(25):
        file = saved(damaged(FILES[name], random))
        done = cutcard("import", file, "--source", next(sources), "--rejects", "rejects")
        assert done.status < 2 or done.err
    assert cutcard("verify", "--json").json["intact"]
