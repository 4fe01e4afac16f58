import pytest

from icer_core import InputError
from icer_core.export.ranked import rnk_name, rnk_text


def rows(*pairs, cluster=0):
    return [{"cluster": cluster, "view": "rna", "feature": f, "statistic": t} for f, t in pairs]


def test_each_name_comes_once_with_a_rank_and_breaks_no_line():
    given = rows(("A", 1.0), ("B", None), ("C", float("nan")), ("A", -3.0), ("x\ty\n#'z", 2.5))
    assert rnk_text([*given, *rows(("=1+1", -0.0))]) == "x_y_z\t2.5\n_=1+1\t0\nA\t-3\n"


def test_two_clusters_are_not_mixed_in_one_list():
    with pytest.raises(InputError, match="one cluster and one view"):
        rnk_text(rows(("A", 1.0)) + rows(("B", 1.0), cluster=1))


def test_a_views_name_cannot_leave_the_folder():
    assert rnk_name(1, 0, "../rna-seq") == "cluster_1_against_0__rna_seq.rnk"
