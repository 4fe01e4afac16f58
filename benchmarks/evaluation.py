"""The part of a fit that evaluates contributions: ``python -m benchmarks.evaluation FOLDER``."""

import argparse
import cProfile
import pstats
import time
from pathlib import Path

from benchmarks.running import fit, print_header, print_row
from harness.cases import Arrays, load_case, read_cases
from icer_core.network.game import Game


def _fraction(arrays: Arrays) -> float:
    with cProfile.Profile(time.process_time) as profile:
        fit(arrays)
    functions = pstats.Stats(profile).get_stats_profile().func_profiles
    return functions[Game.play.__name__].cumtime / functions["fit_model"].cumtime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    cases = [case[:2] for case in read_cases(folder)] + [("proteinfold", 0.0)]
    fit(load_case(folder, *cases[0], 0))  # warms up
    print_header("case", "fraction of the fit")
    for name, rate in cases:
        print_row(f"{name}, r = {rate:g}", _fraction(load_case(folder, name, rate, 0)))


if __name__ == "__main__":
    main()
