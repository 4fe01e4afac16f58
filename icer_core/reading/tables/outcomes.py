"""Tables of outcomes, and the columns of outcomes in a view's table."""

from dataclasses import replace
from functools import partial

from icer_core.data import names
from icer_core.data.outcomes import SET_ASIDE_AS_OUTCOME, find_outcomes
from icer_core.reading.context import Parts, Reading
from icer_core.reading.outcomes import NARROW, aside_from_view
from icer_core.reading.tables.numbers import is_na
from icer_core.reading.tables.parts import vector_part
from icer_core.reading.tables.row_names import KeyedTable
from icer_core.reading.tables.table import Table


def sets_aside_table(table: Table, reading: Reading) -> bool:
    """Whether it is a table of outcomes that the user does not want as a view, nor any part of."""
    options = reading.options
    if table.name in options.views or any(name in table.header for name in options.keep):
        return False
    if not (_is_outcome_table(table) and table.has_numbers()):
        return False
    return bool(reading.set_aside([table.name], None, SET_ASIDE_AS_OUTCOME))


def without_outcomes(keyed: KeyedTable, found: Parts, reading: Reading) -> KeyedTable:
    """A view's table with its samples in rows, whose outcomes go to the annotations."""
    table = keyed.table
    outcomes = _outcomes(table)
    columns = [table.header[j] for j in outcomes]
    aside = aside_from_view(table.name, columns, len(table.header), "columns", reading)
    dropped = [j for j in outcomes if table.header[j] in aside]
    if len(dropped) in (0, len(table.header)):
        return keyed
    found.annotations += (replace(vector_part(keyed, j), is_spare=True) for j in dropped)
    return replace(keyed, table=table.without(*dropped))


def _is_outcome_table(table: Table) -> bool:
    """By its name and an event's flag, or by outcomes among columns that describe the samples."""
    header, outcomes = table.header, _outcomes(table)
    if len(header) <= NARROW and names.OUTCOME_TABLE.fullmatch(table.name):
        return bool(outcomes) or any(_count_levels(table, j) == 2 for j in range(len(header)))
    if not outcomes:
        return False
    described, measured = len(outcomes), 0
    for j, name in enumerate(header):
        is_id = names.ID_HEADER.fullmatch(name) or names.UNNAMED.fullmatch(name)
        if j in outcomes or is_id or (j == 0 and table.is_text(j)):
            continue
        if table.is_text(j) or names.CLINICAL_DETAIL.fullmatch(name):
            described += 1
        else:
            measured += 1
    # With over a third of measurements it is a view, from which only the outcomes are taken.
    return 2 * measured <= described


def _outcomes(table: Table) -> list[int]:
    return find_outcomes(table.header, partial(_count_levels, table), table.name)


def _count_levels(table: Table, j: int) -> int:
    return sum(1 for cell in set(table.text(j)) if not is_na(cell))
