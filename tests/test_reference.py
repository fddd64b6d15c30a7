"""`--help` and the docstrings are complete, and docs/reference.md is what they give."""

import inspect
import re
import runpy
import shlex
from pathlib import Path
from typing import get_args

import pytest
import typer

import boxwrench
from boxwrench import plugins
from boxwrench.cli.app import app
from boxwrench.cli.help import PANELS

REFERENCE = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_reference.py"))
COMMANDS = typer.main.get_command(app).commands
PUBLIC = {name: getattr(module, name) for module in (boxwrench, plugins) for name in module.__all__}
PUBLIC |= {
    f"{name}.{method}": member
    for name, owner in PUBLIC.items()
    if isinstance(owner, type)
    for method, member in REFERENCE["methods"](owner).items()
}


def test_the_page_is_current():
    page = REFERENCE["PAGE"].read_text(encoding="utf-8")
    assert page == REFERENCE["page"](), "Run: python docs/make_reference.py"


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_names_every_parameter(name):
    member = PUBLIC[name]
    assert member.__doc__ and not member.__doc__.startswith(f"{name}("), "a dataclass's own"
    if isinstance(member, type) and issubclass(member, Exception):
        return
    wanted = set()
    for each in inspect.signature(member).parameters.values():
        group = get_args(each.annotation) if each.kind == each.VAR_KEYWORD else ()
        wanted |= set(group[0].__annotations__) if group else {each.name}
    named = re.findall(r"`(\w+)[`[]|^ +(\w+):", inspect.getdoc(member), re.MULTILINE)
    assert wanted - {"self"} <= {"".join(pair) for pair in named}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_every_option_in_panels_of_a_readable_size(cli, name):
    shown = cli(name, "--help").out
    for parameter in COMMANDS[name].params:
        assert "." in parameter.help, parameter.name
        assert parameter.metavar or parameter.is_flag, parameter.name
        assert "".join(parameter.help.split()) in "".join(shown.split())
        assert all(flag in shown for flag in parameter.opts if flag.startswith("-"))
    assert all(len(re.findall(r"^  -", panel, re.MULTILINE)) <= 10 for panel in shown.split("\n\n"))
    program, command, *arguments = shlex.split(shown.partition("Example:")[2])
    assert (program, command) == ("boxwrench", name)
    COMMANDS[name].make_context(name, arguments)  # raises if the example would not parse


def test_every_command_is_in_a_group_and_panels_name_only_options_that_exist(cli):
    groups = re.findall(r"^(\w.*):\n((?:  .*\n)+)", cli("--help").out, re.MULTILINE)
    listed = {title: re.findall(r"^  (\w+) ", rows, re.MULTILINE) for title, rows in groups}
    assert sorted(name for names in listed.values() for name in names) == sorted(COMMANDS)
    assert max(map(len, listed.values())) <= 10
    flags = {each.opts[0] for command in COMMANDS.values() for each in command.params}
    assert set(" ".join(PANELS.values()).split()) <= flags
