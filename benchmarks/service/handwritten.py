"""A real data set from upload to labels, and the memory that the service holds meanwhile."""

import time
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
import psutil

from benchmarks.service.measuring import MIB, in_each_mode, verdict
from harness.programs import Program
from harness.stack import throwaway_stack
from harness.workload import handwritten, submit
from icer_core.evidence.scores import score_labels


@in_each_mode
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(mode: str, folder: Path) -> bool:
    """Post Handwritten at a missing rate of 0.3, without its labels. FOLDER holds the panel."""
    content, truth = handwritten(folder)
    with throwaway_stack(mode) as (stack, _):
        programs = {"worker": stack.start_trainer()} if stack.distributed else {}
        programs["gateway"] = stack.gateway
        stack.wait_until_up()
        peaks, started = dict.fromkeys(programs, 0), time.perf_counter()
        address = submit(stack.http, content, {"n_clusters": 10})
        while not stack.http.get(address, headers={"Prefer": "wait=1"}).json()["finished_at"]:
            peaks = {name: max(peaks[name], _memory_bytes(programs[name])) for name in programs}
        labels = stack.http.get(f"{address}/labels").raise_for_status().json()["labels"]
        seconds = time.perf_counter() - started
    scores = score_labels(truth, np.array(labels))
    assert scores is not None
    print(f"  ACC {scores['acc']:.3f} and NMI {scores['nmi']:.3f} in {seconds:.0f} s")
    for name, peak in peaks.items():
        print(f"  the {name} and its children held {peak / MIB:,.0f} MiB at most")
    return verdict(scores["acc"] >= 0.8, "ACC of at least 0.80")


def _memory_bytes(program: Program) -> int:
    """Resident memory, in which the pages that a fork shares count twice."""
    parent, total = psutil.Process(program.process.pid), 0
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


if __name__ == "__main__":
    main()
