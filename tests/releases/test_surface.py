"""A program that follows a release's docs keeps working, and gets answers of the same types."""

import copy
import re
from pathlib import Path

import pytest

from icer.cli import main
from icer_core import ICER
from tests.releases.surface.calls import CALLS
from tests.releases.surface.names import name_lines
from tests.releases.surface.promises import BROKEN_ON_PURPOSE, broken_promises
from tests.releases.surface.routes import route_lines
from tests.releases.surface.session import call_lines, session
from tests.support.programs import ROOT


def everything(name):
    """Today's docs play no part: what a release showed must work even if they no longer do."""
    return True


def recorded(release):
    return set((release / "surface.txt").read_text().splitlines())


@pytest.fixture(scope="module")
def openapi(live):
    return live.http.get("/openapi.json").json()


@pytest.fixture(scope="module")
def asked(live, tmp_path_factory):
    """The session's names, of which the local ones outlast it, and the lines of all its calls."""
    with session(live.http, tmp_path_factory.mktemp("surface"), everything) as names:
        return names, set(call_lines(CALLS, names, everything))


def test_what_the_docs_of_a_release_showed_still_holds(release, openapi, asked):
    today = {*route_lines(openapi), *name_lines(everything), *asked[1]}
    broken = broken_promises(recorded(release), today)
    assert [x for x in broken if not any(re.search(known, x) for known in BROKEN_ON_PURPOSE)] == []


def test_what_is_broken_on_purpose_has_an_upgrade_step():
    changelog = " ".join((ROOT / "CHANGELOG.md").read_text().split())
    assert [step for step in BROKEN_ON_PURPOSE.values() if step not in changelog] == []


def test_every_call_works_today(asked):
    assert [line for line in asked[1] if " fails with " in line] == []


def broken_by(today, *starts):
    """Of the promises of 0.2.0 that start like this."""
    lines = recorded(Path(__file__).with_name("0.2.0"))
    return broken_promises({line for line in lines if line.startswith(starts)}, set(today))


def test_a_documented_method_must_stay_and_keep_its_types(asked, monkeypatch):
    call, original = "model.predict_frame(views)", ICER.predict_frame

    def broken():
        return broken_by(call_lines([call], asked[0], everything), call)

    monkeypatch.setattr(ICER, "predict_frame", lambda *given: original(*given).assign(more=1))
    assert broken() == []
    monkeypatch.setattr(ICER, "predict_frame", lambda *given: original(*given).astype(float))
    assert broken() == [f"gone: {call}['label']: integer"]
    monkeypatch.delattr(ICER, "predict_frame")
    assert f"gone: {call}" in broken()


def test_a_field_of_an_answer_must_stay_and_keep_its_type(openapi):
    changed, route = copy.deepcopy(openapi), "GET /jobs/{id}/verdict"
    fields, place = changed["components"]["schemas"]["Verdict"]["properties"], f"{route} 200 $"
    fields["more"] = {"type": "string"}
    assert broken_by(route_lines(changed), route) == []
    fields["verdict"] = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    assert broken_by(route_lines(changed), route) == [f"new: {place}.verdict may be null"]
    fields["verdict"] = {"type": "array"}
    assert broken_by(route_lines(changed), route) == [f"gone: {place}.verdict: string"]
    del fields["verdict"]
    assert f"gone: {place}.verdict" in broken_by(route_lines(changed), route)


def test_a_documented_flag_must_stay_and_may_not_become_required(monkeypatch):
    jobs = main.commands["jobs"]
    [limit] = [option for option in jobs.params if option.name == "limit"]
    monkeypatch.setattr(limit, "required", True)
    assert broken_by(name_lines(everything), "icer jobs") == ["new: icer jobs requires --limit"]
    monkeypatch.setattr(jobs, "params", [option for option in jobs.params if option is not limit])
    assert broken_by(name_lines(everything), "icer jobs") == [
        "gone: icer jobs --limit takes a value"
    ]


def test_a_flag_that_no_doc_shows_may_go(monkeypatch):
    serve = main.commands["serve"]
    undocumented = [option for option in serve.params if option.name == "port"]
    assert undocumented
    monkeypatch.setattr(serve, "params", [x for x in serve.params if x not in undocumented])
    assert broken_by(name_lines(everything), "icer serve") == []


def test_a_name_that_no_doc_shows_is_not_promised(release):
    text = (release / "surface.txt").read_text()
    for name in (".take", "from_options", "checkpoints", "icer.wake", "self"):
        assert name not in text
