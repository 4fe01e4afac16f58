"""The commands, flags, options and settings. ``shown`` says whether the docs have a name."""

import click

from icer.cli import main
from icer.service import Settings  # by a path that every release has
from icer_core import ICER
from icer_core.reading.options import ReadOptions
from tests.releases.surface.promises import REQUIRES


def name_lines(shown):
    settings = [f"ICER_{name.upper()}" for name in Settings.model_fields]
    yield from (f"setting {name}" for name in filter(shown, settings))
    yield from (f"ICER({name}=)" for name in filter(shown, ICER().get_params()))
    yield from (f"read_dataset({name}=)" for name in filter(shown, ReadOptions.model_fields))
    # The docs point to `icer submit --help` for the list of the flags.
    in_help = {flag for option in _options(main.commands["submit"]) for flag in _flags(option)}
    yield from _commands("icer", main, lambda name: shown(name) or name in in_help)


def _commands(prefix, group, shown):
    for name in filter(shown, group.commands):
        command, place = group.commands[name], f"{prefix} {name}"
        yield place
        if isinstance(command, click.Group):
            yield from _commands(place, command, shown)
        arguments = [given for given in command.params if isinstance(given, click.Argument)]
        for position, argument in enumerate(arguments):
            yield from _values(f"{place} argument {position}", argument)
            if argument.required:
                yield f"{place}{REQUIRES}argument {position}"
        for option in _options(command):
            for flag in filter(shown, _flags(option)):
                yield from _values(f"{place} {flag}", option)
            if option.required:
                yield f"{place}{REQUIRES}{max(option.opts, key=len)}"


def _options(command):
    options = [given for given in command.params if isinstance(given, click.Option)]
    return [option for option in options if not option.hidden]


def _flags(option):
    return [*option.opts, *option.secondary_opts]


def _values(place, given):
    yield f"{place} {'stands alone' if getattr(given, 'is_flag', False) else 'takes a value'}"
    if given.multiple or given.nargs == -1:
        yield f"{place} can be repeated"
    yield from (f"{place}={choice}" for choice in getattr(given.type, "choices", ()))
