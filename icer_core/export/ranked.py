"""A differential table as a ranked list, in the .rnk format that GSEA and fgsea read."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from icer_core.errors import InputError

# Tabs and line ends would part a name. R's read.table also trips on quotes and on "#".
_BREAKS = re.compile(r"[\s\"'#]+")
_FORMULA = re.compile(r"^[=+\-@]")


def rnk_text(rows: Iterable[Mapping[str, Any]]) -> str:
    """A line for each feature with its ``statistic``, the highest first, and no header.

    A feature with too few values for one is left out. Of features with the same name, the one
    furthest from 0 stays.
    """
    lists, ranks = set(), dict[str, float]()
    for row in rows:
        lists.add((row["cluster"], row["view"]))
        name = _FORMULA.sub(r"_\g<0>", _BREAKS.sub("_", row["feature"].strip())) or "_"
        rank = row["statistic"]
        if rank is not None and abs(rank) >= abs(ranks.get(name, 0)):
            ranks[name] = rank
    if len(lists) > 1:
        raise InputError("A ranked list is of one cluster and one view. Choose cluster and view.")
    ordered = sorted(ranks.items(), key=lambda pair: -pair[1])
    return "".join(f"{name}\t{rank:z.8g}\n" for name, rank in ordered)


def rnk_name(cluster: int, against: int | None, view: str) -> str:
    """With no hyphen, which GSEA does not take in the name of a file."""
    other = "" if against is None else f"_against_{against}"
    return f"cluster_{cluster}{other}_{re.sub(r'[^A-Za-z0-9]+', '_', view)[:80]}.rnk"
