"""Write reference.md from `--help` and the docstrings: python docs/make_reference.py"""

import inspect
import re
from collections import Counter
from pathlib import Path

import typer

import boxwrench
from boxwrench import plugins
from boxwrench.cli.app import app
from boxwrench.cli.help import OWN, PANELS, as_typed, panel_of, usage

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# Reference

`python docs/make_reference.py` generates this page, which has the first sentence of each entry.
`boxwrench COMMAND --help` and Python's `help()` have the rest, with the defaults.

`TASK` is a project, a table, a catalog name, or a WRENCH folder or zip. Results go to standard
output and progress to standard error. A mistake in the input exits with status 2.
Options after "Takes" are under [shared options](#shared-options).
A name in italics is a group of them.
"""
PYTHON = """\
## Python

Import these from `boxwrench`. A function also takes its command's shared options as keywords, so
`--text-column` is `text_column`.
"""
MADE_FOR_YOU = ("BoxwrenchError", "BoxwrenchWarning", "Labels", "Votes", "Workspace")


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) ", " ".join(text.split()))[0]


def block(options: list) -> list[str]:
    width = max(len(as_typed(option)) for option in options) + 2
    lines = [as_typed(option).ljust(width) + first_sentence(option.help) for option in options]
    return ["```text", *lines, "```", ""]


def commands() -> list[str]:
    """An option stands under its command, unless another command describes it in the same words."""
    every = typer.main.get_command(app).commands
    options = {
        name: {
            (as_typed(each), first_sentence(each.help)): each
            for each in command.params
            if panel_of(each) != "Arguments" and not each.required
        }
        for name, command in every.items()
    }
    uses = Counter(key for own in options.values() for key in own)
    shared = {panel: {} for panel in (OWN, *PANELS)}
    for key, option in (item for own in options.values() for item in own.items()):
        if uses[key] > 1:
            shared[panel_of(option)][key] = option
    lines, group = [], None
    for name, command in every.items():
        if group != (group := command.rich_help_panel):
            lines += [f"## {group}", ""]
        typed = " ".join([name, *usage(command)])
        summary, also = f"`{typed}`: {first_sentence(command.help)}", []
        for panel, members in shared.items():
            taken = [f"`{each.opts[0]}`" for key, each in members.items() if key in options[name]]
            also += [f"*{panel.lower()}*"] if len(taken) == len(members) > 1 else taken
        lines += [f"### {name}", "", summary + (f" Takes {', '.join(also)}." if also else ""), ""]
        if own := [option for key, option in options[name].items() if uses[key] == 1]:
            lines += block(own)
    lines += ["## Shared options", ""]
    for panel, members in shared.items():
        if members:
            lines += [*([] if panel == OWN else [f"*{panel}*", ""]), *block([*members.values()])]
    return lines


def entry(name: str, member: object, with_parameters: bool = True) -> str:
    if with_parameters:
        signature = inspect.signature(member)
        bare = [
            inspect.Parameter(each.name, each.kind)
            for each in signature.parameters.values()
            if each.name != "self"
        ]
        name += str(inspect.Signature(bare))
    return f"- `{name}`: {first_sentence(member.__doc__)}"


def names(module: object) -> list[str]:
    lines = []
    for name in sorted(module.__all__, key=str.lower):
        member = getattr(module, name)
        lines.append(entry(name, member, with_parameters=name not in MADE_FOR_YOU))
        if isinstance(member, type) and name not in MADE_FOR_YOU:
            lines += [f"  {entry(*each)}" for each in methods(member).items()]
    return [*lines, ""]


def methods(owner: type) -> dict[str, object]:
    """The public ones that it defines. scikit-learn adds `set_fit_request` and the like."""
    own = {name: getattr(owner, name, None) for name in vars(owner) if not name.startswith("_")}
    return {
        name: member
        for name, member in own.items()
        if inspect.isroutine(member) and getattr(member, "__module__", "") == owner.__module__
    }


def page() -> str:
    lines = [INTRODUCTION, *commands(), PYTHON, *names(boxwrench)]
    return "\n".join([*lines, "Import these from `boxwrench.plugins`.", "", *names(plugins)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
