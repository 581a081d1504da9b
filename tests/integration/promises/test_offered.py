"""Hold the product to `offered.ini`, the list of all that other programs may rely on."""

import json
import re
import shlex
import textwrap
from configparser import ConfigParser

import click
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cli.group import command_group
from service.casework.marks import set_mark
from service.core.home import open_home
from service.notices import addresses
from tests.support.api import row
from tests.support.dashboard import Dashboard
from tests.support.feeds import MARCH_1, sheet, total_line, totals, with_balances
from tests.support.golden_home import FIRST_RELEASE, GOLDEN, expected_of, unpack
from tests.support.homes import on_postgres, on_sqlite, settle_in
from tests.support.online import ONLINE_FILE, with_side_bet
from tests.support.paths import ROOT
from tests.support.rounds import win
from tests.support.sheets import STATEMENT, saved
from tests.support.supplier_files import stake_bet

LIST = "tests/offered.ini"

# Run in this order on the golden home, with --json. Each command that has the option needs a line,
# and more if one reply does not show every key. {kept} is the golden home's folder.
COMMANDS = """
    check faulty.jsonl
    imports
    replay short
    replay acme/a
    replay retracted
    replay sim-7
    verify
    findings
    reconcile
    incidents
    returns
    balances
    export
    rules
    key
    checkpoint
    verify-evidence {kept}/evidence-settled.json --key {kept}/early-verifier.key
    verify-evidence {kept}/evidence-fault.json --key {kept}/verifier.key
    verify-evidence {kept}/evidence-resettled.json --key {kept}/verifier.key
    verify-evidence pack.zip --key {kept}/verifier.key
    verify-consistency {kept}/consistency.json --checkpoint {kept}/early.checkpoint {keys}
    accept contested --reason resettled
    retract rounds.xlsx --reason mistaken
    rebuild
    simulate --rounds 1 --seed 1 --table sim --keep-shoe
    retire sim
    add-seed chips lucky --player p --commitment {commitment}
    shoes
    table offer chips
    table list
    table void {open_round} --reason abandoned
    user add new --role viewer
    user link new
    user list
    token add new --scope read
    token list
    notify list
    settings
    replace-key --reason due
    report verified --from 2000-01-01 --to 2199-12-31 --mark-filed
    import rigged.jsonl
    filings
    import deposit.csv
    fairness
    fairness --alarms
    returns --table rigged
    check side-bet.jsonl --ruleset {online}
    import {examples}/stake-archive.json --seeds {examples}/seeds.txt
    replay house:700000000001
    export --book real
    watch inbox --once --settle 0
    test-account list
    source add fed --round-numbers count-up --nonces own --due 06:00
    source list
    source show fed
    import gaps.csv totals.csv balances.csv nonces.json --source fed
    feeds accept fed sequence --reason known
    feeds
"""

# These work on one store only, so each has a run and a section of its own.
ON_ONE_STORE = {"backup": on_sqlite("backup copy"), "migrate": on_postgres("migrate")}

# Then likewise for each route that answers in JSON. A POST sends what BODIES has for it.
REQUESTS = """
    POST /api/v1/rounds
    POST /api/v1/transactions
    GET /api/v1/rounds
    GET /api/v1/round?id=short
    GET /api/v1/round?id=a
    GET /api/v1/round?id=retracted
    GET /api/v1/round?id=sim-7
    GET /api/v1/balances
    GET /api/v1/findings
    GET /api/v1/events
    GET /api/v1/checkpoint
    GET /api/v1/proofs/inclusion?position=1
    GET /api/v1/proofs/consistency?old_size=1
    GET /api/v1/evidence?id=left-open
    GET /api/v1/evidence?id=a
    GET /api/v1/evidence?id=left-open&player=p
    GET /round.json?id=short
    GET /evidence.json?id=short
    GET /fairness.json?mistyped=1
    GET /healthz
"""
BODIES = {
    "/api/v1/rounds": [win("r", 17), {}],
    "/api/v1/transactions": [row("1", "bet", "9"), row("2", "bet", "1", round="unknown"), {}],
}

# OpenAPI's keys are not ours, and the others talk only to our own pages' scripts.
NOT_OFFERED = re.compile(r".*/(openapi|table|move|progress)\.json")

# Their keys are data: players, finding ids, tags, and the stored events that the golden homes hold.
KEYED_BY_DATA = {"owed", "states", "body", "tags", "tag"}


def assert_as_listed(section, found):
    """`found` has the words of each entry."""
    file = ConfigParser(delimiters=["="], interpolation=None)
    file.optionxform = str
    file.read(ROOT / LIST, encoding="utf-8")
    listed = {name: set(words.split()) for name, words in file[section].items()}
    gone, new = _beyond(listed, found), _beyond(found, listed)
    complaints = [
        *[f"These are gone, and other programs rely on them. Put them back:\n{gone}"] * bool(gone),
        *[f"Add these to [{section}] in {LIST}. They are then there for good:\n{new}"] * bool(new),
    ]
    if complaints:
        pytest.fail("\n".join(complaints), pytrace=False)


def _beyond(these, those):
    lines = (
        " ".join([name, "=", *sorted(words - those.get(name, set()))])
        for name, words in sorted(these.items())
        if name not in those or words - those[name]
    )
    wrapper = textwrap.TextWrapper(100, subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))


def add_keys(found, name, value, path=""):
    """Each object within `value` gets an entry of its own."""
    if isinstance(value, list):
        for item in value:
            add_keys(found, name, item, f"{path}[]")
    elif isinstance(value, dict):
        found.setdefault(f"{name} {path}".strip(), set()).update(value)
        for key in value.keys() - KEYED_BY_DATA:
            add_keys(found, name, value[key], f"{path}.{key}")


def commands(command=command_group, name="cutcard"):
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def words_of(command):
    """An argument has its place, a required option a `!`, and one that takes a value a `=`."""
    arguments = [x for x in command.params if isinstance(x, click.Argument)]
    for param in command.params:
        if param in arguments:
            name = (param.metavar or param.name.upper()).strip("[].") + "..." * (param.nargs < 0)
            place = arguments.index(param) + 1
            names = [f"{place}:{name}", *[f"{place}:[{name}]"] * (not param.required)]
        else:
            mark = "!" * param.required + "=" * (not param.is_flag)
            names = [f"{name}{mark}" for name in (*param.opts, *param.secondary_opts)]
        for name in names:
            choices = getattr(param.type, "choices", ())
            yield from [f"{name.rstrip('=')}={choice}" for choice in choices] or [name]


def routes(app):
    for rule in app.url_map.iter_rules():
        yield from (f"{method} {rule.rule}" for method in rule.methods - {"HEAD", "OPTIONS"})


@pytest.fixture
def lines_of(home, history):
    """Unpacks the golden home, and fills in the lines above."""
    settle_in(unpack(home))
    with open_home(home) as opened:
        addresses.add(opened, "never-used", "json://127.0.0.1", "JSON", (), "test")
        set_mark(opened, "qa", True, "tests", "test")
    history(win(paid=17)).rename("faulty.jsonl")
    (inbox := home.parent / "inbox/watched").mkdir(parents=True)
    history(win()).rename(inbox / "rounds.jsonl")
    saved(f"{STATEMENT}\nd,2026-03-01T00:00:00Z,p,deposit,5,EUR,\n", "deposit.csv")
    history(*(win(f"rigged-{n}", table="rigged") for n in range(100))).rename("rigged.jsonl")
    history(with_side_bet("21+3", 5)).rename("side-bet.jsonl")
    sheet(1, 3, total_line(30, 60), name="gaps.csv")
    totals(f"{MARCH_1},EUR,3,30,60").rename("totals.csv")
    with_balances("1 bet 10 1 5", "2 bet 10 2 -9").rename("balances.csv")
    saved(json.dumps([stake_bet(1), stake_bet(3)]), "nonces.json")
    expected, kept = expected_of(), shlex.quote(str(GOLDEN / FIRST_RELEASE))
    known = {
        "kept": kept,
        "online": shlex.quote(str(ONLINE_FILE)),
        "examples": shlex.quote(str(ROOT / "examples")),
        "keys": f"--key {kept}/early-verifier.key --key {kept}/verifier.key",
        "commitment": expected["answers"]["shoes"][0]["commitment"],
        "open_round": expected["open_round"]["ends_as"]["round"],
    }
    return lambda text: [shlex.split(line) for line in text.format(**known).strip().splitlines()]


def test_the_commands_arguments_and_options_are_those_listed():
    assert_as_listed("commands", {name: set(words_of(x)) for name, x in commands()})


def test_the_routes_and_the_apis_parameters_are_those_listed(dashboard):
    found = {route: set() for route in routes(dashboard.app)}
    for path, item in (
        dashboard.token("read").get("/api/v1/openapi.json").response.json["paths"].items()
    ):
        for method, operation in item.items():
            asked = operation.get("parameters", ())
            found[f"{method.upper()} {path}"] = {x["name"] + "!" * x["required"] for x in asked}
    assert_as_listed("routes", found)


def printed_keys(cutcard, lines):
    found = {name: set() for name, x in commands() if "--json" in words_of(x)}
    for name in ON_ONE_STORE:
        del found[f"cutcard {name}"]
    for words in lines:
        result = cutcard(*words, "--json")
        assert result.status < 2, (words, result.err)
        name = max({" ".join(["cutcard", *words[:length]]) for length in (1, 2)} & found.keys())
        for line in result.lines:
            add_keys(found, name, line)
    assert [name for name, keys in found.items() if not keys] == [], "Add a line to COMMANDS."
    return found


def replied_keys(home, lines):
    with open_home(home) as opened:
        dashboard = Dashboard(opened)
        clients = {"GET": dashboard.user("viewer").client, "POST": dashboard.token("post").client}
        in_json = (x for x in routes(dashboard.app) if re.search(r" /api/v1/|\.json$|/healthz", x))
        found = {route: set() for route in in_json if not NOT_OFFERED.fullmatch(route)}
        for method, address in lines:
            reply = clients[method].open(address, method=method, json=BODIES.get(address))
            assert reply.status_code == (422 if method == "POST" else 200), address
            add_keys(found, f"{method} {address.partition('?')[0]}", reply.json)
        add_keys(found, "any error", clients["GET"].get("/api/v1/rounds?limit=0").json)
    assert [name for name, keys in found.items() if not keys] == [], "Add a line to REQUESTS."
    return found


def test_commands_and_routes_answer_with_the_keys_listed(cutcard, home, lines_of):
    asked = "pack --from 2000-01-01 --to 2099-12-31 --seed s --sample 100 --output pack.zip --at"
    cutcard(*asked.split(), GOLDEN / FIRST_RELEASE / "last.checkpoint")
    assert_as_listed("command-json", printed_keys(cutcard, lines_of(COMMANDS)))
    assert_as_listed("route-json", replied_keys(home, lines_of(REQUESTS)))


@pytest.mark.parametrize("line", ON_ONE_STORE.values())
def test_a_command_for_one_store_prints_the_keys_listed(cutcard, home, line):
    unpack(home)
    name, found = line.split()[0], {}
    add_keys(found, f"cutcard {name}", cutcard(*line.split(), "--json").json)
    assert_as_listed(f"{name}-json", found)


def test_the_metrics_with_their_types_and_labels_are_those_listed(cutcard, dashboard):
    cutcard("import", sheet(1))
    cutcard("verify")
    found = {}
    for family in text_string_to_metric_families(
        dashboard.token("read").get("/metrics").response.text
    ):
        found |= {sample.name: {family.type, *sample.labels} for sample in family.samples}
    assert_as_listed("metrics", found)


def test_the_environment_variables_are_those_listed():
    packages = [x.parent for x in ROOT.glob("*/__init__.py") if x.parent.name != "tests"]
    source = "".join(file.read_text("utf-8") for x in packages for file in x.rglob("*.py"))
    assert_as_listed("environment", {x: set() for x in re.findall(r'"(CUTCARD_\w+)"', source)})


@pytest.mark.parametrize(
    ("words", "told"),
    [({"gauge"}, "Put them back:\n.* = book"), ({"gauge", "book", "x"}, "Add these.*\n.* = x")],
)
def test_a_change_fails_and_says_what_to_do(words, told):
    with pytest.raises(pytest.fail.Exception, match=f"(?s){told}"):
        assert_as_listed("metrics", {"cutcard_open_findings": words})
