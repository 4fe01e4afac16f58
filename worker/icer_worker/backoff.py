"""How long to wait between tries at a storage that is down or asks for a slower pace."""

import random
from collections.abc import Iterator

_LONGEST_SECONDS = 30.0


def growing_pauses(longest: float = _LONGEST_SECONDS) -> Iterator[float]:
    """Their bound doubles from 2 seconds. Each is random, so that workers do not try in step."""
    bound = 1.0
    while True:
        bound = min(2 * bound, longest, _LONGEST_SECONDS)
        yield random.uniform(bound / 2, bound)
