"""Requests to a service, repeated while its failure may be temporary or its work goes on."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from icer.errors import ServiceError
from icer.terminal.printable import printable
from icer.terminal.progress import showing_progress
from icer_core import InputError, __version__
from icer_core.reports.jobs import ANALYSES, UNFINISHED, why_unanswered

log = logging.getLogger("icer.client")

T = TypeVar("T")
Files = Sequence[tuple[str, str, Path]]  # the field, the file's name, and where it lies

_TRANSIENT = (None, 429, 502, 503, 504)
# The service may read an upload for minutes before it answers.
_TIMEOUT = httpx.Timeout(900, connect=10)
# A stream has a ping every 15 seconds, so one that misses three is dead.
_STREAM_TIMEOUT = httpx.Timeout(45, connect=10)
_EVENT_STREAM = "text/event-stream"
_FIRST_CONTACT_SECONDS = 2
_PAGE = 1000
_ANALYSIS_ROUTES = tuple(f"/{kind}" for kind in ANALYSES)
_SHORT_WAIT = {"Prefer": "wait=1"}  # so that the progress shows each second
_backoff = wait_exponential(multiplier=0.25, max=5)


class _UnderWayError(Exception):
    """The service has a job at work on the answer."""

    def __init__(self, job_id: str) -> None:
        self.job_id = job_id


class Connection:
    """Every request that goes through it must be safe to repeat."""

    def __init__(self, url: str, key: str | None, retry_seconds: float) -> None:
        base = _parse_url(url)
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        headers = {"User-Agent": f"icer/{__version__}"}
        if key := (key or "").strip():
            if not re.fullmatch(r"[!-~]+", key):
                raise InputError("The key has spaces or is not ASCII. Give the secret alone.")
            headers["Authorization"] = f"Bearer {key}"
        self._http = httpx.Client(base_url=base, headers=headers, timeout=_TIMEOUT)
        self._retry_seconds = retry_seconds
        self._reached = False

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, files: Files = (), **arguments: Any) -> bytes:
        """The answer's body. If a job must first work it out, wait however long that takes."""
        if method == "GET" and path.partition("?")[0].endswith(_ANALYSIS_ROUTES):
            arguments["headers"] = _SHORT_WAIT
        while True:
            try:
                return self._with_retries(lambda: self._send(method, path, files, arguments))
            except _UnderWayError as work:
                self._follow(work.job_id)

    def json(self, method: str, path: str, files: Files = (), **arguments: Any) -> Any:
        body = self.request(method, path, files, **arguments)
        try:
            return json.loads(body)
        except ValueError:
            raise self._unrecognised(200) from None

    def pages(
        self, path: str, key: str, query: Mapping[str, Any] | None = None, limit: int | None = None
    ) -> list[Any]:
        """The entries under ``key`` in every page of a list, up to ``limit``."""
        found: list[Any] = []
        query = dict(query or {})
        while limit is None or len(found) < limit:
            query["limit"] = _PAGE if limit is None else min(limit - len(found), _PAGE)
            page = self.json("GET", path, params=query)
            found += page[key]
            if page["next_cursor"] is None:
                break
            query["cursor"] = page["next_cursor"]
        return found

    def open_stream(
        self, path: str, query: Mapping[str, Any], last_id: str | None
    ) -> tuple[httpx.Response, Iterator[bytes]]:
        """An answer of events, which the caller closes, and its body, once that has begun."""
        headers = {"Accept": _EVENT_STREAM} | ({"Last-Event-ID": last_id} if last_id else {})
        request = self._http.build_request(
            "GET", path, params=query, headers=headers, timeout=_STREAM_TIMEOUT
        )
        return self._with_retries(lambda: self._open(request))

    def _follow(self, job_id: str) -> None:
        """Until it has succeeded. Merely to ask again would queue anew what failed meanwhile."""
        warned: set[str] = set()
        with showing_progress(True) as show:
            while True:
                job = self.json("GET", f"/jobs/{job_id}", headers=_SHORT_WAIT)
                if job["status"] not in UNFINISHED:
                    break
                show(job["progress"])
                for reason in set(job["warnings"]) - warned:  # why it waits
                    log.warning("%s", printable(reason))
                warned.update(job["warnings"])
        if job["status"] != "succeeded":
            raise ServiceError(why_unanswered(job["kind"], job["error"]), 409)

    def _with_retries(self, attempt: Callable[[], T]) -> T:
        retrying = Retrying(
            retry=retry_if_exception(lambda e: getattr(e, "status", 0) in _TRANSIENT),
            wait=_pause,
            stop=self._is_out_of_time,
            before_sleep=self._note_retry,
            reraise=True,
        )
        return retrying(attempt)

    def _send(self, method: str, path: str, files: Files, arguments: Mapping[str, Any]) -> bytes:
        with ExitStack() as stack:
            parts = [(field, (name, stack.enter_context(p.open("rb")))) for field, name, p in files]
            with self._explaining_silence():
                answer = self._http.request(method, path, files=parts, **arguments)
        self._check(answer)
        return answer.content

    def _open(self, request: httpx.Request) -> tuple[httpx.Response, Iterator[bytes]]:
        with self._explaining_silence(), ExitStack() as on_failure:
            answer = self._http.send(request, stream=True)
            on_failure.callback(answer.close)
            if not answer.headers.get("Content-Type", "").startswith(_EVENT_STREAM):
                answer.read()
                self._check(answer)
                raise self._unrecognised(answer.status_code)
            self._reached = True
            chunks = answer.iter_bytes()
            if (first := next(chunks, None)) is None:
                raise httpx.ReadError("the stream was empty")
            on_failure.pop_all()
        return answer, chain([first], chunks)

    @contextmanager
    def _explaining_silence(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            self._reached |= not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise ServiceError(
                f"No answer came from {self.url} ({str(error) or type(error).__name__}). "
                "Start a service with `icer serve`, or give the address of one in ICER_URL."
            ) from None

    def _check(self, answer: httpx.Response) -> None:
        self._reached = True
        if not answer.is_success:
            reason = answer.reason_phrase  # httpx's own text would show a password in the URL
            cause = httpx.HTTPStatusError(reason, request=answer.request, response=answer)
            raise self._refusal(answer) from cause

    def _refusal(self, answer: httpx.Response) -> Exception:
        status = answer.status_code
        if answer.headers.get("Content-Type") == "application/problem+json":
            with suppress(ValueError, LookupError, TypeError):
                body = answer.json()
                if status == 503 and "job_id" in body:
                    return _UnderWayError(str(UUID(body["job_id"])))
                hint = " This client takes it from ICER_API_KEY." * (status == 401)
                return ServiceError(body["detail"] + hint, status, body.get("suggestions", ()))
        return self._unrecognised(status)

    def _unrecognised(self, status: int) -> ServiceError:
        return ServiceError(
            f"{self.url} gave an answer with status {status} that is not ICER's. Check the "
            "address, and any proxy in front of the service.",
            status,
        )

    def _is_out_of_time(self, state: RetryCallState) -> bool:
        """An address that has never answered is more likely wrong than down."""
        limit = self._retry_seconds
        limit = limit if self._reached else min(limit, _FIRST_CONTACT_SECONDS)
        # Only the pauses count, since a long upload may itself take longer than the limit.
        return state.idle_for + state.upcoming_sleep > limit

    def _note_retry(self, state: RetryCallState) -> None:
        if self._reached and state.attempt_number == 1 and state.outcome:
            failure = printable(str(state.outcome.exception()))
            log.warning("%s Trying again for up to %g seconds.", failure, self._retry_seconds)


def _pause(state: RetryCallState) -> float:
    cause = getattr(state.outcome and state.outcome.exception(), "__cause__", None)
    if isinstance(cause, httpx.HTTPStatusError):
        with suppress(KeyError, ValueError):
            return max(int(cause.response.headers["Retry-After"]), _backoff(state))
    return _backoff(state)


def _parse_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        if (parsed := httpx.URL(url)).scheme in ("http", "https") and parsed.host:
            return parsed
    raise InputError("The service's address is not a URL. Write one like http://localhost:8000.")
