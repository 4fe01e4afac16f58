import json
import sys

from tests.support.programs import run

SCRIPT = """
import logging, warnings
from icer_app.logs import configure_logging
from icer_app.settings import load_settings

configure_logging(load_settings())
log = logging.getLogger("library")
log.warning("Cannot reach %s\\n", "redis://:hunter2@redis/0 or db?password=hunter3&user=me")
warnings.warn("a warning")
try:
    raise ValueError("the key hunter1 leaked")
except ValueError:
    log.exception("It broke", extra={"job_id": 7})
"""


def test_whatever_is_logged_becomes_a_line_of_json_with_no_secret(tmp_path):
    text = run([sys.executable, "-c", SCRIPT], tmp_path, ICER_API_KEYS="ann:hunter1").stderr
    address, warning, error = map(json.loads, text.splitlines())
    assert "hunter" not in text
    assert address["event"] == "Cannot reach redis://***@redis/0 or db?password=***&user=me\n"
    assert warning.keys() == {"time", "level", "logger", "event"}
    assert (error["level"], error["job_id"]) == ("error", 7)
    assert "ValueError: the key *** leaked" in error["exception"]
