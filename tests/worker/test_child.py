import subprocess
import sys

from tests.support.servers import DEADLINE_SECONDS


def test_the_child_exits_when_its_input_closes():
    command = [sys.executable, "-P", "-m", "worker.child", "cpu"]
    child = subprocess.run(command, input=b"", timeout=DEADLINE_SECONDS, check=False)
    assert child.returncode == 0
