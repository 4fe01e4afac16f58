import json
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


TABLE = ("run 2, p=0.05.csv", b'"Nr, main","Age, years",p,q\n1,50,1.5,2\n2,60,2.5,3\n')


def stored(http, files, **fields):
    answer = http.post("/datasets", files=[("file", TABLE), *files], data=fields)
    assert answer.status_code == 201, answer.text
    http.delete(answer.headers["Location"])
    return answer.json()


def test_a_readme_and_a_picture_are_passed_over_without_their_folder_too(http):
    others = [("file", ("README.md", b"# Study\na, b\n")), ("file", ("plot.png", b"\x89PNG\0"))]
    found = stored(http, others)
    assert len(found["views"]) == 1
    assert any("'plot.png'" in note for note in found["notes"])


def test_options_as_json_give_a_plan_that_reads_the_same_as_text_or_as_a_file(http):
    first = stored(
        http, [], id_column='["Nr, main"]', ignore=json.dumps({TABLE[0]: ["Age, years"]})
    )
    assert (first["first_sample_ids"], first["first_feature_names"]) == (["1", "2"], [["p", "q"]])
    plan = json.dumps(first["plan"])
    for again in (stored(http, [], plan=plan), stored(http, [("plan", ("plan.json", plan))])):
        assert again["previews"] == first["previews"]


def test_a_plan_over_http_is_never_a_path(http, tmp_path):
    (path := tmp_path / "plan.json").write_text('{"files": []}')
    answer = http.post("/datasets", files=[("file", TABLE)], data={"plan": str(path)})
    assert (answer.status_code, "not valid JSON" in answer.json()["detail"]) == (422, True)


def test_two_files_of_true_labels_are_named(http):
    labels = [("labels", (name, b"id,label\n1,a\n")) for name in ("a.csv", "b.csv")]
    answer = http.post("/datasets", files=[("file", TABLE), *labels])
    assert "'a.csv' and 'b.csv' were each given as the true labels" in answer.json()["detail"]
