import json
import re
import shlex
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest

from cli.group import command_group
from domain.events import SandboxMarked
from domain.rules import Ruleset
from domain.side_bets import all_kinds
from domain.stored import TOPICS, encode, leaf
from importers.mappings.field_path import FieldPath
from importers.mappings.nested_layout import ALL_FIELDS
from importers.nested.path_finder import PathFinder
from importers.sheets.columns import ROUNDS
from importers.supplier import all_suppliers
from replay.fairness.catalogue import TESTS
from replay.shuffles import all_schemes
from replay.verdict import KINDS, UNCHECKED
from service.reports import kinds as reports
from tests.support.manual import example, examples, page
from tests.support.paths import ROOT
from tests.support.rounds import NOON, box, hand, round_
from tests.support.sheets import saved
from web.requests.round_addresses import RoundFilters

PAGES = [*ROOT.glob("docs/**/*.md"), ROOT / "README.md"]
PAGES += [ROOT / "examples/README.md", ROOT / "tests/golden/README.md"]
PACKAGES = [marker.parent for marker in ROOT.glob("*/__init__.py")]


@pytest.mark.parametrize("name", command_group.commands)
def test_every_command_and_option_is_in_the_manual(name):
    (section,) = [
        s for s in page("docs/commands.md").split("\n## `") if re.match(rf"{name}[ `]", s)
    ]
    command = command_group.commands[name]
    under_it = getattr(command, "commands", {})
    params = [param for each in (command, *under_it.values()) for param in each.params]
    options = [o for p in params for o in p.opts if o.startswith("-")] + list(under_it)
    assert [option for option in options if f"`{option}" not in section] == []


def test_every_route_of_the_api_and_every_filter_is_in_the_manual(dashboard):
    rules = dashboard.app.url_map.iter_rules()
    routes = {x.rule.removeprefix("/api/v1") for x in rules if x.rule.startswith("/api/v1/")}
    assert [route for route in routes if f" {route}" not in page("docs/api.md")] == []
    filters = [field.data_key or name for name, field in RoundFilters().fields.items()]
    assert [name for name in filters if f"`{name}`" not in page("docs/dashboard.md")] == []


def test_the_manual_has_every_metric_and_alerts_on_no_other(dashboard):
    served = re.findall(r"# TYPE (\w+)", dashboard.token("metrics").get("/metrics").response.text)
    assert set(re.findall(r"cutcard_\w+", page("docs/monitoring.md"))) == set(served)


def test_every_event_of_the_log_is_in_the_manual():
    source = "".join(
        page(x) for name in ("cli", "service", "web") for x in (ROOT / name).rglob("*.py")
    )
    events = set(re.findall(r'"(?:debug|info|warning|error)",\s+"([a-z-]+)"', source))
    assert len(events) > 10
    assert [x for x in events if f"`{x}`" not in page("docs/monitoring.md")] == []


def test_the_example_batch_verifies(dashboard):
    sent = re.search(" -d '(.*)'", example("docs/api.md", "sh"), re.DOTALL)[1]
    reply = dashboard.token("post").client.post("/api/v1/rounds", data=sent).json
    assert [verdict["verdict"] for verdict in reply["verdicts"]] == ["verified"]


def test_every_setting_kind_and_check_is_in_the_manual():
    for name, keys in ("rules", Ruleset.__struct_fields__), ("verdicts", [*KINDS, *UNCHECKED]):
        assert [key for key in keys if f"`{key}`" not in page(f"docs/{name}.md")] == []


def test_every_stored_field_is_in_the_manual():
    rows = [line for line in page("docs/journal.md").splitlines() if line.startswith("|")]
    for kind, topic in TOPICS.items():
        (row,) = [line for line in rows if f"`{topic}`" in line]
        assert [field for field in kind.__struct_fields__ if f"`{field}`" not in row] == []


@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        "docs/getting-started.md",
        "docs/seals.md",
        "docs/packs.md",
        "docs/wallet.md",
        "docs/mappings.md",
    ],
)
def test_the_commands_run_as_shown(cutcard, name):
    shutil.copytree(ROOT / "tests/cases", "tests/cases")
    shutil.copytree(ROOT / "examples", "examples")
    saved(example("docs/mappings.md", "json"), "acme.json")
    saved(example("docs/mappings.md", "toml"), "acme.toml")
    saved(example("docs/mappings.md", "toml", 1), "acme-rules.toml")
    saved(example("docs/sheets.md", "csv"), "rounds.csv")
    saved(example("docs/wallet.md", "csv"), "wallet.csv")
    for step in "".join(examples(name, "console")).split("$ cutcard ")[1:]:
        line, shown = step.split("\n", 1)
        command, _, file = line.partition(" > ")
        result = cutcard(*shlex.split(command))
        assert result.status < 2
        assert "Not intact" not in result.err
        if file:
            Path(file).write_text(result.out, encoding="utf-8")
        else:
            pattern = "(.*\n)*".join(map(re.escape, shown.split("...\n")))
            assert re.fullmatch(pattern, result.out), command


def test_the_example_leaf_is_a_real_one():
    assert f"`{leaf('home', 1, *encode(SandboxMarked(NOON))).decode()}`" in page("docs/evidence.md")


def test_the_example_round_verifies(cutcard, history):
    checked = cutcard("check", history(json.loads(example("docs/history.md", "json"))), "--json")
    assert (checked.json["verdict"], checked.err) == ("verified", "")


def test_the_example_verdict_is_a_real_one(cutcard, history):
    short = round_("9S 8H", box(hand("AS KH", "", 22), player="p-17"), id="r-1002", shoe="s")
    verdict = cutcard("check", history(short), "--json").json
    verdict["findings"][0]["id"] = "…"
    assert verdict == json.loads(example("docs/verdicts.md", "json"))


def test_the_example_ruleset_loads(cutcard):
    Path("house.toml").write_text(example("docs/rules.md", "toml"))
    assert cutcard("rules", "house.toml", "--json").json["settings"]["decks"] == 8


def test_the_example_schedule_and_mapping_work(cutcard):
    saved(example("docs/rules.md", "toml"), "house.toml")
    schedule = saved(example("docs/rules.md", "toml", 2))
    assert (
        cutcard("check", saved(example("docs/sheets.md", "csv")), "--ruleset", schedule).status == 0
    )
    theirs, mapping = example("docs/mappings.md", "csv"), example("docs/mappings.md", "toml", 2)
    assert (
        cutcard("check", saved(theirs), "--mapping", saved(mapping), "--json").json["verdict"]
        == "verified"
    )


def test_every_fairness_test_is_in_the_manual():
    ranges = {f"rank-{number}" for number in range(3, 9)}
    assert [x for x in TESTS.keys() - ranges if f"`{x}`" not in page("docs/fairness.md")] == []


def test_every_side_bet_supplier_scheme_report_and_mapped_field_is_in_the_manual():
    outcomes = [name for kind in all_kinds().values() for name in (kind.name, *kind.outcomes)]
    for name, words in {
        "rules": outcomes,
        "suppliers": all_suppliers(),
        "shuffles": all_schemes(),
        "reports": reports.KINDS,
        "mappings": ALL_FIELDS,
    }.items():
        assert [word for word in words if f"`{word}`" not in page(f"docs/{name}.md")] == []


@pytest.mark.parametrize(
    ("field", "row", "found"),
    [
        ("insurance_stake", {"bets": {"type": "INS", "amount": 5}}, [5]),
        ("boxes", {"seats": {"A": 1, "B": 2}}, [1, 2]),
        ("other_bets", {"t3": {"stake": 1, "win": 0}}, [{"name": "21+3", "in": 1, "out": 0}]),
        ("dealer", {"cards": ["hole", "up", "draw"]}, ["up", "hole", "draw"]),
    ],
)
def test_the_manuals_paths_find_what_it_says(field, row, found):
    path = re.search(f'`{field} = "(.*?)"`', page("docs/mappings.md"))[1]
    assert PathFinder().find(FieldPath(path), row) == found


def test_every_column_is_in_the_manual():
    assert [name for name in ROUNDS.columns if f"`{name}`" not in page("docs/sheets.md")] == []


def test_every_link_in_the_manual_leads_somewhere():
    for file in PAGES:
        for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page(file)):
            path = file.parent / target if target else file
            titles = re.findall("^#+ (.*)", page(path), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert path.exists(), (file.name, target)
            assert anchor in ["", *anchors], (file.name, target)


def test_every_page_is_in_the_index():
    index = page("docs/README.md")
    names = [file.relative_to(ROOT / "docs").as_posix() for file in ROOT.glob("docs/**/*.md")]
    assert [name for name in names if f"]({name})" not in index] == ["README.md"]


def test_every_page_that_the_source_cites_exists():
    source = "".join(page(file) for package in PACKAGES for file in package.rglob("*.py"))
    cited = set(re.findall(r"docs/[\w/-]+\.md", source))
    assert [name for name in cited if not (ROOT / name).exists()] == []


def test_every_path_and_module_that_the_manual_names_exists():
    folders = "|".join(package.name for package in PACKAGES)
    for file in PAGES:
        text = page(file)
        for new_file in re.findall(r"Save as\s(`\S+`)", text):
            text = text.replace(new_file, "")
        for path in re.findall(rf"`((?:bench|{folders})/[\w/.-]+)`", text):
            assert (ROOT / path).exists(), (file.name, path)
        for name in re.findall(rf"`((?:{folders})\.(?!db\b)[\w.]+)[`(]", text):
            resolve_name(name)
