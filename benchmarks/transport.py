"""Our batched UOT against a loop over POT: ``python -m benchmarks.transport``."""

import timeit
from functools import partial

import numpy as np
import torch

from benchmarks.running import print_header, print_row
from icer_core.equations.assignment import ground_cost, sharpen
from icer_core.equations.transport import reference_cost, unbalanced_cost

_BATCH, _CLUSTERS = 256, 10


def main() -> None:
    rng = np.random.default_rng(0)
    p, q = torch.from_numpy(rng.dirichlet(np.ones(_CLUSTERS), (2, _BATCH)))
    p = sharpen(p)
    shape = ground_cost(
        torch.from_numpy(rng.standard_normal((1, _CLUSTERS, 16))), torch.ones(1).double()
    )
    reference_cost(p[:1], q[:1], shape)  # imports POT

    print_header("mean cost", "POT, ms", "ours, ms", "times as fast", "largest difference")
    for mean in (0.5, 2, 10, 50):
        cost = shape * mean / shape[shape > 0].mean()
        started = timeit.default_timer()
        expected = reference_cost(p, q, cost)
        theirs = timeit.default_timer() - started
        solve = partial(unbalanced_cost, p, q, cost)
        ours = np.median(timeit.repeat(solve, number=1, repeat=30))
        difference = (solve() - expected).abs().max()
        times = f"{1000 * theirs:.0f}", f"{1000 * ours:.1f}", f"{theirs / ours:.0f}"
        print_row(str(mean), *times, f"{difference:.1e}")


if __name__ == "__main__":
    main()
