import json

import numpy as np
import pytest

from icer_core.errors import InputError
from icer_core.reports.edits import Edit, last_change

SIZES = [30, 20, 10, 3, 0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "changes nothing"),
        ({"merge": [], "names": {}}, "changes nothing"),
        ({"merges": [[0, 1]]}, "did you mean 'merge'"),
        ({"merge": [0, 1]}, r"Write it as \[\[0, 1\]\]"),
        ({"merge": [[1, 1]]}, "at least two clusters"),
        ({"merge": [[0, 1], [1, 2]]}, "cluster 1 twice"),
        ({"merge": [[0, 5]]}, "merge has cluster 5, but the clusters are 0 to 4"),
        ({"drop": [-1]}, "drop has cluster -1"),
        ({"drop": [True, False]}, "Give a number"),
        ({"drop": np.array([True, False])}, "Give a number"),
        ({"drop": [1.5]}, "fractional part"),
        ({"names": {9: "NK"}}, "names has cluster 9"),
        ({"merge": [[0, 1]], "drop": [1]}, "1 is both merged and dropped"),
        ({"merge": [[0, 1]], "split": {0: 2}}, "0 is both merged and split"),
        ({"split": {0: 2}, "drop": [0]}, "0 is both split and dropped"),
        ({"names": {0: "a"}, "drop": [0]}, "0 is both named and dropped"),
        ({"merge": [[0, 1]], "names": {0: "a", 1: "b"}}, "names differs for them"),
        ({"drop": [0, 1, 2, 3]}, "leaves nothing"),
        ({"merge": [[0, 1, 2, 3]]}, "leaves only one cluster"),
        ({"split": {0: 1}}, "2 to 1000 parts, or auto"),
        ({"split": {3: "auto"}}, "Cluster 3 has 3 samples"),
        ({"split": {2: 6}}, "needs at least 12"),
        ({"names": {0: "a\0b"}}, "no control characters"),
        ({"names": {0: "x" * 201}}, "at most 200"),
        ({"resolution": 3, "drop": [0]}, "resolution replaces every cluster"),
        ({"resolution": 3, "alternative": 1}, "cannot go with alternative"),
        ({"resolution": 9}, "those from 2 to 4"),
        ({"alternative": 0}, "lists only 1 and 2"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused_with_its_cause(given, message):
    with pytest.raises(InputError, match=message):
        Edit.parse(given).check(SIZES, [2, 3, 4], [1, 2])


def test_all_but_one_cluster_may_be_dropped_if_that_one_is_split():
    edit = Edit.parse({"split": {1: 3}, "drop": [0, 2, 3, 4]})
    edit.check(SIZES, [], [])
    assert edit.origins(5, {1: 3}) == [[1], [1], [1]]


def test_the_child_keeps_the_parents_order_and_names_and_further_parts_come_last():
    edit = Edit.parse({"merge": [[4, 1]], "split": {0: "auto"}, "drop": [2], "names": {3: " NK "}})
    origins = edit.origins(6, {0: 3})
    assert origins == [[0], [1, 4], [3], [5], [0], [0]]
    names = edit.names_after(["T", "a", "junk", "old", "b", 7], origins)
    assert names == ["T 1", "a + b", "NK", 7, "T 2", "T 3"]


def test_a_merged_cluster_is_named_by_any_of_its_numbers_and_a_blank_takes_a_name_off():
    edit = Edit.parse({"merge": [[0, 2]], "names": {2: "B", 1: ""}})
    assert edit.names_after(["x", "y", "z"], edit.origins(3, {})) == ["B", None]


def test_a_step_is_json_and_gives_its_edit_back():
    given = {"merge": np.array([[0, 1]]), "split": {np.int64(3): 2}, "names": {2: "NK"}}
    edit = Edit.parse(given)
    step = json.loads(json.dumps(edit.step()))
    assert step["words"] == "Merged 0 and 1. Split 3 into 2. Named 2 (NK)."
    assert Edit.from_step(step) == edit
    naming = Edit.parse({"names": {0: "T"}}).step()
    assert last_change([step, naming]) == step
    assert last_change([naming]) is None
