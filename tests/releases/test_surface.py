"""A program that was written against a release keeps working."""

import pytest

from tests.releases.surface import REQUIRES, http_surface, local_surface


@pytest.fixture(scope="module")
def today(live):
    return {*http_surface(live.http.get("/openapi.json").json()), *local_surface()}


@pytest.fixture
def recorded(release):
    return set((release / "surface.txt").read_text().splitlines())


def test_no_released_name_is_gone(recorded, today):
    assert sorted(name for name in recorded - today if REQUIRES not in name) == []


def test_nothing_released_requires_more_than_it_did(recorded, today):
    demands = (name for name in today - recorded if REQUIRES in name)
    assert sorted(name for name in demands if name.partition(REQUIRES)[0] in recorded) == []
