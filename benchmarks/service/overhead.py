"""What the service adds to a fit, from the upload to the labels."""

import time
import warnings
from pathlib import Path
from statistics import median

import click
import torch
from threadpoolctl import threadpool_limits

from benchmarks.service.measuring import in_each_mode, verdict
from harness.stack import throwaway_stack
from harness.workload import QUICK, handwritten, npz, post_job
from icer_core import ICER, IcerWarning, read_dataset
from icer_core.experiments.example import example_arrays
from icer_core.options import Options
from icer_core.result.in_memory import fit_result

# A short schedule, so that the fit's own jitter does not drown the difference.
_FIELDS = QUICK | {"n_clusters": 10}
_IDLE_SECONDS = 0.5


@in_each_mode
@click.option("--rounds", default=9, show_default=True)
@click.option(
    "--handwritten",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The panel's folder, to fit Handwritten in place of the example data.",
)
def main(mode: str, rounds: int, folder: Path | None) -> bool:
    """Fit the example data through an idle service and in this process, in turn, on one thread."""
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", IcerWarning)
    content, times = handwritten(folder)[0] if folder else npz(example_arrays()), []
    with throwaway_stack(mode) as (stack, _), threadpool_limits(1):
        stack.start_trainer()
        path = stack.log.with_name("data.npz")
        path.write_bytes(content)
        dataset = read_dataset(path)
        model = ICER.from_options(Options.parse(_FIELDS), "cpu").fit(dataset)  # warms this process
        for _round in range(rounds):
            time.sleep(_IDLE_SECONDS)
            started = time.perf_counter()
            answer = post_job(stack.http, content, _FIELDS, {"Prefer": "wait=100"})
            labels = stack.http.get(f"{answer.headers['Location']}/labels").json()["labels"]
            served = time.perf_counter() - started

            time.sleep(_IDLE_SECONDS)
            started = time.perf_counter()
            model.fit(dataset)
            fitting = time.perf_counter() - started
            started = time.perf_counter()
            fit_result(dataset, model.model_.options, "cpu").findings()
            times.append((served, fitting, time.perf_counter() - started - fitting))
            assert labels == model.labels_.tolist(), "The two fits differ"
    through_http, in_process, findings = zip(*times, strict=True)
    added = [served - direct for served, direct, _ in times]
    print(
        f"  {median(through_http):.2f} s through HTTP, {median(in_process):.2f} s in process; "
        f"{median(added):.2f} s added (first job {added[0]:.2f} s, worst {max(added):.2f} s), "
        f"of which a job's findings take {median(findings):.2f} s"
    )
    return verdict(median(added) - median(findings) <= 1, "at most 1 s added beside the findings")


if __name__ == "__main__":
    main()
