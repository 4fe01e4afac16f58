"""How a command reports warnings and errors, and with which exit code it ends."""

import sys
import warnings
from typing import Any

import click

from icer.errors import JobError, ServiceError
from icer.terminal.printable import printable
from icer_core import IcerError, IcerWarning

REFUSED, FAILED, CANCELLED, UNAVAILABLE, INTERRUPTED = 1, 3, 4, 5, 130

EXIT_CODES = """\b
Exit codes:
  1  a file, an option or a request was refused
  2  the command line is wrong
  3  the job failed
  4  the job was cancelled
  5  the service is down or busy, so try again later"""


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        show_others = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *details: Any) -> None:
            if issubclass(category, IcerWarning):
                warn(str(message))
            else:
                show_others(message, category, *details)

        try:
            with warnings.catch_warnings(action="always", category=IcerWarning):
                warnings.showwarning = show  # type: ignore[assignment]
                return super().invoke(ctx)
        except IcerError as error:
            message, code = str(error), _exit_code(error)
        except OSError as error:
            if error.filename is None:
                raise
            message, code = f"Cannot use {error.filename}: {error.strerror}.", REFUSED
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        click.echo(f"Error: {printable(message)}", err=True)
        raise click.exceptions.Exit(code)


def warn(message: str) -> None:
    from tqdm import tqdm

    tqdm.write(f"Warning: {printable(message)}", sys.stderr)  # above a progress bar


def _exit_code(error: IcerError) -> int:
    if isinstance(error, JobError):
        return FAILED if error.job.status == "failed" else CANCELLED
    if isinstance(error, ServiceError):
        return UNAVAILABLE if error.status in (None, 429, *range(500, 600)) else REFUSED
    return REFUSED
