"""A command-line flag for each field of ``Options``."""

from typing import Any

import click

from icer_core.options import Options


def training_flags(command: click.Command) -> click.Command:
    """Add the flags. They give text, or None when left out, for ``Options.parse`` to check."""
    schema = Options.model_json_schema()
    for name, field in schema["properties"].items():
        flag = "--" + name.replace("_", "-")
        text = f"{field['description']}{_defaults(field)}"
        if field.get("type") == "boolean":
            option = click.Option([f"{flag}/--no-{flag[2:]}"], default=None, help=text)
        else:
            option = click.Option(
                ["-k", flag] if name == "n_clusters" else [flag],
                metavar=_metavar(field),
                required=name in schema["required"],
                help=text,
            )
        command.params.append(option)
    return command


def _metavar(field: dict[str, Any]) -> str:
    if "enum" in field:
        return f"[{'|'.join(map(str, field['enum']))}]"
    return {"integer": "INTEGER", "number": "NUMBER"}.get(field.get("type", ""), "TEXT")


def _defaults(field: dict[str, Any]) -> str:
    defaults = field.get("x-presets") or {"default": field.get("default")}
    shown = "; ".join(f"{name}: {value}" for name, value in defaults.items() if value is not None)
    return f"  [{shown}]" if shown else ""
