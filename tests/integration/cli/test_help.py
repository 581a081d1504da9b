"""`cutcard --help` shows every command, and a run loads only the command that it needs."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import click
import pytest

import cli.commands
from cli.group import command_group
from cli.run import run
from tests.support.paths import ROOT

SUBGROUPS = {
    name: command
    for name, command in command_group.commands.items()
    if isinstance(command, click.Group)
}


@pytest.fixture
def help_of(capsys, monkeypatch):
    """Return a function that gives a command's help on a terminal of 80 columns."""
    monkeypatch.setenv("COLUMNS", "80")

    def print_help(*words):
        assert run([*words, "--help"]) == 0
        return capsys.readouterr().out

    return print_help


def first_sentence(command):
    return " ".join(command.help.split()).split(". ")[0].removesuffix(".") + "."


def test_every_command_is_under_one_heading_with_its_whole_summary_on_one_line(help_of):
    _usage, _about, _options, *sections, _statuses = help_of().split("\n\n")
    assert [section.splitlines()[0] for section in sections] == [
        "Check and import history:",
        "See what was found:",
        "Report and file:",
        "Run unattended:",
        "Prove that the record is intact:",
        "Run the dashboard and the API:",
        "Run the built-in table:",
        "Look after the home:",
    ]
    rows = [line.split(maxsplit=1) for section in sections for line in section.splitlines()[1:]]
    assert sorted(rows) == [
        [name, first_sentence(command)] for name, command in sorted(command_group.commands.items())
    ]
    assert max(map(len, help_of().splitlines())) <= 80


@pytest.mark.parametrize("name", SUBGROUPS)
def test_no_summary_of_a_subcommand_is_cut_off(help_of, name):
    lines = help_of(name).partition("Commands:\n")[2].splitlines()
    assert [line.split(maxsplit=1) for line in lines] == [
        [word, first_sentence(command)]
        for word, command in sorted(SUBGROUPS[name].commands.items())
    ]


def test_no_command_is_written_and_then_left_out():
    written = {
        member
        for module in pkgutil.iter_modules(cli.commands.__path__, "cli.commands.")
        for member in vars(import_module(module.name)).values()
        if isinstance(member, click.Command)
    }
    groups = [command_group, *SUBGROUPS.values()]
    assert written == {command for group in groups for command in group.commands.values()}


def test_a_command_loads_only_its_own_module():
    script = (
        "import sys; from cli.run import run; run(['replay', '--help']); "
        "print(*(name for name in sys.modules if name.startswith(('cli.commands.', 'flask'))))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed.splitlines()[-1] == "cli.commands.replay"
