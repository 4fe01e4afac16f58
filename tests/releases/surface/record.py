"""Print the surface of whichever ICER is on the path, as far as its docs show it.

Usage: ``python -m tests.releases.surface.record REPOSITORY URL``, with its service at URL.
"""

import ast
import re
import sys
import tempfile
from pathlib import Path

import httpx

import icer
from icer_core import ICER
from tests.releases.surface.calls import CALLS, SCIKIT_LEARN
from tests.releases.surface.names import name_lines
from tests.releases.surface.routes import route_lines
from tests.releases.surface.session import call_lines, session

FOR_DEVELOPERS = "architecture.md"


def main(repository, url):
    words = documented_words(Path(repository)) | SCIKIT_LEARN
    shown = words.__contains__
    calls = [call for call in CALLS if _words_of(call) <= words]
    with (
        httpx.Client(base_url=url, timeout=120, trust_env=False) as http,
        tempfile.TemporaryDirectory() as folder,
        session(http, Path(folder), shown) as names,
    ):
        _check_coverage(names, calls, words)
        lines = {*route_lines(http.get("/openapi.json").json()), *name_lines(shown)}
        for line in call_lines(calls, names, shown):
            if " fails with " in line:
                print(f"Left out: {line}", file=sys.stderr)
            else:
                lines.add(line)
    print(*sorted(lines), sep="\n")


def documented_words(repository):
    """The names and flags in the code blocks and code spans of the user docs."""
    pages = [repository / "README.md", *(repository / "docs").glob("*.md")]
    text = "\n".join(page.read_text() for page in pages if page.name != FOR_DEVELOPERS)
    code = " ".join(re.findall(r"```.*?```|`[^`]*`", text, re.DOTALL))
    return {*re.findall(r"\w+", code), *re.findall(r"[\w-]+", code)}


def _words_of(call):
    nodes = [*ast.walk(ast.parse(call))]
    keywords = {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg}
    return keywords | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def _check_coverage(names, calls, words):
    """Each method and attribute that the docs name must be in a call."""
    public = {*dir(names["model"]), *dir(names["job"]), *dir(icer.Client)}
    parameters = ICER().get_params()
    # The session itself deletes jobs.
    called = {word for call in calls for word in _words_of(call)} | {"delete"}
    if missing := sorted((public & words) - called - set(parameters)):
        sys.exit(f"The docs show {', '.join(missing)}. Add a call of each to calls.py.")


if __name__ == "__main__":
    main(*sys.argv[1:])
