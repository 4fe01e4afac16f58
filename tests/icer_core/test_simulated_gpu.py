import subprocess
import sys
from pathlib import Path

import pytest

from harness.programs import environment

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "check",
    [
        "it_refuses_what_cuda_refuses",
        "both_presets",
        "every_path_of_the_search",
        "the_evidence",
        pytest.param("the_edits", marks=pytest.mark.slow),
        "the_worker",
        pytest.param("the_workers_refits", marks=pytest.mark.slow),
        "a_small_fit_seldom_waits",
    ],
)
def test_on_a_device_that_keeps_cudas_rules(check):
    command = [sys.executable, "-m", "tests.support.on_simulated_gpu", check]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
