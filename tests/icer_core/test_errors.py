"""An error suggests the reading options that its message names, and no others."""

import ast
import re
from pathlib import Path

import pytest

from icer_core import InputError, read_dataset
from icer_core.reading.options import ReadOptions

ROOT = Path(__file__).parents[2]
# An option that is also a plain word counts where a message says "set views" or "in ignore".
OPTION = re.compile(
    "|".join(
        rf"\b({name})\b" if "_" in name else rf"\b(?:[Ss]et|in|or|with) ({name})\b"
        for name in ReadOptions.model_fields
    )
)


def literals(node, variables):
    """The text in an expression, and in what is assigned to the variables that it uses."""
    for part in ast.walk(node):
        if isinstance(part, ast.Constant) and isinstance(part.value, str):
            yield part.value
        elif isinstance(part, ast.FormattedValue) and isinstance(part.value, ast.Name):
            for value in variables.get(part.value.id, []):
                yield from literals(value, {})


def input_errors():
    """The place, the options in the message and those suggested, of each in the source."""
    for path in (p for name in ("icer_core", "app") for p in (ROOT / name).rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        variables = {}
        for node in (n for n in nodes if isinstance(n, ast.Assign)):
            variables.setdefault(ast.unparse(node.targets[0]), []).append(node.value)
        for call in (n for n in nodes if isinstance(n, ast.Call)):
            if ast.unparse(call.func) in ("InputError", "LimitError"):
                message = " ".join(literals(call.args[0], variables))
                named = {match[match.lastindex] for match in OPTION.finditer(message)}
                suggested = {
                    name
                    for given in call.keywords
                    if given.arg == "suggest"
                    for name in literals(given, {})
                }
                yield f"{path.name}:{call.lineno}", named, suggested


def test_each_error_suggests_exactly_the_options_that_its_message_names():
    errors = list(input_errors())
    # The options of a fit have their own messages, although view_kinds is among them too.
    assert [e for e in errors if e[1] != e[2] and not e[0].startswith("trainable.py")] == []
    remedies = {name for *_, suggested in errors for name in suggested}
    assert remedies == {*ReadOptions.model_fields} - {"plan"}


@pytest.mark.parametrize(
    ("content", "options", "suggested"),
    [
        ("id,x\na,1\na,2\n", {}, ["repeated_ids", "id_column", "samples_in"]),
        ("id,x\na,1\nb,2\n", {"ignore": "z"}, ["ignore"]),
        ("id,x\n", {}, []),
    ],
)
def test_the_suggestions_do_not_depend_on_a_file_s_name(tmp_path, content, options, suggested):
    path = tmp_path / "header_row.csv"
    path.write_text(content)
    with pytest.raises(InputError) as caught:
        read_dataset(path, **options)
    assert [own["option"] for own in caught.value.suggestions] == suggested
