import os
import subprocess
import sys

import psutil

from tests.support.programs import ROOT, pause, wait_until_gone

STARTER = """
import pathlib, sys
from harness.programs import Program

Program(["sh", "-c", "sleep 3600 & echo $$ $!; wait"], pathlib.Path(), {})
sys.stdin.read()
"""


def test_a_program_has_its_own_session_and_still_ends_with_whatever_started_it():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STARTER], cwd=ROOT, **pipes) as starter:
        program, child = (psutil.Process(int(pid)) for pid in starter.stdout.readline().split())
        assert os.getsid(child.pid) == program.pid
        pause(child)
    wait_until_gone([program, child])
