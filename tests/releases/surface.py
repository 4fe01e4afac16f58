"""The public names, one per line. As a script it prints those of whichever ICER is on the path.

A line "X requires Y" is a demand on the caller, and every other line is an offer.
"""

import inspect
import re
import warnings
from dataclasses import fields, is_dataclass

import click
import numpy as np

import icer
import icer_core
from app.broker import QUEUE, WAKE_TASK
from app.settings import Settings
from icer.cli import main
from icer_core.reading.options import ReadOptions

REQUIRES = " requires "


def http_surface(openapi):
    def parts(schema, place):
        if "$ref" in schema:
            schema = openapi["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        for choice in schema.get("anyOf", []):
            yield from parts(choice, place)
        for value in [*schema.get("enum", []), schema.get("const")]:
            yield from [f"{place}={value}"] if value else []
        for name, field in schema.get("properties", {}).items():
            yield f"{place} {name}"
            yield from parts(field, f"{place} {name}")
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                yield from parts(schema[key], place)

    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {re.sub(r'{[^}]*}', '{id}', path)}")
            for given in (p for p in operation.get("parameters", []) if p["in"] != "path"):
                yield (place := f"{route} {given['in']} {given['name']}")
                yield from parts(given["schema"], place)
                yield from [f"{route}{REQUIRES}{given['name']}"] if given.get("required") else []
            for body in operation.get("requestBody", {}).get("content", {}).values():
                yield from parts(body["schema"], f"{route} form")
                yield from (f"{route}{REQUIRES}{name}" for name in body["schema"]["required"])
            for status, answer in operation["responses"].items():
                for media, body in answer.get("content", {}).items() if status[0] == "2" else ():
                    yield f"{route} {status} {media}"
                    yield from parts(body.get("schema", {}), f"{route} {status}")


def local_surface():
    yield from _commands()
    yield from (f"Celery {name}" for name in (f"queue {QUEUE}", f"task {WAKE_TASK}"))
    yield from (f"setting ICER_{name.upper()}" for name in Settings.model_fields)
    yield from (f"ReadOptions {name}" for name in ReadOptions.model_fields)
    for package in (icer, icer_core):
        for name in package.__all__:
            yield from _python(f"{package.__name__}.{name}", getattr(package, name))
    with warnings.catch_warnings(action="ignore"):
        fitted = icer_core.ICER(2, pretrain_epochs=1, epochs=10, steps_per_epoch=1).fit([np.eye(8)])
    yield from (f"icer_core.ICER.{name}" for name in dir(fitted) if re.fullmatch(r"[a-z].*_", name))


def _commands():
    for name, command in main.commands.items():
        yield (place := f"icer {name}")
        arguments = [p for p in command.params if isinstance(p, click.Argument)]
        yield from (f"{place} argument {i}" for i in range(len(arguments)))
        for given in command.params:
            yield from [f"{place}{REQUIRES}{given.opts[-1]}"] if given.required else []
            for flag in () if given in arguments else (*given.opts, *given.secondary_opts):
                yield f"{place} {flag}"
                yield from (f"{place} {flag}={x}" for x in getattr(given.type, "choices", ()))


def _python(place, thing):
    yield place
    if inspect.isclass(thing):
        yield from (f"{place} is a {base.__name__}" for base in thing.__mro__[1:] if _error(base))
        yield from (f"{place}.{f.name}" for f in (fields(thing) if is_dataclass(thing) else ()))
        for name in dir(thing):
            member = getattr(thing, name)
            owner = getattr(getattr(member, "fget", member), "__module__", "") or ""
            if owner.startswith("icer") and (name[0] != "_" or name in ("__init__", "__enter__")):
                yield from _python(f"{place}.{name}", member)
    elif callable(thing):
        for position, given in enumerate(inspect.signature(thing).parameters.values()):
            if given.kind in (given.VAR_POSITIONAL, given.VAR_KEYWORD):
                yield f"{place} takes {given.kind.description} arguments"
                continue
            yield f"{place}({given.name}=)"
            if given.kind != given.KEYWORD_ONLY:
                yield f"{place} argument {position} is {given.name}"
            if given.default is given.empty:
                yield f"{place}{REQUIRES}{given.name}"


def _error(kind):
    return issubclass(kind, Exception)


if __name__ == "__main__":
    print(*local_surface(), sep="\n")
