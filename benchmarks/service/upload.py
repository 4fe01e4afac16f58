"""What a large upload costs the gateway, and those who poll it meanwhile."""

import time
from statistics import median

import click
import numpy as np

from benchmarks.service.measuring import MIB, in_each_mode, verdict, watching
from harness.stack import throwaway_stack
from harness.workload import submit, succeeded

_N_FEATURES = 1024


@in_each_mode
@click.option("--mib", default=1024, show_default=True, help="The size of the npz.")
def main(mode: str, mib: int) -> bool:
    """Post an npz of two dense views to /datasets, while another client polls a job."""
    with throwaway_stack(mode) as (stack, _):
        stack.start_trainer()
        address = submit(stack.http)
        succeeded(stack.http, address)
        path, rng = stack.log.with_name("large.npz"), np.random.default_rng(0)
        shape = (mib * MIB // (2 * 4 * _N_FEATURES), _N_FEATURES)
        np.savez(path, *(rng.random(shape, np.float32) for _ in range(2)))

        with watching(stack, address) as strain, path.open("rb") as file:
            started = time.perf_counter()
            answer = stack.http.post("/datasets", files={"file": file})
            seconds = time.perf_counter() - started
        assert answer.json().get("n_samples") == shape[0], answer.text
    polls = strain.poll_seconds
    print(
        f"  {mib:,} MiB read and stored in {seconds:.1f} s; the gateway grew by "
        f"{strain.growth_bytes / MIB:.0f} MiB; {len(polls)} polls took {1000 * median(polls):.0f} "
        f"ms at the median and {1000 * max(polls):.0f} ms at worst"
    )
    met = strain.growth_bytes < 200 * MIB and max(polls) < 1
    return verdict(met, "growth under 200 MiB, and no poll of a second")


if __name__ == "__main__":
    main()
