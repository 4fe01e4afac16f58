import numpy as np
from scipy import sparse

from icer_core.preparation.fingerprints import column_order, row_fingerprints


def mutations():
    rng = np.random.default_rng(0)
    return (rng.random((300, 400)) < rng.uniform(0.02, 0.3, 400)).astype(np.float32)


def test_rows_of_zeros_and_ones_get_distinct_fingerprints_in_any_order_and_form():
    table, rng = mutations(), np.random.default_rng(1)
    rows, columns, found = rng.permutation(300), rng.permutation(400), row_fingerprints(table)
    assert len(set(found)) == 300
    for shuffled in (table[rows][:, columns], sparse.csr_array(table[rows][:, columns])):
        np.testing.assert_array_equal(row_fingerprints(shuffled), found[rows])


def test_rows_with_a_few_rare_mutations_are_told_apart_by_who_shares_them():
    table = (np.random.default_rng(0).random((150, 120)) < 0.03).astype(np.float32)
    table = table[:, table.sum(axis=0) > 1]
    assert len(set(row_fingerprints(table))) == len(np.unique(table, axis=0))


def test_columns_end_in_one_order_whichever_they_came_in():
    table = mutations()
    shuffled = np.random.default_rng(1).permutation(table, axis=1)
    ordered = shuffled[:, column_order(sparse.csr_array(shuffled))]
    np.testing.assert_array_equal(ordered, table[:, column_order(table)])


def test_the_sign_of_a_zero_or_of_a_gap_plays_no_part():
    table = np.array([[0, np.nan, 1], [2, 0, 3]], np.float32)
    signed = np.where(table > 0, table, -table)
    np.testing.assert_array_equal(row_fingerprints(signed), row_fingerprints(table))
