from pathlib import Path

import pytest

RELEASE = Path(__file__).parents[2] / "releases" / "0.2.0"


@pytest.mark.parametrize("results", ["study", "study/results"])
def test_a_dropped_folder_is_read_without_its_results_and_its_prose(http, results):
    files = {f"{results}/{x.name}": x.read_bytes() for x in (RELEASE / "fit/results").iterdir()}
    files["study/rna.csv"] = (RELEASE / "inputs" / "rna.csv").read_bytes()
    files["study/README.md"] = b"# The study\nTumours, and their controls.\n"
    answer = http.post("/datasets", files=[("file", pair) for pair in files.items()])
    assert answer.status_code == 201, answer.text
    http.delete(answer.headers["Location"])
    assert [view["name"] for view in answer.json()["views"]] == ["rna"]
