import pytest

from icer_core import InputError
from icer_core.options import Options
from icer_core.reading.options import ReadOptions


@pytest.mark.parametrize(
    ("kind", "option", "text", "phrase"),
    [
        (Options, "top_features", "500,2000", "top_features is .* both '500' and '2000' for all"),
        (Options, "top_features", "500,*=2000", "both '500' and '2000' for all"),
        (Options, "view_gap_marks", "-999,-99", "both '-999' and '-99' for all"),
        (Options, "view_weights", "rna=2,atac=1, rna=0", "both '2' and '0' for 'rna'"),
        (Options, "view_weights", '{"rna": 2, "rna": 0}', "'rna' comes twice"),
        (ReadOptions, "samples_in", "rows,columns", "both 'rows' and 'columns' for all"),
        (ReadOptions, "header_row", "a=1,a=2", "both '1' and '2' for 'a'"),
        (ReadOptions, "labels_from", "a=x,a=y", "both 'x' and 'y' for 'a'"),
    ],
)
def test_two_values_for_one_name_are_refused(kind, option, text, phrase):
    with pytest.raises(InputError, match=phrase):
        kind.parse({option: text} | ({"n_clusters": 2} if kind is Options else {}))


def test_a_bare_value_may_stand_beside_named_ones_and_the_same_value_may_come_twice():
    options = Options.parse({"n_clusters": 2, "top_features": "500,all=20,all=20"})
    assert options.top_features == {"*": 500, "all": 20}
