"""Warnings on codes such as -999, which may be a gap where they are read as numbers, or not."""

from collections.abc import Sequence

from icer_core.data.dataset import Dataset
from icer_core.options import Options
from icer_core.preparation.marks import find_codes
from icer_core.preparation.recipe import Treatment, Wishes


def about_codes(
    dataset: Dataset,
    options: Options | None = None,
    taken: Sequence[Treatment] | None = None,
    are_new: bool = False,
) -> list[str]:
    """``taken`` has the treatment of each view in a fit with these ``options``.

    Without them it is about the fit with no options that may follow. Samples that ``are_new`` may
    hold marks that the recipe does not name, since no fitted sample had them.
    """
    messages = []
    for v, name in enumerate(dataset.view_names):
        if options and Wishes.of(options, name, name in dataset.levels).gap_mark == "none":
            continue
        counts, marks, doubtful = find_codes(dataset.observed[v])
        gaps = marks if taken is None else taken[v].marks
        messages += [
            f"View {name!r} holds {code:g} in {counts[code]:,} of its cells, where it was read as "
            "a number. If it stands for a missing value, leave those cells empty, or fit with "
            f"view_gap_marks={name}={code:g}. If not, a fit with view_gap_marks={name}=none does "
            "not warn."
            for code in sorted([*marks, *doubtful])
            if code in counts and code not in gaps
        ]
        if taken and are_new:
            messages += [
                f"View {name!r} holds {code:g} in {counts[code]:,} of its cells, which the model "
                f"takes as gaps. If they are values, fit with view_gap_marks={name}=none."
                for code in gaps
                if code in counts and code != taken[v].recipe["gap_mark"]
            ]
    return messages
