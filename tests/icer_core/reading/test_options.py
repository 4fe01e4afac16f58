"""Options for one file, and what carries over to new samples."""

import pytest

from icer_core import InputError, read_dataset
from tests.icer_core.reading.support import (
    as_new,
    assert_refused,
    assert_views,
    layout_of,
    normal,
    npz,
    says,
    text,
)

MIRNA = "id,m1,m2\ns1,11.836,2.125\ns2,3.250,4.500\n"
PLAIN = [[11.836, 2.125], [3.25, 4.5]]
PROTEIN = [[1.049, 2], [3, 4]]
BOTH = ["protein.csv", "mirna.csv"]
CASES = {
    "decimal": ('id,p,q\ns1,"1,049",2\ns2,3,4\n', "comma"),
    "header_row": ("x,a,b\ny,p,q\ns1,1.049,2\ns2,3,4\n", "2"),
    "encoding": ("id,p,µ\ns1,1.049,2\ns2,3,4\n", "cp1252"),
    "ignore": ("id,p,q,site\ns1,1.049,2,u\ns2,3,4,u\n", "site"),
    "repeated_ids": ("id,p,q\ns1,1.049,2\ns2,3,4\ns2,0,0\n", "first"),
}


def write(option, name="protein.csv"):
    text("mirna.csv", MIRNA)
    return text(name, CASES[option][0], "cp1252")


@pytest.mark.parametrize("option", CASES)
def test_the_suggested_option_is_for_that_file_alone(option):
    write(option)
    with pytest.raises(InputError, match=f"{option}=protein=") as caught:
        read_dataset(*BOTH)
    value, suggestion = CASES[option][1], caught.value.suggestions[0]
    assert (suggestion["option"], suggestion["file"]) == (option, "protein")
    assert value in suggestion["values"]
    for given in (f"protein={value}", f"protein.csv={value}", {"protein": value}):
        assert_views(read_dataset(*BOTH, **{option: given}), PROTEIN, PLAIN)
    assert_refused(BOTH, f"{option} names 'lipid", **{option: f"protein={value},lipid={value}"})


@pytest.mark.parametrize("name", ["protein.csv", "next month.csv"])
@pytest.mark.parametrize("option", CASES)
def test_an_option_for_a_file_carries_over_to_its_view(option, name):
    write(option)
    fitted = layout_of(read_dataset(*BOTH, **{option: {"protein": CASES[option][1]}}))
    new = as_new(fitted, write(option, name), text("other.csv", MIRNA))
    assert_views(new, PROTEIN, PLAIN)
    is_said = says(new.warnings, f"{option}={CASES[option][1]} carried over", "'protein'")
    assert is_said == (option != "header_row")  # which the model's features show


def test_a_bare_option_carries_over_too_and_overrules_what_does():
    bare = layout_of(read_dataset(write("decimal"), decimal="comma"))
    assert_views(as_new(bare, "protein.csv"), PROTEIN)
    fitted = layout_of(read_dataset("protein.csv", decimal="protein=comma"))
    new = as_new(fitted, "protein.csv", decimal="point")
    assert (new.observed[0][0, 0], new.warnings) == (1049, ())


def test_a_bare_decimal_mark_warns_of_a_file_that_has_only_the_other():
    write("decimal")
    assert says(read_dataset(*BOTH, decimal="comma").warnings, "mirna.csv", "decimal=mirna=auto")
    assert_views(read_dataset(*BOTH, decimal="comma,mirna=auto"), PROTEIN, PLAIN)


def test_a_name_is_ignored_in_one_file_and_may_hold_an_equals_sign():
    text("a.csv", "id,p,q,r=1\ns1,1,2,3\n"), text("b.csv", "id,p,x\ns1,4,5\n")
    dataset = read_dataset("a.csv", "b.csv", ignore="b=p,r=1", samples_in="rows")
    assert dataset.feature_names == [["p", "q"], ["x"]]
    npz("c.npz", p=normal(5, 2), x=normal(5, 3)), npz("d.npz", p=normal(5, 4), z=normal(5, 6))
    assert read_dataset("c.npz", "d.npz", ignore={"d": ["p"]}).view_names == ["c.p", "x", "z"]


def test_a_faulty_value_for_one_file_gets_one_message():
    with pytest.raises(InputError, match=r"^decimal is .*'point' or 'comma'\.$"):
        read_dataset("a.csv", decimal="a=dot")


@pytest.mark.parametrize(
    ("ignore", "left"),
    [
        ("Age, years", ["Age", "Nr,main", "p"]),
        ("Age, p", ["Age, years", "Nr,main"]),
        ("Nr,main", ["Age, years", "Age", "p"]),
        ("Age, years,p", ["Age", "Nr,main"]),
        (["Age, years", "Nr,main"], ["Age", "p"]),
        ('{"run 2, p=0.05": ["Age, years"]}', ["Age", "Nr,main", "p"]),
        ("run 2, p=0.05.csv=Age, years", ["Age", "Nr,main", "p"]),
    ],
)
def test_names_may_hold_commas_and_equals_signs(ignore, left):
    file = text("run 2, p=0.05.csv", 'id,"Age, years",Age,"Nr,main",p\ns1,1,2,3,4\ns2,5,6,7,8\n')
    dataset = read_dataset(file, ignore=ignore, samples_in="run 2, p=0.05=rows")
    assert dataset.feature_names == [left]


def test_a_column_that_is_called_as_its_file_is_ignored_alone():
    text("diet.csv", "id,diet,p\ns1,low,1\ns2,high,2\n")
    plan = {"files": [{"file": "diet.csv", "names": {"diet": "ignored"}}]}
    for options in ({"ignore": "diet=diet"}, {"ignore": {"diet.csv": "diet"}}, {"plan": plan}):
        assert read_dataset("diet.csv", **options).feature_names == [["p"]]
