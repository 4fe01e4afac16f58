"""The log: a JSON object per line on stderr, with a job's and a request's ID, and no secret."""

import logging
import re
from functools import partial

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict, Processor

from icer_app.settings import Settings
from icer_app.store.api_keys import SECRET_PATTERN
from icer_app.store.keys import UUID_PATTERN

_URL_PASSWORD = r"(?<=://)[^/\s:@]*:\S+(?=@)|(?<=password=)[^\s&]+"
_JOB_PATH = re.compile(rf"/jobs/{UUID_PATTERN}(?:/|$)")
_VERBOSE_LOGGERS = ("alembic", "botocore", "celery.app.trace", "celery.worker.strategy")


def configure_logging(settings: Settings) -> None:
    """Code logs through ``logging``, and gives fields such as ``job_id`` in ``extra``."""
    secrets = map(re.escape, sorted(settings.api_keys, key=len, reverse=True))
    steps: list[Processor] = [
        structlog.processors.TimeStamper("iso", key="time"),
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.stdlib.ExtraAdder(["job_id", "dataset_id", "attempt", "worker", "exception"]),
        structlog.contextvars.merge_contextvars,
        structlog.processors.format_exc_info,
        _describe_request,
        partial(_redact, re.compile("|".join([*secrets, SECRET_PATTERN, _URL_PASSWORD]))),
    ]
    as_json = structlog.processors.JSONRenderer(default=str)
    handler = logging.StreamHandler()
    handler.setFormatter(
        ProcessorFormatter(as_json, foreign_pre_chain=steps, pass_foreign_args=True)
    )
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    for name in _VERBOSE_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)


def _describe_request(_logger: object, _level: str, line: EventDict) -> EventDict:
    """uvicorn's access line as fields, without the query, where a client might put its key."""
    if line["logger"] == "uvicorn.access":
        client, method, target, _, status = line["positional_args"]
        path = target.partition("?")[0]
        line.update(event=f"{method} {path}", status=status, client=client)
        if job := _JOB_PATH.search(path):
            line["job_id"] = job[1]
    line.pop("positional_args", None)
    return line


def _redact(secret: re.Pattern[str], _logger: object, _level: str, line: EventDict) -> EventDict:
    for key in line.keys() & {"event", "exception"}:
        line[key] = secret.sub("***", line[key])
    return line
