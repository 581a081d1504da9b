"""The files in deploy/ fit today's command line, the packaging and each other."""

import json
import re
import shlex
import tomllib

import click
import pytest
import yaml

from cli.group import command_group
from tests.support.manual import page
from tests.support.paths import ROOT

SERVICES = sorted(ROOT.glob("deploy/systemd/*.service"))
COMPOSE = yaml.safe_load(page("deploy/compose.yaml"))["services"]
DOCKERFILE = page("deploy/Dockerfile")
SETTINGS = dict(re.findall(r"^#?(\w+)='(.*)'$", page("deploy/systemd/cutcard.env"), re.MULTILINE))


def parse(arguments):
    """Raise an error unless the command line takes these words. Return the command's name."""
    command, words = command_group, list(arguments)
    while isinstance(command, click.Group):
        command = command.commands[words.pop(0)]
    _, extra, _ = command.make_parser(click.Context(command)).parse_args(words)
    assert extra == [], arguments
    return arguments[0]


def test_every_command_that_is_deployed_exists_with_its_options():
    units = "".join(map(page, SERVICES)).replace("$SERVE_OPTIONS", SETTINGS["SERVE_OPTIONS"])
    lines = re.findall(r"^ExecStart=\S+/cutcard (.*)", units, re.MULTILINE)
    assert {parse(shlex.split(line)) for line in lines} == {"serve", "watch"}
    commands = [json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.MULTILINE)[1])]
    commands += [COMPOSE[name]["command"] for name in ("server", "watcher")]
    assert [parse(words[1:]) for words in commands] == ["serve", "serve", "watch"]


@pytest.mark.parametrize("name", ["docs/deployment.md", "docs/containers.md"])
def test_the_commands_of_the_first_run_exist_with_their_options(name):
    lines = re.findall(r"(?:^ +|--rm nightly )cutcard ([^#&\n]*)", page(name), re.MULTILINE)
    assert {parse(shlex.split(line)) for line in lines} >= {"user", "key", "checkpoint"}


def test_the_services_share_their_account_settings_and_limits():
    shared = {
        page(unit).split("all three services.\n")[1].split("\n\n")[0].strip() for unit in SERVICES
    }
    assert (len(SERVICES), len(shared)) == (3, 1)
    unit = dict(line.split("=") for line in shared.pop().splitlines())
    assert SETTINGS["CUTCARD_HOME"] == f"/var/lib/{unit['StateDirectory']}"
    assert SETTINGS["TMPDIR"] == f"/var/cache/{unit['CacheDirectory']}"


def test_the_image_is_given_every_package_and_nothing_of_a_home():
    packaging = tomllib.loads(page("pyproject.toml"))
    needed = {x.rstrip("*") for x in packaging["tool"]["setuptools"]["packages"]["find"]["include"]}
    needed |= {
        "pyproject.toml",
        packaging["project"]["readme"],
        *packaging["project"]["license-files"],
    }
    needed |= set(re.findall(r"/source/(\S+)", DOCKERFILE))
    _comment, first, *rules = page(".dockerignore").splitlines()
    assert (first, {rule[1:] for rule in rules if rule.startswith("!")}) == ("*", needed)


def test_compose_has_no_default_password_and_publishes_on_loopback_only():
    password = COMPOSE["db"]["environment"]["POSTGRES_PASSWORD"]
    assert re.fullmatch(r"\$\{\w+:\?.*\}", password)
    assert COMPOSE["server"]["environment"]["PGPASSWORD"] == password
    ports = [port for service in COMPOSE.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1:8021:8021"]
